#include "gst/gpu/cuda/kernels.h"

#include "built_targets.h"

// The fat binary, which the build turns into C.
extern "C" const unsigned long long gst_gpu_convert_kernels[];

namespace gstgpu::cuda {

Kernels::Kernels(const ContextRef& context)
    : module_(context, gst_gpu_convert_kernels, targets(), convert::kKernelNames) {}

KernelTargets Kernels::targets() {
  return {"The CUDA converter's kernels", GST_GPU_CONVERT_TARGETS};
}

void Kernels::launch(const convert::Launch& launch, Stream& stream) {
  const ContextScope scope(stream.context());
  module_.launch(static_cast<size_t>(launch.kernel),
                 {launch.tiles, convert::kThreads, launch.shared_bytes}, launch.argument(), stream);
}

}  // namespace gstgpu::cuda
