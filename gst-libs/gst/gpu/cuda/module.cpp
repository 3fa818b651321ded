#include "gst/gpu/cuda/module.h"

#include "gst/gpu/core/error.h"

namespace gstgpu::cuda {

Module::Module(ContextRef context, const void* fat_binary, std::span<const char* const> names)
    : context_(std::move(context)), names_(names), functions_(names.size()) {
  const ContextScope scope(context_);
  const CUresult result = driver().cuModuleLoadData(&module_, fat_binary);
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

Module::~Module() {
  const ContextScope scope(context_);
  driver().cuModuleUnload(module_);
}

void Module::launch(size_t kernel, const Shape& shape, const void* job, Stream& stream) {
  CUfunction& function = functions_.at(kernel);
  if (!function) {
    check(driver().cuModuleGetFunction(&function, module_, names_[kernel]), "load a CUDA kernel");
  }
  void* argument = const_cast<void*>(job);
  check(driver().cuLaunchKernel(function, shape.blocks[0], shape.blocks[1], 1, shape.threads, 1, 1,
                                shape.shared_bytes, stream.handle(), &argument, nullptr),
        "launch a CUDA kernel");
}

}  // namespace gstgpu::cuda
