// The rules by which a user selects frames.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "gst/gpu/core/geometry.h"

namespace gstgpu {

// Containers round times to milliseconds. A time this close before a frame means that frame.
inline constexpr GstClockTime kTimeTolerance = 501 * GST_USECOND;

// Returns zero for a PTS before the start of the stream.
GstClockTime stream_time(const GstSegment& segment, GstClockTime pts);

// gpunvdec's select properties. Each rule applies to the frames that the one before it has left.
struct Selection {
  bool key_frames = false;
  // In seconds of stream time, in any order.
  std::vector<double> times;
  // In frames a second. A numerator of zero selects all.
  Ratio rate{0, 1};
  unsigned every = 1;

  // Whether a frame's fate depends on its place in the output.
  bool needs_order() const { return !times.empty() || rate.numerator > 0 || every > 1; }
  bool is_active() const { return key_frames || needs_order(); }
  // The rate of the selected frames, or 0/1 if they are not evenly spaced.
  Ratio rate_of(Ratio input) const;
};

// Applies the times, the rate and the step of a Selection to frames in output order.
class Sampler {
 public:
  explicit Sampler(const Selection& selection);

  // Whether the next frame is selected. It is on display from `start` until `end`, in stream time.
  // The first frame also stands for all times since `origin`, where playback began.
  bool selects(GstClockTime origin, GstClockTime start, GstClockTime end);
  // Whether the last of the listed times has passed.
  bool is_finished() const;

 private:
  // The number of listed times, or of the rate's ticks, that come before `time`.
  size_t times_before(GstClockTime time) const;
  uint64_t ticks_before(GstClockTime time) const;

  std::vector<GstClockTime> times_;
  Ratio rate_;
  unsigned every_;
  uint64_t count_ = 0;
  GstClockTime last_start_ = 0;
  // The frames that each rule has seen stand for all times before these.
  std::optional<GstClockTime> times_covered_;
  std::optional<GstClockTime> ticks_covered_;
};

}  // namespace gstgpu
