#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "gst/gpu/sync/fence.h"

namespace gstgpu {

// Makes each call as soon as its fence is reached, in order, so that the caller need not wait.
class FenceQueue {
 public:
  // It gets the error, if the device failed first. It must not throw.
  using Call = std::function<void(const std::exception_ptr&)>;

  FenceQueue() = default;
  FenceQueue(const FenceQueue&) = delete;
  FenceQueue& operator=(const FenceQueue&) = delete;
  // Makes the calls that are left.
  ~FenceQueue();

  // With the default fence and nothing ahead, the call is made here.
  void after(Fence fence, Call call);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Fence, Call>> calls_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace gstgpu
