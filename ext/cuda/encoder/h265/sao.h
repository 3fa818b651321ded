// Chooses the edge offsets of the sample adaptive offset (SAO) filter (8.7.3).
#pragma once

#include "quality.h"
#include "scan.h"
#include "tile.h"

namespace gstgpu::cudaenc::h265 {

// Returns the step to one of the two neighbours that a class compares with (table 8-13).
constexpr Point sao_step_of(int sao_class) {
  return {sao_class == 1 ? 0 : sao_class == 3 ? -1 : 1, sao_class == 0 ? 0 : 1};
}
// Whether both neighbours are inside the picture.
GST_GPU_DEVICE bool has_sao_neighbours(const Job& job, SamplePos at, Point step) {
  const int shift = at.plane == 0 ? 0 : 1;
  return (step.x == 0 || (at.x > 0 && at.x + 1 < job.seq.wide.width >> shift)) &&
         (step.y == 0 || (at.y > 0 && at.y + 1 < job.seq.wide.height >> shift));
}
// Returns -2 for a valley, -1 and 1 for corners, 2 for a peak, and else 0.
GST_GPU_DEVICE int edge_shape_of(int sample, int first, int second) {
  return clip(sample - first, -1, 1) + clip(sample - second, -1, 1);
}
constexpr int max_sao_offset(int bit_depth) {
  return (1 << (bit_depth - 5)) - 1;
}

// The offsets of one CTU seldom pay for their bits, so an area of two by two CTUs shares them,
// which costs the other three a flag each. A unit is the luma or the chroma of an area.
struct ChooseSao {
  using Shared = NoShared;

  // A sum of errors has their count in its low bits.
  static constexpr int kLog2MaxCount = 13;
  static constexpr int kMaxError = 63;

  // By class, and then by shape.
  struct Sums {
    int at[16];
  };

  static GST_GPU_DEVICE void add_column(const Job& job, SamplePos at, int end_y, Sums& sums) {
    const int pitch = job.seq.wide.pitch();
    const uint16_t* sample = job.scratch.wide + wide_offset_of(job, at);
    int near[3][3];
    GST_GPU_UNROLL
    for (int i = 0; i < 6; ++i) near[1 + i / 3][i % 3] = sample[(i / 3 - 1) * pitch + i % 3 - 1];
    GST_GPU_LOOP
    for (; at.y < end_y; ++at.y, sample += pitch) {
      GST_GPU_UNROLL
      for (int i = 0; i < 9; ++i)
        near[i / 3][i % 3] = i < 6 ? near[i / 3 + 1][i % 3] : sample[pitch + i % 3 - 1];
      const int error = source_sample(job, job.source, source_offset_of(job, at)) - near[1][1];
      const int term = clip(error, -kMaxError, kMaxError) * (1 << kLog2MaxCount) + 1;
      GST_GPU_UNROLL
      for (int sao_class = 0; sao_class < 4; ++sao_class) {
        const Point step = sao_step_of(sao_class);
        const int shape = has_sao_neighbours(job, at, step)
                              ? edge_shape_of(near[1][1], near[1 + step.y][1 + step.x],
                                              near[1 - step.y][1 - step.x])
                              : 0;
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i) sums.at[4 * sao_class + i] += shape == i - 2 + i / 2 ? term : 0;
      }
    }
  }

  // Gives the first half of the warp the Sums of the luma or of Cb, and the second those of Cr.
  static GST_GPU_DEVICE Lanes<int> measure(const Job& job, Point area, bool is_chroma) {
    const int shift = is_chroma ? 1 : 0;
    const int size = 2 * kCtuSize >> shift;
    Lanes<int> totals{};
    GST_GPU_LOOP
    for (int round = 0; round < 2; ++round) {
      Lanes<Sums> sums{};
      for (const int lane : EachLane()) {
        const SamplePos at{is_chroma ? 1 + round : 0,
                           size * area.x + lane + (is_chroma ? 0 : kWarpSize * round),
                           size * area.y};
        if (at.x < job.seq.wide.width >> shift)
          add_column(job, at, min(at.y + size, job.seq.wide.height >> shift), sums[lane]);
      }
      GST_GPU_UNROLL
      for (int i = 0; i < 16; ++i) {
        const int total = warp_sum([&](int lane) { return sums[lane].at[i]; });
        for (const int lane : EachLane())
          totals[lane] += lane == i + 16 * round * shift ? total : 0;
      }
    }
    return totals;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SlicedGrid grid = ctu_grid_of(job.seq);
    const bool is_chroma = unit % 2 == 1;
    const int columns = (grid.width + 1) / 2;
    const Point area{unit / 2 % columns, unit / 2 / columns};
    const Lanes<int> totals = measure(job, area, is_chroma);

    const Scale scale(job, quality_of(job, ctu_pos_at(job, 2 * area.x, 2 * area.y)), is_chroma);
    Lanes<int> offsets;
    const Lanes<int> costs = group_sum<4>(per_lane([&](int lane) {
      const int count = totals[lane] & ((1 << kLog2MaxCount) - 1);
      // Valleys can only rise, and peaks only fall.
      const int sum = (lane % 4 < 2 ? 1 : -1) * (totals[lane] >> kLog2MaxCount);
      int best = offsets[lane] = 0;
      const int most = min((sum + count / 2) / max(count, 1), max_sao_offset(job.seq.bit_depth));
      for (int offset = 1; offset <= most; ++offset) {
        const int cost =
            kBitCost * offset - scale.cost_of_ssd(max(offset * (2 * sum - count * offset), 0));
        if (cost < best) offsets[lane] = offset;
        best = min(best, cost);
      }
      return best;
    }));
    const int best =
        warp_min([&](int lane) { return 4 * (costs[lane] + costs.of(lane ^ 16)) + lane / 4 % 4; });
    // These are the bits for the type, the class, offsets of zero and the neighbours' flags.
    const bool pays = (best >> 2) + (is_chroma ? 16 : 12) * kBitCost < 0;
    const Lanes<int> magnitudes =
        group_sum<4>(per_lane([&](int lane) { return offsets[lane] << 8 * (lane % 4); }));
    for (const int lane : EachLane()) {
      const int x = 2 * area.x + lane % 2;
      const int y = 2 * area.y + lane / 2 % 2;
      if (lane / 4 % 4 != (best & 3) || x >= grid.width || y >= grid.height ||
          (lane >= 16 && !is_chroma))
        continue;
      job.slot.ctus[y * grid.width + x].sao[is_chroma ? 1 + lane / 16 : 0] =
          pays ? SaoOffsets{1U + (best & 3), static_cast<uint32_t>(magnitudes[lane])}
               : SaoOffsets{};
    }
  }
};

}  // namespace gstgpu::cudaenc::h265
