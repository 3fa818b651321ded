#include "gst/gpu/sync/fence_queue.h"

namespace gstgpu {

FenceQueue::~FenceQueue() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void FenceQueue::after(Fence fence, Call call) {
  std::unique_lock lock(mutex_);
  if (calls_.empty() && !fence.timeline()) {
    lock.unlock();
    return call(nullptr);
  }
  if (!thread_.joinable()) thread_ = std::thread(&FenceQueue::run, this);
  calls_.emplace_back(std::move(fence), std::move(call));
  lock.unlock();
  changed_.notify_one();
}

void FenceQueue::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !calls_.empty(); });
    if (calls_.empty()) return;
    {
      const auto [fence, call] = std::move(calls_.front());
      lock.unlock();
      std::exception_ptr failure;
      try {
        fence.wait();
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      call(failure);
    }
    lock.lock();
    calls_.pop_front();
  }
}

}  // namespace gstgpu
