// The gpuhost plugin, whose one element runs gpucudaconvert's kernels on the CPU. It is apart from
// the gpucuda plugin because loading that starts the CUDA driver, which does not survive a fork.
#include <atomic>
#include <thread>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/host_kernels.h"
#include "gst/gpu/convert/plan.h"
#include "gst/gpu/converter/element.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::host {
namespace {

void run(const convert::Launch& launch) {
  // Starting a thread takes about as long as one block.
  constexpr int kMinBlocksPerThread = 8;
  static const int cores = static_cast<int>(g_get_num_processors());
  const int columns = launch.tiles[0];
  const int blocks = columns * launch.tiles[1];
  const void* job = std::visit([](const auto& one) -> const void* { return &one; }, launch.job);
  std::atomic<int> next = 0;
  const auto work = [&] {
    std::vector<uint8_t> shared(launch.shared_bytes);
    for (int block = next++; block < blocks; block = next++)
      convert::run_block(launch.kernel, job, block % columns, block / columns, shared.data());
  };
  std::vector<std::jthread> others(std::clamp(blocks / kMinBlocksPerThread, 1, cores) - 1);
  for (std::jthread& thread : others) thread = std::jthread(work);
  work();
}

class HostBackend final : public converter::Backend {
 public:
  explicit HostBackend(GstElement* element) : log_(element) {}

  void set_formats(const GstVideoInfo& from, const GstVideoInfo& to,
                   const convert::Options& options) override {
    from_ = from;
    to_ = to;
    set_options(options);
  }

  void set_options(const convert::Options& options) override {
    is_copy_ = convert::is_copy(from_, to_, options);
    options_ = options;
    plan_.reset();
  }

  void decide_allocation(GstQuery* query) override {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    if (!caps) return;
    const auto allocate = [](size_t size) {
      // The direct kernels need aligned planes.
      GstAllocationParams aligned{};
      aligned.align = 63;
      return MemoryRef(gst_allocator_alloc(nullptr, size, &aligned));
    };
    remove_pools(query);
    add_fixed_pool(query, caps, 0, convert::info_of(caps), allocate);
  }

  void propose_allocation(GstQuery* query) override {
    gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
  }

  void convert(GstBuffer* input, GstBuffer* output) override {
    const Rect visible = cuda::visible_area(from_, input);
    GstVideoInfo needed = from_;
    needed.width = visible.x + visible.width;
    needed.height = visible.y + visible.height;
    const cuda::MappedPicture from(needed, input, GST_MAP_READ, {});
    const cuda::MappedPicture to(to_, output, GST_MAP_WRITE, {});
    if (is_copy_ && visible == Rect{0, 0, from_.width, from_.height})
      return cuda::copy_host_frame(from.view(), to.view());
    const std::pair wanted{visible, has_fields(from_, input)};
    if (!plan_ || planned_ != wanted)
      plan_.emplace(from_, visible, wanted.second, to_, options_, log_);
    planned_ = wanted;
    for (const convert::Launch& launch : plan_->launches(
             from.view().for_kernels(), to.view().for_kernels(), plan_->tables().data())) {
      run(launch);
    }
  }

 private:
  const Log log_;
  GstVideoInfo from_{};
  GstVideoInfo to_{};
  convert::Options options_;
  bool is_copy_ = false;
  std::optional<convert::Plan> plan_;
  // The visible area that `plan_` is for, and whether it is for a frame with fields.
  std::pair<Rect, bool> planned_;
};

using GstGpuHostConvert = converter::GstGpuConverter;
using GstGpuHostConvertClass = converter::GstGpuConverterClass;

G_DEFINE_TYPE(GstGpuHostConvert, gst_gpu_host_convert, converter::gst_gpu_converter_get_type())

void gst_gpu_host_convert_init(GstGpuHostConvert* self) {
  converter::set_backend(self, std::make_unique<HostBackend>(GST_ELEMENT(self)));
}

void gst_gpu_host_convert_class_init(GstGpuHostConvertClass* klass) {
  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(element, "Host video converter", "Filter/Converter/Video/Scaler",
                   "Does the conversions of gpucudaconvert on the CPU");
  const CapsRef caps(
      gst_caps_merge(convert::video_caps().release(), convert::tensor_caps().release()));
  add_pad_template(element, GST_PAD_SINK, caps.get());
  add_pad_template(element, GST_PAD_SRC, caps.get());
}

bool register_elements(GstPlugin* plugin) {
  return register_element(plugin, "gpuhostconvert", GST_RANK_NONE, gst_gpu_host_convert_get_type());
}

}  // namespace
}  // namespace gstgpu::host

GST_GPU_PLUGIN(gpuhost, "Video conversion without a GPU", gstgpu::host::register_elements)
