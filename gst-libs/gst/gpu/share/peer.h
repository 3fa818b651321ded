#pragma once

#include <chrono>
#include <map>

#include "gst/gpu/share/link.h"
#include "gst/gpu/share/slot.h"

namespace gstgpu::share {

// Nobody can write to its slot while it exists.
struct Published {
  BufferRef buffer;
  std::shared_ptr<Slot> slot;
  // The same object for as long as they hold.
  std::shared_ptr<const std::string> caps;
  Stamp stamp;
  uint64_t number = 0;
  // Whether the GPU has finished it.
  bool is_written = false;
};

// A receiver as the sender sees it: the frames that wait for it, and those that it has.
class Peer {
 public:
  using Clock = std::chrono::steady_clock;

  Peer(SocketRef socket, message::Welcome welcome);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  // The receiver may go on reading the slots that it has, so they are never written again.
  ~Peer();

  GSocket* socket() const { return link_.socket(); }
  bool is_listening() const { return state_ == State::Listening; }
  // It holds the sender back if it leaves no slot to write to, or at the end has frames to take.
  bool holds_back(bool at_end) const;
  // Its next frame is still being written, which is not its fault.
  bool is_kept_waiting() const { return !waiting_.empty() && !waiting_.front()->is_written; }
  Clock::time_point last_progress() const { return last_progress_; }

  // False once it has gone. Throws if it breaks the protocol.
  bool read();
  void add(std::shared_ptr<const Published> frame);
  // Sends what is due. `at_end` says that no more frames come, and that all are written.
  void serve(bool at_end);
  void dismiss(const std::string& reason) { link_.send(message::Dismissal{reason}); }

 private:
  enum class State { New, Listening, Ended };

  void act_on(const Message& message);
  void send(const std::shared_ptr<const Published>& frame);

  Link link_;
  const size_t slots_;
  State state_ = State::New;
  bool takes_all_ = false;
  bool wants_ = false;
  Clock::time_point last_progress_;
  std::deque<std::shared_ptr<const Published>> waiting_;
  std::map<uint64_t, std::shared_ptr<const Published>> held_;
  std::shared_ptr<const std::string> caps_;
  std::map<uint64_t, std::weak_ptr<Slot>> opened_;
};

}  // namespace gstgpu::share
