#pragma once

#include <deque>
#include <mutex>

#include "gst/gpu/share/gio.h"
#include "gst/gpu/share/protocol.h"

namespace gstgpu::share {

// Messages on a connected socket. It never waits. One thread reads, and any may send.
class Link {
 public:
  // Throws Cause::Permission if the other side is another user.
  explicit Link(SocketRef socket);

  GSocket* socket() const { return socket_.get(); }

  // If the other side has gone or has stopped reading, it hangs up.
  void send(Message message, const Descriptors& descriptors = {});
  void hang_up();

  // Takes in what has arrived. False at the end.
  bool read();
  // The next whole message of that. It throws as decode() does.
  std::optional<Message> next() { return decode(unread_); }
  // The oldest that came with a message, or null.
  Descriptors take_descriptors();

 private:
  const SocketRef socket_;
  std::mutex sending_;
  Bytes unread_;
  std::deque<Descriptors> descriptors_;
};

}  // namespace gstgpu::share
