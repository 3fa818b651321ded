// Derives the QPs that a decoder has (8.6.1). A CTU is one quantisation group, so its predicted QP
// is that of the last CTU with levels.
#pragma once

#include "../kernel/rate_control.h"
#include "geometry.h"

namespace gstgpu::cudaenc::h265 {

// A unit is a row of CTUs.
struct DeriveQps {
  using Shared = NoShared;

  static GST_GPU_DEVICE uint32_t coded_among(const Ctu* ctus, int first, int begin, int end) {
    return ballot([&](int lane) {
      return first + lane >= begin && first + lane < end &&
             has_residual(ctus[first + lane], 0, kLog2Ctu);
    });
  }

  static GST_GPU_DEVICE int first_coded_cell_of(const Ctu& ctu) {
    int cell = 0;
    while (cell < kCells && !has_residual(ctu, cell, kLog2Cell)) ++cell;
    return cell < kCells ? first_cell_of(cell, ctu.cells[cell].log2_cu) : kCells;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SlicedGrid grid = ctu_grid_of(job.seq);
    Ctu* ctus = job.slot.ctus;
    const int slice_start = grid.first_row_of(grid.slice_of(unit)) * grid.width;
    const int start = unit * grid.width;
    int qp = job.slot.state->qp;
    for (int end = start; end > slice_start; end -= kWarpSize) {
      const uint32_t coded = coded_among(ctus, end - kWarpSize, slice_start, end);
      if (coded == 0) continue;
      qp = ctus[end - kWarpSize + top_bit(coded)].qp;
      break;
    }
    const int end = start + grid.width;
    for (int first = start; first < end; first += kWarpSize) {
      const uint32_t coded = coded_among(ctus, first, first, end);
      for (const int lane : EachLane()) {
        if (first + lane >= end) continue;
        const uint32_t earlier = coded & bits_below(lane);
        Ctu& ctu = ctus[first + lane];
        ctu.predicted_qp = earlier != 0 ? ctus[first + top_bit(earlier)].qp : qp;
        ctu.first_coded_cell = first_coded_cell_of(ctu);
      }
      if (coded != 0) qp = ctus[first + top_bit(coded)].qp;
    }
    if (unit == 0 && !job.pic.is_planned) in_one_lane([&] { RateControl(job).leave_estimate(); });
    // Entropy coding adds to this.
    in_one_lane([&] { job.slot.row_sizes[unit] = 0; });
  }
};

}  // namespace gstgpu::cudaenc::h265
