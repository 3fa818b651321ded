// Pools of frames in CUDA memory and in pinned host memory.
#pragma once

#include "gst/gpu/cuda/stream.h"
#include "gst/gpu/pool/ring.h"

namespace gstgpu::cuda {

// CUDA memory of `pool`, to which work queued on `writer` from now on may write.
MemoryRef acquire_to_write(MemoryPool& pool, Stream& writer);

// Upstream's GstCudaMemory, carrying `stream`. Whoever gets a frame queues its work on that stream
// or finishes it before letting go, so a fence on the stream tells when the frame is free again.
class DevicePool {
 public:
  DevicePool(const std::shared_ptr<Stream>& stream, const GstVideoInfo& info);

  MemoryRef acquire(Stream& writer) { return acquire_to_write(memories_, writer); }

 private:
  MemoryPool memories_;
};

// Page-locked frames in GStreamer's default layout, which the GPU copies at full speed and without
// blocking the caller.
class PinnedPool {
 public:
  PinnedPool(const ContextRef& context, const GstVideoInfo& info);

  BufferRef acquire();

 private:
  GstVideoInfo info_;
  MemoryPool memories_;
};

// A buffer of one frame of CUDA memory, with the video meta that tells its pitch.
BufferRef buffer_of(MemoryRef device_frame);

// Null unless the buffer is one frame of CUDA memory.
GstCudaMemory* cuda_memory_of(GstBuffer* buffer);
// The same, if work on `context` can reach it.
GstCudaMemory* cuda_memory_of(GstBuffer* buffer, const ContextRef& context);

// Adds a pool for `caps` to an allocation query: of CUDA memory on `stream`, or else pinned.
// They may be a tensor's.
void add_allocation_pool(GstQuery* query, const Stream& stream, GstCaps* caps, guint min_buffers);

// Null unless the first pool in an allocation query is a ring on `context`.
std::shared_ptr<Ring> proposed_ring(GstQuery* allocation, const ContextRef& context);

// `caps` with every structure in CUDA memory.
CapsRef in_cuda_memory(const CapsRef& caps);
// Those first, and then `caps`.
CapsRef in_both_memories(const CapsRef& caps);
// Whether a structure names CUDA memory. Caps that take anything do not.
bool names_cuda_memory(const GstCaps* caps, guint index);

}  // namespace gstgpu::cuda
