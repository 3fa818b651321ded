#include "gst/gpu/sync/release_queue.h"

#include "gst/gpu/core/log.h"

namespace gstgpu {

ReleaseQueue::~ReleaseQueue() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void ReleaseQueue::hold(BufferRef buffer, Fence until) {
  std::unique_lock lock(mutex_);
  if (!thread_.joinable()) thread_ = std::thread(&ReleaseQueue::run, this);
  changed_.wait(lock, [&] { return held_.size() < capacity_; });
  held_.emplace_back(std::move(buffer), std::move(until));
  changed_.notify_all();
}

void ReleaseQueue::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !held_.empty(); });
    if (held_.empty()) return;
    auto [buffer, fence] = std::move(held_.front());
    lock.unlock();
    try {
      fence.wait();
    } catch (const std::exception& error) {
      // A failed device reads nothing more, and the owner's next call reports it.
      GST_WARNING("%s", error.what());
    }
    buffer = {};
    lock.lock();
    held_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace gstgpu
