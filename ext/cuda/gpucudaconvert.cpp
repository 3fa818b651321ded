// The gpucudaconvert element: its context, stream and pools. Converter does the work.
#include "gpucudaconvert.h"

#include "gst/gpu/converter/caps.h"
#include "gst/gpu/converter/element.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/cuda/converter.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::cuda {
namespace {

class ConvertBackend final : public converter::Backend {
 public:
  explicit ConvertBackend(GstElement* element) : context(element), log_(element) {}

  void start() override { stream_ = Stream::create_shared(context.get()); }

  void stop() override {
    converter_.reset();
    stream_.reset();
  }

  void set_formats(const GstVideoInfo& from, const GstVideoInfo& to,
                   const convert::Options& options) override {
    converter_.reset();
    converter_ = std::make_unique<Converter>(from, to, options, log_);
  }

  void set_options(const convert::Options& options) override { converter_->set_options(options); }

  // Working on downstream's stream, and offering it upstream, orders the whole chain with no waits.
  void decide_allocation(GstQuery* query) override {
    auto stream = proposed_stream(query, context.get());
    if (stream && stream.get() != stream_->shared()) {
      GPU_INFO(log_, "moving to the CUDA stream of downstream's pool");
      stream_ = Stream::create_shared(context.get(), std::move(stream));
    }
    const bool has_ring = proposed_ring(query, context.get()) != nullptr;
    GPU_INFO(log_, "output frames come from %s", has_ring ? "downstream's ring" : "our own pool");
    if (!has_ring) offer_pool(query);
  }

  void propose_allocation(GstQuery* query) override {
    try {
      offer_pool(query);
    } catch (const Error& error) {
      // A download needs no GPU memory, so it goes on with upstream's own pool.
      if (error.cause() != Cause::OutOfMemory) throw;
      GPU_INFO(log_, "offering no pool: %s", error.what());
    }
    // Uploads and downloads need no kernel, but cropping does.
    if (Kernels::targets().load_on(device_of(context.get())))
      gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
  }

  void convert(GstBuffer* input, GstBuffer* output) override {
    converter_->convert(input, output, stream_);
  }

  ElementContext context;

 private:
  // Adds our pool for the query's caps, in place of any others.
  void offer_pool(GstQuery* query) const {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    if (!caps) return;
    remove_pools(query);
    add_allocation_pool(query, *stream_, caps, 0);
  }

  const Log log_;
  std::shared_ptr<Stream> stream_;
  std::unique_ptr<Converter> converter_;
};

using GstGpuCudaConvert = converter::GstGpuConverter;
using GstGpuCudaConvertClass = converter::GstGpuConverterClass;

G_DEFINE_TYPE(GstGpuCudaConvert, gst_gpu_cuda_convert, converter::gst_gpu_converter_get_type())

ElementContext& context_of(gpointer element) {
  return static_cast<ConvertBackend&>(converter::backend_of(element)).context;
}
GstBaseTransformClass& base() {
  return *GST_BASE_TRANSFORM_CLASS(gst_gpu_cuda_convert_parent_class);
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  const auto open = [&] {
    context_of(element).open();
    return true;
  };
  if (transition == GST_STATE_CHANGE_NULL_TO_READY && !guarded(element, false, open)) {
    return GST_STATE_CHANGE_FAILURE;
  }
  const GstStateChangeReturn result = base().parent_class.change_state(element, transition);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) context_of(element).close();
  return result;
}

void gst_gpu_cuda_convert_init(GstGpuCudaConvert* self) {
  converter::set_backend(self, std::make_unique<ConvertBackend>(GST_ELEMENT(self)));
}

void gst_gpu_cuda_convert_class_init(GstGpuCudaConvertClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject* self, guint /*id*/, const GValue* value,
                            GParamSpec* /*spec*/) {
    context_of(self).set_device(g_value_get_int(value));
  };
  object->get_property = [](GObject* self, guint /*id*/, GValue* value, GParamSpec* /*spec*/) {
    g_value_set_int(value, context_of(self).device());
  };
  g_object_class_install_property(object, 1, ElementContext::device_property());

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->change_state = change_state;
  element->set_context = [](GstElement* self, GstContext* context) {
    context_of(self).offer(context);
    base().parent_class.set_context(self, context);
  };
  describe_element(
      element, "CUDA video converter", "Filter/Converter/Video/Scaler/Hardware",
      "Converts format, colour, size and orientation in one pass, to and from tensors too");
  const CapsRef caps = converter::convertible_caps();
  add_pad_template(element, GST_PAD_SINK, caps.get());
  add_pad_template(element, GST_PAD_SRC, caps.get());

  klass->parent.query = [](GstBaseTransform* self, GstPadDirection direction,
                           GstQuery* query) -> gboolean {
    return context_of(self).answer(query) || base().query(self, direction, query);
  };
}

}  // namespace

void describe_converter(info::Device& device) {
  Kernels::targets().require(device.index);
  device.abilities.push_back({.task = info::kConvert, .element = "gpucudaconvert"});
  device.abilities.back().add_formats_of(converter::convertible_video().get());
}

bool register_converter(GstPlugin* plugin) {
  // Converters are not autoplugged.
  return register_element(plugin, "gpucudaconvert", GST_RANK_NONE, gst_gpu_cuda_convert_get_type());
}

}  // namespace gstgpu::cuda
