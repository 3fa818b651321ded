// One launch of a conversion kernel, as the GPU and the host both take it.
#pragma once

#include <array>
#include <cstddef>
#include <variant>

#include "gst/gpu/convert/kernel/blend_job.h"
#include "gst/gpu/convert/kernel/deinterlace_job.h"
#include "gst/gpu/convert/kernel/direct_job.h"
#include "gst/gpu/convert/kernel/list.h"
#include "gst/gpu/core/geometry.h"

namespace gstgpu::convert {

enum class Kernel {
#define GST_GPU_ENUMERATE(name, Job, Program, blocks) name,
  GST_GPU_CONVERT_KERNELS(GST_GPU_ENUMERATE)
#undef GST_GPU_ENUMERATE
};

// The names of the entry points, in the order of Kernel.
#define GST_GPU_NAME(name, Job, Program, blocks) #name,
inline constexpr std::array kKernelNames = {GST_GPU_CONVERT_KERNELS(GST_GPU_NAME)};
#undef GST_GPU_NAME

inline const char* name_of(Kernel kernel) {
  return kKernelNames.at(static_cast<size_t>(kernel));
}

struct Launch {
  bool is_tiled() const {
    return std::holds_alternative<SameSizeJob>(job) || std::holds_alternative<ScaleJob>(job);
  }

  const void* argument() const {
    return std::visit([](const auto& one) -> const void* { return &one; }, job);
  }

  Kernel kernel;
  std::variant<SameSizeJob, ScaleJob, PatchJob, BilinearJob, BlendJob, DeinterlaceJob> job;
  // The columns and rows of the grid of blocks.
  std::array<int, 2> tiles;
  int shared_bytes;
};

using Planes = std::array<Plane, 4>;

// Returns the rows of a frame's top field (0) or bottom field (1).
inline Planes field_of(Planes frame, int parity) {
  for (Plane& plane : frame) {
    // The only row of a plane serves both fields.
    if (plane.rows < 2) continue;
    plane.data += ptrdiff_t{parity} * plane.stride;
    plane.stride *= 2;
    plane.rows = divide_up(plane.rows - parity, 2);
  }
  return frame;
}

}  // namespace gstgpu::convert
