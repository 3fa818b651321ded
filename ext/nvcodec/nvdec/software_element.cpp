#include "software_element.h"

#include "gst/gpu/core/elements.h"
#include "gst/gpu/core/software_decoders.h"

namespace gstgpu::nvdec {
namespace {

PadRef loose_pad(const char* name, GstPadDirection direction, gpointer owner) {
  // Without a template, a pad takes no other caps than its first.
  const ObjectRef<GstPadTemplate> anything(GST_PAD_TEMPLATE(
      gst_object_ref_sink(gst_pad_template_new(name, direction, GST_PAD_ALWAYS, GST_CAPS_ANY))));
  PadRef pad(GST_PAD(gst_object_ref_sink(gst_pad_new_from_template(anything.get(), name))));
  gst_pad_set_element_private(pad.get(), owner);
  return pad;
}

}  // namespace

bool SoftwareElement::exists_for(const CapsRef& caps) {
  return !software_decoders_for(caps.get()).empty();
}

std::unique_ptr<SoftwareElement> SoftwareElement::start(const CapsRef& caps, bool live,
                                                        bool at_open_gop) {
  for (const auto& factory : software_decoders_for(caps.get())) {
    GstElement* created = gst_element_factory_create(factory.get(), nullptr);
    if (!created) continue;
    ElementRef element(GST_ELEMENT(gst_object_ref_sink(created)));
    if (!GST_IS_VIDEO_DECODER(created)) continue;
    if (at_open_gop && !live) avoid_frame_threads(created);
    auto software = std::make_unique<SoftwareElement>(std::move(element), live);
    if (software->begin_stream(caps)) return software;
  }
  return nullptr;
}

SoftwareElement::SoftwareElement(ElementRef element, bool live)
    : element_(std::move(element)),
      live_(live),
      feeder_(loose_pad("feeder", GST_PAD_SRC, this)),
      receiver_(loose_pad("receiver", GST_PAD_SINK, this)) {
  gst_element_set_bus(element_.get(), bus_.get());
  gst_pad_set_query_function(feeder_.get(), answer);
  gst_pad_set_chain_function(receiver_.get(), receive);
  gst_pad_link_full(feeder_.get(), GST_VIDEO_DECODER_SINK_PAD(element_.get()),
                    GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full(GST_VIDEO_DECODER_SRC_PAD(element_.get()), receiver_.get(),
                    GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active(feeder_.get(), TRUE);
  gst_pad_set_active(receiver_.get(), TRUE);
}

SoftwareElement::~SoftwareElement() {
  gst_element_set_state(element_.get(), GST_STATE_NULL);
  // Messages refer to the element, and the element to the bus.
  gst_bus_set_flushing(bus_.get(), TRUE);
}

const char* SoftwareElement::name() const {
  return GST_OBJECT_NAME(gst_element_get_factory(element_.get()));
}

bool SoftwareElement::begin_stream(const CapsRef& caps) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  return gst_element_set_state(element_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE &&
         gst_pad_push_event(feeder_.get(), gst_event_new_stream_start("gpunvdec")) &&
         set_caps(caps) && gst_pad_push_event(feeder_.get(), gst_event_new_segment(&segment));
}

// Pushing a sticky event succeeds even if the peer refuses it, but then the peer does not keep it.
bool SoftwareElement::set_caps(const CapsRef& caps) {
  gst_pad_push_event(feeder_.get(), gst_event_new_caps(caps.get()));
  const CapsRef kept(gst_pad_get_current_caps(GST_VIDEO_DECODER_SINK_PAD(element_.get())));
  return kept && gst_caps_is_equal(kept.get(), caps.get());
}

std::optional<std::string> SoftwareElement::decode(BufferRef buffer, uint64_t number) {
  gst_buffer_add_reference_timestamp_meta(buffer.get(), number_reference_.get(), number,
                                          GST_CLOCK_TIME_NONE);
  const GstFlowReturn flow = gst_pad_push(feeder_.get(), buffer.release());
  // This also discards all other messages.
  const MessageRef message(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ERROR));
  if (flow >= GST_FLOW_OK) return std::nullopt;
  return message ? std::string(error_in(message.get()).what()) : gst_flow_get_name(flow);
}

void SoftwareElement::finish() {
  gst_pad_push_event(feeder_.get(), gst_event_new_eos());
}

std::vector<SoftwareElement::Output> SoftwareElement::take_output() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(output_, {});
}

std::optional<uint64_t> SoftwareElement::oldest_in_progress() const {
  const Owned<GstVideoCodecFrame, gst_video_codec_frame_unref> frame(
      gst_video_decoder_get_oldest_frame(GST_VIDEO_DECODER(element_.get())));
  return frame ? std::optional(number_of(frame->input_buffer).value_or(0)) : std::nullopt;
}

std::optional<uint64_t> SoftwareElement::number_of(GstBuffer* buffer) const {
  const GstReferenceTimestampMeta* meta =
      buffer ? gst_buffer_get_reference_timestamp_meta(buffer, number_reference_.get()) : nullptr;
  return meta ? std::optional<uint64_t>(meta->timestamp) : std::nullopt;
}

GstFlowReturn SoftwareElement::receive(GstPad* pad, GstObject* /*parent*/, GstBuffer* buffer) {
  auto& self = *static_cast<SoftwareElement*>(gst_pad_get_element_private(pad));
  const std::scoped_lock lock(self.mutex_);
  self.output_.push_back(
      {self.number_of(buffer), BufferRef(buffer), CapsRef(gst_pad_get_current_caps(pad))});
  return GST_FLOW_OK;
}

// A decoder asks whether its input is live, and then does without threads that would delay frames.
gboolean SoftwareElement::answer(GstPad* pad, GstObject* parent, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return gst_pad_query_default(pad, parent, query);
  const auto& self = *static_cast<SoftwareElement*>(gst_pad_get_element_private(pad));
  gst_query_set_latency(query, self.live_, 0, GST_CLOCK_TIME_NONE);
  return TRUE;
}

}  // namespace gstgpu::nvdec
