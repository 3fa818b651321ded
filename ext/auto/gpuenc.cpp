// The gpuenc element: a bin around the best encoder that works on this machine.
#include "gpuenc.h"

#include <set>

#include "encoder_choice.h"
#include "foreign_settings.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/encoder/properties.h"
#include "gst/gpu/encoder/statistics.h"

namespace gstgpu {
namespace {

using encoder::shared_properties;

enum Property : guint { kEncoder = 1, kDevice, kStats };

struct Members {
  GstPad* sink = nullptr;
  GstPad* source = nullptr;
  GstElement* chain = nullptr;  // the bin owns it
  // Of an encoder that keeps none itself.
  encoder::Totals totals;

  std::mutex mutex;
  encoder::Settings settings;
  int device = -1;
  std::shared_ptr<const EncoderCandidate> current;
  ElementRef encoder;
  std::optional<GstVideoInfo> input;
  std::set<std::string> posted;
};

struct GstGpuEnc {
  GstBin parent;
  Members* members;
};

struct GstGpuEncClass {
  GstBinClass parent;
};

G_DEFINE_TYPE_WITH_CODE(GstGpuEnc, gst_gpu_enc, GST_TYPE_BIN,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_PRESET, nullptr))

Members& members_of(gpointer element) {
  return *static_cast<GstGpuEnc*>(element)->members;
}

encoder::Notices configure(Members& self, const EncoderCandidate& candidate, GstElement* encoder) {
  std::unique_lock lock(self.mutex);
  const encoder::Settings settings = self.settings;
  const int device = self.device;
  const std::optional<GstVideoInfo> input = self.input;
  lock.unlock();

  if (candidate.kind == EncoderKind::Ours) {
    shared_properties().set_all(G_OBJECT(encoder), settings);
    g_object_set(encoder, "device", device, nullptr);
    return {};
  }
  if (candidate.kind == EncoderKind::OtherHardware && device >= 0 && device != candidate.device) {
    throw Error(Cause::Settings, "it is not on device " + std::to_string(device));
  }
  return apply_foreign_settings(encoder, candidate.driver, settings, input ? &*input : nullptr);
}

bool update_encoder(GstElement* element) {
  return guarded(element, false, [&] {
    Members& self = members_of(element);
    std::unique_lock lock(self.mutex);
    const auto current = self.current;
    const ElementRef encoder = self.encoder;
    lock.unlock();
    if (!encoder) return true;
    encoder::Notices notices = configure(self, *current, encoder.get());
    lock.lock();
    std::erase_if(notices,
                  [&](const std::string& text) { return !self.posted.insert(text).second; });
    lock.unlock();
    for (const std::string& notice : notices) post_warning(element, notice);
    return true;
  });
}

// A default bit rate depends on the picture.
GstPadProbeReturn watch_input(GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer element) {
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(probe);
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  if (GstVideoInfo info; gst_video_info_from_caps(&info, caps)) {
    const std::scoped_lock lock(members_of(element).mutex);
    members_of(element).input = info;
  }
  update_encoder(GST_ELEMENT(element));
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn count_output(GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer element) {
  GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(probe);
  const bool delta = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  members_of(element).totals.add_frame(
      {{},
       delta ? GST_GPU_FRAME_TYPE_P : GST_GPU_FRAME_TYPE_KEY,
       -1,
       gst_buffer_get_size(buffer),
       0},
      GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0);
  return GST_PAD_PROBE_OK;
}

void announce(GstElement* element, const EncoderChoice& choice) {
  const StructurePtr skipped(gst_structure_new_empty("skipped"));
  for (const auto& [name, why] : choice.skipped) {
    gst_structure_set(skipped.get(), name.c_str(), G_TYPE_STRING, why.c_str(), nullptr);
  }
  const gboolean hardware = choice.chosen->kind != EncoderKind::Software;
  GstStructure* details = gst_structure_new(
      "gpuenc-selected", "encoder", G_TYPE_STRING, choice.chosen->factory.c_str(), "hardware",
      G_TYPE_BOOLEAN, hardware, "skipped", GST_TYPE_STRUCTURE, skipped.get(), nullptr);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), details));
}

void set_chain(GstElement* element, const std::shared_ptr<const EncoderCandidate>& candidate,
               const ElementRef& chain) {
  Members& self = members_of(element);
  if (self.chain) {
    gst_element_set_state(self.chain, GST_STATE_NULL);
    gst_bin_remove(GST_BIN(element), self.chain);
  }
  self.chain = chain.get();
  if (chain) gst_bin_add(GST_BIN(element), chain.get());
  for (GstPad* ghost : {self.sink, self.source}) {
    const PadRef target(chain ? gst_element_get_static_pad(chain.get(), GST_PAD_NAME(ghost))
                              : nullptr);
    gst_ghost_pad_set_target(GST_GHOST_PAD(ghost), target.get());
  }
  const ElementRef encoder = chain ? encoder_in(chain.get()) : ElementRef();
  if (encoder && candidate->kind != EncoderKind::Ours) {
    gst_pad_add_probe(PadRef(gst_element_get_static_pad(encoder.get(), "sink")).get(),
                      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, watch_input, element, nullptr);
    gst_pad_add_probe(PadRef(gst_element_get_static_pad(encoder.get(), "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, count_output, element, nullptr);
    self.totals.reset();
  }
  const std::scoped_lock lock(self.mutex);
  self.current = candidate;
  self.encoder = encoder;
  self.input.reset();
  self.posted.clear();
}

bool open_encoder(GstElement* element) {
  Members& self = members_of(element);
  set_chain(element, nullptr, {});
  const CapsRef downstream(gst_pad_peer_query_caps(self.source, nullptr));
  const EncoderChoice choice =
      choose_encoder(downstream.get(), [&](const EncoderCandidate& candidate, GstElement* encoder) {
        configure(self, candidate, encoder);
      });
  if (!choice.chosen) {
    std::string message = "No encoder works here for what follows gpuenc.";
    for (const auto& [name, why] : choice.skipped) {
      message += " " + name + ": " + why + (why.ends_with('.') ? "" : ".");
    }
    throw Error(Cause::MissingDevice, message);
  }
  const CapsRef upstream(gst_pad_peer_query_caps(self.sink, nullptr));
  set_chain(element, choice.chosen, make_chain(*choice.chosen, upstream.get(), downstream.get()));
  announce(element, choice);
  return update_encoder(element);
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  // By now downstream is linked, and can say which codecs it takes.
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED &&
      !guarded(element, false, [&] { return open_encoder(element); })) {
    return GST_STATE_CHANGE_FAILURE;
  }
  const auto result =
      GST_ELEMENT_CLASS(gst_gpu_enc_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) set_chain(element, nullptr, {});
  return result;
}

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  Members& self = members_of(element);
  {
    const std::scoped_lock lock(self.mutex);
    if (id == kDevice) {
      self.device = g_value_get_int(value);
      return;
    }
    shared_properties().set(self.settings, id, value);
  }
  update_encoder(GST_ELEMENT(element));
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  Members& self = members_of(element);
  const std::scoped_lock lock(self.mutex);
  switch (id) {
    case kEncoder:
      return g_value_set_string(value, self.current ? self.current->factory.c_str() : nullptr);
    case kDevice: return g_value_set_int(value, self.device);
    case kStats:
      if (self.encoder && self.current->kind == EncoderKind::Ours) {
        return g_object_get_property(G_OBJECT(self.encoder.get()), "stats", value);
      }
      return g_value_take_boxed(value, self.totals.describe().release());
    default: return shared_properties().get(self.settings, id, value);
  }
}

GstPad* add_ghost_pad(GstGpuEnc* self, const char* name) {
  GstPad* pad = gst_ghost_pad_new_no_target_from_template(
      name, gst_element_get_pad_template(GST_ELEMENT(self), name));
  gst_element_add_pad(GST_ELEMENT(self), pad);
  return pad;
}

void gst_gpu_enc_init(GstGpuEnc* self) {
  self->members = new Members;
  self->members->sink = add_ghost_pad(self, "sink");
  self->members->source = add_ghost_pad(self, "src");
}

void gst_gpu_enc_class_init(GstGpuEncClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* self) {
    delete &members_of(self);
    G_OBJECT_CLASS(gst_gpu_enc_parent_class)->finalize(self);
  };
  g_object_class_install_property(
      object, kEncoder,
      g_param_spec_string("encoder", "Encoder", "The encoder in use, known from PAUSED on", nullptr,
                          static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));
  g_object_class_install_property(
      object, kDevice,
      g_param_spec_int("device", "Device", "The device of a hardware encoder (-1 = its own choice)",
                       -1, G_MAXINT, -1,
                       static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS)));
  g_object_class_install_property(object, kStats, encoder::stats_property());
  shared_properties().install(object);

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->change_state = change_state;
  gst_element_class_set_static_metadata(
      element, "Automatic video encoder", "Codec/Encoder/Video/Bin",
      "Uses the best encoder that works here, with software as the last resort",
      "The gst-plugins-gpu authors");
  const CapsRef raw(gst_caps_from_string("video/x-raw(memory:CUDAMemory); video/x-raw"));
  const CapsRef coded(gst_caps_from_string("video/x-h264; video/x-h265; video/x-av1"));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, raw.get()));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, coded.get()));
}

}  // namespace

bool register_encoder_bin(GstPlugin* plugin) {
  return gst_element_register(plugin, "gpuenc", GST_RANK_NONE, gst_gpu_enc_get_type());
}

}  // namespace gstgpu
