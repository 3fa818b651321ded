// Frames as plain addresses, and copies between them.
#pragma once

#include <array>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/cuda/stream.h"

namespace gstgpu::cuda {

// A view owns nothing. `on_device` says whether its addresses are the device's or the host's.
struct FrameView {
  const GstVideoFormatInfo* format = nullptr;
  int width = 0;
  int height = 0;
  std::array<uint8_t*, GST_VIDEO_MAX_PLANES> planes{};
  std::array<int, GST_VIDEO_MAX_PLANES> strides{};
  bool on_device = false;

  static FrameView of(const GstVideoFrame& frame);
  // Views a frame of CUDA memory. The addresses are valid for as long as the memory lives.
  static FrameView of(GstMemory* device_frame, GstMapFlags access);

  size_t row_bytes(unsigned plane) const;
  size_t rows(unsigned plane) const;
  std::array<convert::Plane, GST_VIDEO_MAX_PLANES> for_kernels() const;
};

// Queues a copy between frames of one format and size. Pageable host memory makes it block.
void copy_frame(const FrameView& from, const FrameView& to, Stream& stream);
// The same for two frames in host memory, which needs no GPU.
void copy_host_frame(const FrameView& from, const FrameView& to);

void fill_with_zeros(std::span<uint8_t> device_bytes, Stream& stream);

// Queues the copies that pad a picture with an odd width or height to the even size of `frame`.
void repeat_edges(const FrameView& frame, int picture_width, int picture_height, Stream& stream);

// These return the bytes of an RGB frame without gaps, and such a frame at `memory`.
size_t packed_size(const FrameView& like);
FrameView packed_at(uint8_t* memory, FrameView like);

}  // namespace gstgpu::cuda
