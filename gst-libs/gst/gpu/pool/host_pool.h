// Buffer pools of system memory that a GPU can read directly.
#pragma once

#include <functional>

#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Throws when it cannot allocate.
using AllocateHostMemory = std::function<MemoryRef(size_t size)>;

// Changes strides, offsets and size.
using LayOut = std::function<void(GstVideoInfo&)>;

// Of an allocation query.
inline void remove_pools(GstQuery* query) {
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
}

// Adds a pool to an allocation query. Its frames have GStreamer's default layout, unless there is
// `lay_out` and its user asks for video metas.
void add_host_pool(GstQuery* query, GstCaps* caps, guint min_buffers, AllocateHostMemory allocate,
                   LayOut lay_out = {});

// The same for frames of one layout, whatever the caps, in memory of any kind.
void add_fixed_pool(GstQuery* query, GstCaps* caps, guint min_buffers, const GstVideoInfo& layout,
                    AllocateHostMemory allocate);

// With a video meta that tells the offsets and strides of `info`, if that has a video format.
BufferRef buffer_with_layout(MemoryRef memory, GstVideoInfo info);

}  // namespace gstgpu
