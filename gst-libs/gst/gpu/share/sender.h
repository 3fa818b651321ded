#pragma once

#include <list>

#include "gst/gpu/share/channel.h"
#include "gst/gpu/share/peer.h"
#include "gst/gpu/sync/fence_queue.h"

namespace gstgpu::share {

// Passes slots to the receivers of a channel, and keeps each until all have released it.
// Thread-safe. A thread of its own listens to them.
class Sender {
 public:
  struct Settings {
    Gpu gpu;
    uint32_t slots;
    // Zero waits for ever.
    std::chrono::milliseconds timeout;
    // About a receiver that was refused or dismissed. It is called on any thread.
    std::function<void(const std::string&)> warn;
  };

  Sender(Channel channel, Settings settings);
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;
  ~Sender();

  size_t receivers() const;
  // Receivers hear of it once `written` is reached.
  void publish(Published frame, Fence written);

  // These are false if they were interrupted. The first throws at the timeout, and the others
  // then dismiss the receivers that they wait for. `gives_up` is asked at the start, and after
  // an interruption however short.
  bool wait_for_receivers(size_t count, const std::function<bool()>& gives_up = nullptr);
  bool wait_for_room();
  // Ends the stream, also for receivers that come later.
  bool finish();

  // Takes back finish().
  void resume();
  void set_interrupted(bool interrupted);

 private:
  struct DestroySource {
    void operator()(GSource* source) const;
  };
  using Watch = std::unique_ptr<GSource, DestroySource>;
  struct Connection {
    std::unique_ptr<Peer> peer;
    Watch watch;
  };
  using Lock = std::unique_lock<std::mutex>;

  Watch watch(GSocket* socket);
  void on_readable(GSocket* socket);
  void accept();
  // Dismisses each peer for which `step` throws, and forgets each for which it is false.
  void with_peers(const std::function<bool(Peer&)>& step);
  void serve();
  size_t count_listening() const;
  bool wait_for_peers(bool at_end);
  // Warnings may call back, and freeing a departed peer's slots waits for the GPU, so both wait for
  // this.
  void unlock(Lock& lock);

  const Channel channel_;
  const Settings settings_;
  const Listener listener_;
  const Owned<GMainContext, g_main_context_unref> context_{g_main_context_new()};

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Watch accepting_;
  std::list<Connection> connections_;
  std::list<Connection> departed_;
  std::vector<std::string> warnings_;
  std::exception_ptr failure_;
  uint64_t published_ = 0;
  uint64_t written_ = 0;
  bool finished_ = false;
  bool interrupted_ = false;

  std::atomic<bool> closing_ = false;
  std::thread thread_;
  FenceQueue writes_;
};

}  // namespace gstgpu::share
