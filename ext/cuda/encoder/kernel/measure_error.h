// Measures each macroblock's distortion after deblocking, for the statistics.
#pragma once

#include "mb_pos.h"

namespace gstgpu::cudaenc {

// A unit is a macroblock. Samples that are cropped away do not count.
struct MeasureError {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const MbPos pos = mb_pos_of(job, unit);
    MbStatistics statistics{{}, job.slot.derived[unit].qp};
    GST_GPU_UNROLL
    for (int plane = 0; plane < 3; ++plane) {
      const int size = plane == 0 ? 16 : 8;
      const uint8_t* recon = job.recon.samples + job.seq.layout.origin_of(plane);
      const uint8_t* source = mb_samples_of(job.frame.samples, unit) +
                              (plane == 0 ? 0 : kLumaSamples + 8 * (plane - 1));
      statistics.ssd[plane] = warp_sum([&](int lane) {
        int sum = 0;
        for (int i = lane; i < size * size; i += kWarpSize) {
          const int x = size * pos.x + i % size;
          const int y = size * pos.y + i / size;
          if (x >= (job.seq.width + 1) / 2 * size / 8 || y >= (job.seq.height + 1) / 2 * size / 8)
            continue;
          const int error =
              recon[y * job.seq.layout.luma.pitch + x] - source[i / size * 16 + i % size];
          sum += error * error;
        }
        return sum;
      });
    }
    in_one_lane([&] { job.slot.host.statistics[unit] = statistics; });
  }
};

}  // namespace gstgpu::cudaenc
