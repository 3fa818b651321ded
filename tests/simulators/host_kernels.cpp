#include "host_kernels.h"

#include <algorithm>
#include <vector>

#include "gst/gpu/convert/host_kernels.h"

namespace simulator {
namespace {

using namespace gstgpu::convert;

template <Kernel kKernel>
void run(const void* job, int columns, int rows, size_t shared_bytes) {
  std::vector<uint8_t> shared(shared_bytes);
  for (int tile = 0; tile < columns * rows; ++tile) {
    // As floats these are NaN, so what no thread wrote cannot pass for a sample.
    std::ranges::fill(shared, 0xFF);
    run_block(kKernel, job, tile % columns, tile / columns, shared.data());
  }
}

}  // namespace

std::span<const HostKernel> host_kernels() {
#define GST_GPU_HOST_KERNEL(name, Job, Program, blocks) {#name, sizeof(Job), run<Kernel::name>},
  static constexpr HostKernel kKernels[] = {GST_GPU_CONVERT_KERNELS(GST_GPU_HOST_KERNEL)};
  return kKernels;
}

}  // namespace simulator
