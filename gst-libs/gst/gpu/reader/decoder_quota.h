// Limits the decoders that all batches of the process run on one GPU, or on the CPU.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

namespace gstgpu::reader {

class DecoderQuota {
 public:
  // Holding this allows one decoder to run.
  using Permit = std::shared_ptr<void>;

  static DecoderQuota& of_device(int device);
  static DecoderQuota& of_host();
  // At most one more decoder is opened in each `time_to_open`.
  DecoderQuota(unsigned max_decoders, std::chrono::milliseconds time_to_open)
      : max_decoders_(max_decoders), time_to_open_(time_to_open) {}

  unsigned max_decoders() const { return max_decoders_; }
  // Returns null if a decoder that holds `bytes` cannot run now.
  Permit try_acquire(size_t bytes);
  Permit acquire(size_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  Permit take(size_t bytes);

  const unsigned max_decoders_;
  const std::chrono::milliseconds time_to_open_;
  std::mutex mutex_;
  std::condition_variable released_;
  unsigned running_ = 0;
  size_t bytes_ = 0;
  // The decoders that are open, whether they run or are kept warm.
  unsigned open_ = 0;
  Clock::time_point last_opened_;
  Clock::time_point last_released_;
};

}  // namespace gstgpu::reader
