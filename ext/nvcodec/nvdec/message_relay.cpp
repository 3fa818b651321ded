#include "message_relay.h"

#include <thread>

#include "gst/gpu/core/handles.h"

namespace gstgpu::nvdec {
namespace {

thread_local MessageRelay* relay_of_this_thread = nullptr;

}  // namespace

void MessageRelay::adopt_this_thread() {
  relay_of_this_thread = this;
}

void MessageRelay::stop_waiting() {
  const std::scoped_lock lock(state_->mutex);
  state_->stopped = true;
  state_->changed.notify_all();
}

bool MessageRelay::relay(GstElement* element, GstMessage* message) {
  if (!relay_of_this_thread || relay_of_this_thread->element_ != element) return false;
  relay_of_this_thread->post(message);
  return true;
}

void MessageRelay::post(GstMessage* message) {
  std::unique_lock lock(state_->mutex);
  // GStreamer's own threads for such calls do not survive a fork.
  std::thread([state = state_, element = ElementRef::share(element_),
               held = MessageRef(message)]() mutable {
    gst_element_post_message(element.get(), held.release());
    element = {};
    const std::scoped_lock done(state->mutex);
    --state->under_way;
    state->changed.notify_all();
  }).detach();
  ++state_->under_way;
  state_->changed.wait(lock, [&] { return state_->stopped || state_->under_way == 0; });
}

}  // namespace gstgpu::nvdec
