// The gpusharesrc element: it turns what Receiver gives into caps, events and buffers.
#include <gst/base/gstpushsrc.h>

#include "elements.h"
#include "endpoint.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/path_log.h"
#include "gst/gpu/pool/host_pool.h"
#include "gst/gpu/share/frame_metadata.h"
#include "gst/gpu/share/receiver.h"
#include "gst/gpu/share/segment_mapper.h"
#include "gst/gpu/video/neighbours.h"
#include "gst/gpu/video/orientation_tags.h"
#include "replaceable.h"

namespace gstgpu::share {
namespace {

enum SourceProperty : guint { kFramesDropped = kFirstElementProperty };

const Properties& source_properties() {
  static const Properties table = [] {
    static constexpr GEnumValue kChoices[] = {
        {static_cast<int>(WhenSlow::Block), "Hold the sender back, and get every frame", "block"},
        {static_cast<int>(WhenSlow::Drop), "Drop to the newest frame, as a live source", "drop"},
        {}};
    Properties all = Endpoint::common_properties(
        "Milliseconds to wait for a sender that is not there or does not answer (0 = for ever)");
    all.add_enum("when-slow", "When slow", "What happens when this receiver falls behind",
                 &Settings::when_slow, g_enum_register_static("GstGpuShareWhenSlow", kChoices));
    return all;
  }();
  return table;
}

void check_gpu(const Backend& backend, const Gpu& theirs) {
  const Gpu ours = backend.gpu();
  if (ours.api == theirs.api && ours.id == theirs.id) return;
  const std::optional<int> number = backend.device_number_of(theirs);
  throw Error(Cause::Settings, "The sender is on " + describe_gpu(theirs) +
                                   ", and this receiver on " + describe_gpu(ours) +
                                   (number ? ". Set device=" + std::to_string(*number) + "."
                                           : ". This process does not have the sender's GPU."));
}

// The state of one stream, from READY to PAUSED and back.
struct SourceStream {
  SourceStream(GstElement* element, Device& device, const Settings& settings)
      : log(element),
        path_log(log),
        backend(device.start()),
        receiver(
            {settings.directory, settings.channel},
            {settings.when_slow == WhenSlow::Block, std::chrono::milliseconds(settings.timeout_ms),
             [this](const Gpu& gpu) { check_gpu(*backend, gpu); },
             [this](const SlotHandle& handle, GstCaps* caps) {
               return backend->import_slot(handle, backend->info_of(caps));
             }},
            log) {
    GPU_INFO(log, "Receiving on %s", describe_gpu(backend->gpu()).c_str());
  }

  const Log log;
  PathLog path_log;
  const std::unique_ptr<Backend> backend;
  Receiver receiver;
  SegmentMapper segment_mapper;
  // These are the sender's caps, without a memory feature.
  CapsRef caps;
  GstVideoInfo info{};
  bool on_gpu = false;
  bool needs_discont = false;
  // QoS events have come, so a sink minds late frames. Other threads set this.
  std::atomic<bool> has_qos_sink = false;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
};

struct SourceMembers {
  explicit SourceMembers(GstElement* element) : endpoint(element, source_properties()) {}

  Endpoint endpoint;
  Replaceable<SourceStream> stream;
  std::atomic<uint64_t> frames_dropped = 0;
};

struct GstGpuShareSrc {
  GstPushSrc parent;
  SourceMembers* members;
};

struct GstGpuShareSrcClass {
  GstPushSrcClass parent;
};

G_DEFINE_TYPE(GstGpuShareSrc, gst_gpu_share_src, GST_TYPE_PUSH_SRC)

SourceMembers& source_members(gpointer element) {
  return *static_cast<GstGpuShareSrc*>(element)->members;
}
GstBaseSrcClass& source_parent_class() {
  return *GST_BASE_SRC_CLASS(gst_gpu_share_src_parent_class);
}

GstStateChangeReturn source_change_state(GstElement* element, GstStateChange transition) {
  Endpoint& endpoint = source_members(element).endpoint;
  if (transition == GST_STATE_CHANGE_NULL_TO_READY && !endpoint.open())
    return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    gst_base_src_set_live(GST_BASE_SRC(element), endpoint.settings().when_slow == WhenSlow::Drop);
  const GstStateChangeReturn result =
      source_parent_class().parent_class.change_state(element, transition);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) endpoint.device->close();
  return result;
}

gboolean start(GstBaseSrc* element) {
  return guarded(element, false, [&] {
    SourceMembers& self = source_members(element);
    self.endpoint.frames_copied = self.frames_dropped = 0;
    self.stream.replace(std::make_unique<SourceStream>(GST_ELEMENT(element), *self.endpoint.device,
                                                       self.endpoint.settings()));
    return true;
  });
}

// As with gpunvdec, a downstream that accepts any caps gets system memory, which anything can read.
gboolean negotiate(GstBaseSrc* element) {
  const auto stream = source_members(element).stream.get();
  if (!stream || !stream->caps) return TRUE;
  const CapsRef on_gpu = in_gpu_memory(stream->caps);
  const CapsRef peer(gst_pad_peer_query_caps(element->srcpad, nullptr));
  stream->on_gpu =
      has_gpu_memory_feature(peer.get()) && gst_caps_can_intersect(peer.get(), on_gpu.get());
  if (GstVideoInfo info; stream->on_gpu && gst_caps_can_intersect(peer.get(), stream->caps.get()) &&
                         gst_video_info_from_caps(&info, stream->caps.get())) {
    stream->on_gpu = !caps_needed_after(element->srcpad, Device::memory_feature(),
                                        GST_VIDEO_INFO_IS_INTERLACED(&info));
  }
  GstCaps* chosen = (stream->on_gpu ? on_gpu : stream->caps).get();
  GPU_INFO(stream->log, "Output caps: %s", to_string(chosen).c_str());
  if (gst_pad_peer_query_accept_caps(element->srcpad, chosen) ||
      !gst_pad_is_linked(element->srcpad))
    return gst_base_src_set_caps(element, chosen);
  if (!GST_PAD_IS_FLUSHING(element->srcpad)) {
    post_error(
        GST_ELEMENT(element),
        Error(Cause::Unsupported, "Downstream does not take the sender's frames, which are " +
                                      to_string(chosen) + ". Put a converter behind " +
                                      GST_OBJECT_NAME(element) + "."));
  }
  return FALSE;
}

// The frames are the sender's, so no pool of downstream's is used.
gboolean decide_allocation(GstBaseSrc* element, GstQuery* query) {
  return guarded(element, false, [&] {
    if (const auto stream = source_members(element).stream.get())
      stream->backend->adopt_downstream_stream(query, stream->on_gpu);
    remove_pools(query);
    return true;
  });
}

bool is_playing(GstBaseSrc* element) {
  GST_OBJECT_LOCK(element);
  const bool playing = GST_STATE(element) == GST_STATE_PLAYING;
  GST_OBJECT_UNLOCK(element);
  return playing;
}

void send_events(GstBaseSrc* element, SourceStream& stream,
                 const Receiver::ReceivedFrame& received) {
  const bool is_live = gst_base_src_is_live(element) != FALSE;
  std::optional<GstClockTime> now;
  if (is_live || (stream.has_qos_sink && is_playing(element))) {
    const GstClockTime time = gst_element_get_current_running_time(GST_ELEMENT(element));
    if (GST_CLOCK_TIME_IS_VALID(time)) now = time;
  }
  if (const auto segment =
          stream.segment_mapper.place(received.metadata, received.is_first, now, is_live)) {
    GPU_DEBUG(stream.log,
              "New segment: PTS %" GST_TIME_FORMAT " is at running time %" GST_TIME_FORMAT,
              GST_TIME_ARGS(segment->start), GST_TIME_ARGS(segment->base));
    gst_base_src_new_segment(element, &*segment);
  }
  const auto direction = static_cast<GstVideoOrientationMethod>(received.metadata.direction);
  if (std::exchange(stream.direction, direction) != direction)
    gst_element_send_event(GST_ELEMENT(element), OrientationTags::event_for(direction).release());
}

const char* path_of(const SourceStream& stream, const Receiver::ReceivedFrame& received) {
  if (!stream.on_gpu) return "copied to system memory: downstream does not ask for GPU memory";
  return received.must_copy ? "copied on the GPU: downstream holds too many of the sender's slots"
                            : "read in place, from the sender's slots";
}

// Leaves `buffer` null if the frame is lost.
GstFlowReturn make_buffer(GstBaseSrc* element, SourceStream& stream,
                          Receiver::ReceivedFrame received, BufferRef& buffer) {
  SourceMembers& self = source_members(element);
  // A live source has no running time while it is paused.
  if (gst_base_src_is_live(element) && gst_base_src_wait_playing(element) != GST_FLOW_OK)
    return GST_FLOW_FLUSHING;
  if (received.caps.get() != stream.caps.get()) {
    stream.info = stream.backend->info_of(received.caps.get());
    stream.caps = received.caps;
    if (!gst_base_src_negotiate(element))
      return GST_PAD_IS_FLUSHING(element->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }
  buffer = received.slot->wrap_frame(std::move(received.lease));
  const uint64_t dropped = received.dropped + (buffer ? 0 : 1);
  self.frames_dropped += dropped;
  stream.needs_discont |= received.is_first || dropped > 0;
  if (received.dropped > 0)
    GPU_DEBUG(stream.log, "Missed %" G_GUINT64_FORMAT " frames", received.dropped);
  if (!buffer) {
    GPU_WARNING(stream.log,
                "Lost a frame, since another process has not released its slot's mutex");
    return GST_FLOW_OK;
  }
  stream.path_log.note(path_of(stream, received));

  if (!stream.on_gpu || received.must_copy) {
    buffer = stream.on_gpu ? stream.backend->copy_on_gpu(buffer.get(), stream.info)
                           : stream.backend->copy_to_host(buffer.get(), stream.info);
    ++self.endpoint.frames_copied;
  }
  apply_metadata(received.metadata, buffer.get());
  if (std::exchange(stream.needs_discont, false))
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  send_events(element, stream, received);
  return GST_FLOW_OK;
}

GstFlowReturn create(GstPushSrc* element, GstBuffer** output) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    const auto stream = source_members(element).stream.get();
    BufferRef buffer;
    while (!buffer) {
      auto next = stream->receiver.next();
      auto* received = std::get_if<Receiver::ReceivedFrame>(&next);
      if (!received)
        return std::holds_alternative<Receiver::End>(next) ? GST_FLOW_EOS : GST_FLOW_FLUSHING;
      const GstFlowReturn flow =
          make_buffer(GST_BASE_SRC(element), *stream, std::move(*received), buffer);
      if (flow != GST_FLOW_OK) return flow;
    }
    *output = buffer.release();
    return GST_FLOW_OK;
  });
}

gboolean source_event(GstBaseSrc* element, GstEvent* event) {
  const auto stream = source_members(element).stream.get();
  if (stream && GST_EVENT_TYPE(event) == GST_EVENT_QOS) stream->has_qos_sink = true;
  return source_parent_class().event(element, event);
}

gboolean source_query(GstBaseSrc* element, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && gst_base_src_is_live(element)) {
    gst_query_set_latency(query, TRUE, SegmentMapper::kLatency, GST_CLOCK_TIME_NONE);
    return TRUE;
  }
  return source_members(element).endpoint.device->answer(query) ||
         source_parent_class().query(element, query);
}

template <bool Interrupted>
gboolean set_source_interrupted(GstBaseSrc* element) {
  if (const auto stream = source_members(element).stream.get())
    stream->receiver.set_interrupted(Interrupted);
  return TRUE;
}

void get_source_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  const SourceMembers& self = source_members(element);
  if (id == kFramesDropped) return g_value_set_uint64(value, self.frames_dropped);
  self.endpoint.get_property(id, value);
}

void gst_gpu_share_src_init(GstGpuShareSrc* self) {
  self->members = new SourceMembers(GST_ELEMENT(self));
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}

void gst_gpu_share_src_class_init(GstGpuShareSrcClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject* self, guint id, const GValue* value, GParamSpec*) {
    source_members(self).endpoint.set_property(id, value);
  };
  object->get_property = get_source_property;
  object->finalize = [](GObject* self) {
    delete &source_members(self);
    G_OBJECT_CLASS(&source_parent_class())->finalize(self);
  };
  Endpoint::install(
      object, source_properties(),
      "The number of frames that were copied: to system memory, or on the GPU because "
      "downstream held too many slots");
  g_object_class_install_property(
      object, kFramesDropped,
      counter_property("frames-dropped", "Frames dropped",
                       "The number of frames that this receiver missed"));

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->change_state = source_change_state;
  element->set_context = [](GstElement* self, GstContext* context) {
    source_members(self).endpoint.device->offer(context);
    source_parent_class().parent_class.set_context(self, context);
  };
  describe_element(element, "GPU frame receiver", "Source/Video/Hardware",
                   "Reads the frames of a gpusharesink in another process, on the GPU");
  Endpoint::add_pad(element, GST_PAD_SRC);

  klass->parent.create = create;
  GstBaseSrcClass& source = klass->parent.parent_class;
  source.start = start;
  source.stop = [](GstBaseSrc* self) -> gboolean {
    source_members(self).stream.replace(nullptr);
    return TRUE;
  };
  source.negotiate = negotiate;
  source.decide_allocation = decide_allocation;
  source.event = source_event;
  source.query = source_query;
  source.unlock = set_source_interrupted<true>;
  source.unlock_stop = set_source_interrupted<false>;
}

}  // namespace

GType source_type() {
  return gst_gpu_share_src_get_type();
}

}  // namespace gstgpu::share
