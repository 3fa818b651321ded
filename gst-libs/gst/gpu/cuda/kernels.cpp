#include "gst/gpu/cuda/kernels.h"

// The fat binary, which the build turns into C.
extern "C" const unsigned long long gst_gpu_convert_kernels[];

namespace gstgpu::cuda {
namespace {

#define GST_GPU_NAME(name, Job, Program, blocks) #name,
constexpr std::array kNames = {GST_GPU_CONVERT_KERNELS(GST_GPU_NAME)};
#undef GST_GPU_NAME

}  // namespace

Kernels::Kernels(const ContextRef& context) : module_(context, gst_gpu_convert_kernels, kNames) {}

void Kernels::launch(const convert::Launch& launch, Stream& stream) {
  const ContextScope scope(stream.context());
  module_.launch(static_cast<size_t>(launch.kernel),
                 {launch.tiles, convert::kThreads, launch.shared_bytes},
                 std::visit([](auto& job) -> const void* { return &job; }, launch.job), stream);
}

}  // namespace gstgpu::cuda
