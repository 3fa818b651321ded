// Textures in buffers: those that an application has wrapped, and upstream's.
#pragma once

#include <optional>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/d3d/download.h"

#ifdef _WIN32
#include "gst/gpu/d3d/d3d11.h"
#endif

namespace gstgpu::d3d {

// Of one API.
struct HeldTexture {
  // These throw Cause::Unsupported for what is no plain 2D picture.
  explicit HeldTexture(Texture texture);
#ifdef _WIN32
  explicit HeldTexture(Texture11 texture, HANDLE handle = nullptr);

  Texture11 d3d11;
  HANDLE handle = nullptr;
#endif
  Texture d3d12;
  const Format* format;
  Size size;
  int64_t luid;
  // The application's claim, or upstream's mapping and lock.
  std::shared_ptr<void> access;
};

BufferRef wrap(HeldTexture texture);
// Nothing for a frame that has to be mapped.
std::optional<HeldTexture> texture_in(GstBuffer* buffer);
// The LUID of its adapter. Throws for a format that no encoder takes.
std::optional<int64_t> adapter_of(GstBuffer* buffer);

}  // namespace gstgpu::d3d
