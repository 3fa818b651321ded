#include "programs.h"

namespace gstgpu::cudaenc {

template <typename Program>
GST_GPU_DEVICE void run_warp(const Job& job) {
  __shared__ typename Program::Scratch scratch[kWarpsInBlock];
  // Shuffled, so that the compiler can know that a warp's threads agree on it.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarp), 0);
  const int unit = static_cast<int>(blockIdx.x) * kWarpsInBlock + warp;
  if (unit < job.units) Program::run(job, unit, scratch[warp]);
}

#define GST_GPU_DEFINE_KERNEL(name, Program, blocks)                         \
  extern "C" __global__ void __launch_bounds__(kWarp* kWarpsInBlock, blocks) \
      name(const __grid_constant__ Job job) {                                \
    run_warp<Program>(job);                                                  \
  }
GST_GPU_ENCODER_KERNELS(GST_GPU_DEFINE_KERNEL)

}  // namespace gstgpu::cudaenc
