// Finds the frames that parsers and decoders drop or conceal without a word.
#pragma once

#include <optional>

#include "pipeline.h"
#include "tracks.h"

namespace gstgpu::transcode {

// It must outlive the pipeline's streaming.
class FrameTally {
 public:
  // The pads carry the track before and after decoding.
  void watch(const Track& track, GstPad* packets, GstPad* frames);

  uint64_t frames() const { return frames_; }
  // The running time of the latest frame.
  GstClockTime position() const { return position_; }
  // Call it once streaming has stopped. It is empty if nothing is amiss.
  std::string describe_damage() const;

 private:
  void count_packet(const GstBuffer* packet);
  void count_frame(const GstBuffer* frame);

  GstSegment packet_segment_{};
  GstSegment frame_segment_{};
  std::optional<GstClockTime> first_key_frame_;
  uint64_t packets_ = 0;
  uint64_t corrupted_ = 0;
  bool is_interlaced_ = false;
  std::atomic<uint64_t> frames_ = 0;
  std::atomic<GstClockTime> position_ = GST_CLOCK_TIME_NONE;
};

}  // namespace gstgpu::transcode
