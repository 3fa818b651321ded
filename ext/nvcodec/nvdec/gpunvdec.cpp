// The gpunvdec element: properties, pads and state. DecodePipeline does the work.
#include "gpunvdec.h"

#include "decode_pipeline.h"
#include "decoder_caps.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/pool/host_pool.h"
#include "selection_properties.h"

namespace gstgpu::nvdec {
namespace {

enum Property : guint { kDevice = 1, kEngines, kMaxMemory, kStats };

// The capabilities of all GPUs, for the pad templates. They are set before the class is created.
Capabilities all_capabilities;
bool has_usable_gpu = false;

struct Members {
  explicit Members(GstElement* element) : gpu(element) {}

  std::shared_ptr<DecodePipeline> pipeline() const {
    const std::scoped_lock lock(mutex);
    return current;
  }

  // Another thread may hold the last reference to the old pipeline, so its output thread is stopped
  // here and not left to the destructor.
  void replace_pipeline(std::shared_ptr<DecodePipeline> next) {
    const auto old = pipeline();
    if (old) old->output().stop();
    const std::scoped_lock lock(mutex);
    if (old) {
      last_stats = old->scheduler().stats();
      last_software_frames = old->output().software_frames();
      last_decoded_frames = old->decoded_frames();
    }
    last_stats.decoders = 0;
    current = std::move(next);
  }

  const Capabilities& capabilities() const {
    const Capabilities* opened = gpu.capabilities();
    return opened ? *opened : all_capabilities;
  }

  LazyGpu gpu;
  // The mutex guards the members below it.
  mutable std::mutex mutex;
  DecodePipeline::Settings settings;
  DecodeScheduler::Stats last_stats;
  uint64_t last_software_frames = 0;
  uint64_t last_decoded_frames = 0;
  std::shared_ptr<DecodePipeline> current;
};

struct GstGpuNvDec {
  GstVideoDecoder parent;
  Members* members;
};

struct GstGpuNvDecClass {
  GstVideoDecoderClass parent;
};

G_DEFINE_TYPE(GstGpuNvDec, gst_gpu_nv_dec, GST_TYPE_VIDEO_DECODER)

Members& members_of(gpointer element) {
  return *static_cast<GstGpuNvDec*>(element)->members;
}
GstVideoDecoderClass& base() {
  return *GST_VIDEO_DECODER_CLASS(gst_gpu_nv_dec_parent_class);
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
  Members& self = members_of(object);
  const std::scoped_lock lock(self.mutex);
  if (id == kDevice) self.gpu.sharing().set_device(g_value_get_int(value));
  if (id == kEngines) self.settings.engines = g_value_get_uint(value);
  if (id == kMaxMemory) self.settings.max_memory_mib = g_value_get_uint(value);
  if (id > kStats) selection_properties().set(self.settings.selection, id, value);
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
  Members& self = members_of(object);
  const std::scoped_lock lock(self.mutex);
  if (id == kDevice) g_value_set_int(value, self.gpu.sharing().device());
  if (id == kEngines) g_value_set_uint(value, self.settings.engines);
  if (id == kMaxMemory) g_value_set_uint(value, self.settings.max_memory_mib);
  if (id > kStats) selection_properties().get(self.settings.selection, id, value);
  if (id == kStats) {
    const auto stats = self.current ? self.current->scheduler().stats() : self.last_stats;
    const guint64 software_frames =
        self.current ? self.current->output().software_frames() : self.last_software_frames;
    const guint64 decoded_frames =
        self.current ? self.current->decoded_frames() : self.last_decoded_frames;
    g_value_take_boxed(
        value, gst_structure_new("gpunvdec-stats", "decoders", G_TYPE_UINT, stats.decoders,
                                 "peak-decoders", G_TYPE_UINT, stats.peak_decoders, "segments",
                                 G_TYPE_UINT64, guint64{stats.segments}, "peak-memory",
                                 G_TYPE_UINT64, guint64{stats.peak_memory}, "software-frames",
                                 G_TYPE_UINT64, software_frames, "decoded-frames", G_TYPE_UINT64,
                                 decoded_frames, nullptr));
  }
}

bool upstream_has_only_jpeg(GstVideoDecoder* element) {
  const CapsRef offered(gst_pad_peer_query_caps(element->sinkpad, nullptr));
  const CapsRef jpeg(gst_caps_new_empty_simple(media_type_of(Codec::Jpeg)));
  return !gst_caps_is_empty(offered.get()) && gst_caps_is_subset(offered.get(), jpeg.get());
}

gboolean open(GstVideoDecoder* element) {
  // It may be a still picture, which needs no GPU.
  if (has_usable_gpu && upstream_has_only_jpeg(element)) return TRUE;
  LazyGpu& gpu = members_of(element).gpu;
  const auto failure = gpu.open();
  // Software takes over from a GPU that is full. Any other failure is a fault of the installation.
  if (!failure || failure->cause() == Cause::OutOfMemory) return TRUE;
  post_error(GST_ELEMENT(element), *failure);
  gpu.close();
  return FALSE;
}

gboolean close(GstVideoDecoder* element) {
  members_of(element).gpu.close();
  return TRUE;
}

gboolean stop(GstVideoDecoder* element) {
  if (const auto pipeline = members_of(element).pipeline()) {
    const auto stats = pipeline->scheduler().stats();
    GPU_INFO(Log(element),
             "stopping after %" G_GUINT64_FORMAT
             " segments; the peaks were %u decoders and %zu MiB",
             guint64{stats.segments}, stats.peak_decoders, stats.peak_memory >> 20);
  }
  members_of(element).replace_pipeline(nullptr);
  return TRUE;
}

gboolean set_format(GstVideoDecoder* element, GstVideoCodecState* state) {
  return guarded(element, false, [&] {
    Members& self = members_of(element);
    GPU_INFO(Log(element), "input caps: %s", to_string(state->caps).c_str());
    const auto codec = codec_of(gst_caps_get_structure(state->caps, 0));
    if (!codec) return false;
    auto pipeline = self.pipeline();
    if (!pipeline || pipeline->codec() != *codec) {
      if (pipeline) pipeline->drain();
      std::unique_lock lock(self.mutex);
      const auto settings = self.settings;
      lock.unlock();
      pipeline = std::make_shared<DecodePipeline>(element, self.gpu, *codec, settings);
      const StreamUnlock unlock(element);
      self.replace_pipeline(pipeline);
    }
    pipeline->configure(state->caps);
    return true;
  });
}

GstFlowReturn handle_frame(GstVideoDecoder* element, GstVideoCodecFrame* frame) {
  FrameRef owned(frame);
  return guarded(element, GST_FLOW_ERROR, [&] {
    const auto pipeline = members_of(element).pipeline();
    return pipeline ? pipeline->decode(std::move(owned)) : GST_FLOW_NOT_NEGOTIATED;
  });
}

GstFlowReturn drain(GstVideoDecoder* element) {
  const auto pipeline = members_of(element).pipeline();
  return pipeline ? pipeline->drain() : GST_FLOW_OK;
}

GstFlowReturn finish(GstVideoDecoder* element) {
  const auto pipeline = members_of(element).pipeline();
  if (!pipeline) return GST_FLOW_OK;
  // A flush may take all frames, which the base class would report as a stream without any.
  if (pipeline->drain() == GST_FLOW_FLUSHING) return GST_FLOW_FLUSHING;
  pipeline->scheduler().release_workers();
  pipeline->output().end_of_stream();
  if (pipeline->wanted_no_frame()) {
    if (pipeline->has_selection())
      post_warning(GST_ELEMENT(element), "The select properties match no frame of the stream.");
    // The base class would take the lack of output for a stream that cannot be decoded.
    return GST_FLOW_EOS;
  }
  // Downstream's own end of stream is no reason to refuse the event.
  return pipeline->output().flow() < GST_FLOW_EOS ? pipeline->output().flow() : GST_FLOW_OK;
}

gboolean flush(GstVideoDecoder* element) {
  if (const auto pipeline = members_of(element).pipeline()) pipeline->flush();
  return TRUE;
}

gboolean sink_event(GstVideoDecoder* element, GstEvent* event) {
  if (const auto pipeline = members_of(element).pipeline()) {
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_FLUSH_START: pipeline->scheduler().interrupt(); break;
      // The base class takes the segment from waiting frames before it calls flush().
      case GST_EVENT_FLUSH_STOP: pipeline->discard_all(); break;
      // The base class acts on these at once, so the frames before them go first.
      case GST_EVENT_GAP: pipeline->scheduler().wait_until_idle(); break;
      case GST_EVENT_STREAM_START:
        guarded(element, false, [&] {
          pipeline->start_stream();
          return true;
        });
        [[fallthrough]];
      case GST_EVENT_SEGMENT:
        pipeline->start_segment();
        pipeline->scheduler().wait_until_idle();
        pipeline->output().clear_eos();
        break;
      default: break;
    }
  }
  return base().sink_event(element, event);
}

gboolean source_event(GstVideoDecoder* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) {
    if (const auto pipeline = members_of(element).pipeline())
      pipeline->output().downstream_changed();
  }
  return base().src_event(element, event);
}

// Returns why the element does not take these caps, or null if it does. It takes more than the GPU
// decodes, because a bin that replaced it in the middle of a stream would lose frames.
const char* reason_to_refuse(const Members& self, GstCaps* caps) {
  const auto codec =
      gst_caps_get_size(caps) > 0 ? codec_of(gst_caps_get_structure(caps, 0)) : std::nullopt;
  if (!codec) return "it does not know the codec";
  if (!gst_caps_can_intersect(caps, readable_caps().get()))
    return "it needs whole frames, so put a parser before it";
  if (!find(self.capabilities(), *codec, cudaVideoChromaFormat_420, 8) &&
      !SoftwareDecoding::is_possible(*codec, caps)) {
    return "neither the GPU nor any installed software decodes the codec";
  }
  return nullptr;
}

gboolean sink_query(GstVideoDecoder* element, GstQuery* query) {
  Members& self = members_of(element);
  if (self.gpu.sharing().answer(query)) return TRUE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) {
    if (const auto pipeline = self.pipeline()) pipeline->scheduler().wait_until_idle();
  } else if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
    GstCaps* caps = nullptr;
    gst_query_parse_accept_caps(query, &caps);
    const char* reason = reason_to_refuse(self, caps);
    if (reason) GPU_INFO(Log(element), "refusing %s: %s", to_string(caps).c_str(), reason);
    if (reason && self.gpu.was_tried()) {
      GST_ELEMENT_WARNING(element, STREAM, FORMAT,
                          ("gpunvdec cannot take this stream: %s.", reason),
                          ("%s", to_string(caps).c_str()));
    }
    gst_query_set_accept_caps_result(query, !reason);
    return TRUE;
  }
  return base().sink_query(element, query);
}

gboolean source_query(GstVideoDecoder* element, GstQuery* query) {
  return members_of(element).gpu.sharing().answer(query) || base().src_query(element, query);
}

// What the GPU decodes comes first, for an upstream element that has a choice.
GstCaps* get_caps(GstVideoDecoder* element, GstCaps* filter) {
  CapsRef caps = sink_caps(members_of(element).capabilities());
  gst_caps_append(caps.get(), readable_caps().release());
  return filter ? gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST)
                : caps.release();
}

// Frames are decoded long before their caps are negotiated, so they do not come from downstream's
// pool unless that is a ring. They do carry the pool's CUDA stream. The base class requires a pool,
// and gets an empty one.
gboolean decide_allocation(GstVideoDecoder* element, GstQuery* query) {
  return guarded(element, false, [&] {
    const Members& self = members_of(element);
    auto stream = cuda::proposed_stream(query, self.gpu.context());
    if (const auto pipeline = self.pipeline()) {
      if (stream) pipeline->frames().use_stream(std::move(stream));
      pipeline->frames().use_ring(cuda::proposed_ring(query, self.gpu.context()));
    }
    const ObjectRef<GstBufferPool> unused(gst_buffer_pool_new());
    gst_buffer_pool_set_config(unused.get(), gst_buffer_pool_get_config(unused.get()));
    remove_pools(query);
    gst_query_add_allocation_pool(query, unused.get(), 0, 0, 0);
    return true;
  });
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    if (const auto pipeline = members_of(element).pipeline()) {
      pipeline->output().prepare_to_stop();
      pipeline->scheduler().interrupt();
    }
  }
  return base().element_class.change_state(element, transition);
}

gboolean post_message(GstElement* element, GstMessage* message) {
  return MessageRelay::relay(element, message) ||
         base().element_class.post_message(element, message);
}

void install_properties(GObjectClass* klass) {
  constexpr auto kSetting = static_cast<GParamFlags>(kReadWrite | GST_PARAM_MUTABLE_READY);
  g_object_class_install_property(klass, kDevice, cuda::ElementContext::device_property());
  g_object_class_install_property(
      klass, kEngines,
      g_param_spec_uint(
          "engines", "Engines",
          "Number of decoders that work on the stream in parallel (0 = add decoders while that is "
          "faster and the GPU has free engines). Live input always uses one",
          0, 64, 0, kSetting));
  g_object_class_install_property(
      klass, kMaxMemory,
      g_param_spec_uint(
          "max-memory", "Maximum memory",
          "Limit in MiB on the GPU memory for decoders and for decoded frames that wait for output "
          "(0 = a quarter of the free memory). One decoder is always allowed",
          0, G_MAXINT, 0, kSetting));
  g_object_class_install_property(
      klass, kStats,
      g_param_spec_boxed("stats", "Statistics",
                         "Statistics of the stream, with the fields decoders, peak-decoders, "
                         "segments, peak-memory (in bytes), software-frames and decoded-frames",
                         GST_TYPE_STRUCTURE, kReadOnly));
  selection_properties().install(klass);
}

void gst_gpu_nv_dec_init(GstGpuNvDec* self) {
  self->members = new Members(GST_ELEMENT(self));
  gst_video_decoder_set_packetized(&self->parent, TRUE);
  gst_video_decoder_set_needs_format(&self->parent, TRUE);
}

void gst_gpu_nv_dec_class_init(GstGpuNvDecClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* self) {
    delete &members_of(self);
    G_OBJECT_CLASS(&base())->finalize(self);
  };
  install_properties(object);

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->change_state = change_state;
  element->post_message = post_message;
  element->set_context = [](GstElement* self, GstContext* context) {
    members_of(self).gpu.sharing().offer(context);
    base().element_class.set_context(self, context);
  };
  describe_element(element, "NVDEC video decoder", "Codec/Decoder/Video/Hardware",
                   "Decodes one stream on all the NVDEC engines of a GPU");
  add_pad_template(element, GST_PAD_SINK, sink_caps(all_capabilities).get());
  add_pad_template(element, GST_PAD_SRC, source_caps().get());

  GstVideoDecoderClass& decoder = klass->parent;
  decoder.open = open;
  decoder.close = close;
  decoder.stop = stop;
  decoder.set_format = set_format;
  decoder.handle_frame = handle_frame;
  decoder.drain = drain;
  decoder.finish = finish;
  decoder.flush = flush;
  decoder.sink_event = sink_event;
  decoder.src_event = source_event;
  decoder.sink_query = sink_query;
  decoder.src_query = source_query;
  decoder.getcaps = get_caps;
  decoder.decide_allocation = decide_allocation;
}

}  // namespace

bool register_decoder(GstPlugin* plugin, bool has_gpu) {
  info::register_api("nvdec", describe);
  if (has_gpu) all_capabilities = load_capabilities(plugin);
  has_usable_gpu = !all_capabilities.empty();
  if (!has_usable_gpu) all_capabilities = every_capability();
  // Upstream's NVDEC elements are at primary + 1.
  return register_element(plugin, "gpunvdec", has_usable_gpu ? GST_RANK_PRIMARY + 2 : GST_RANK_NONE,
                          gst_gpu_nv_dec_get_type());
}

}  // namespace gstgpu::nvdec
