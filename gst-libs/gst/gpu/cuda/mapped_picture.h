// Maps a buffer for the converter, on the device where that is possible.
#pragma once

#include <optional>

#include "gst/gpu/core/geometry.h"
#include "gst/gpu/cuda/frame_view.h"
#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::cuda {

// Returns the part of a buffer's frame that its crop meta names, or else the whole frame of `info`.
// Throws Cause::Damaged if the crop is not within the frame.
Rect visible_area(const GstVideoInfo& info, GstBuffer* buffer);

// Maps a buffer of video or of a tensor: on the device if all of it is CUDA memory of `context`,
// and else for the CPU. Throws Cause::Damaged if the buffer does not hold the frame.
class MappedPicture {
 public:
  MappedPicture(const GstVideoInfo& info, GstBuffer* buffer, GstMapFlags access,
                const ContextRef& context);

  const FrameView& view() const { return view_; }
  // The buffer's CUDA memories. There are none if it is mapped for the CPU.
  const std::vector<GstCudaMemory*>& memories() const { return memories_; }
  // Whether those who get the buffer will wait for the work on `stream`.
  bool is_on(const Stream& stream) const {
    return !memories_.empty() && gst_cuda_memory_get_stream(memories_[0]) == stream.shared();
  }

 private:
  class PlaneMap {
   public:
    PlaneMap(GstBuffer* buffer, size_t offset, size_t size, GstMapFlags flags);
    PlaneMap(const PlaneMap&) = delete;
    PlaneMap& operator=(const PlaneMap&) = delete;
    ~PlaneMap();

    // This is null if the buffer is too short.
    uint8_t* data = nullptr;

   private:
    GstBuffer* buffer_;
    GstMapInfo map_{};
  };

  void map_for_cpu(const GstVideoInfo& info, GstBuffer* buffer, GstMapFlags access);

  std::vector<GstCudaMemory*> memories_;
  std::optional<MappedFrame> video_;
  std::array<std::optional<PlaneMap>, GST_VIDEO_MAX_PLANES> maps_;
  FrameView view_;
};

}  // namespace gstgpu::cuda
