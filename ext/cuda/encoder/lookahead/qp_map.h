// Chooses each macroblock's QP offset, and predicts the picture's size with those offsets.
#pragma once

#include "lone_change.h"
#include "propagate.h"

namespace gstgpu::cudaenc {

// A unit is a row of macroblocks.
struct MakeQpMap {
  using Job = TaskJob<QpMapTask>;

  static constexpr int kMaxWidth = 8192 / 16;
  // The fine offsets within a run differ by at most this. Prices make up for most of it.
  static constexpr int kMaxRunRange = 7 * kFineSteps;

  struct Shared {
    int16_t fine[kMaxWidth];
    int8_t whole[kMaxWidth];
  };

  // Every change of QP costs bits, so runs of macroblocks with similar offsets share their mean.
  static GST_GPU_DEVICE void merge_runs(int width, Shared& shared) {
    for (int first = 0, end = 0; first < width; first = end) {
      int low = shared.fine[first];
      int high = low;
      int sum = low;
      for (end = first + 1; end < width; ++end) {
        low = min(low, shared.fine[end]);
        high = max(high, shared.fine[end]);
        if (high - low > kMaxRunRange) break;
        sum += shared.fine[end];
      }
      const int mean = rounded_quotient(sum, kFineSteps * (end - first));
      for (int x = first; x < end; ++x) shared.whole[x] = static_cast<int8_t>(mean);
    }
  }

  // Returns a macroblock's bits, in sixteenths. They follow the rate of a Gaussian source, with a
  // longer tail and a header. The half-size picture lacks the finest detail, so the gradients at
  // full size add to its costs. The constants were fitted to camera footage.
  static GST_GPU_DEVICE int predict_size(const MbInfo& info, const Match* match, int fine_qp) {
    const int cost = match ? min(match->cost(), info.intra_cost) : 0;
    const auto detail = static_cast<int>(uint32_t{info.gradient} * cost / info.intra_cost);
    const int residual =
        match ? 82 * cost + 32 * detail : 52 * info.intra_cost + 58 * info.gradient;
    const int ratio = 4 * residual / qstep_of_fine(fine_qp);
    const int rate = log2_q8(262144 + int64_t{ratio} * (ratio + (match ? 96 : 212))) - 18 * 256;
    return match ? 11 * rate + 104 * ratio / (ratio + 5) : 8 * rate + 132;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const QpMapTask& task = job.task;
    const int width = job.grid.mb_width;
    const int first = unit * width;
    for (const int lane : EachLane()) {
      for (int x = lane; x < width; x += kWarpSize) {
        const MbInfo info = task.info[first + x];
        int offset =
            task.fine_offset + (task.inheritance
                                    ? fine_offset_of(info, task.inheritance[first + x].importance)
                                    : info.aq_offset);
        if (shares_lone_change(job.grid, task, x, unit))
          offset = min(offset, kLoneChangeOffset + info.aq_offset);
        shared.fine[x] = static_cast<int16_t>(offset);
      }
    }
    in_one_lane([&] { merge_runs(width, shared); });
    const int offset_sum = warp_sum([&](int lane) {
      int sum = 0;
      for (int x = lane; x < width; x += kWarpSize) {
        task.offsets[first + x] = {
            static_cast<int8_t>(shared.whole[x] + task.info[first + x].roi_offset),
            static_cast<int8_t>((shared.fine[x] - kFineSteps * shared.whole[x]) * 3 / 4)};
        sum += shared.whole[x];
      }
      return sum;
    });
    if (!task.rows) return;
    in_one_lane([&] { task.rows[unit].qp_offset = offset_sum; });
    GST_GPU_LOOP
    for (int point = 0; point < kCurvePoints; ++point) {
      const int size = warp_sum([&](int lane) {
        int sum = 0;
        for (int x = lane; x < width; x += kWarpSize) {
          const MbInfo info = task.info[first + x];
          const int fine_qp = shared.fine[x] + kFineSteps * (kCurveStep * point + info.roi_offset);
          sum += predict_size(info, task.matches ? &task.matches[first + x] : nullptr,
                              max(fine_qp, 0));
        }
        return sum;
      });
      in_one_lane([&] { task.rows[unit].sizes[point] = size / 16; });
    }
  }
};

}  // namespace gstgpu::cudaenc
