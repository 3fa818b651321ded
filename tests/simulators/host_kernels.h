// The kernels, run on the host.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace simulator {

struct HostKernel {
  std::string_view name;
  size_t job_size;
  void (*run)(const void* job, int columns, int rows, size_t shared_bytes);
};

// The converter's kernels, in the order of gstgpu::convert::Kernel.
std::span<const HostKernel> host_kernels();
// The encoder's kernels, in the order of gstgpu::cudaenc::Kernel.
std::span<const HostKernel> host_encoder_kernels();
// The last of those, which are compiled apart because each half takes long.
std::span<const HostKernel> host_h265_kernels();
// On the calling thread, reverses the order in which warps and lanes run, and changes what shared
// memory holds at first. A result that changes shows a race.
void run_encoder_backwards(bool backwards);

}  // namespace simulator
