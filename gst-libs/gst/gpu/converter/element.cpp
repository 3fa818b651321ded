#include "gst/gpu/converter/element.h"

#include <mutex>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/plan.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/converter/logo.h"
#include "gst/gpu/converter/metas.h"
#include "gst/gpu/converter/output_caps.h"
#include "gst/gpu/converter/output_size.h"
#include "gst/gpu/converter/properties.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/core/query_gate.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/video/neighbours.h"
#include "gst/gpu/video/orientation_tags.h"

namespace gstgpu::converter {

struct Members {
  std::unique_ptr<Backend> backend;
  std::mutex mutex;
  // The mutex guards these two. The direction in `properties` may be "auto".
  convert::Options properties;
  GstVideoOrientationMethod tagged_direction = GST_VIDEO_ORIENTATION_IDENTITY;

  // The members from here on belong to the streaming thread. `options` are the properties in
  // effect, with "auto" resolved.
  convert::Options options;
  bool follows_tags = false;
  OrientationTags tags;
  // The peak luminance that the input caps give, in cd/m², or zero.
  unsigned tagged_peak = 0;
  // Whether both pads have CUDA memory, or both have system memory.
  bool keeps_memory = false;
  // Once we have offered the video and crop metas, upstream may crop and pad frames in ways that
  // downstream does not understand. That rules out pass-through.
  bool has_offered_metas = false;
  // videocrop goes on sending crop metas even when they are no longer on offer.
  bool has_seen_crop_meta = false;
  // Whether the input has overlays, or its caps announce them.
  bool has_overlays = false;
  Logo logo;
  GstVideoInfo from{};
  GstVideoInfo to{};
  // Whether whole frames need no conversion. It is empty until the back end has its formats.
  std::optional<bool> is_copy;
};

G_DEFINE_ABSTRACT_TYPE_WITH_CODE(GstGpuConverter, gst_gpu_converter, GST_TYPE_BASE_TRANSFORM,
                                 G_IMPLEMENT_INTERFACE(GST_TYPE_VIDEO_DIRECTION, nullptr))

namespace {

constexpr guint kDirection = 1;

Members& members_of(gpointer element) {
  return *static_cast<GstGpuConverter*>(element)->members;
}
GstBaseTransformClass& base() {
  return *GST_BASE_TRANSFORM_CLASS(gst_gpu_converter_parent_class);
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, false, [&] {
    members_of(element).backend->start();
    return true;
  });
}

// The base class's stop() comes too early: the sink pad may still be active then.
void end_stream(Members& self) {
  self.backend->stop();
  self.is_copy.reset();
  self.tags = {};
  self.has_offered_metas = self.has_seen_crop_meta = self.has_overlays = false;
  self.logo = {};
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  const GstStateChangeReturn result = base().parent_class.change_state(element, transition);
  if (GST_STATE_TRANSITION_NEXT(transition) <= GST_STATE_READY) end_stream(members_of(element));
  return result;
}

convert::Options stream_options(const Members& self) {
  convert::Options options = self.options;
  if (options.peak_luminance == 0) options.peak_luminance = self.tagged_peak;
  return options;
}

// Switches pass-through on or off, and returns whether that is a change.
bool update_passthrough(GstBaseTransform* element) {
  const Members& self = members_of(element);
  const bool passed = gst_base_transform_is_passthrough(element) != FALSE;
  const bool blends = self.has_overlays || !self.options.logo.empty();
  const bool could =
      self.is_copy == true && self.keeps_memory && !self.has_seen_crop_meta && !blends;
  const bool passes = could && !self.has_offered_metas;
  gst_base_transform_set_passthrough(element, passes);
  if (passes != passed) GPU_INFO(Log(element), "pass-through is %s", passes ? "on" : "off");
  if (!passes && self.is_copy == true) {
    GPU_INFO(Log(element), "frames are copied and not passed through, because %s",
             !self.keeps_memory        ? "the pads have different kinds of memory"
             : blends                  ? "they get overlays"
             : self.has_seen_crop_meta ? "upstream has sent crop metas"
                                       : "upstream may still use the metas that it was offered");
  }
  // Upstream has to repeat its allocation query, because the metas that it may use change.
  if (could ? !passes : passed) gst_base_transform_reconfigure_sink(element);
  return passes != passed;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* input, GstCaps* output) {
  return guarded(element, false, [&] {
    Members& self = members_of(element);
    GPU_INFO(Log(element), "input caps: %s", to_string(input).c_str());
    GPU_INFO(Log(element), "output caps: %s", to_string(output).c_str());
    self.is_copy.reset();
    self.from = convert::info_of(input);
    self.to = convert::info_of(output);
    self.tagged_peak = convert::peak_luminance_in(input);
    self.keeps_memory = cuda::names_cuda_memory(input, 0) == cuda::names_cuda_memory(output, 0);
    self.has_overlays = announces_overlays(input);
    self.backend->set_formats(self.from, self.to, stream_options(self));
    self.is_copy = convert::is_copy(self.from, self.to, stream_options(self));
    update_passthrough(element);
    return true;
  });
}

EventRef for_downstream(const Members& self, EventRef event) {
  return self.follows_tags ? OrientationTags::as_upright(std::move(event)) : event;
}

// Puts the current properties and tags into effect, and returns the previous options.
convert::Options adopt_options(GstBaseTransform* element) {
  Members& self = members_of(element);
  std::unique_lock lock(self.mutex);
  convert::Options options = self.properties;
  self.tagged_direction = self.tags.direction();
  lock.unlock();
  const bool follows_tags = options.direction == GST_VIDEO_ORIENTATION_AUTO;
  if (follows_tags) options.direction = self.tags.direction();
  if (std::exchange(self.follows_tags, follows_tags) != follows_tags) {
    for (guint index = 0;
         EventRef tags{gst_pad_get_sticky_event(element->sinkpad, GST_EVENT_TAG, index)}; ++index)
      gst_pad_store_sticky_event(element->srcpad, for_downstream(self, tags).get());
  }
  return std::exchange(self.options, options);
}

// New options are applied here, because the base class calls set_caps() only if the caps change.
void apply_options(GstBaseTransform* element) {
  Members& self = members_of(element);
  if (self.is_copy.has_value()) {
    self.backend->set_options(stream_options(self));
    self.is_copy = convert::is_copy(self.from, self.to, stream_options(self));
  }
  if (update_passthrough(element)) gst_base_transform_reconfigure_src(element);
}

// Properties and tags take effect between frames.
void follow_options(GstBaseTransform* element) {
  const Members& self = members_of(element);
  const convert::Options before = adopt_options(element);
  if (before == self.options || !self.is_copy.has_value()) return;
  GPU_INFO(Log(element),
           "a property or the orientation tag has changed, so the plan is made again");
  apply_options(element);
  if (before.direction != self.options.direction ||
      natural_shape(self.from, before) != natural_shape(self.from, self.options))
    gst_base_transform_reconfigure_src(element);
}

gboolean sink_event(GstBaseTransform* element, GstEvent* raw) {
  EventRef event(raw);
  return guarded(element, FALSE, [&] {
    Members& self = members_of(element);
    if (GST_EVENT_IS_SERIALIZED(raw)) self.tags.watch(raw);
    if (GST_EVENT_TYPE(raw) == GST_EVENT_TAG) {
      follow_options(element);
      event = for_downstream(self, std::move(event));
    }
    // New options may suit only the new caps.
    const bool changes =
        GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS && adopt_options(element) != self.options;
    const gboolean accepted = base().sink_event(element, event.release());
    if (changes && accepted) apply_options(element);
    return accepted;
  });
}

GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection side, GstCaps* from,
                        GstCaps* wanted) {
  Members& self = members_of(element);
  std::unique_lock lock(self.mutex);
  const auto direction = self.properties.direction;
  const bool transposes = convert::transposes(
      direction == GST_VIDEO_ORIENTATION_AUTO ? self.tagged_direction : direction);
  lock.unlock();
  CapsRef to = other_side_of(from, transposes);
  // GStreamer's text elements shade the background only when they draw on the frame themselves.
  if (side == GST_PAD_SRC && !gets_shaded_text(element->sinkpad)) to = with_overlays(to);
  return wanted ? gst_caps_intersect_full(wanted, to.get(), GST_CAPS_INTERSECT_FIRST)
                : to.release();
}

GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection /*direction*/, GstCaps* input,
                     GstCaps* raw) {
  CapsRef candidates(raw);
  // A frame leaves the GPU only when it has to. An element that takes any caps, as filesink does,
  // gets the kind of memory that came in.
  const bool prefers_cuda =
      cuda::names_cuda_memory(input, 0) ||
      !gst_caps_is_any(CapsRef(gst_pad_peer_query_caps(element->srcpad, nullptr)).get());
  GPU_DEBUG(Log(element), "choosing the output, preferably in %s memory, from %s",
            prefers_cuda ? "CUDA" : "system", to_string(raw).c_str());
  const auto choose = [&] {
    if (feeds_jpeg_encoder(element->srcpad)) {
      GPU_INFO(Log(element), "a JPEG encoder follows, so JPEG's colours are the default");
      candidates = in_jpeg_colours(raw);
    }
    const GstVideoInfo info = convert::info_of(input);
    if (const CapsRef needed =
            caps_needed_after(element->srcpad, GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY,
                              GST_VIDEO_INFO_IS_INTERLACED(&info))) {
      GPU_INFO(Log(element), "a later element works only in system memory");
      candidates = narrowed_for_filter(candidates.get(), needed.get(), *info.finfo);
    }
    return choose_output(input, candidates.get(), members_of(element).options, prefers_cuda);
  };
  return guarded(element, CapsRef(gst_caps_new_empty()), choose).release();
}

GstFlowReturn submit_input_buffer(GstBaseTransform* element, gboolean discontinuous,
                                  GstBuffer* raw) {
  BufferRef buffer(raw);
  return guarded(element, GST_FLOW_ERROR, [&] {
    follow_options(element);
    if (gst_buffer_get_video_overlay_composition_meta(raw) &&
        !std::exchange(members_of(element).has_overlays, true) && update_passthrough(element)) {
      gst_base_transform_reconfigure_src(element);
    }
    return base().submit_input_buffer(element, discontinuous, buffer.release());
  });
}

gboolean decide_allocation(GstBaseTransform* element, GstQuery* query) {
  return guarded(element, false, [&] {
    members_of(element).backend->decide_allocation(query);
    return true;
  });
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery* /*decided*/, GstQuery* query) {
  members_of(element).has_offered_metas = false;
  if (update_passthrough(element)) gst_base_transform_reconfigure_src(element);
  // In pass-through, downstream answers the query.
  if (gst_base_transform_is_passthrough(element))
    return base().propose_allocation(element, nullptr, query);
  members_of(element).has_offered_metas = true;
  return guarded(element, false, [&] {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    members_of(element).backend->propose_allocation(query);
    return true;
  });
}

GstFlowReturn transform(GstBaseTransform* element, GstBuffer* input, GstBuffer* output) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    Members& self = members_of(element);
    if (!self.is_copy.has_value()) return GST_FLOW_NOT_NEGOTIATED;
    if (gst_buffer_get_video_crop_meta(input)) self.has_seen_crop_meta = true;
    convert::Overlays overlays{convert::overlays_of(input), {}};
    if (auto logo = self.logo.for_frame(self.options, {self.to.width, self.to.height}))
      overlays.on_output.push_back(std::move(*logo));
    self.backend->convert(input, output, overlays);
    carry_metas(input, self.from, output, self.to,
                {self.from, cuda::visible_area(self.from, input), self.to, self.options});
    while (auto* blended = gst_buffer_get_video_overlay_composition_meta(output))
      gst_buffer_remove_video_overlay_composition_meta(output, blended);
    return GST_FLOW_OK;
  });
}

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  Members& self = members_of(element);
  const std::scoped_lock lock(self.mutex);
  if (id != kDirection) return convert_properties().set(self.properties, id, value);
  self.properties.direction = static_cast<GstVideoOrientationMethod>(g_value_get_enum(value));
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  Members& self = members_of(element);
  const std::scoped_lock lock(self.mutex);
  if (id != kDirection) return convert_properties().get(self.properties, id, value);
  g_value_set_enum(value, self.properties.direction);
}

}  // namespace

static void gst_gpu_converter_init(GstGpuConverter* self) {
  self->members = new Members;
  refuse_serialized_queries_while_inactive(self->parent.sinkpad);
}

static void gst_gpu_converter_class_init(GstGpuConverterClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* self) {
    delete &members_of(self);
    G_OBJECT_CLASS(&base())->finalize(self);
  };
  g_object_class_override_property(object, kDirection, "video-direction");
  convert_properties().install(object);

  GST_ELEMENT_CLASS(klass)->change_state = change_state;

  GstBaseTransformClass& filter = klass->parent;
  filter.start = start;
  filter.set_caps = set_caps;
  filter.decide_allocation = decide_allocation;
  filter.propose_allocation = propose_allocation;
  filter.transform = transform;
  filter.sink_event = sink_event;
  filter.submit_input_buffer = submit_input_buffer;
  // transform() carries the metas itself.
  filter.transform_meta = [](GstBaseTransform*, GstBuffer*, GstMeta*, GstBuffer*) { return FALSE; };
  filter.transform_caps = transform_caps;
  filter.fixate_caps = fixate_caps;
}

void set_backend(gpointer element, std::unique_ptr<Backend> backend) {
  members_of(element).backend = std::move(backend);
}

Backend& backend_of(gpointer element) {
  return *members_of(element).backend;
}

}  // namespace gstgpu::converter
