// The decoded picture buffer (DPB) on the GPU: which reconstruction holds which picture.
#pragma once

#include <map>

#include "buffers.h"
#include "gst/gpu/gop/planner.h"
#include "queues.h"

namespace gstgpu::cudaenc {

// Anchors are coded ahead of the B-pictures before them, and a group's B-pictures layer by layer.
// So a reconstruction stays in use for longer than the stream's own DPB keeps its picture.
class Dpb {
 public:
  // The anchors' queue may be this many groups ahead of the last whose B-pictures are done.
  static constexpr size_t kMaxLead = kBQueues + 1;

  static size_t anchors_needed(const GopStructure& gop) {
    // Without B-pictures, a picture replaces the oldest reference when all prediction is done.
    return gop.p_references + (gop.b_frames > 0 ? kMaxLead : 0);
  }

  explicit Dpb(const Buffers& buffers) : buffers_(buffers) {}

  // Returns a picture's lists, without the seeds and the weights of a fade.
  References references_of(const PlannedPicture& picture) const;
  // Takes each picture that is reconstructed, in coding order, and returns the memory for that.
  Reconstruction store(const PlannedPicture& picture);
  // Returns the number of the last anchor's group among the queues for B-pictures.
  size_t b_queue() const { return anchors_ % kBQueues; }

 private:
  const Buffers& buffers_;
  std::map<int, Reconstruction> by_poc_;
  size_t anchors_ = 0;
  // The next entry of Buffers::b_pictures.
  size_t next_b_ = 0;
};

}  // namespace gstgpu::cudaenc
