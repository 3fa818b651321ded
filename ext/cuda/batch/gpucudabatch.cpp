// The gpucudabatch element: its properties, pads and queries. Batcher does the work.
#include "../cuda_element.h"
#include "../elements.h"
#include "batcher.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/converter/properties.h"
#include "gst/gpu/core/plugin.h"

namespace gstgpu::cuda {
namespace {

struct BatchMembers {
  explicit BatchMembers(GstElement* element) : context(element) {}

  BatchSettings settings() {
    const std::scoped_lock lock(mutex);
    return properties;
  }

  ElementContext context;
  std::mutex mutex;
  BatchSettings properties;
  std::unique_ptr<Batcher> batcher;
};

struct GstGpuCudaBatch {
  GstAggregator parent;
  BatchMembers* members;
};
using GstGpuCudaBatchClass = GstAggregatorClass;

// This lets gst-launch set the properties of pads.
void expose_pads(gpointer methods, gpointer /*data*/) {
  auto& proxy = *static_cast<GstChildProxyInterface*>(methods);
  proxy.get_children_count = [](GstChildProxy* element) -> guint {
    return GST_ELEMENT(element)->numsinkpads;
  };
  proxy.get_child_by_index = [](GstChildProxy* element, guint index) {
    GST_OBJECT_LOCK(element);
    auto pad =
        PadRef::share(static_cast<GstPad*>(g_list_nth_data(GST_ELEMENT(element)->sinkpads, index)));
    GST_OBJECT_UNLOCK(element);
    return G_OBJECT(pad.release());
  };
}

G_DEFINE_TYPE_WITH_CODE(GstGpuCudaBatch, gst_gpu_cuda_batch, GST_TYPE_AGGREGATOR,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_VIDEO_DIRECTION, nullptr)
                            G_IMPLEMENT_INTERFACE(GST_TYPE_CHILD_PROXY, expose_pads))

enum : guint { kDeviceProperty = 1, kDirectionProperty };

BatchMembers& members_of(gpointer element) {
  return *static_cast<GstGpuCudaBatch*>(element)->members;
}
ElementContext& batch_context_of(gpointer element) {
  return members_of(element).context;
}
GstAggregatorClass& aggregator() {
  return *GST_AGGREGATOR_CLASS(gst_gpu_cuda_batch_parent_class);
}

const PropertyTable<BatchSettings>& batch_properties() {
  static const auto table = [] {
    PropertyTable<BatchSettings> made;
    made.add_number("width", "Width", "The width of each picture (0 = from the first source)",
                    &BatchSettings::width, 0, convert::kMaxSide);
    made.add_number("height", "Height", "The height of each picture (0 = from the first source)",
                    &BatchSettings::height, 0, convert::kMaxSide);
    made.add_number("batch-size", "Batch size",
                    "The pictures in a batch (0 = the number of sink pads)",
                    &BatchSettings::batch_size, 0, convert::kMaxBatch);
    converter::add_picture_properties(made);
    return made;
  }();
  return table;
}

void set_batch_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  BatchMembers& self = members_of(element);
  if (id == kDeviceProperty) return self.context.set_device(g_value_get_int(value));
  const std::scoped_lock lock(self.mutex);
  if (id != kDirectionProperty) return batch_properties().set(self.properties, id, value);
  self.properties.direction = static_cast<GstVideoOrientationMethod>(g_value_get_enum(value));
}

void get_batch_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  BatchMembers& self = members_of(element);
  if (id == kDeviceProperty) return g_value_set_int(value, self.context.device());
  if (id == kDirectionProperty) return g_value_set_enum(value, self.settings().direction);
  batch_properties().get(self.settings(), id, value);
}

void add_pads(GstElementClass* element) {
  gst_element_class_add_pad_template(
      element, gst_pad_template_new_with_gtype("sink_%u", GST_PAD_SINK, GST_PAD_REQUEST,
                                               converter::convertible_video().get(),
                                               gst_gpu_cuda_batch_pad_get_type()));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new_with_gtype("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                                               in_both_memories(convert::tensor_caps()).get(),
                                               GST_TYPE_AGGREGATOR_PAD));
  element->request_new_pad = [](GstElement* self, GstPadTemplate* kind, const gchar* name,
                                const GstCaps* caps) {
    GstPad* pad = aggregator().parent_class.request_new_pad(self, kind, name, caps);
    if (pad) gst_child_proxy_child_added(GST_CHILD_PROXY(self), G_OBJECT(pad), GST_PAD_NAME(pad));
    return pad;
  };
  element->release_pad = [](GstElement* self, GstPad* pad) {
    gst_child_proxy_child_removed(GST_CHILD_PROXY(self), G_OBJECT(pad), GST_PAD_NAME(pad));
    aggregator().parent_class.release_pad(self, pad);
  };
}

gboolean start_batching(GstAggregator* element) {
  return guarded(element, false, [&] {
    members_of(element).batcher =
        std::make_unique<Batcher>(element, batch_context_of(element).get());
    return true;
  });
}

// The base class's stop() comes too early: a seek may have started the task again.
void stop_batching(GstElement* element) {
  const auto reset = [](GstElement*, GstPad* pad, gpointer) -> gboolean {
    Source::of(pad).reset();
    return TRUE;
  };
  gst_element_foreach_sink_pad(element, reset, nullptr);
  members_of(element).batcher.reset();
}

Batcher& batcher_of(GstAggregator* element) {
  return *members_of(element).batcher;
}

GstFlowReturn aggregate(GstAggregator* element, gboolean /*timed_out*/) {
  const GstFlowReturn flow = guarded(element, GST_FLOW_ERROR, [&] {
    return batcher_of(element).aggregate(members_of(element).settings());
  });
  // The sources usually post this error, but they cannot if they have sent their last frames.
  if (flow == GST_FLOW_NOT_NEGOTIATED) GST_ELEMENT_FLOW_ERROR(element, flow);
  return flow;
}

gboolean propose_to_source(GstAggregator* element, GstAggregatorPad* /*pad*/, GstQuery* /*decided*/,
                           GstQuery* query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
  // Without our pool a source uses its own. Its frames then meet the same error, and report it.
  or_error(nullptr, false, [&] {
    offer_pool(query, batcher_of(element).stream());
    return true;
  });
  return TRUE;
}

void gst_gpu_cuda_batch_init(GstGpuCudaBatch* self) {
  self->members = new BatchMembers(GST_ELEMENT(self));
}

void gst_gpu_cuda_batch_class_init(GstGpuCudaBatchClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_batch_property;
  object->get_property = get_batch_property;
  object->finalize = [](GObject* self) {
    delete &members_of(self);
    G_OBJECT_CLASS(&aggregator())->finalize(self);
  };
  g_object_class_install_property(object, kDeviceProperty, ElementContext::device_property());
  g_object_class_override_property(object, kDirectionProperty, "video-direction");
  batch_properties().install(object);

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(element, "CUDA video batcher", "Muxer/Converter/Video/Hardware",
                   "Makes one tensor from the frames of any number of streams");
  manage_context<batch_context_of>(element);
  static const auto change_state = element->change_state;
  element->change_state = [](GstElement* self, GstStateChange transition) {
    const GstStateChangeReturn result = change_state(self, transition);
    if (GST_STATE_TRANSITION_NEXT(transition) <= GST_STATE_READY) stop_batching(self);
    return result;
  };
  add_pads(element);

  klass->start = start_batching;
  klass->aggregate = aggregate;
  klass->propose_allocation = propose_to_source;
  klass->get_next_time = [](GstAggregator* self) { return batcher_of(self).next_time(); };
  // The caps may change only between batches.
  klass->negotiate = [](GstAggregator* self) -> gboolean {
    batcher_of(self).renegotiate();
    return TRUE;
  };
  klass->flush = [](GstAggregator* self) {
    if (auto& batcher = members_of(self).batcher) batcher->flush();
    return GST_FLOW_OK;
  };
  klass->sink_event = [](GstAggregator* self, GstAggregatorPad* pad, GstEvent* event) {
    if (GST_EVENT_IS_SERIALIZED(event) && GST_EVENT_TYPE(event) != GST_EVENT_FLUSH_STOP)
      Source::of(pad).watch(event);
    return aggregator().sink_event(self, pad, event);
  };
  klass->sink_query = [](GstAggregator* self, GstAggregatorPad* pad, GstQuery* query) -> gboolean {
    // Batches hold no frames, and draining downstream would stall the other sources.
    if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) return TRUE;
    return batch_context_of(self).answer(query) || aggregator().sink_query(self, pad, query);
  };
  klass->src_query = [](GstAggregator* self, GstQuery* query) -> gboolean {
    return batch_context_of(self).answer(query) || aggregator().src_query(self, query);
  };
}

}  // namespace

bool register_batcher(GstPlugin* plugin) {
  return register_element(plugin, "gpucudabatch", GST_RANK_NONE, gst_gpu_cuda_batch_get_type());
}

}  // namespace gstgpu::cuda
