#include "decoder.h"

#include "gst/gpu/core/bus.h"

namespace gstgpu::transcode {
namespace {

// The bin owns `callback`. An exception in it becomes an error message.
template <typename Argument>
void connect(GstElement* bin, const char* signal, std::function<void(Argument*)> callback) {
  using Callback = decltype(callback);
  const auto call = +[](GstElement* sender, Argument* argument, Callback* body) {
    guarded(sender, false, [&] {
      (*body)(argument);
      return true;
    });
  };
  g_signal_connect_data(
      bin, signal, G_CALLBACK(call), new Callback(std::move(callback)),
      [](gpointer data, GClosure*) { delete static_cast<Callback*>(data); }, GConnectFlags{});
}

bool is_decoder(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory && gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER);
}

std::string factory_name(gpointer object) {
  GstElementFactory* factory =
      GST_IS_ELEMENT(object) ? gst_element_get_factory(GST_ELEMENT(object)) : nullptr;
  return factory ? GST_OBJECT_NAME(factory) : "";
}

}  // namespace

GstElement* add_decoder(Pipeline& pipeline, std::function<void(GstElement*)> on_decoder,
                        std::function<void(GstPad*)> on_output) {
  GstElement* queue = pipeline.add("queue");
  // A limit in time would make the video encoder shorten its lookahead. The other limits stay.
  g_object_set(queue, "max-size-time", guint64{0}, nullptr);
  GstElement* bin = pipeline.add("decodebin");
  link({queue, bin});
  connect<GstElement>(bin, "element-added",
                      [on_decoder = std::move(on_decoder)](GstElement* added) {
                        if (is_decoder(added)) on_decoder(added);
                      });
  connect(bin, "pad-added", std::move(on_output));
  // A gap before the first packet would make the decoder guess its output format.
  add_probe(
      pad_of(queue, "sink").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](GstPadProbeInfo* info) {
        return GST_EVENT_TYPE(info->data) == GST_EVENT_GAP ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
      });
  return queue;
}

void refuse_errors(GstElement* decoder) {
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(decoder), "max-errors"))
    g_object_set(decoder, "max-errors", 0, nullptr);
}

bool is_from_decoder(GstMessage* message) {
  for (auto object = ObjectRef<GstObject>::share(message->src); object;
       object = ObjectRef<GstObject>(gst_object_get_parent(object.get()))) {
    if (factory_name(object.get()) == "decodebin") return true;
  }
  return false;
}

ElementRef decoder_behind(GstPad* output) {
  const PadRef inner(gst_ghost_pad_get_target(GST_GHOST_PAD(output)));
  ElementRef element(inner ? gst_pad_get_parent_element(inner.get()) : nullptr);
  return element && is_decoder(element.get()) ? std::move(element) : ElementRef();
}

}  // namespace gstgpu::transcode
