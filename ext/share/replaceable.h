#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <utility>

namespace gstgpu::share {

// An object that any thread may borrow, and that is destroyed by the one that replaces it. A
// borrower could be the object's own thread, which cannot join itself.
template <typename Object>
class Replaceable {
 public:
  std::shared_ptr<Object> get() const {
    const std::scoped_lock lock(mutex_);
    return lent_;
  }

  // It waits for the old one's borrowers.
  void replace(std::unique_ptr<Object> next) {
    auto returned = std::make_shared<std::promise<void>>();
    const std::future<void> old_returned = std::exchange(returned_, returned->get_future());
    std::shared_ptr<Object> lent(next.get(), [returned](Object*) { returned->set_value(); });
    {
      const std::scoped_lock lock(mutex_);
      lent_ = std::move(lent);
    }
    if (old_returned.valid()) old_returned.wait();
    owned_ = std::move(next);
  }

 private:
  mutable std::mutex mutex_;
  std::unique_ptr<Object> owned_;
  std::shared_ptr<Object> lent_;
  std::future<void> returned_;
};

}  // namespace gstgpu::share
