#include "gst/gpu/deinterlacer/element.h"

#include <atomic>
#include <mutex>

#include "gst/gpu/converter/metas.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/core/property_table.h"
#include "gst/gpu/core/query_gate.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/deinterlacer/field_caps.h"
#include "gst/gpu/deinterlacer/field_metas.h"
#include "gst/gpu/pool/host_pool.h"
#include "gst/gpu/video/neighbours.h"

namespace gstgpu::deinterlacer {

struct State {
  Settings settings() {
    const std::scoped_lock lock(mutex);
    return at_start.value_or(properties);
  }

  std::unique_ptr<Backend> backend;
  // The mutex guards the two members after it.
  std::mutex mutex;
  Settings properties;
  std::optional<Settings> at_start;
  std::atomic<GstClockTime> latency = 0;

  // The members from here on belong to the streaming thread.
  GstVideoInfo from{};
  GstVideoInfo to{};
  // Whether both pads have the same kind of memory.
  bool keeps_memory = false;
  bool downstream_reads_video_meta = false;
  std::optional<FieldQueue> fields;
  // The fields of the frame that is being made.
  std::optional<Window> window;
};

G_DEFINE_ABSTRACT_TYPE(GstGpuDeinterlacer, gst_gpu_deinterlacer, GST_TYPE_BASE_TRANSFORM)

namespace {

State& state_of(gpointer element) {
  return *static_cast<GstGpuDeinterlacer*>(element)->state;
}
GstBaseTransformClass& base() {
  return *GST_BASE_TRANSFORM_CLASS(gst_gpu_deinterlacer_parent_class);
}

using Table = PropertyTable<Settings, GST_PARAM_MUTABLE_READY>;

const Table& property_table() {
  static constexpr GEnumValue kRates[] = {
      {0, "A frame for each field", "field"}, {1, "A frame for each frame", "frame"}, {}};
  static constexpr GEnumValue kOrders[] = {
      {0, "As the caps and the buffers say", "auto"},
      {1, "The top field is the earlier one", "top-first"},
      {2, "The bottom field is the earlier one", "bottom-first"},
      {}};
  static const Table table = [] {
    Table made;
    made.add_enum("rate", "Rate", "How many frames to make", &Settings::rate,
                  g_enum_register_static("GstGpuDeinterlaceRate", kRates));
    made.add_enum("field-order", "Field order", "Which field of a frame comes first",
                  &Settings::field_order, g_enum_register_static("GstGpuFieldOrder", kOrders));
    made.add_bool("force", "Force", "Deinterlace frames that are marked as progressive too",
                  &Settings::force);
    return made;
  }();
  return table;
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, false, [&] {
    State& self = state_of(element);
    self.backend->start();
    const std::scoped_lock lock(self.mutex);
    self.at_start = self.properties;
    return true;
  });
}

// The base class's stop() comes too early: the sink pad may still be active then.
GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  const GstStateChangeReturn result = base().parent_class.change_state(element, transition);
  if (GST_STATE_TRANSITION_NEXT(transition) > GST_STATE_READY) return result;
  State& self = state_of(element);
  self.window.reset();
  self.fields.reset();
  self.latency = 0;
  self.backend->stop();
  const std::scoped_lock lock(self.mutex);
  self.at_start.reset();
  return result;
}

GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection side, GstCaps* caps,
                        GstCaps* wanted) {
  const CapsRef possible(
      gst_pad_get_pad_template_caps(side == GST_PAD_SINK ? element->srcpad : element->sinkpad));
  CapsRef other(
      gst_caps_intersect_full(caps_opposite(side, caps, state_of(element).settings()).get(),
                              possible.get(), GST_CAPS_INTERSECT_FIRST));
  return wanted ? gst_caps_intersect_full(wanted, other.get(), GST_CAPS_INTERSECT_FIRST)
                : other.release();
}

// Frames that were deinterlaced on the GPU stay there if downstream asks for that. Progressive
// video stays where it is.
GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection /*side*/, GstCaps* input,
                     GstCaps* raw) {
  const CapsRef candidates(raw);
  GstVideoInfo info;
  const bool has_work =
      gst_video_info_from_caps(&info, input) && GST_VIDEO_INFO_IS_INTERLACED(&info);
  const bool prefers_cuda =
      (cuda::names_cuda_memory(input, 0) ||
       (has_work &&
        !gst_caps_is_any(CapsRef(gst_pad_peer_query_caps(element->srcpad, nullptr)).get()))) &&
      !caps_needed_after(element->srcpad, GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY, false);
  guint chosen = 0;
  for (guint index = gst_caps_get_size(raw); index-- > 0;) {
    if (cuda::names_cuda_memory(raw, index) == prefers_cuda) chosen = index;
  }
  return gst_caps_is_empty(raw) ? candidates.copy()
                                : gst_caps_fixate(gst_caps_copy_nth(raw, chosen));
}

gboolean set_caps(GstBaseTransform* element, GstCaps* input, GstCaps* output) {
  return guarded(element, false, [&] {
    State& self = state_of(element);
    GPU_INFO(Log(element), "input caps: %s", to_string(input).c_str());
    GPU_INFO(Log(element), "output caps: %s", to_string(output).c_str());
    const GstVideoInfo from = convert::info_of(input);
    const Settings settings = self.settings();
    self.to = convert::info_of(output);
    self.keeps_memory = cuda::names_cuda_memory(input, 0) == cuda::names_cuda_memory(output, 0);
    // Fields that are waiting go on if only the output's memory changes.
    if (!self.fields) {
      self.from = from;
      GstVideoInfo stored = self.to;
      stored.height = GST_VIDEO_INFO_FIELD_HEIGHT(&from);
      std::ranges::copy(from.offset, stored.offset);
      stored.size = from.size;
      self.backend->set_formats(stored, self.to);
      self.fields.emplace(from, settings);
    }
    const bool has_work = GST_VIDEO_INFO_IS_INTERLACED(&from) || settings.force;
    gst_base_transform_set_passthrough(element, !has_work && self.keeps_memory);
    const GstClockTime latency =
        !has_work        ? 0
        : from.fps_n > 0 ? gst_util_uint64_scale_int_ceil(GST_SECOND, from.fps_d, from.fps_n)
                         : GST_SECOND / 25;
    if (self.latency.exchange(latency) != latency)
      gst_element_post_message(GST_ELEMENT(element), gst_message_new_latency(GST_OBJECT(element)));
    return true;
  });
}

gboolean decide_allocation(GstBaseTransform* element, GstQuery* query) {
  return guarded(element, false, [&] {
    State& self = state_of(element);
    self.downstream_reads_video_meta =
        gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    self.backend->decide_allocation(query);
    return true;
  });
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery* /*decided*/, GstQuery* query) {
  if (gst_base_transform_is_passthrough(element))
    return base().propose_allocation(element, nullptr, query);
  return guarded(element, false, [&] {
    const State& self = state_of(element);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    if (self.from.interlace_mode != GST_VIDEO_INTERLACE_MODE_ALTERNATE)
      self.backend->propose_allocation(query);
    // Upstream may use a pool of its own, whose size has to allow for the buffers that wait here.
    ObjectRef<GstBufferPool> pool;
    auto size = static_cast<guint>(self.from.size);
    if (gst_query_get_n_allocation_pools(query) > 0)
      gst_query_parse_nth_allocation_pool(query, 0, pool.out(), &size, nullptr, nullptr);
    remove_pools(query);
    gst_query_add_allocation_pool(query, pool.get(), size, convert::kFieldsInWindow, 0);
    return true;
  });
}

GstFlowReturn submit_input_buffer(GstBaseTransform* element, gboolean discontinuous,
                                  GstBuffer* buffer) {
  const GstFlowReturn flow = base().submit_input_buffer(element, discontinuous, buffer);
  if (flow != GST_FLOW_OK || gst_base_transform_is_passthrough(element)) return flow;
  BufferRef input(std::exchange(element->queued_buf, nullptr));
  State& self = state_of(element);
  if (!self.fields) return GST_FLOW_NOT_NEGOTIATED;
  self.fields->push(std::move(input), element->segment);
  return GST_FLOW_OK;
}

bool can_pass(const State& self, GstBuffer* buffer) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  return self.keeps_memory &&
         (!meta || self.downstream_reads_video_meta || cuda::cuda_memory_of(buffer) ||
          (std::equal(meta->stride, meta->stride + meta->n_planes, self.to.stride) &&
           std::equal(meta->offset, meta->offset + meta->n_planes, self.to.offset)));
}

GstFlowReturn generate_output(GstBaseTransform* element, GstBuffer** output) {
  State& self = state_of(element);
  if (element->queued_buf) return base().generate_output(element, output);
  self.window = self.fields ? self.fields->pop() : std::nullopt;
  if (!self.window) return GST_FLOW_OK;
  const Input& input = *self.window.value()[convert::kCurrent].input;
  GstFlowReturn flow = GST_FLOW_OK;
  if (input.is_progressive && can_pass(self, input.buffer.get())) {
    *output = input.buffer.copy();
  } else {
    element->queued_buf = input.buffer.copy();
    flow = base().generate_output(element, output);
  }
  // The time codes of a mixed stream count at one rate.
  if (*output && input.is_progressive &&
      self.from.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
      gst_buffer_get_video_time_code_meta(*output)) {
    *output = gst_buffer_make_writable(*output);
    fit_time_code(*output, false, self.settings().rate == Rate::Field);
  }
  self.window.reset();
  return flow;
}

void make_frame(State& self, const Window& window, GstBuffer* output) {
  const bool alternates = self.from.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
  convert::FieldWindow planes;
  for (size_t place = 0; place < window.size(); ++place) {
    const Field& field = window.at(place);
    if (!field.input) continue;
    std::unique_ptr<Samples>& samples = field.input->samples;
    if (!samples) samples = self.backend->samples_of(field.input->buffer.get());
    planes.at(place) =
        alternates ? samples->planes : convert::field_of(samples->planes, field.parity);
  }
  const Field& current = window[convert::kCurrent];
  self.backend->run(
      [&](const convert::Planes& to) {
        return convert::plan_deinterlacing(*self.to.finfo, planes, current.parity, to);
      },
      window, output);
  output->pts = current.pts;
  output->duration = current.duration;
  output->dts = output->offset = output->offset_end = GST_CLOCK_TIME_NONE;
  if (current.is_second) GST_BUFFER_FLAG_UNSET(output, GST_BUFFER_FLAG_DISCONT);
}

GstFlowReturn transform(GstBaseTransform* element, GstBuffer* input, GstBuffer* output) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    State& self = state_of(element);
    const Field& current = self.window.value()[convert::kCurrent];
    converter::carry_metas(input, self.to, output, self.to,
                           {self.to, {0, 0, self.to.width, self.to.height}, self.to, {}});
    if (current.input->is_progressive) {
      self.backend->copy(input, output);
      return GST_FLOW_OK;
    }
    make_frame(self, self.window.value(), output);
    const bool at_field_rate = self.settings().rate == Rate::Field;
    if (at_field_rate && !GST_BUFFER_FLAG_IS_SET(input, GST_VIDEO_BUFFER_FLAG_ONEFIELD))
      split_captions(output, current.is_second);
    const Field& next = self.window.value()[convert::kAfter];
    if (next.input && !next.is_shown &&
        GST_BUFFER_FLAG_IS_SET(next.input->buffer.get(), GST_VIDEO_BUFFER_FLAG_ONEFIELD))
      append_captions(next.input->buffer.get(), output);
    fit_time_code(output, current.is_second, at_field_rate);
    converter::mark_progressive(output);
    return GST_FLOW_OK;
  });
}

// Sends the fields that wait for later ones.
void drain(GstBaseTransform* element) {
  State& self = state_of(element);
  if (!self.fields) return;
  self.fields->end_run();
  while (true) {
    BufferRef output;
    if (generate_output(element, output.out()) != GST_FLOW_OK || !output) return;
    // The next buffer meets the same flow return, and takes it upstream.
    gst_pad_push(element->srcpad, output.release());
  }
}

bool brings_new_caps(GstBaseTransform* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return false;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  const CapsRef current(gst_pad_get_current_caps(element->sinkpad));
  return !current || !gst_caps_is_equal(caps, current.get());
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  State& self = state_of(element);
  constexpr std::array kBreaks = {GST_EVENT_EOS, GST_EVENT_SEGMENT, GST_EVENT_SEGMENT_DONE,
                                  GST_EVENT_GAP, GST_EVENT_STREAM_START};
  if (brings_new_caps(element, event)) {
    drain(element);
    self.fields.reset();
  } else if (std::ranges::count(kBreaks, GST_EVENT_TYPE(event)) > 0) {
    drain(element);
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP && self.fields) {
    self.fields.emplace(self.from, self.settings());
  }
  return base().sink_event(element, event);
}

gboolean query(GstBaseTransform* element, GstPadDirection side, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) drain(element);
  if (!base().query(element, side, query)) return FALSE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return TRUE;
  gboolean is_live = FALSE;
  GstClockTime min = 0;
  GstClockTime max = 0;
  gst_query_parse_latency(query, &is_live, &min, &max);
  const GstClockTime own = state_of(element).latency;
  gst_query_set_latency(query, is_live, min + own, GST_CLOCK_TIME_IS_VALID(max) ? max + own : max);
  return TRUE;
}

}  // namespace

static void gst_gpu_deinterlacer_init(GstGpuDeinterlacer* self) {
  self->state = new State;
  refuse_serialized_queries_while_inactive(self->parent.sinkpad);
}

static void gst_gpu_deinterlacer_class_init(GstGpuDeinterlacerClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject* self, guint id, const GValue* value, GParamSpec* /*spec*/) {
    const std::scoped_lock lock(state_of(self).mutex);
    property_table().set(state_of(self).properties, id, value);
  };
  object->get_property = [](GObject* self, guint id, GValue* value, GParamSpec* /*spec*/) {
    const std::scoped_lock lock(state_of(self).mutex);
    property_table().get(state_of(self).properties, id, value);
  };
  object->finalize = [](GObject* self) {
    delete &state_of(self);
    G_OBJECT_CLASS(&base())->finalize(self);
  };
  property_table().install(object);

  GST_ELEMENT_CLASS(klass)->change_state = change_state;

  GstBaseTransformClass& filter = klass->parent;
  filter.start = start;
  filter.transform_caps = transform_caps;
  filter.fixate_caps = fixate_caps;
  filter.set_caps = set_caps;
  filter.decide_allocation = decide_allocation;
  filter.propose_allocation = propose_allocation;
  filter.submit_input_buffer = submit_input_buffer;
  filter.generate_output = generate_output;
  filter.transform = transform;
  // transform() carries the metas itself.
  filter.transform_meta = [](GstBaseTransform*, GstBuffer*, GstMeta*, GstBuffer*) { return FALSE; };
  filter.sink_event = sink_event;
  filter.query = query;
}

void set_backend(gpointer element, std::unique_ptr<Backend> backend) {
  state_of(element).backend = std::move(backend);
}

Backend& backend_of(gpointer element) {
  return *state_of(element).backend;
}

}  // namespace gstgpu::deinterlacer
