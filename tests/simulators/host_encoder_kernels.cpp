#include <algorithm>
#include <vector>

#include "ext/cuda/encoder/kernel/programs.h"
#include "host_warps.h"

namespace simulator {

using namespace gstgpu::cudaenc;

std::span<const HostKernel> host_encoder_kernels() {
  static const std::vector<HostKernel> kernels = [] {
    std::vector<HostKernel> all = {GST_GPU_COMMON_KERNELS(GST_GPU_HOST_KERNEL)};
    std::ranges::copy(host_h265_kernels(), std::back_inserter(all));
    return all;
  }();
  return kernels;
}

void run_encoder_backwards(bool backwards) {
  lane_order = backwards ? kWarpSize - 1 : 0;
}

}  // namespace simulator
