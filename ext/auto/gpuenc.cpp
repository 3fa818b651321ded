// The gpuenc element: its pads, properties and states. EncoderSwitch does the work.
#include "gpuenc.h"

#include "encoder_switch.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/core/query_gate.h"
#include "gst/gpu/encoder/properties.h"

namespace gstgpu {
namespace {

using encoder::automatic_properties;

enum Property : guint { kEncoder = 1, kDevice, kStats };

struct GstGpuEnc {
  GstBin parent;
  GstPad* sink;
  GstPad* source;
  EncoderSwitch* encoder_switch;
};

struct GstGpuEncClass {
  GstBinClass parent;
};

G_DEFINE_TYPE_WITH_CODE(GstGpuEnc, gst_gpu_enc, GST_TYPE_BIN,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_PRESET, nullptr))

EncoderSwitch& switch_of(gpointer element) {
  return *static_cast<GstGpuEnc*>(element)->encoder_switch;
}

// Returns the other pad if the bin is empty, and else null. An empty bin passes on what it can.
GstPad* bypass_for(GstPad* pad, gpointer element) {
  if (PadRef(gst_ghost_pad_get_target(GST_GHOST_PAD(pad)))) return nullptr;
  const auto* self = static_cast<GstGpuEnc*>(element);
  return pad == self->sink ? self->source : self->sink;
}

gboolean forward_event(GstPad* pad, GstObject* element, GstEvent* event) {
  GstPad* other = bypass_for(pad, element);
  return other ? gst_pad_push_event(other, event) : gst_pad_event_default(pad, element, event);
}

gboolean forward_query(GstPad* pad, GstObject* element, GstQuery* query) {
  const bool is_about_caps =
      GST_QUERY_TYPE(query) == GST_QUERY_CAPS || GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS;
  GstPad* other = is_about_caps ? nullptr : bypass_for(pad, element);
  return other ? gst_pad_peer_query(other, query) : gst_pad_query_default(pad, element, query);
}

// The caps do not depend on the current encoder, because the bin can replace it.
gboolean sink_query(GstPad* pad, GstObject* element, GstQuery* query) {
  return guarded(element, false, [&] {
    EncoderSwitch& self = switch_of(element);
    GstCaps* asked = nullptr;
    switch (GST_QUERY_TYPE(query)) {
      case GST_QUERY_ALLOCATION: return self.answer_allocation(query);
      case GST_QUERY_ACCEPT_CAPS:
        gst_query_parse_accept_caps(query, &asked);
        gst_query_set_accept_caps_result(query,
                                         gst_caps_can_intersect(asked, self.input_caps().get()));
        return true;
      case GST_QUERY_CAPS: {
        gst_query_parse_caps(query, &asked);
        CapsRef caps = self.input_caps();
        if (asked)
          caps = CapsRef(gst_caps_intersect_full(asked, caps.get(), GST_CAPS_INTERSECT_FIRST));
        gst_query_set_caps_result(query, caps.get());
        return true;
      }
      default: return forward_query(pad, element, query) != FALSE;
    }
  });
}

gboolean sink_event(GstPad* pad, GstObject* element, GstEvent* given) {
  MiniRef<GstEvent> event(given);
  EncoderSwitch& self = switch_of(element);
  if (GST_EVENT_IS_SERIALIZED(given))
    return guarded(element, false, [&] { return self.handle_serialized_event(std::move(event)); });
  if (GST_EVENT_TYPE(given) == GST_EVENT_FLUSH_START) self.trial().set_flushing(true);
  return forward_event(pad, element, event.release());
}

GstFlowReturn push_frame(GstPad* /*pad*/, GstObject* element, GstBuffer* given) {
  BufferRef frame(given);
  return guarded(element, GST_FLOW_ERROR,
                 [&] { return switch_of(element).push(std::move(frame)); });
}

GstFlowReturn push_frames(GstPad* pad, GstObject* element, GstBufferList* given) {
  const MiniRef<GstBufferList> list(given);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint index = 0; index < gst_buffer_list_length(given) && flow == GST_FLOW_OK; ++index)
    flow = push_frame(pad, element, gst_buffer_ref(gst_buffer_list_get(given, index)));
  return flow;
}

// An encoder sends caps only with its first frame, so they prove that it works.
GstPadProbeReturn watch_output(GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer element) {
  return guarded(element, GST_PAD_PROBE_OK, [&] {
    if (GST_EVENT_TYPE(probe->data) == GST_EVENT_CAPS) switch_of(element).accept_chain();
    return GST_PAD_PROBE_OK;
  });
}

void handle_message(GstBin* element, GstMessage* given) {
  MessageRef message(given);
  if (!switch_of(element).trial().hold(message))
    GST_BIN_CLASS(gst_gpu_enc_parent_class)->handle_message(element, message.release());
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  EncoderSwitch& self = switch_of(element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED &&
      !guarded(element, false, [&] { return self.start(); })) {
    return GST_STATE_CHANGE_FAILURE;
  }
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) self.trial().set_flushing(true);
  const auto result =
      GST_ELEMENT_CLASS(gst_gpu_enc_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) self.stop();
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) self.close();
  return result;
}

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  switch_of(element).change_properties([&](EncoderProperties& properties) {
    if (id == kDevice) {
      properties.device = g_value_get_int(value);
    } else {
      automatic_properties().set(properties.settings, id, value);
    }
  });
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  const EncoderSwitch& self = switch_of(element);
  switch (id) {
    case kEncoder: {
      const std::string name = self.encoder_name();
      return g_value_set_string(value, name.empty() ? nullptr : name.c_str());
    }
    case kDevice: return g_value_set_int(value, self.properties().device);
    case kStats: return g_value_take_boxed(value, self.statistics().release());
    default: return automatic_properties().get(self.properties().settings, id, value);
  }
}

GstPad* add_ghost_pad(GstGpuEnc* self, const char* name) {
  GstPad* pad = gst_ghost_pad_new_no_target_from_template(
      name, gst_element_get_pad_template(GST_ELEMENT(self), name));
  gst_element_add_pad(GST_ELEMENT(self), pad);
  return pad;
}

void gst_gpu_enc_init(GstGpuEnc* self) {
  self->sink = add_ghost_pad(self, "sink");
  gst_pad_set_query_function(self->sink, sink_query);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_pad_set_chain_function(self->sink, push_frame);
  gst_pad_set_chain_list_function(self->sink, push_frames);
  refuse_serialized_queries_while_inactive(self->sink);
  self->source = add_ghost_pad(self, "src");
  gst_pad_set_query_function(self->source, forward_query);
  gst_pad_set_event_function(self->source, forward_event);
  gst_pad_add_probe(self->source, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, watch_output, self, nullptr);
  self->encoder_switch = new EncoderSwitch(GST_ELEMENT(self), self->sink, self->source);
}

void gst_gpu_enc_class_init(GstGpuEncClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* self) {
    delete &switch_of(self);
    G_OBJECT_CLASS(gst_gpu_enc_parent_class)->finalize(self);
  };
  g_object_class_install_property(
      object, kEncoder,
      g_param_spec_string("encoder", "Encoder", "The name of the encoder in use, from PAUSED on",
                          nullptr, kReadOnly));
  g_object_class_install_property(
      object, kDevice, device_property("The device of a hardware encoder (-1 = its own choice)"));
  g_object_class_install_property(object, kStats, encoder::stats_property());
  automatic_properties().install(object);

  klass->parent.handle_message = handle_message;

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->change_state = change_state;
  describe_element(element, "Automatic video encoder", "Codec/Encoder/Video/Bin",
                   "Uses the best encoder that works here, with software as the last resort");
  const CapsRef coded(gst_caps_from_string("video/x-h264; video/x-h265; video/x-av1"));
  add_pad_template(element, GST_PAD_SINK, input_template_caps().get());
  add_pad_template(element, GST_PAD_SRC, coded.get());
}

}  // namespace

bool register_encoder_bin(GstPlugin* plugin) {
  return register_element(plugin, "gpuenc", GST_RANK_NONE, gst_gpu_enc_get_type());
}

}  // namespace gstgpu
