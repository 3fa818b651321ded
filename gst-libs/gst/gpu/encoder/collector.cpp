#include "gst/gpu/encoder/collector.h"

namespace gstgpu::encoder {

Collector::Collector(unsigned capacity, unsigned delay, std::function<bool()> collect_one)
    : capacity_(capacity),
      delay_(delay),
      collect_one_(std::move(collect_one)),
      thread_([this] { run(); }) {}

Collector::~Collector() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  more_ready_.notify_one();
  thread_.join();
}

unsigned Collector::reserve() {
  std::unique_lock lock(mutex_);
  collected_.wait(lock, [&] { return failed_ || in_flight_ < capacity_; });
  return failed_ ? 0 : ++in_flight_;
}

void Collector::cancel() {
  const std::scoped_lock lock(mutex_);
  --in_flight_;
}

void Collector::make_ready(unsigned pictures) {
  {
    const std::scoped_lock lock(mutex_);
    ready_ += pictures;
  }
  if (pictures > 0) more_ready_.notify_one();
}

bool Collector::wait_until_empty() {
  std::unique_lock lock(mutex_);
  collected_.wait(lock, [&] { return failed_ || in_flight_ == 0; });
  return !failed_;
}

bool Collector::wait_for_picture() {
  std::unique_lock lock(mutex_);
  more_ready_.wait(lock, [&] { return closing_ || ready_ > 0; });
  return !closing_;
}

void Collector::run() {
  for (bool collected = true; collected && wait_for_picture();) {
    collected = collect_one_();
    std::unique_lock lock(mutex_);
    failed_ = !collected;
    --ready_;
    --in_flight_;
    // Waking the streaming thread is the largest CPU cost of a frame. While the device has work,
    // that thread therefore sleeps until there is room for several pictures. Those that wait
    // for later input are no work, so it wakes while half of the others are left.
    const bool wake = failed_ || ready_ < 2 || in_flight_ <= (capacity_ + delay_) / 2;
    lock.unlock();
    if (wake) collected_.notify_one();
  }
}

}  // namespace gstgpu::encoder
