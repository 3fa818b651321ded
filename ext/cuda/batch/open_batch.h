// A batch that is being filled.
#pragma once

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/geometry.h"
#include "gst/gpu/cuda/frame_view.h"
#include "gst/gpu/gstgpubatchmeta.h"

namespace gstgpu::cuda {

// Returns the members of a slot that say where its picture lies. `visible` is the source's picture
// within its frame.
GstGpuBatchSlot slot_with(const convert::Geometry& geometry, Rect visible);

class OpenBatch {
 public:
  // `buffer` is CUDA memory on `stream`.
  OpenBatch(BufferRef buffer, const convert::BatchInfo& info, std::shared_ptr<Stream> stream);

  bool is_empty() const { return slots_.empty(); }
  bool is_full() const { return std::ssize(slots_) == info_.count; }
  int frames_of(unsigned source) const;

  // Returns where the next picture goes.
  FrameView next_slot() const;
  // Records that the picture is there. `end` is the running time at which it ends.
  void add(const GstGpuBatchSlot& slot, GstClockTime end);

  // Clears the unused slots, and gives up the buffer with its meta. Its times are running times.
  BufferRef close();

 private:
  uint8_t* slot_address(size_t index) const { return memory_ + index * info_.frame.size; }

  BufferRef buffer_;
  convert::BatchInfo info_;
  std::shared_ptr<Stream> stream_;
  uint8_t* memory_;
  std::vector<GstGpuBatchSlot> slots_;
  GstClockTime end_ = 0;
};

}  // namespace gstgpu::cuda
