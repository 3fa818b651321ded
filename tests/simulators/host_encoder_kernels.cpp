#include <memory>

#include "ext/cuda/encoder/kernel/programs.h"
#include "host_kernels.h"

namespace simulator {
namespace {

using namespace gstgpu::cudaenc;

template <typename Program>
void run(const void* argument, int blocks, int /*rows*/, size_t /*shared_bytes*/) {
  const Job& job = *static_cast<const Job*>(argument);
  const int units = std::min(job.units, blocks * kWarpsInBlock);
  // Only that kernel's units wait for each other.
  const bool backwards = lane_order != 0 && !std::is_same_v<Program, CodeIntra>;
  const auto scratch = std::make_unique<typename Program::Scratch>();
  for (int unit = 0; unit < units; ++unit) {
    std::memset(static_cast<void*>(scratch.get()), 0x5A + 2 * lane_order, sizeof(*scratch));
    Program::run(job, backwards ? units - 1 - unit : unit, *scratch);
  }
}

}  // namespace

std::span<const HostKernel> host_encoder_kernels() {
#define GST_GPU_HOST_KERNEL(name, Program, blocks) {#name, sizeof(Job), run<Program>},
  static constexpr HostKernel kKernels[] = {GST_GPU_ENCODER_KERNELS(GST_GPU_HOST_KERNEL)};
  return kKernels;
}

void run_encoder_backwards(bool backwards) {
  lane_order = backwards ? kWarp - 1 : 0;
}

}  // namespace simulator
