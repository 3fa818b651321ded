#include "gst/gpu/cuda/convert_math.h"

namespace gstgpu::cuda {

#define GST_GPU_DEFINE_KERNEL(name, Job, thread_work)                            \
  extern "C" __global__ void __launch_bounds__(kBlockColumns* kBlockRows)        \
      name(const __grid_constant__ Job job) {                                    \
    thread_work(job, static_cast<int>(blockIdx.x * kBlockColumns + threadIdx.x), \
                static_cast<int>(blockIdx.y * kBlockRows + threadIdx.y));        \
  }
GST_GPU_CONVERT_KERNELS(GST_GPU_DEFINE_KERNEL)

}  // namespace gstgpu::cuda
