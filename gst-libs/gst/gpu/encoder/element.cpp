#include "gst/gpu/encoder/element.h"

#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/core/query_gate.h"
#include "gst/gpu/encoder/properties.h"
#include "gst/gpu/encoder/session_manager.h"
#include "gst/gpu/encoder/summary.h"

namespace gstgpu::encoder {

// The C++ state of a GstGpuEncoder.
struct Members {
  Settings settings() const {
    const std::scoped_lock lock(mutex);
    return properties;
  }

  std::unique_ptr<Backend> backend;
  Totals totals;
  GstPadChainFunction base_chain = nullptr;

  // Any thread may write these, and the streaming thread reads them before each frame. The mutex
  // guards `properties`.
  mutable std::mutex mutex;
  Settings properties;
  std::atomic<bool> new_session_requested = false;
  std::atomic<bool> downstream_changed = false;

  // Null below PAUSED.
  std::unique_ptr<SessionManager> sessions;
};

G_DEFINE_ABSTRACT_TYPE(GstGpuEncoder, gst_gpu_encoder, GST_TYPE_VIDEO_ENCODER)

namespace {

enum Property : guint { kStats = 1 };

Members& members_of(gpointer element) {
  return *static_cast<GstGpuEncoder*>(element)->members;
}

GstVideoEncoderClass& base() {
  return *GST_VIDEO_ENCODER_CLASS(gst_gpu_encoder_parent_class);
}

// Runs `body` for a callback in which GstVideoEncoder holds its stream lock. The lock is released
// meanwhile, because `body` may wait for the collector, which needs it to push a frame.
template <typename Result, typename Body>
Result without_stream_lock(GstVideoEncoder* element, Result failure, Body body) {
  GST_VIDEO_ENCODER_STREAM_UNLOCK(element);
  const Result result =
      guarded(element, failure, [&] { return body(*members_of(element).sessions); });
  GST_VIDEO_ENCODER_STREAM_LOCK(element);
  return result;
}

// Runs `body` on the element's members. If it throws, this posts the error and returns FALSE.
template <typename Body>
gboolean try_with_members(gpointer element, Body body) {
  return guarded(element, false, [&] {
    body(members_of(element));
    return true;
  });
}

gboolean open_device(GstVideoEncoder* element) {
  return try_with_members(element, [&](Members& self) {
    self.backend->open();
    log_capabilities(Log(element), *self.backend);
  });
}

gboolean start(GstVideoEncoder* element) {
  return try_with_members(element, [&](Members& self) {
    self.totals.reset();
    self.sessions = std::make_unique<SessionManager>(element, *self.backend, self.totals);
  });
}

gboolean stop(GstVideoEncoder* element) {
  return try_with_members(element, [&](Members& self) {
    self.sessions.reset();
    GPU_INFO(Log(element), "stopped: %" GST_PTR_FORMAT, self.totals.describe().get());
  });
}

// Runs before GstVideoEncoder's own chain function, which must see the corrected timestamp.
GstFlowReturn chain(GstPad* pad, GstObject* element, GstBuffer* given) {
  BufferRef buffer(given);
  const bool prepared = try_with_members(element, [&](Members& self) {
    self.sessions->set_settings(self.settings());
    if (self.new_session_requested.exchange(false))
      self.sessions->restart("a property of the back end changed");
    if (self.downstream_changed.exchange(false)) self.sessions->check_downstream();
    self.sessions->prepare(buffer);
  });
  return prepared ? members_of(element).base_chain(pad, element, buffer.release()) : GST_FLOW_ERROR;
}

GstFlowReturn handle_frame(GstVideoEncoder* element, GstVideoCodecFrame* given) {
  FramePtr frame(given);
  return without_stream_lock(element, GST_FLOW_ERROR, [&](SessionManager& sessions) {
    return sessions.encode(std::move(frame));
  });
}

GstFlowReturn finish(GstVideoEncoder* element) {
  const GstFlowReturn flow = without_stream_lock(
      element, GST_FLOW_ERROR,
      [](SessionManager& sessions) { return sessions.drain("the stream ends"); });
  // No later buffer would return this flow to upstream, so the stream would seem to have ended
  // well.
  if (flow == GST_FLOW_NOT_NEGOTIATED) GST_ELEMENT_FLOW_ERROR(element, flow);
  return flow;
}

gboolean flush(GstVideoEncoder* element) {
  return without_stream_lock(element, false, [](SessionManager& sessions) {
    sessions.flush();
    return true;
  });
}

// Caps are handled here because GstVideoEncoder does not call set_format() when only the HDR
// metadata changes.
gboolean sink_event(GstVideoEncoder* element, GstEvent* given) {
  MiniRef<GstEvent> event(given);
  return try_with_members(element,
                          [&](Members& self) {
                            if (GST_EVENT_TYPE(given) == GST_EVENT_SEGMENT)
                              self.sessions->start_segment();
                            if (GST_EVENT_TYPE(given) == GST_EVENT_GAP) self.sessions->start_gap();
                            if (GST_EVENT_TYPE(given) != GST_EVENT_CAPS) return;
                            GstCaps* caps = nullptr;
                            gst_event_parse_caps(given, &caps);
                            self.sessions->set_settings(self.settings());
                            self.sessions->set_input(CapsRef::share(caps));
                          }) &&
         base().sink_event(element, event.release());
}

// Posts an error that says why the encoder cannot take some caps. GStreamer refuses them before
// sink_event() runs, and reports only "not negotiated"; a decoder that is draining reports nothing.
GstPadProbeReturn explain_refusal(GstPad* pad, GstPadProbeInfo* probe, gpointer element) {
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(probe);
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  if (gst_pad_query_accept_caps(pad, caps)) return GST_PAD_PROBE_OK;
  GPU_INFO(Log(element), "refusing the input caps %" GST_PTR_FORMAT, caps);
  try_with_members(element, [&](Members& self) {
    const CapsRef downstream(gst_pad_peer_query_caps(GST_VIDEO_ENCODER_SRC_PAD(element), nullptr));
    // Downstream may accept nothing while it is being linked or flushed, which is not an error.
    if (gst_caps_is_empty(downstream.get())) return;
    // negotiate() throws the explanation.
    Warnings unused;
    negotiate(self.backend->offer(), self.settings(), caps, downstream.get(), {}, unused);
  });
  return GST_PAD_PROBE_OK;
}

gboolean source_event(GstVideoEncoder* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) members_of(element).downstream_changed = true;
  return base().src_event(element, event);
}

gboolean sink_query(GstVideoEncoder* element, GstQuery* query) {
  // A drain query asks for all of upstream's buffers back.
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN && !try_with_members(element, [](Members& self) {
        self.sessions->drain("upstream sent a drain query");
      })) {
    return FALSE;
  }
  return members_of(element).backend->answer_query(query) || base().sink_query(element, query);
}

GstCaps* get_caps(GstVideoEncoder* element, GstCaps* filter) {
  const Members& self = members_of(element);
  const Offer offer = self.backend->offer();
  const CapsRef downstream(gst_pad_peer_query_caps(element->srcpad, nullptr));
  CapsRef caps = sink_caps(offer, self.settings(), downstream.get());
  // If the settings rule out all input, caps are accepted all the same. Negotiation then fails with
  // an error that names the setting.
  if (gst_caps_is_empty(caps.get())) caps = sink_caps(offer, {}, downstream.get());
  return filter ? gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST)
                : caps.release();
}

gboolean propose_allocation(GstVideoEncoder* element, GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (GstVideoInfo info; !caps || !gst_video_info_from_caps(&info, caps)) return FALSE;
  return try_with_members(element, [&](Members& self) {
    self.backend->propose_pool(query, caps, self.sessions->buffers_held());
    for (const GType api : {GST_VIDEO_META_API_TYPE, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE}) {
      gst_query_add_allocation_meta(query, api, nullptr);
    }
  });
}

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  change_settings(element,
                  [&](Settings& settings) { shared_properties().set(settings, id, value); });
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  const Members& self = members_of(element);
  if (id == kStats) return g_value_take_boxed(value, self.totals.describe().release());
  shared_properties().get(self.settings(), id, value);
}

}  // namespace

static void gst_gpu_encoder_init(GstGpuEncoder* self) {
  self->members = new Members;
  GstPad* sink = self->parent.sinkpad;
  self->members->base_chain = GST_PAD_CHAINFUNC(sink);
  gst_pad_set_chain_function(sink, chain);
  gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, explain_refusal, self, nullptr);
  refuse_serialized_queries_while_inactive(sink);
  // Input caps need not be a subset of ours: they may lack a field such as the frame rate.
  GST_PAD_SET_ACCEPT_INTERSECT(sink);
}

static void gst_gpu_encoder_class_init(GstGpuEncoderClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* self) {
    delete &members_of(self);
    G_OBJECT_CLASS(&base())->finalize(self);
  };
  shared_properties().install(object);
  g_object_class_install_property(object, kStats, stats_property());

  GST_ELEMENT_CLASS(klass)->set_context = [](GstElement* self, GstContext* context) {
    backend_of(self).set_context(context);
    GST_ELEMENT_CLASS(&base())->set_context(self, context);
  };

  GstVideoEncoderClass& encoder = klass->parent;
  encoder.open = open_device;
  encoder.close = [](GstVideoEncoder* self) {
    return try_with_members(self, [](Members& members) { members.backend->close(); });
  };
  encoder.start = start;
  encoder.stop = stop;
  encoder.handle_frame = handle_frame;
  encoder.finish = finish;
  encoder.flush = flush;
  encoder.sink_event = sink_event;
  encoder.src_event = source_event;
  encoder.sink_query = sink_query;
  encoder.src_query = [](GstVideoEncoder* self, GstQuery* query) -> gboolean {
    return backend_of(self).answer_query(query) || base().src_query(self, query);
  };
  encoder.getcaps = get_caps;
  encoder.propose_allocation = propose_allocation;
}

guint rank_of(bool usable, guint wanted) {
  if (!usable) return GST_RANK_NONE;
  guint major = 0;
  guint minor = 0;
  guint unused = 0;
  gst_version(&major, &minor, &unused, &unused);
  // Before 1.26 encodebin puts h264parse behind such an encoder, whichever codec it was asked for.
  return major == 1 && minor < 26 ? guint{GST_RANK_MARGINAL} : wanted;
}

void add_pad_templates(GstElementClass* klass, const Offer& offer) {
  const CapsRef coded = source_caps(offer);
  const CapsRef raw = sink_caps(offer, {}, coded.get());
  add_pad_template(klass, GST_PAD_SINK, raw.get());
  add_pad_template(klass, GST_PAD_SRC, coded.get());
}

void set_backend(gpointer element, std::unique_ptr<Backend> backend) {
  members_of(element).backend = std::move(backend);
}

Backend& backend_of(gpointer element) {
  return *members_of(element).backend;
}

Settings settings_of(gpointer element) {
  return members_of(element).settings();
}

void change_settings(gpointer element, const std::function<void(Settings&)>& change) {
  Members& self = members_of(element);
  const std::scoped_lock lock(self.mutex);
  change(self.properties);
}

void request_new_session(gpointer element) {
  members_of(element).new_session_requested = true;
}

}  // namespace gstgpu::encoder
