// The queues before the muxer, which keep it from blocking the demuxer for ever.
#pragma once

#include <deque>

#include "pipeline.h"

namespace gstgpu::transcode {

// A muxer takes nothing until every track has data. The packet that it waits for may lie far ahead
// in the input, so no fixed limit on the other tracks is safe. Only the video's queue has a limit,
// which holds the pipeline back for a slow disk, and it grows while the muxer waits.
class MuxerQueues {
 public:
  // The first track is the video. The object must outlive the pipeline's streaming.
  void add(Pipeline& pipeline, GstElement* branch_end, const PadRef& muxer_pad);

  // Call this regularly.
  void make_room();
  // The number of packets that have entered or left the queues.
  uint64_t activity() const { return entered_ + left_; }

 private:
  struct Queue {
    GstElement* element = nullptr;
    std::atomic<bool> has_ended = false;
  };

  std::deque<Queue> queues_;
  std::atomic<uint64_t> entered_ = 0;
  std::atomic<uint64_t> left_ = 0;
  uint64_t left_before_ = 0;
};

}  // namespace gstgpu::transcode
