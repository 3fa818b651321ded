// The thread that takes coded pictures out of a session.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gstgpu::encoder {

// Bounds the pictures in flight, and collects them on its own thread, so that upstream, the device
// and downstream all work at once. A picture is in flight from reserve() until it has been
// collected.
class Collector {
 public:
  // The thread calls `collect_one` once for each ready picture. If that returns false, the
  // collector has failed and collects no more. `capacity` and `delay` are those of Pacing.
  Collector(unsigned capacity, unsigned delay, std::function<bool()> collect_one);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  // Waits for the picture that is being collected, and leaves the others.
  ~Collector();

  // Waits until fewer than `capacity` pictures are in flight, and adds one. Returns the new number,
  // or zero if the collector has failed.
  unsigned reserve();
  // Undoes reserve(), for a picture that could not be submitted.
  void cancel();
  // Lets the thread collect that many more pictures.
  void make_ready(unsigned pictures);
  // Waits until no picture is in flight. Returns false if the collector has failed.
  bool wait_until_empty();

 private:
  // Returns false when the thread has to end.
  bool wait_for_picture();
  void run();

  const unsigned capacity_;
  const unsigned delay_;
  const std::function<bool()> collect_one_;
  std::mutex mutex_;
  std::condition_variable more_ready_;
  std::condition_variable collected_;
  unsigned in_flight_ = 0;
  unsigned ready_ = 0;
  bool failed_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace gstgpu::encoder
