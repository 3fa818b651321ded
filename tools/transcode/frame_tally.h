// Tells damaged video from whole video, by the frames that go into the decoder and come out.
#pragma once

#include <mutex>
#include <optional>

#include "pipeline.h"
#include "tracks.h"

namespace gstgpu::transcode {

// A recording may start anywhere in a broadcast, so frames that are missing before the first whole
// picture are not damage. The object must outlive the pipeline's streaming.
class FrameTally {
 public:
  // The pads carry the track as the demuxer gives it, and after decoding.
  void watch(const Track& track, GstPad* packets, GstPad* frames);
  // With `is_strict`, a packet that does not decode is an error from the first picture on.
  void watch_decoder(GstElement* decoder, bool is_strict);
  // Returns false unless the message is gpunvdec's count of lost frames.
  bool take_warning(GstMessage* message);

  uint64_t frames() const;
  bool has_dropped_first_frames() const { return dropped_first_frames_; }
  // The running time of the latest frame.
  GstClockTime position() const;
  // Returns "" if nothing is amiss. Some damage shows only once the track `has_ended`.
  std::string describe_damage(bool has_ended) const;

 private:
  void count_packet(const GstBuffer* packet);
  // Returns false for a frame that is to be dropped.
  bool count_frame(const GstBuffer* frame);
  // Counts the packets that are to be shown before the first frame that was.
  uint64_t leading_packets() const;

  mutable std::mutex mutex_;
  GstSegment packet_segment_{};
  GstSegment frame_segment_{};
  ElementRef strict_decoder_;
  std::optional<GstClockTime> first_key_frame_;
  // The timestamps of the first packets that the decoder got, and of the first frame that it gave.
  std::vector<GstClockTime> early_packets_;
  GstClockTime first_frame_ = 0;
  GstClockTime position_ = GST_CLOCK_TIME_NONE;
  uint64_t packets_ = 0;
  uint64_t frames_ = 0;
  uint64_t corrupted_ = 0;
  uint64_t lost_ = 0;
  bool is_interlaced_ = false;
  std::atomic<bool> dropped_first_frames_ = false;
};

}  // namespace gstgpu::transcode
