#include "gst/gpu/pool/memory_pool.h"

#include <deque>
#include <mutex>

#include "gst/gpu/core/log.h"

namespace gstgpu {
namespace {

GQuark home_quark() {
  static const GQuark quark = g_quark_from_static_string("gst-gpu-memory-pool");
  return quark;
}

}  // namespace

struct MemoryPool::Shelf {
  MarkLastUse mark_last_use;
  std::mutex mutex;
  std::deque<Lease> idle;
};

MemoryPool::MemoryPool(Allocate allocate, MarkLastUse mark_last_use)
    : allocate_(std::move(allocate)), shelf_(std::make_shared<Shelf>()) {
  shelf_->mark_last_use = std::move(mark_last_use);
}

MemoryPool::Lease MemoryPool::acquire() {
  if (const std::scoped_lock lock(shelf_->mutex); !shelf_->idle.empty()) {
    Lease lease = std::move(shelf_->idle.front());
    shelf_->idle.pop_front();
    return lease;
  }
  MemoryRef memory = allocate_();
  auto* object = GST_MINI_OBJECT_CAST(memory.get());
  gst_mini_object_set_qdata(object, home_quark(), new std::weak_ptr<Shelf>(shelf_),
                            [](gpointer home) { delete static_cast<std::weak_ptr<Shelf>*>(home); });
  object->dispose = take_back;
  return {std::move(memory), {}};
}

// Runs on the last unref. Returns whether to free the memory.
gboolean MemoryPool::take_back(GstMiniObject* object) {
  const auto shelf =
      static_cast<std::weak_ptr<Shelf>*>(gst_mini_object_get_qdata(object, home_quark()))->lock();
  auto* memory = GST_MEMORY_CAST(object);
  const bool altered = memory->size != memory->maxsize || GST_MEMORY_IS_READONLY(memory);
  if (!shelf || altered) return TRUE;
  try {
    Fence free = shelf->mark_last_use ? shelf->mark_last_use() : Fence();
    const std::scoped_lock lock(shelf->mutex);
    shelf->idle.emplace_back(MemoryRef::share(memory), std::move(free));
    return FALSE;
  } catch (const std::exception& error) {
    GST_WARNING("Not reusing memory without a fence: %s", error.what());
    return TRUE;
  }
}

}  // namespace gstgpu
