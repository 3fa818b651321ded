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

// In the order of gstgpu::convert::Kernel.
std::span<const HostKernel> host_kernels();
// In the order of gstgpu::cudaenc::Kernel.
std::span<const HostKernel> host_encoder_kernels();
// For this thread: the order of warps and lanes, and what shared memory holds at first.
void run_encoder_backwards(bool backwards);

}  // namespace simulator
