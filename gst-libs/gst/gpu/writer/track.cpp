#include "gst/gpu/writer/track.h"

#include "gst/gpu/core/pads.h"
#include "gst/gpu/mux/callback_sink.h"

namespace gstgpu::writer {

void Track::start(const std::vector<ElementRef>& elements, GstContext* context) {
  if (context) gst_element_set_context(chain_.bin(), context);
  for (const ElementRef& element : elements) chain_.append(element);
  chain_.append(mux::make_callback_sink([this](GstBuffer* buffer) { spool_.add_packet(buffer); },
                                        [this](GstEvent* event) { spool_.add_event(event); }));
  input_ = pad_of(elements.front().get(), "sink");
  chain_.start();
  gst_element_set_state(chain_.bin(), GST_STATE_PLAYING);
  gst_pad_send_event(input_.get(), gst_event_new_stream_start(GST_OBJECT_NAME(chain_.bin())));
}

void Track::push(const CapsRef& caps, BufferRef buffer) {
  if (const CapsRef before = std::exchange(caps_, caps); before.get() != caps.get()) {
    if (!gst_pad_send_event(input_.get(), gst_event_new_caps(caps.get()))) throw_refusal();
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    if (!before) gst_pad_send_event(input_.get(), gst_event_new_segment(&segment));
  }
  if (gst_pad_chain(input_.get(), buffer.release()) != GST_FLOW_OK) throw_refusal();
  read_messages(0);
}

void Track::finish() {
  if (!gst_pad_send_event(input_.get(), gst_event_new_eos())) throw_refusal();
  read_messages(GST_CLOCK_TIME_NONE);
  chain_.stop();
  read_messages(0);
}

void Track::read_messages(GstClockTime timeout) {
  const auto types =
      static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_EOS);
  while (const MessageRef message{gst_bus_timed_pop_filtered(chain_.bus(), timeout, types)}) {
    if (message->type == GST_MESSAGE_EOS) return;
    if (message->type == GST_MESSAGE_ERROR) throw error_in(message.get());
    warnings_.emplace_back(error_in(message.get()).what());
  }
}

void Track::throw_refusal() {
  // Another thread may be about to post the reason.
  chain_.stop();
  read_messages(0);
  throw Error(Cause::Unsupported, "The encoder does not take " + to_string(caps_.get()) + ".");
}

}  // namespace gstgpu::writer
