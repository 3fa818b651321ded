// RGB frames in an application's memory, with any strides.
#pragma once

#include <optional>

#include "gst/gpu/core/geometry.h"
#include "gst/gpu/cuda/frame_view.h"
#include "gst/gpu/gstgpuwriter.h"

namespace gstgpu::writer {

// It owns nothing. Only gather() reads the memory, so the rest serves for CUDA memory too.
class Frames {
 public:
  // There has to be at least one frame. Throws Cause::Settings.
  Frames(const GstGpuFrames& shape, const uint8_t* data);

  guint count() const { return shape_.n_frames; }
  Size size() const { return {shape_.width, shape_.height}; }
  // The bytes from the lowest element to the highest.
  ByteSpan extent() const { return extent_; }

  Frames part(guint first, guint count) const;
  // Returns the same frames in a copy of extent().
  Frames moved_to(const uint8_t* copy) const;

  // Returns a frame as rows of planar or interleaved pixels, if it has that form.
  std::optional<cuda::FrameView> view(guint index) const;
  // Copies a frame in host memory to `bytes`, and returns it as planes without gaps.
  cuda::FrameView gather(guint index, Bytes& bytes) const;

 private:
  int element_size() const;
  const GstVideoFormatInfo& format(bool interleaved) const;

  GstGpuFrames shape_;
  const uint8_t* data_;
  ByteSpan extent_;
};

}  // namespace gstgpu::writer
