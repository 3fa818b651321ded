#include "gst/gpu/share/peer.h"

#include "gst/gpu/pool/memory_pool.h"

namespace gstgpu::share {

Peer::Peer(SocketRef socket, message::Welcome welcome)
    : link_(std::move(socket)), slots_(welcome.slots) {
  link_.send(std::move(welcome));
}

Peer::~Peer() {
  link_.hang_up();
  for (const auto& [number, frame] : held_)
    MemoryPool::discard(gst_buffer_peek_memory(frame->buffer.get(), 0));
}

bool Peer::holds_back(bool at_end) const {
  return is_listening() && takes_all_ && (at_end || waiting_.size() + held_.size() >= slots_);
}

bool Peer::read() {
  if (!link_.read()) return false;
  while (const std::optional<Message> message = link_.next()) act_on(*message);
  return true;
}

void Peer::act_on(const Message& message) {
  if (std::holds_alternative<message::Ping>(message)) return link_.send(message);
  last_progress_ = Clock::now();
  const auto* hello = std::get_if<message::Hello>(&message);
  if ((hello != nullptr) != (state_ == State::New)) throw_malformed("it is out of order");
  if (hello) {
    state_ = State::Listening;
    takes_all_ = hello->takes_all != 0;
  } else if (std::holds_alternative<message::Want>(message)) {
    wants_ = true;
  } else if (const auto* release = std::get_if<message::Release>(&message)) {
    if (held_.erase(release->number) == 0) throw_malformed("it releases a frame that it never had");
  } else {
    throw_malformed("only a sender may say that");
  }
}

void Peer::add(std::shared_ptr<const Published> frame) {
  if (is_listening()) waiting_.push_back(std::move(frame));
}

void Peer::serve(bool at_end) {
  if (!is_listening()) return;
  while (!takes_all_ && waiting_.size() > 1 && waiting_[1]->is_written) waiting_.pop_front();
  // The sender does not stay for one that drops, so the last frame waits in its socket.
  const bool leaves = at_end && !takes_all_;
  if (!waiting_.empty() && waiting_.front()->is_written &&
      (leaves || (wants_ && held_.size() < slots_))) {
    send(waiting_.front());
    waiting_.pop_front();
    wants_ = false;
    last_progress_ = Clock::now();
  }
  if (at_end && waiting_.empty() && (leaves || wants_)) {
    link_.send(message::End{});
    state_ = State::Ended;
  }
}

void Peer::send(const std::shared_ptr<const Published>& frame) {
  message::Frame news;
  news.number = frame->number;
  news.slot = frame->slot->id;
  news.stamp = frame->stamp;
  if (std::exchange(caps_, frame->caps) != frame->caps) {
    news.caps = *caps_;
    opened_.clear();
  }
  std::erase_if(opened_, [&](const auto& entry) {
    const bool retires = entry.second.expired() && news.retired.size() < kMostRetired;
    if (retires) news.retired.push_back(entry.first);
    return retires;
  });
  Handle handle;
  if (opened_.emplace(news.slot, frame->slot).second) {
    handle = frame->slot->handle();
    news.opening = std::move(handle.opening);
  }
  held_.emplace(frame->number, frame);
  link_.send(std::move(news), handle.descriptors);
}

}  // namespace gstgpu::share
