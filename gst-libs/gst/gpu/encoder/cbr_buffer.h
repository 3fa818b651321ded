// Keeps the bit rate of an H.264 or H.265 stream constant with filler data, and times its pictures
// for the hypothetical reference decoder (HRD) of annex C. This header needs no GStreamer.
#pragma once

#include <deque>

#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/headers/hrd.h"

namespace gstgpu::encoder {

// Returns whether the base class follows a session of this plan with a CbrBuffer.
bool has_cbr_buffer(const Plan& plan, const CodecCapabilities& device);
// Returns the HRD that such a session signals. It has none if the frame rate is variable.
std::optional<Hrd> hrd_of(const Plan& plan, const CodecCapabilities& device);

// The times of an HRD, in the codec's clock ticks at the plan's frame rate. A picture lasts as
// long as rate control assumes, which is one frame at Plan::real_frame_rate().
class HrdClock {
 public:
  struct Times {
    // When the picture leaves the CPB, and when it is shown.
    int64_t removal = 0;
    int64_t output = 0;
    // The seconds until the next picture leaves the CPB, and the rate during that time.
    double interval = 0;
    Rate rate;
  };

  HrdClock(const Plan& plan, unsigned reorder_depth);

  // Takes the next picture in display order, and returns Times::output for it.
  int64_t add_input(const Rate& rate);
  // Returns the times of the next picture in coding order.
  Times take(int64_t output);

 private:
  const Codec codec_;
  const Ratio frame_rate_;
  const bool is_signalled_;
  // The output time of the next input, and how far rounding has left that behind, in ticks.
  int64_t next_ = 0;
  double remainder_ = 0;
  // Picture n in coding order is removed when picture n - reorder_depth in display order is shown.
  std::deque<Times> removals_;
};

// Follows the coded picture buffer (CPB) with the final size of each access unit.
//
// The buffer holds Rate::vbv_size, or one frame's bits if that is more. At the start a part of it
// is empty, so that a small picture needs no filler: a quarter of what it holds beyond one frame,
// but at most 0.4 seconds.
//
// The parameter sets keep the HRD of the session's first rate, because a new SPS takes a key frame
// and some muxers refuse it. After a change of rate, the filler and the delays follow the new one.
class CbrBuffer {
 public:
  // What an access unit needs beside the picture.
  struct Additions {
    // This is empty if the stream signals no HRD.
    Bytes timing_sei;
    // With fewer bytes, the buffer would overflow before the next picture leaves it.
    size_t min_size = 0;
  };

  explicit CbrBuffer(const Plan& plan);

  // These two are called in turn, for each picture in coding order. A key frame or a recovery point
  // starts a buffering period. remove() returns false if the picture had not fully arrived.
  Additions prepare(const HrdClock::Times& times, bool starts_period);
  bool remove(size_t bytes);

 private:
  BufferingPeriod buffering_period() const;

  const Codec codec_;
  const Ratio frame_rate_;
  const bool is_signalled_;
  const Hrd first_;
  Hrd current_;
  // The bits in the buffer just before the next picture leaves. It is negative after an underflow.
  double fullness_;
  // The bits that arrive between the removal of the prepared picture and that of the next.
  double arriving_ = 0;
  // The removal time of the picture that started the buffering period.
  std::optional<int64_t> period_start_;
};

}  // namespace gstgpu::encoder
