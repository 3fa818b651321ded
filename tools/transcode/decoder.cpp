#include "decoder.h"

#include "gst/gpu/core/bus.h"

namespace gstgpu::transcode {
namespace {

using OnOutput = std::function<void(GstPad*)>;

void refuse_errors(GstElement* /*bin*/, GstElement* added, gpointer /*data*/) {
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(added), "max-errors"))
    g_object_set(added, "max-errors", 0, nullptr);
}

void pass_output(GstElement* bin, GstPad* pad, OnOutput* on_output) {
  guarded(bin, false, [&] {
    (*on_output)(pad);
    return true;
  });
}

std::string factory_name(gpointer object) {
  GstElementFactory* factory =
      GST_IS_ELEMENT(object) ? gst_element_get_factory(GST_ELEMENT(object)) : nullptr;
  return factory ? GST_OBJECT_NAME(factory) : "";
}

}  // namespace

GstElement* add_decoder(Pipeline& pipeline, bool tolerates_damage, OnOutput on_output) {
  GstElement* queue = pipeline.add("queue");
  GstElement* bin = pipeline.add("decodebin");
  link({queue, bin});
  if (!tolerates_damage) g_signal_connect(bin, "element-added", G_CALLBACK(refuse_errors), nullptr);
  g_signal_connect_data(
      bin, "pad-added", G_CALLBACK(pass_output), new OnOutput(std::move(on_output)),
      [](gpointer data, GClosure*) { delete static_cast<OnOutput*>(data); }, GConnectFlags{});
  // A gap before the first packet would make the decoder guess its output format.
  add_probe(
      pad_of(queue, "sink").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](GstPadProbeInfo* info) {
        return GST_EVENT_TYPE(info->data) == GST_EVENT_GAP ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
      });
  return queue;
}

bool is_from_decoder(GstMessage* message) {
  for (auto object = ObjectRef<GstObject>::share(message->src); object;
       object = ObjectRef<GstObject>(gst_object_get_parent(object.get()))) {
    if (factory_name(object.get()) == "decodebin") return true;
  }
  return false;
}

std::string decoder_behind(GstPad* output) {
  const PadRef inner(gst_ghost_pad_get_target(GST_GHOST_PAD(output)));
  const ElementRef element(inner ? gst_pad_get_parent_element(inner.get()) : nullptr);
  GstElementFactory* factory = element ? gst_element_get_factory(element.get()) : nullptr;
  const bool decodes =
      factory && gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER);
  return decodes ? factory_name(element.get()) : "";
}

}  // namespace gstgpu::transcode
