// Keeps an element's own thread out of the message handlers of its bins.
#pragma once

#include <gst/gst.h>

#include <condition_variable>
#include <memory>
#include <mutex>

namespace gstgpu::nvdec {

// A bin may stop an element while it holds a lock that its message handler takes too, as decodebin3
// does. Stopping joins the element's thread, so that thread must never be inside the handler.
// Another thread posts its messages for it. It waits for each one, which keeps messages in order
// with buffers and events, but only until the element stops.
class MessageRelay {
 public:
  explicit MessageRelay(GstElement* element) : element_(element) {}

  // From now on the element's messages from the calling thread are relayed. The relay must outlive
  // that thread.
  void adopt_this_thread();
  // Ends the present wait and all later ones. Any thread may call it.
  void stop_waiting();

  // Call this from GstElement::post_message. It returns false, and leaves the message to the
  // caller, if the calling thread needs no relay.
  static bool relay(GstElement* element, GstMessage* message);

 private:
  // A message that is under way shares this, as it may outlive the relay.
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    size_t under_way = 0;
    bool stopped = false;
  };

  void post(GstMessage* message);

  GstElement* element_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace gstgpu::nvdec
