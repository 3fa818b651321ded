// The gpucudaconvert element: pads, pools and state. Converter does the work.
#include "gpucudaconvert.h"

#include <gst/base/gstbasetransform.h>

#include "convert_caps.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/cuda/converter.h"

namespace gstgpu::cuda {
namespace {

enum Property : guint { kDevice = 1 };

struct Members {
  explicit Members(GstElement* element) : context(element) {}

  ElementContext context;
  // These belong to the streaming thread.
  std::shared_ptr<Stream> stream;
  std::optional<Converter> converter;
};

struct GstGpuCudaConvert {
  GstBaseTransform parent;
  Members* members;
};

struct GstGpuCudaConvertClass {
  GstBaseTransformClass parent;
};

G_DEFINE_TYPE(GstGpuCudaConvert, gst_gpu_cuda_convert, GST_TYPE_BASE_TRANSFORM)

Members& members_of(gpointer element) {
  return *static_cast<GstGpuCudaConvert*>(element)->members;
}
GstBaseTransformClass& base() {
  return *GST_BASE_TRANSFORM_CLASS(gst_gpu_cuda_convert_parent_class);
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, false, [&] {
    Members& self = members_of(element);
    self.stream = Stream::create_shared(self.context.get());
    return true;
  });
}

gboolean stop(GstBaseTransform* element) {
  members_of(element).converter.reset();
  members_of(element).stream.reset();
  return TRUE;
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  ElementContext& context = members_of(element).context;
  const auto open = [&] {
    context.open();
    return true;
  };
  if (transition == GST_STATE_CHANGE_NULL_TO_READY && !guarded(element, false, open)) {
    return GST_STATE_CHANGE_FAILURE;
  }
  const GstStateChangeReturn result = base().parent_class.change_state(element, transition);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) context.close();
  return result;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* input, GstCaps* output) {
  return guarded(element, false, [&] {
    GstVideoInfo from;
    GstVideoInfo to;
    if (!gst_video_info_from_caps(&from, input) || !gst_video_info_from_caps(&to, output)) {
      return false;
    }
    const Converter& converter = members_of(element).converter.emplace(from, to);
    gst_base_transform_set_passthrough(
        element,
        converter.is_copy() && names_cuda_memory(input, 0) == names_cuda_memory(output, 0));
    return true;
  });
}

// Adds our pool for the query's caps, in place of any others.
void offer_pool(const Members& self, GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps) return;
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  add_allocation_pool(query, *self.stream, caps, 0);
}

// Working on downstream's stream, and offering it upstream, orders the whole chain with no waits.
gboolean decide_allocation(GstBaseTransform* element, GstQuery* query) {
  return guarded(element, false, [&] {
    Members& self = members_of(element);
    auto stream = proposed_stream(query, self.context.get());
    if (stream && stream.get() != self.stream->shared()) {
      self.stream = Stream::create_shared(self.context.get(), std::move(stream));
    }
    offer_pool(self, query);
    return true;
  });
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery* decided, GstQuery* query) {
  // When passing through, downstream answers.
  if (!decided) return base().propose_allocation(element, decided, query);
  return guarded(element, false, [&] {
    offer_pool(members_of(element), query);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return true;
  });
}

GstFlowReturn transform(GstBaseTransform* element, GstBuffer* input, GstBuffer* output) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    Members& self = members_of(element);
    if (!self.converter) return GST_FLOW_NOT_NEGOTIATED;
    self.converter->convert(input, output, self.stream);
    return GST_FLOW_OK;
  });
}

gboolean transform_meta(GstBaseTransform* /*element*/, GstBuffer* /*output*/, GstMeta* meta,
                        GstBuffer* /*input*/) {
  const gchar* const unchanged[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_ORIENTATION_STR,
                                    GST_META_TAG_VIDEO_SIZE_STR, nullptr};
  for (const gchar* const* tag = gst_meta_api_type_get_tags(meta->info->api); tag && *tag; ++tag) {
    if (!g_strv_contains(unchanged, *tag)) return FALSE;
  }
  return TRUE;
}

void gst_gpu_cuda_convert_init(GstGpuCudaConvert* self) {
  self->members = new Members(GST_ELEMENT(self));
}

void gst_gpu_cuda_convert_class_init(GstGpuCudaConvertClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject* self, guint, const GValue* value, GParamSpec*) {
    members_of(self).context.set_device(g_value_get_int(value));
  };
  object->get_property = [](GObject* self, guint, GValue* value, GParamSpec*) {
    g_value_set_int(value, members_of(self).context.device());
  };
  object->finalize = [](GObject* self) {
    delete &members_of(self);
    G_OBJECT_CLASS(&base())->finalize(self);
  };
  g_object_class_install_property(object, kDevice, ElementContext::device_property());

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->change_state = change_state;
  element->set_context = [](GstElement* self, GstContext* context) {
    members_of(self).context.offer(context);
    base().parent_class.set_context(self, context);
  };
  gst_element_class_set_static_metadata(
      element, "CUDA video converter", "Filter/Converter/Video/Hardware",
      "Converts between YUV and RGB, and between system and CUDA memory",
      "The gst-plugins-gpu authors");
  const CapsRef caps = convertible_caps();
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps.get()));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps.get()));

  GstBaseTransformClass& filter = klass->parent;
  filter.start = start;
  filter.stop = stop;
  filter.set_caps = set_caps;
  filter.decide_allocation = decide_allocation;
  filter.propose_allocation = propose_allocation;
  filter.transform = transform;
  filter.transform_meta = transform_meta;
  filter.transform_caps = [](GstBaseTransform*, GstPadDirection, GstCaps* from, GstCaps* wanted) {
    CapsRef to = transform_caps(from);
    return wanted ? gst_caps_intersect_full(wanted, to.get(), GST_CAPS_INTERSECT_FIRST)
                  : to.release();
  };
  filter.fixate_caps = [](GstBaseTransform*, GstPadDirection, GstCaps* from, GstCaps* candidates) {
    return fixate_caps(from, CapsRef(candidates).get()).release();
  };
  filter.query = [](GstBaseTransform* self, GstPadDirection direction,
                    GstQuery* query) -> gboolean {
    return members_of(self).context.answer(query) || base().query(self, direction, query);
  };
}

}  // namespace

bool register_converter(GstPlugin* plugin) {
  info::register_api("cuda", [](info::Report& report) {
    describe_gpus(report, [](info::Device& device) {
      device.abilities.push_back({.task = info::kConvert, .element = "gpucudaconvert"});
      device.abilities.back().take_frames_of(convertible_caps().get());
    });
  });
  // Converters are not autoplugged.
  return gst_element_register(plugin, "gpucudaconvert", GST_RANK_NONE,
                              gst_gpu_cuda_convert_get_type());
}

}  // namespace gstgpu::cuda
