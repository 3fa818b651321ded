// Buffer pools of system memory that a GPU can read directly.
#pragma once

#include <functional>

#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Throws when it cannot allocate.
using AllocateHostMemory = std::function<MemoryRef(size_t size)>;

// Adds a pool of frames in GStreamer's default layout to an allocation query.
void add_host_pool(GstQuery* query, GstCaps* caps, guint min_buffers, AllocateHostMemory allocate);

// With a video meta that tells the offsets and strides of `info`.
BufferRef buffer_with_layout(MemoryRef memory, GstVideoInfo info);

}  // namespace gstgpu
