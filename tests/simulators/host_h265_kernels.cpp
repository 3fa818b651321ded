#include "ext/cuda/encoder/h265/programs.h"
#include "host_warps.h"

namespace simulator {

std::span<const HostKernel> host_h265_kernels() {
  using namespace gstgpu::cudaenc;
  static constexpr HostKernel kKernels[] = {GST_GPU_H265_KERNELS(GST_GPU_HOST_KERNEL)};
  return kKernels;
}

}  // namespace simulator
