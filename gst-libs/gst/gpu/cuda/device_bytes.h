// CUDA memory in layouts that upstream's allocator does not make.
#pragma once

#include "gst/gpu/cuda/stream.h"

namespace gstgpu::cuda {

// Planes follow each other at one pitch, as upstream has them. A tensor has no padding.
GstVideoInfo device_layout(GstVideoInfo info);

// CUDA memory on `stream`, which keeps `owner`.
MemoryRef wrap_device_bytes(const Stream& stream, std::span<uint8_t> bytes,
                            std::shared_ptr<void> owner);
// Upstream's elements go by the layout that such memory has, and not by the video meta.
void describe_to_upstream(GstMemory* device_bytes, const GstVideoInfo& layout);

bool upstream_allocates(const GstVideoInfo& info);
// For all other frames.
void add_own_device_pool(GstQuery* query, const Stream& on, GstCaps* caps, guint min_buffers,
                         GstVideoInfo info);

}  // namespace gstgpu::cuda
