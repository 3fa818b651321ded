// The half-size picture, in which a macroblock is an 8x8 block, and its intra costs.
#pragma once

#include "tasks.h"

namespace gstgpu::cudaenc {

// Each sample is the mean of 2x2 luma samples. The half-sample planes take theirs one full-size
// sample further on, so they are as sharp as the first. A lane makes a word of each padded plane.
struct MakeHalfPicture {
  using Shared = NoShared;

  // Nine luma samples of a row.
  struct Row {
    uint32_t words[3];
  };

  // `x` is a multiple of 8. Beyond the picture, the edge samples repeat.
  static GST_GPU_DEVICE Row row_at(const TaskJob<FrameTask>& job, int x, int y) {
    const int width = 16 * job.grid.mb_width;
    y = clip(y, 0, 16 * job.grid.mb_height - 1);
    const uint8_t* first = mb_samples_of(job.task.frame.samples, y / 16 * job.grid.mb_width) +
                           std::ptrdiff_t{16} * (y % 16);
    const auto address_of = [&](int at) { return mb_samples_of(first, at / 16) + at % 16; };
    const uint32_t next = *address_of(clip(x + 8, 0, width - 1));
    const uint32_t edge = repeated(static_cast<int>(next));
    if (x < 0 || x >= width) return {{edge, edge, next}};
    const auto words = read<Words<2>>(address_of(x));
    return {{words.at[0], words.at[1], next}};
  }

  static GST_GPU_DEVICE void run(const TaskJob<FrameTask>& job, int unit, Shared& /*shared*/) {
    const PlaneLayout& half = job.half;
    const int words_per_row = (half.width + 2 * kPadding) / 4;
    for (const int lane : EachLane()) {
      const int x = 4 * ((kWarpSize * unit + lane) % words_per_row) - kPadding;
      const int y = (kWarpSize * unit + lane) / words_per_row - kPadding;
      if (y >= half.height + kPadding) continue;
      const Row rows[3] = {row_at(job, 2 * x, 2 * y), row_at(job, 2 * x, 2 * y + 1),
                           row_at(job, 2 * x, 2 * y + 2)};
      GST_GPU_UNROLL
      for (int plane = 0; plane < 4; ++plane) {
        uint32_t word = 0;
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i) {
          int sum = 2;
          GST_GPU_UNROLL
          for (int down = 0; down < 2; ++down) {
            const uint32_t* words = rows[plane / 2 + down].words + i / 2;
            sum = dot(shifted(words[0], words[1], 2 * (i % 2) + plane % 2), pack(1, 1, 0, 0), sum);
          }
          word |= static_cast<uint32_t>(sum >> 2) << 8 * i;
        }
        write(job.task.half + (half.origin + plane * half.plane_size + y * half.pitch + x), word);
      }
    }
  }
};

// Tries the DC, vertical, horizontal and gradient predictions from the source. A unit is eight
// macroblocks, with a lane for each 4x4 block.
struct EstimateIntra {
  using Shared = NoShared;

  struct Edges {
    uint32_t top;
    int left[4];
    int corner;
  };

  static GST_GPU_DEVICE uint32_t predict_row(const Edges& edges, int mode, int row, int dc) {
    if (mode == 0) return repeated(dc);
    if (mode == 1) return edges.top;
    if (mode == 2) return repeated(edges.left[row]);
    return weighted(edges.top, kUnitWeight, edges.left[row] - edges.corner);
  }

  static GST_GPU_DEVICE void run(const TaskJob<FrameTask>& job, int unit, Shared& /*shared*/) {
    const int pitch = job.half.pitch;
    const auto index_in = [&](int lane) {
      return min(8 * unit + lane / 4, job.grid.macroblocks() - 1);
    };
    Lanes<SatdTarget> target{};
    Lanes<Edges> edges{};
    for (const int lane : EachLane()) {
      const int x = 8 * (index_in(lane) % job.grid.mb_width);
      const int y = 8 * (index_in(lane) / job.grid.mb_width);
      const int right = 4 * (lane & 1);
      const int down = 2 * (lane & 2);
      const uint8_t* first = job.task.half + (job.half.origin + y * pitch + x);
      target[lane] = satd_target(fetch_block(first, pitch, down * pitch + right));
      // The padding repeats the block's own edge, which would predict it too well.
      edges[lane].top = y > 0 ? read<uint32_t>(first + (right - pitch)) : repeated(first[0]);
      edges[lane].corner = first[-pitch - 1];
      GST_GPU_UNROLL
      for (int row = 0; row < 4; ++row)
        edges[lane].left[row] = x > 0 ? first[(down + row) * pitch - 1] : first[0];
    }
    const Lanes<int> edge_sums = group_sum<4>(per_lane([&](int lane) {
      const Edges& own = edges[lane];
      return sad(own.top, 0, own.left[0] + own.left[1] + own.left[2] + own.left[3]);
    }));
    Lanes<int> best = per_lane([](int) { return UINT16_MAX; });
    GST_GPU_UNROLL
    for (int mode = 0; mode < 4; ++mode) {
      const Lanes<int> costs = group_sum<4>(per_lane([&](int lane) {
        Block prediction{};
        GST_GPU_UNROLL
        for (int row = 0; row < 4; ++row)
          prediction.rows[row] = predict_row(edges[lane], mode, row, (edge_sums[lane] + 16) >> 5);
        return satd(target[lane], prediction);
      }));
      best = per_lane([&](int lane) { return min(best[lane], costs[lane]); });
    }
    for (const int lane : EachLane()) {
      const int index = 8 * unit + lane / 4;
      if (lane % 4 > 0 || index >= job.grid.macroblocks()) continue;
      // Even a perfect prediction has a header.
      constexpr int kHeaderCost = 24;
      job.task.frame.info[index].intra_cost = best[lane] + kHeaderCost;
      job.task.inheritance[index] = {};
    }
  }
};

}  // namespace gstgpu::cudaenc
