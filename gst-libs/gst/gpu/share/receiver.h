#pragma once

#include <chrono>
#include <map>

#include "gst/gpu/share/channel.h"
#include "gst/gpu/share/link.h"
#include "gst/gpu/share/slot.h"

namespace gstgpu::share {

// Takes the frames of a channel, from one sender after another. One thread calls next().
class Receiver {
 public:
  struct Settings {
    // Or else it gets the newest frame each time.
    bool takes_all;
    // Zero waits for ever.
    std::chrono::milliseconds timeout;
    // Throws if that GPU's slots cannot be read here.
    std::function<void(const Gpu&)> check_gpu;
    // Throws if the handle does not hold a frame of these caps.
    std::function<std::shared_ptr<OpenSlot>(const Handle&, GstCaps*)> open;
  };

  struct Arrival {
    std::shared_ptr<OpenSlot> slot;
    std::shared_ptr<Claim> claim;
    // The same object for as long as they hold.
    CapsRef caps;
    Stamp stamp;
    // From this sender.
    bool is_first;
    // Frames since the one before.
    uint64_t dropped;
    // So many claims are out that this one has to end soon, or the ring would run dry.
    bool is_urgent;
  };
  struct End {};
  struct Interrupted {};

  Receiver(Channel channel, Settings settings);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver();

  // Waits for as long as a sender answers. Throws after the timeout without one.
  std::variant<Arrival, End, Interrupted> next();
  void set_interrupted(bool interrupted);

 private:
  using Clock = std::chrono::steady_clock;
  class Claims;
  // All that is known of one sender.
  struct Connection {
    explicit Connection(SocketRef socket);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    const std::shared_ptr<Link> link;
    const std::shared_ptr<Claims> claims;
    // Zero until it has said welcome.
    uint32_t slots = 0;
    bool has_asked = false;
    bool has_pinged = false;
    bool has_ended = false;
    uint64_t last_number = 0;
    CapsRef caps;
    std::map<uint64_t, std::shared_ptr<OpenSlot>> opened;
  };

  void try_to_connect();
  // Until something arrives, or it is time to ping or to give up.
  void listen(Clock::time_point last_heard);
  std::optional<Arrival> act_on(Message message);
  void greet(const message::Welcome& welcome);
  std::optional<Arrival> take(message::Frame frame);
  bool sender_has_gone() const;
  [[noreturn]] void throw_timeout() const;

  const Channel channel_;
  const Settings settings_;
  const GioRef<GCancellable> interrupted_{g_cancellable_new()};
  GPollFD wake_{};
  std::unique_ptr<Connection> connection_;
  bool has_tried_ = false;
  bool has_had_sender_ = false;
};

}  // namespace gstgpu::share
