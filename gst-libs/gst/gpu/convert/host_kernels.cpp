#include "gst/gpu/convert/host_kernels.h"

#include "gst/gpu/convert/kernel/programs.h"

namespace gstgpu::convert {
namespace {

template <typename Program, typename Job>
void run(const void* job, Thread thread) {
  // The compiler knows that no store changes a copy, and so keeps its members in registers.
  const Job own = *static_cast<const Job*>(job);
  for (int phase = 0; phase < Program::kPhases; ++phase) {
    for (thread.index = 0; thread.index < kThreads; ++thread.index) {
      thread.warp = thread.index / kWarp;
      Program::run(phase, own, thread);
    }
  }
}

#ifdef __x86_64__
// Without these instructions, each multiply-add is a call into the C library.
template <typename Program, typename Job>
[[gnu::target("avx2,fma,f16c"), gnu::flatten]] void run_with_fma(const void* job, Thread thread) {
  run<Program, Job>(job, thread);
}
#endif

template <typename Program, typename Job>
void run_fastest(const void* job, Thread thread) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return run_with_fma<Program, Job>(job, thread);
#endif
  run<Program, Job>(job, thread);
}

}  // namespace

void run_block(Kernel kernel, const void* job, int column, int row, uint8_t* shared) {
#define GST_GPU_HOST_KERNEL(name, Job, Program, blocks) run_fastest<Program, Job>,
  static constexpr std::array kKernels = {GST_GPU_CONVERT_KERNELS(GST_GPU_HOST_KERNEL)};
  kKernels.at(static_cast<size_t>(kernel))(job, {{column, row}, 0, 0, shared});
}

}  // namespace gstgpu::convert
