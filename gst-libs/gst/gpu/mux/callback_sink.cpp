#include "gst/gpu/mux/callback_sink.h"

#include <gst/base/gstbasesink.h>

#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"

namespace gstgpu::mux {
namespace {

struct SinkCallbacks {
  std::function<void(GstBuffer*)> on_buffer;
  std::function<void(GstEvent*)> on_event;
};

struct GstGpuCallbackSink {
  GstBaseSink parent;
  SinkCallbacks* callbacks;
};

struct GstGpuCallbackSinkClass {
  GstBaseSinkClass parent;
};

G_DEFINE_TYPE(GstGpuCallbackSink, gst_gpu_callback_sink, GST_TYPE_BASE_SINK)

SinkCallbacks& callbacks_of(gpointer element) {
  return *static_cast<GstGpuCallbackSink*>(element)->callbacks;
}

GstBaseSinkClass& base_sink_class() {
  return *GST_BASE_SINK_CLASS(gst_gpu_callback_sink_parent_class);
}

GstFlowReturn hand_over_buffer(GstBaseSink* element, GstBuffer* buffer) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    callbacks_of(element).on_buffer(buffer);
    return GST_FLOW_OK;
  });
}

gboolean hand_over_event(GstBaseSink* element, GstEvent* given) {
  MiniRef<GstEvent> event(given);
  return guarded(element, FALSE, [&] {
    if (GST_EVENT_IS_SERIALIZED(given)) callbacks_of(element).on_event(given);
    return base_sink_class().event(element, event.release());
  });
}

gboolean answer_seeking(GstBaseSink* element, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_SEEKING) return base_sink_class().query(element, query);
  GstFormat format = GST_FORMAT_UNDEFINED;
  gst_query_parse_seeking(query, &format, nullptr, nullptr, nullptr);
  gst_query_set_seeking(query, format, format == GST_FORMAT_BYTES, 0, -1);
  return TRUE;
}

void gst_gpu_callback_sink_init(GstGpuCallbackSink* self) {
  self->callbacks = new SinkCallbacks;
  gst_base_sink_set_sync(&self->parent, FALSE);
  gst_base_sink_set_async_enabled(&self->parent, FALSE);
  gst_base_sink_set_last_sample_enabled(&self->parent, FALSE);
}

void gst_gpu_callback_sink_class_init(GstGpuCallbackSinkClass* klass) {
  describe_element(GST_ELEMENT_CLASS(klass), "Callback sink", "Sink", "Calls functions with data");
  add_pad_template(GST_ELEMENT_CLASS(klass), GST_PAD_SINK, CapsRef(gst_caps_new_any()).get());
  G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
    delete &callbacks_of(self);
    G_OBJECT_CLASS(&base_sink_class())->finalize(self);
  };
  klass->parent.render = hand_over_buffer;
  klass->parent.event = hand_over_event;
  klass->parent.query = answer_seeking;
}

}  // namespace

ElementRef make_callback_sink(std::function<void(GstBuffer*)> on_buffer,
                              std::function<void(GstEvent*)> on_event) {
  ElementRef sink(
      GST_ELEMENT(gst_object_ref_sink(g_object_new(gst_gpu_callback_sink_get_type(), nullptr))));
  callbacks_of(sink.get()) = {std::move(on_buffer), std::move(on_event)};
  return sink;
}

}  // namespace gstgpu::mux
