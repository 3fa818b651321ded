// CUDA memory in layouts that upstream's allocator does not make.
#pragma once

#include "gst/gpu/cuda/stream.h"

namespace gstgpu::cuda {

// Describes `size` bytes as a frame of one row. Upstream uploads and downloads by rows, and one row
// suits any layout. Throws Cause::Unsupported for 2 GiB or more.
GstVideoInfo row_of_bytes(size_t size);

// Returns `info` with the planes one after another at one pitch, as upstream lays them out. A
// tensor gets no padding.
GstVideoInfo device_layout(GstVideoInfo info);

// Wraps `bytes` as CUDA memory on `stream`. The memory keeps `owner` alive.
MemoryRef wrap_device_bytes(const Stream& stream, std::span<uint8_t> bytes,
                            std::shared_ptr<void> owner);
// Returns such memory of its own.
MemoryRef allocate_device_bytes(const Stream& stream, size_t size);
// Records `layout` in memory from wrap_device_bytes(). Upstream's elements read it from there, and
// not from the video meta.
void describe_to_upstream(GstMemory* device_bytes, const GstVideoInfo& layout);

// Whether upstream's CUDA pool can allocate such frames.
bool upstream_allocates(const GstVideoInfo& info);
// Adds a pool to an allocation query for the frames that upstream cannot allocate.
void add_own_device_pool(GstQuery* query, const Stream& on, GstCaps* caps, guint min_buffers,
                         GstVideoInfo info);

}  // namespace gstgpu::cuda
