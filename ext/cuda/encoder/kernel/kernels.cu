// Makes a CUDA kernel of each program, in which each warp runs one unit of work. The grid has a row
// of blocks for each picture or task of the launch.
#include "../h265/programs.h"
#include "programs.h"

namespace gstgpu::cudaenc {

template <typename Program, typename Argument>
GST_GPU_DEVICE void run_warp(const Argument& argument) {
  __shared__ typename Program::Shared shared[kWarpsPerBlock];
  // The shuffle tells the compiler that all lanes have the same value.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpSize), 0);
  const auto& job = argument.job(static_cast<int>(blockIdx.y));
  if constexpr (TakesTurns<Program, decltype(job)>) {
    for (;;) {
      const int unit = __shfl_sync(
          ~0U, threadIdx.x % kWarpSize == 0 ? atomicAdd(Program::next_unit(job), 1) : 0, 0);
      if (unit >= argument.units) return;
      Program::run(job, unit, shared[warp]);
    }
  } else {
    const int unit = static_cast<int>(blockIdx.x) * kWarpsPerBlock + warp;
    if (unit < argument.units) Program::run(job, unit, shared[warp]);
  }
}

#define GST_GPU_DEFINE_KERNEL(name, Program, Argument, blocks)                    \
  extern "C" __global__ void __launch_bounds__(kWarpSize* kWarpsPerBlock, blocks) \
      name(const __grid_constant__ Argument argument) {                           \
    run_warp<Program>(argument);                                                  \
  }
GST_GPU_ENCODER_KERNELS(GST_GPU_DEFINE_KERNEL)

}  // namespace gstgpu::cudaenc
