#pragma once

#include <functional>
#include <memory>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/sync/fence.h"

namespace gstgpu {

// Recycles GstMemory of one kind and size. It works below GstBuffer, so memory comes back even when
// a tee or a metadata change has moved it to another buffer. It grows on demand and is thread-safe.
// Memory that is still out when the pool is destroyed is freed on its last unref.
class MemoryPool {
 public:
  // Throws when it cannot allocate.
  using Allocate = std::function<MemoryRef()>;
  // Called as memory comes back: the point after which its last user's queued work is done.
  using MarkLastUse = std::function<Fence()>;

  struct Lease {
    MemoryRef memory;
    // The caller waits for this before it writes, on the GPU if it can.
    Fence free;
  };

  explicit MemoryPool(Allocate allocate, MarkLastUse mark_last_use = {});

  // The memory that came back first, as its fence is the likeliest to have passed.
  // `loan` is kept for as long as it is out.
  Lease acquire(std::shared_ptr<void> loan = nullptr);
  // Whether acquire() finds memory that has come back, or fewer than `most` in all.
  bool stays_within(size_t most) const;

  // The memory is freed when it comes back.
  static void discard(GstMemory* memory);

 private:
  struct Shelf;
  struct Home;
  static gboolean take_back(GstMiniObject* object);

  Allocate allocate_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace gstgpu
