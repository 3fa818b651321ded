// Runs a kernel of gpucudaenc on the host, one warp after the other.
#pragma once

#include <memory>

#include "ext/cuda/encoder/kernel/warp.h"
#include "host_kernels.h"

namespace gstgpu::cudaenc {

struct EncodeIntra;

template <typename Program, typename Argument>
void run_on_host(const void* given, int blocks, int rows, size_t /*shared_bytes*/) {
  const auto& argument = *static_cast<const Argument*>(given);
  constexpr bool kTakesTurns = TakesTurns<Program, decltype(argument.job(0))>;
  const int units =
      kTakesTurns ? argument.units : std::min(argument.units, blocks * kWarpsPerBlock);
  // The units of a wavefront wait for earlier ones, so they always run in order.
  const bool backwards = lane_order != 0 && !kTakesTurns && !std::is_same_v<Program, EncodeIntra>;
  const auto shared = std::make_unique<typename Program::Shared>();
  for (int row = 0; row < rows; ++row) {
    for (int unit = 0; unit < units; ++unit) {
      std::memset(static_cast<void*>(shared.get()), 0x5A + 2 * lane_order, sizeof(*shared));
      Program::run(argument.job(lane_order != 0 ? rows - 1 - row : row),
                   backwards ? units - 1 - unit : unit, *shared);
    }
  }
}

}  // namespace gstgpu::cudaenc

#define GST_GPU_HOST_KERNEL(name, Program, Argument, blocks) \
  {#name, sizeof(Argument), run_on_host<Program, Argument>},
