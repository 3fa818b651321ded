// Measures each macroblock's distortion after deblocking, for the statistics.
#pragma once

#include "../h265/geometry.h"
#include "mb_pos.h"
#include "samples.h"

namespace gstgpu::cudaenc {

// A unit is a macroblock. Samples that are cropped away do not count.
struct MeasureError {
  using Shared = NoShared;

  static GST_GPU_DEVICE int error_at(const Job& job, SamplePos at) {
    const int decoded = job.seq.is_h265
                            ? job.recon.wide[wide_offset_of(job, at)]
                            : job.recon.samples[job.seq.layout.origin_of(at.plane) +
                                                at.y * job.seq.layout.luma.pitch + at.x];
    return decoded - source_sample(job, job.frame.samples, source_offset_of(job, at));
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const MbPos pos = mb_pos_of(job, unit);
    // The last cell of a CTU has the QP that the next one is predicted from.
    MbStatistics statistics{{},
                            job.seq.is_h265 ? h265::cell_at(job, 2 * pos.x | 3, 2 * pos.y | 3).qp()
                                            : job.slot.derived[unit].qp};
    GST_GPU_UNROLL
    for (int plane = 0; plane < 3; ++plane) {
      const int size = plane == 0 ? 16 : 8;
      statistics.ssd[plane] = warp_sum([&](int lane) {
        int sum = 0;
        for (int i = lane; i < size * size; i += kWarpSize) {
          const int x = size * pos.x + i % size;
          const int y = size * pos.y + i / size;
          if (x >= (job.seq.width + 1) / 2 * size / 8 || y >= (job.seq.height + 1) / 2 * size / 8)
            continue;
          const int error = error_at(job, {plane, x, y});
          sum += error * error;
        }
        return sum;
      });
    }
    in_one_lane([&] { job.slot.host.statistics[unit] = statistics; });
  }
};

}  // namespace gstgpu::cudaenc
