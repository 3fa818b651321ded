#pragma once

#include "gst/gpu/decoder/scheduler.h"

namespace gstgpu {

// A thread with one session. The scheduler's mutex guards all of its state.
class DecodeScheduler::Lane final : private OutputSink {
 public:
  explicit Lane(DecodeScheduler& scheduler) : scheduler_(scheduler), thread_(&Lane::run, this) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { join(); }

  void join() {
    if (thread_.joinable()) thread_.join();
  }

  // Wakes the thread if what it waits for has happened, and spares it the wake-up otherwise.
  void wake() {
    if (awaited_ && awaited_()) wake_.notify_one();
  }

  bool idle() const { return !segment_ && !retired_; }
  bool opening() const { return !retired_ && memory_ == 0; }
  bool exited() const { return exited_; }
  size_t memory() const { return memory_; }

 private:
  void run();
  bool claim_segment(Lock& lock);
  void decode_segment(Lock& lock, DecodeSession& session);
  void wait(Lock& lock, std::function<bool()> condition);
  void release_reservation();
  Packet next_packet();

  bool make_room(size_t bytes) override;
  void wait_for_memory() override;
  void put(Output output) override;

  DecodeScheduler& scheduler_;
  std::condition_variable wake_;
  std::function<bool()> awaited_;
  std::shared_ptr<Segment> segment_;
  size_t memory_ = 0;
  size_t reserved_ = 0;
  Clock::duration time_waited_{};
  bool retired_ = false;
  bool exited_ = false;
  std::thread thread_;
};

}  // namespace gstgpu
