// The gpucudaconvert element. Converter does the work.
#include "cuda_element.h"
#include "elements.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/converter/element.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/cuda/converter.h"

namespace gstgpu::cuda {
namespace {

class ConvertBackend final : public OnCuda<converter::Backend> {
 public:
  using OnCuda::OnCuda;

  static ElementContext& context_of(gpointer element) {
    return static_cast<ConvertBackend&>(converter::backend_of(element)).context;
  }

  void stop() override {
    converter_.reset();
    OnCuda::stop();
  }

  void set_formats(const GstVideoInfo& from, const GstVideoInfo& to,
                   const convert::Options& options) override {
    converter_.reset();
    converter_ = std::make_unique<Converter>(from, to, options, log());
  }

  void set_options(const convert::Options& options) override { converter_->set_options(options); }

  void propose_allocation(GstQuery* query) override {
    OnCuda::propose_allocation(query);
    // Uploads and downloads need no kernel, but cropping and blending do.
    if (!Kernels::targets().load_on(device_of(context.get()))) return;
    gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
    gst_query_add_allocation_meta(query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, nullptr);
  }

  void convert(GstBuffer* input, GstBuffer* output, const convert::Overlays& overlays) override {
    converter_->convert(input, output, stream(), overlays);
  }

 private:
  std::unique_ptr<Converter> converter_;
};

using GstGpuCudaConvert = converter::GstGpuConverter;
using GstGpuCudaConvertClass = converter::GstGpuConverterClass;

G_DEFINE_TYPE(GstGpuCudaConvert, gst_gpu_cuda_convert, converter::gst_gpu_converter_get_type())

void gst_gpu_cuda_convert_init(GstGpuCudaConvert* self) {
  converter::set_backend(self, std::make_unique<ConvertBackend>(GST_ELEMENT(self)));
}

void gst_gpu_cuda_convert_class_init(GstGpuCudaConvertClass* klass) {
  manage_filter_context<ConvertBackend::context_of>(&klass->parent);
  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(
      element, "CUDA video converter", "Filter/Converter/Video/Scaler/Hardware",
      "Converts format, colour, size and orientation in one pass, to and from tensors too");
  const CapsRef caps = converter::convertible_caps();
  add_pad_template(element, GST_PAD_SINK, converter::with_overlays(caps).get());
  add_pad_template(element, GST_PAD_SRC, caps.get());
}

}  // namespace

bool register_converter(GstPlugin* plugin) {
  // Converters are not autoplugged.
  return register_element(plugin, "gpucudaconvert", GST_RANK_NONE, gst_gpu_cuda_convert_get_type());
}

}  // namespace gstgpu::cuda
