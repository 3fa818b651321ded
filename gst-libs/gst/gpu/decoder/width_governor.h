// Decides how many decoders one stream gets.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

namespace gstgpu {

using Clock = std::chrono::steady_clock;

// The decoding engines of one device, divided among the streams that could use more than one.
class EngineShare {
 public:
  // The one share of `device` in this process.
  static std::shared_ptr<EngineShare> of_device(int device);

  // Notes what `stream` could use and returns its part, which is at least one. A claim lapses when
  // it is not renewed, as in a paused pipeline.
  unsigned claim(const void* stream, unsigned wanted, unsigned engines, Clock::time_point now);
  void leave(const void* stream);

 private:
  struct Claim {
    const void* stream;
    Clock::time_point renewed;
  };
  std::mutex mutex_;
  std::list<Claim> claims_;
};

// Compares what a frame costs one decoder with what it costs the consumer. Widens at once, and
// narrows only when less has been enough for a while. The caller serialises calls.
class WidthGovernor {
 public:
  WidthGovernor(std::shared_ptr<EngineShare> share, unsigned engines, Clock::time_point now);
  WidthGovernor(const WidthGovernor&) = delete;
  WidthGovernor& operator=(const WidthGovernor&) = delete;
  ~WidthGovernor() { share_->leave(this); }

  void decoded(Clock::duration time);
  // `time` is what the consumer spent on a frame, not counting its wait for it.
  void consumed(Clock::duration time, Clock::time_point now);

  unsigned width() const { return width_; }
  // Whether one decoder is too slow for the consumer, whatever the share allows.
  bool hungry() const { return wanted_ > 1; }
  // Zero until it is known.
  Clock::duration decode_time() const { return decode_time_; }

 private:
  struct Sum {
    Clock::duration time{};
    int frames = 0;
  };

  std::shared_ptr<EngineShare> share_;
  unsigned engines_;
  Sum decoding_;
  Sum consuming_;
  Clock::duration decode_time_{};
  Clock::time_point window_start_;
  Clock::time_point last_needed_;
  unsigned wanted_ = 1;
  unsigned width_ = 1;
};

}  // namespace gstgpu
