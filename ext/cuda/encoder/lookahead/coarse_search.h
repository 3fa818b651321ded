// Motion search between the quarter-size pictures of a frame and the one before. It gives all finer
// searches their starting points, and rate control without a look-ahead its measures of complexity.
#pragma once

#include "tasks.h"

namespace gstgpu::cudaenc {

// The search is exhaustive within 128 full-size samples horizontally and 64 vertically. A unit is
// 2x2 macroblocks, each of which is a 4x4 block of the quarter-size picture.
struct SearchCoarse {
  using Job = TaskJob<FrameTask>;

  // The search range in each direction, in words and rows of the quarter-size picture.
  static constexpr int kRangeWords = 8;
  static constexpr int kRangeRows = 16;
  static constexpr int kWords = 2 * kRangeWords + 2;
  static constexpr int kRows = 2 * kRangeRows + 8;
  static constexpr int kIndexBits = 11;

  struct Shared {
    uint32_t window[kRows][kWords];
  };
  struct Best {
    // For each macroblock, `cost << kIndexBits | top << 6 | left`, so that the minimum carries its
    // position. The fifth is the minimum SAD of all four together.
    int keys[5];
  };

  static GST_GPU_DEVICE uint32_t word_at(const Job& job, const uint32_t* plane, int x, int y) {
    return plane[clip(y, 0, 4 * job.grid.mb_height - 1) * job.grid.mb_width +
                 clip(x, 0, job.grid.mb_width - 1)];
  }

  static GST_GPU_DEVICE Best search(const Shared& shared, const Block (&source)[4], int lane) {
    Best best{{INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX}};
    GST_GPU_LOOP
    for (int top = lane / 16; top < 2 * kRangeRows; top += 2) {
      GST_GPU_UNROLL
      for (int shift = 0; shift < 4; ++shift) {
        int sads[4];
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i) {
          Block prediction{};
          GST_GPU_UNROLL
          for (int row = 0; row < 4; ++row) {
            const uint32_t* words = &shared.window[top + 4 * (i / 2) + row][lane % 16 + i % 2];
            prediction.rows[row] = shifted(words[0], words[1], shift);
          }
          sads[i] = sad(source[i], prediction);
        }
        const int left = 4 * (lane % 16) + shift;
        const int all = sads[0] + sads[1] + sads[2] + sads[3];
        // A 4x4 block has too few samples to be trusted alone, so each cost includes the SAD of all
        // four and the length of the mv.
        const int common_cost =
            all + 2 * (magnitude(left - 4 * kRangeWords) + magnitude(top - kRangeRows));
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i)
          best.keys[i] =
              min(best.keys[i], (8 * sads[i] + common_cost) << kIndexBits | top << 6 | left);
        best.keys[4] = min(best.keys[4], all);
      }
    }
    return best;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const Frame& frame = job.task.frame;
    const int x = 2 * (unit % ((job.grid.mb_width + 1) / 2));
    const int y = 2 * (unit / ((job.grid.mb_width + 1) / 2));
    Block source[4];
    int intra_sad = 0;
    GST_GPU_UNROLL
    for (int i = 0; i < 4; ++i) {
      GST_GPU_UNROLL
      for (int row = 0; row < 4; ++row)
        source[i].rows[row] = word_at(job, frame.quarter, x + i % 2, 4 * (y + i / 2) + row);
      const uint32_t mean = repeated((sad(source[i], Block{}) + 8) >> 4);
      intra_sad += sad(source[i], {{mean, mean, mean, mean}});
    }

    Lanes<Best> best{};
    if (job.task.prev_quarter) {
      for (const int lane : EachLane()) {
        for (int i = lane; i < kRows * kWords; i += kWarpSize) {
          shared.window[i / kWords][i % kWords] =
              word_at(job, job.task.prev_quarter, x - kRangeWords + i % kWords,
                      4 * y - kRangeRows + i / kWords);
        }
      }
      best = per_lane([&](int lane) { return search(shared, source, lane); });
    }
    const int inter_sad = warp_min([&](int lane) { return best[lane].keys[4]; });
    unsigned long long gradient = 0;
    GST_GPU_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int key = warp_min([&](int lane) { return best[lane].keys[i]; });
      if (x + i % 2 >= job.grid.mb_width || y + i / 2 >= job.grid.mb_height) continue;
      const int index = (y + i / 2) * job.grid.mb_width + x + i % 2;
      gradient += frame.info[index].gradient;
      in_one_lane([&] {
        frame.coarse[index].mv =
            make_mv(16 * ((key & 63) - 4 * kRangeWords), 16 * ((key >> 6 & 31) - kRangeRows));
      });
    }
    if (job.task.half) return;
    in_one_lane([&] {
      atomic_add(&frame.sums->gradient, gradient);
      atomic_add<unsigned long long>(&frame.sums->intra_sad, intra_sad);
      atomic_add<unsigned long long>(&frame.sums->inter_sad, inter_sad);
    });
  }
};

}  // namespace gstgpu::cudaenc
