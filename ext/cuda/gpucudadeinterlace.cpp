// The gpucudadeinterlace element: how its frames get to the kernel and back.
#include "cuda_element.h"
#include "elements.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/cuda/converter.h"
#include "gst/gpu/deinterlacer/element.h"
#include "gst/gpu/deinterlacer/field_caps.h"

namespace gstgpu::cuda {
namespace {

// Keeps its buffer until the GPU has read it.
struct DeviceSamples final : deinterlacer::Samples {
  DeviceSamples(GstBuffer* buffer, ReleaseQueue& in_use)
      : buffer(BufferRef::share(buffer)), in_use(in_use) {}
  ~DeviceSamples() override { in_use.hold(std::move(buffer), std::move(last_use)); }

  BufferRef buffer;
  ReleaseQueue& in_use;
  Fence last_use;
  // This is null if the buffer is read where it lies.
  std::shared_ptr<Surface> uploaded;
};

class DeinterlaceBackend final : public OnCuda<deinterlacer::Backend> {
 public:
  using OnCuda::OnCuda;

  static ElementContext& context_of(gpointer element) {
    return static_cast<DeinterlaceBackend&>(deinterlacer::backend_of(element)).context;
  }

  void start() override {
    Kernels::targets().require(device_of(context.get()));
    OnCuda::start();
  }

  void stop() override {
    free_frames();
    kernels_.reset();
    OnCuda::stop();
  }

  void set_formats(const GstVideoInfo& stored, const GstVideoInfo& output) override {
    free_frames();
    stored_ = stored;
    output_ = output;
    copier_ = std::make_unique<Converter>(stored, stored, log());
    in_use_ = std::make_unique<ReleaseQueue>(4);
  }

  std::unique_ptr<deinterlacer::Samples> samples_of(GstBuffer* input) override {
    auto samples = std::make_unique<DeviceSamples>(input, *in_use_);
    std::optional<FrameView> view = copier_->in_place(input, *stream());
    if (!view) {
      samples->uploaded = idle_surface();
      view = samples->uploaded->view();
      copier_->convert(input, *view, stream());
      samples->last_use = stream()->signal();
    }
    samples->planes = view->for_kernels();
    return samples;
  }

  void run(const Planner& plan, const deinterlacer::Window& window, GstBuffer* output) override {
    const MappedPicture to(output_, output, GST_MAP_WRITE, context.get());
    if (!to.view().on_device && !staged_output_)
      staged_output_ = std::make_unique<Surface>(context.get(), output_);
    const FrameView& target = to.view().on_device ? to.view() : staged_output_->view();
    Kernels& kernels = kernels_ ? *kernels_ : kernels_.emplace(context.get());
    kernels.launch(plan(target.for_kernels()), *stream());
    if (!to.view().on_device) copy_frame(target, to.view(), *stream());
    const Fence done = stream()->signal();
    for (const deinterlacer::Field& field : window) {
      if (field.input) static_cast<DeviceSamples&>(*field.input->samples).last_use = done;
    }
    if (!to.is_on(*stream())) done.wait();
  }

  void copy(GstBuffer* input, GstBuffer* output) override {
    copier_->convert(input, output, stream());
  }

 private:
  std::shared_ptr<Surface> idle_surface() {
    const auto idle = std::ranges::find(surfaces_, 1, &std::shared_ptr<Surface>::use_count);
    if (idle != surfaces_.end()) return *idle;
    return surfaces_.emplace_back(std::make_shared<Surface>(context.get(), stored_));
  }

  void free_frames() {
    if (stream()) stream()->finish();
    in_use_.reset();
    copier_.reset();
    surfaces_.clear();
    staged_output_.reset();
  }

  GstVideoInfo stored_{};
  GstVideoInfo output_{};
  std::optional<Kernels> kernels_;
  std::unique_ptr<Converter> copier_;
  std::vector<std::shared_ptr<Surface>> surfaces_;
  std::unique_ptr<Surface> staged_output_;
  std::unique_ptr<ReleaseQueue> in_use_;
};

using GstGpuCudaDeinterlace = deinterlacer::GstGpuDeinterlacer;
using GstGpuCudaDeinterlaceClass = deinterlacer::GstGpuDeinterlacerClass;

G_DEFINE_TYPE(GstGpuCudaDeinterlace, gst_gpu_cuda_deinterlace,
              deinterlacer::gst_gpu_deinterlacer_get_type())

void gst_gpu_cuda_deinterlace_init(GstGpuCudaDeinterlace* self) {
  deinterlacer::set_backend(self, std::make_unique<DeinterlaceBackend>(GST_ELEMENT(self)));
}

void gst_gpu_cuda_deinterlace_class_init(GstGpuCudaDeinterlaceClass* klass) {
  manage_filter_context<DeinterlaceBackend::context_of>(&klass->parent);
  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(element, "CUDA deinterlacer", "Filter/Effect/Video/Deinterlace/Hardware",
                   "Makes interlaced video progressive, with a motion-adaptive filter");
  for (const GstPadDirection side : {GST_PAD_SINK, GST_PAD_SRC})
    add_pad_template(element, side,
                     deinterlacer::template_for(side, converter::convertible_video()).get());
}

}  // namespace

bool register_deinterlacer(GstPlugin* plugin) {
  return register_element(plugin, "gpucudadeinterlace", GST_RANK_NONE,
                          gst_gpu_cuda_deinterlace_get_type());
}

}  // namespace gstgpu::cuda
