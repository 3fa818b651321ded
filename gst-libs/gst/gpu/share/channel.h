// The name under which a sender and its receivers meet: a local socket in a directory.
#pragma once

#include "gst/gpu/share/gio.h"

namespace gstgpu::share {

class Channel {
 public:
  // An empty `directory` is the user's own. Throws Cause::Settings.
  Channel(const std::string& directory, std::string name);

  const std::string& path() const { return path_; }
  // For messages.
  std::string title() const { return "channel '" + name_ + "' in " + directory_; }

  // Null while there is no sender.
  SocketRef connect(GCancellable* cancellable) const;

 private:
  friend class Listener;

  std::string directory_;
  std::string name_;
  std::string path_;
};

// Has a channel for as long as it lives. It takes over from a sender that was killed.
class Listener {
 public:
  // Throws Cause::Busy if another sender has it.
  explicit Listener(const Channel& channel);

  GSocket* socket() const { return socket_.get(); }
  // Null if nobody is waiting.
  SocketRef accept() const;

 private:
  std::shared_ptr<void> lock_;
  std::shared_ptr<void> socket_file_;
  SocketRef socket_;
};

}  // namespace gstgpu::share
