// Frames that cost a copy unless upstream writes into them, as those that other processes read.
#pragma once

#include "gst/gpu/pool/memory_pool.h"

namespace gstgpu {

// It reuses the slot that has been free for longest, and makes one when none is. So it never waits:
// whoever passes the frames on bounds their number. Thread-safe.
class Ring {
 public:
  Ring(const GstVideoInfo& layout, MemoryPool::Allocate allocate,
       MemoryPool::MarkLastUse mark_last_use = {});

  const GstVideoInfo& layout() const { return layout_; }
  MemoryPool& slots() { return slots_; }
  // For work on the queue that the slots carry, which needs no fence.
  BufferRef acquire();

 private:
  const GstVideoInfo layout_;
  MemoryPool slots_;
};

bool have_same_shape(const GstVideoInfo& a, const GstVideoInfo& b);

struct RingOffer {
  std::shared_ptr<Ring> ring;
  // Upstream's elements take only their own kind of pool, so ours derives from that.
  GType pool_type;
  // A pool cannot say why it gives no frame.
  std::function<void(const std::exception&)> report;
};

// Adds a pool for the query's caps, and returns it.
GstBufferPool* add_ring_pool(GstQuery* query, RingOffer offer);
// Null for other pools.
std::shared_ptr<Ring> ring_of(GstBufferPool* pool);

}  // namespace gstgpu
