// The gpuhostdeinterlace element.
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/deinterlacer/element.h"
#include "gst/gpu/deinterlacer/field_caps.h"
#include "on_host.h"

namespace gstgpu::host {
namespace {

struct MappedSamples final : deinterlacer::Samples {
  MappedSamples(const GstVideoInfo& info, GstBuffer* buffer)
      : picture(info, buffer, GST_MAP_READ, {}) {
    planes = picture.view().for_kernels();
  }

  cuda::MappedPicture picture;
};

class DeinterlaceBackend final : public deinterlacer::Backend {
 public:
  void set_formats(const GstVideoInfo& stored, const GstVideoInfo& output) override {
    stored_ = stored;
    output_ = output;
  }

  void decide_allocation(GstQuery* query) override { offer_aligned_pool(query); }

  std::unique_ptr<deinterlacer::Samples> samples_of(GstBuffer* input) override {
    return std::make_unique<MappedSamples>(stored_, input);
  }

  void run(const Planner& plan, const deinterlacer::Window& /*window*/,
           GstBuffer* output) override {
    run_on_cores(
        plan(cuda::MappedPicture(output_, output, GST_MAP_WRITE, {}).view().for_kernels()));
  }

  void copy(GstBuffer* input, GstBuffer* output) override {
    cuda::copy_host_frame(cuda::MappedPicture(stored_, input, GST_MAP_READ, {}).view(),
                          cuda::MappedPicture(output_, output, GST_MAP_WRITE, {}).view());
  }

 private:
  GstVideoInfo stored_{};
  GstVideoInfo output_{};
};

using GstGpuHostDeinterlace = deinterlacer::GstGpuDeinterlacer;
using GstGpuHostDeinterlaceClass = deinterlacer::GstGpuDeinterlacerClass;

G_DEFINE_TYPE(GstGpuHostDeinterlace, gst_gpu_host_deinterlace,
              deinterlacer::gst_gpu_deinterlacer_get_type())

void gst_gpu_host_deinterlace_init(GstGpuHostDeinterlace* self) {
  deinterlacer::set_backend(self, std::make_unique<DeinterlaceBackend>());
}

void gst_gpu_host_deinterlace_class_init(GstGpuHostDeinterlaceClass* klass) {
  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(element, "Host deinterlacer", "Filter/Effect/Video/Deinterlace",
                   "Does the work of gpucudadeinterlace on the CPU");
  for (const GstPadDirection side : {GST_PAD_SINK, GST_PAD_SRC})
    add_pad_template(element, side, deinterlacer::template_for(side, convert::video_caps()).get());
}

}  // namespace

bool register_deinterlacer(GstPlugin* plugin) {
  return register_element(plugin, "gpuhostdeinterlace", GST_RANK_NONE,
                          gst_gpu_host_deinterlace_get_type());
}

}  // namespace gstgpu::host
