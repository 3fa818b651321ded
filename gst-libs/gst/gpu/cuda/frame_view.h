// Frames as plain addresses, and copies between them.
#pragma once

#include <array>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/cuda/stream.h"

namespace gstgpu::cuda {

// It owns nothing. Addresses are on the host or on the device.
struct FrameView {
  const GstVideoFormatInfo* format = nullptr;
  int width = 0;
  int height = 0;
  std::array<uint8_t*, GST_VIDEO_MAX_PLANES> planes{};
  std::array<int, GST_VIDEO_MAX_PLANES> strides{};
  bool on_device = false;

  static FrameView of(const GstVideoFrame& frame);
  // Of a frame of CUDA memory, whose addresses hold for as long as it lives.
  static FrameView of(GstMemory* device_frame, GstMapFlags access);

  size_t row_bytes(unsigned plane) const;
  size_t rows(unsigned plane) const;
  std::array<convert::Plane, GST_VIDEO_MAX_PLANES> for_kernels() const;
};

// Queues a copy between frames of one format and size. Pageable host memory makes it block.
void copy_frame(const FrameView& from, const FrameView& to, Stream& stream);

// Queues the copies that fill `frame`, which has even sides, around a picture with odd ones.
void repeat_edges(const FrameView& frame, int picture_width, int picture_height, Stream& stream);

}  // namespace gstgpu::cuda
