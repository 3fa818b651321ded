// The decoded picture buffer (DPB) on the GPU: which reconstruction holds which picture.
#pragma once

#include <map>

#include "buffers.h"
#include "gst/gpu/gop/planner.h"

namespace gstgpu::cudaenc {

// Anchors are coded ahead of the B-pictures before them, and a group's B-pictures layer by layer.
// So a reconstruction stays in use for longer than the stream's own DPB keeps its picture.
class Dpb {
 public:
  // The anchors' queue may be this many groups ahead of the last whose B-pictures are done.
  static constexpr size_t kMaxLead = 3;

  static size_t anchors_needed(const GopStructure& gop) {
    // Without B-pictures, a picture replaces the oldest reference when all prediction is done.
    return gop.p_references + (gop.b_frames > 0 ? kMaxLead : 0);
  }

  explicit Dpb(const Buffers& buffers) : buffers_(buffers) {}

  // Returns a picture's lists, without the seeds and the weights of a fade.
  References references_of(const PlannedPicture& picture) const;
  // Takes each picture that is reconstructed, in coding order, and returns the memory for that.
  Reconstruction store(const PlannedPicture& picture);

 private:
  const Buffers& buffers_;
  std::map<int, Reconstruction> by_poc_;
  size_t anchors_ = 0;
  // The number of B-pictures since the last anchor.
  size_t b_pictures_ = 0;
};

}  // namespace gstgpu::cudaenc
