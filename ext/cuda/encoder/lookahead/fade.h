// Estimates the weights of a fade from the means and the contrast of two frames.
#pragma once

#include "../kernel/fixed_point.h"
#include "tasks.h"

namespace gstgpu::cudaenc {

// It has a single unit. The search then finds out whether the weights help.
struct EstimateFade {
  using Shared = NoShared;

  // The means of Y, Cb and Cr, and the mean distance of a macroblock's luma from the first. All are
  // in 256ths.
  struct Moments {
    int means[3];
    int spread;
  };

  static GST_GPU_DEVICE Moments moments_of(const Grid& grid, const MbInfo* info) {
    // A sample of about a thousand macroblocks is enough. An odd step avoids whole columns.
    const int step = grid.macroblocks() / 1024 | 1;
    const int count = (grid.macroblocks() + step - 1) / step;
    const auto mean_of = [&](auto value) {
      return warp_sum([&](int lane) {
               int sum = 0;
               for (int i = lane; i < count; i += kWarpSize)
                 sum += value(info[std::ptrdiff_t{i} * step]);
               return sum;
             }) /
             count;
    };
    Moments moments{};
    GST_GPU_UNROLL
    for (int plane = 0; plane < 3; ++plane)
      moments.means[plane] = mean_of([&](const MbInfo& mb) { return mb.means[plane]; });
    moments.spread =
        mean_of([&](const MbInfo& mb) { return magnitude(mb.means[0] - moments.means[0]); });
    return moments;
  }

  static GST_GPU_DEVICE void run(const TaskJob<SearchTask>& job, int /*unit*/, Shared& /*shared*/) {
    if (!job.task.fade) return;
    const Moments own = moments_of(job.grid, job.task.own_info);
    const Moments ref = moments_of(job.grid, job.task.ref_info);
    // Two flat pictures differ only by an offset.
    constexpr int kFlat = 16;
    const int scale = clip(
        (kUnitWeight * (own.spread + kFlat) + ref.spread / 2) / (ref.spread + kFlat), 0, INT8_MAX);
    in_one_lane([&] {
      GST_GPU_UNROLL
      for (int plane = 0; plane < 3; ++plane) {
        const int offset = (own.means[plane] - ref.means[plane] * scale / kUnitWeight + 128) >> 8;
        const bool fits = offset >= INT8_MIN && offset <= INT8_MAX;
        job.task.fade->planes[plane] =
            fits ? Weight{static_cast<int8_t>(scale), static_cast<int8_t>(offset)} : Weight{};
      }
    });
  }
};

}  // namespace gstgpu::cudaenc
