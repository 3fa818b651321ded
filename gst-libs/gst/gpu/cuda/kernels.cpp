#include "gst/gpu/cuda/kernels.h"

#include "gst/gpu/core/error.h"

// The fat binary, which the build turns into C.
extern "C" const unsigned long long gst_gpu_convert_kernels[];

namespace gstgpu::cuda {
namespace {

#define GST_GPU_NAME(name, Job, Program, blocks) #name,
constexpr std::array kNames = {GST_GPU_CONVERT_KERNELS(GST_GPU_NAME)};
#undef GST_GPU_NAME

}  // namespace

Kernels::Kernels(ContextRef context) : context_(std::move(context)), functions_(kNames.size()) {
  const ContextScope scope(context_);
  const CUresult result = driver().cuModuleLoadData(&module_, gst_gpu_convert_kernels);
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE ||
      result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    throw Error(Cause::MissingDriver,
                "The kernels do not load on " + device_name(device_of(context_)) +
                    ". They need a GPU of compute capability 7.5 or more and a driver for CUDA " +
                    std::to_string(CUDA_VERSION / 1000) +
                    ". Update the driver, or build with an older CUDA toolkit.");
  }
  check(result, "load the CUDA kernels");
}

Kernels::~Kernels() {
  const ContextScope scope(context_);
  driver().cuModuleUnload(module_);
}

void Kernels::launch(const convert::Launch& launch, Stream& stream) {
  const ContextScope scope(context_);
  const auto index = static_cast<size_t>(launch.kernel);
  CUfunction& function = functions_[index];
  if (!function) {
    check(driver().cuModuleGetFunction(&function, module_, kNames.at(index)), "load a CUDA kernel");
  }
  void* argument =
      const_cast<void*>(std::visit([](auto& job) -> const void* { return &job; }, launch.job));
  check(driver().cuLaunchKernel(function, launch.tiles[0], launch.tiles[1], 1, convert::kThreads, 1,
                                1, launch.shared_bytes, stream.handle(), &argument, nullptr),
        "launch a CUDA kernel");
}

}  // namespace gstgpu::cuda
