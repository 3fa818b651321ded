// From a sender's buffer to a Stamp, and from that to a receiver's buffer.
#pragma once

#include "gst/gpu/core/handles.h"
#include "gst/gpu/share/protocol.h"

namespace gstgpu::share {

// Without their kind of memory. Throws Cause::Unsupported if they are too long.
std::string text_of(const GstCaps* caps);

// Throws Cause::Unsupported if the buffer's metas are too large.
Stamp stamp_of(GstBuffer* buffer, const GstSegment& segment);
void apply(const Stamp& stamp, GstBuffer* buffer);

// Frames keep their PTS. This gives them segments that place them in the receiver's running time.
class Placement {
 public:
  // How late a frame may come and keep its spacing.
  static constexpr GstClockTime kLatency = 5 * GST_MSECOND;

  // A new segment, if the frame needs one. With `now`, which is the running time, no frame is
  // late. A live one is not far ahead either.
  std::optional<GstSegment> place(const Stamp& stamp, bool is_new_sender,
                                  std::optional<GstClockTime> now, bool is_live);

 private:
  std::optional<GstSegment> segment_;
  bool is_new_sender_ = true;
  GstClockTime sent_ = 0;
  GstClockTime placed_ = 0;
  GstClockTime end_ = 0;
};

}  // namespace gstgpu::share
