// QP propagation, which is also known as MB-tree: finds how many macroblocks of later pictures
// inherit the errors of each macroblock.
#pragma once

#include "../kernel/fixed_point.h"
#include "tasks.h"

namespace gstgpu::cudaenc {

// Returns the fine QP offset for a macroblock's importance and its AQ. The QP falls by about 2.6
// for each doubling of the importance. In theory it would be 3, if the importance were exact.
GST_GPU_DEVICE int fine_offset_of(const MbInfo& info, uint32_t importance) {
  const int doublings = log2_q8(importance) - log2_q8(kUnitImportance);
  return info.aq_offset - (doublings * 21 + 256) / 512;
}

// A unit is 32 macroblocks, one for each lane.
struct Propagate {
  using Shared = NoShared;
  using Job = TaskJob<PropagateTask>;

  static constexpr uint32_t kMaxImportance = 1024 * kUnitImportance;

  // Returns the part of a macroblock's importance that its prediction carries. The residual repairs
  // the rest, and it repairs more where it is large beside the prediction and beside Qstep.
  static GST_GPU_DEVICE uint32_t inherited(const Job& job, const MbInfo& info, int inter_cost,
                                           uint32_t importance) {
    const int fine_qp = job.task.fine_qp + fine_offset_of(info, importance);
    const int predicted = max(info.intra_cost - inter_cost, 0);
    const int kept = predicted / 2 + qstep_of_fine(fine_qp) * 7 / 64;
    // What is lost, in 1024ths of what is kept, is a power of the two costs' ratio.
    const int ratio = log2_q8(inter_cost + 4) - log2_q8(kept + 1);
    const auto lost =
        static_cast<uint32_t>(exp2_q8(10 * 256 + clip(ratio * 5 / 4, -10 * 256, 10 * 256)));
    return importance * 1024 / (1024 + lost);
  }

  // Shares `amount` among the four macroblocks that the prediction overlaps.
  static GST_GPU_DEVICE void pass_on(const Job& job, Inheritance* ref, int index, Mv mv,
                                     uint32_t amount) {
    const int x = 64 * (index % job.grid.mb_width) + x_of(mv);
    const int y = 64 * (index / job.grid.mb_width) + y_of(mv);
    GST_GPU_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int column = (x >> 6) + i % 2;
      const int row = (y >> 6) + i / 2;
      const uint32_t area =
          (i % 2 == 1 ? x & 63 : 64 - (x & 63)) * (i / 2 == 1 ? y & 63 : 64 - (y & 63));
      if (area == 0 || column < 0 || column >= job.grid.mb_width || row < 0 ||
          row >= job.grid.mb_height)
        continue;
      Inheritance& target = ref[row * job.grid.mb_width + column];
      atomic_add(job.task.backward ? &target.from_b : &target.from_anchor, amount * area >> 12);
    }
  }

  static GST_GPU_DEVICE uint32_t limited(uint32_t importance) {
    return importance < kMaxImportance ? importance : kMaxImportance;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const PropagateTask& task = job.task;
    for (const int lane : EachLane()) {
      const int index = kWarpSize * unit + lane;
      if (index >= job.grid.macroblocks()) continue;
      const MbInfo info = task.info[index];
      Inheritance& own = task.own[index];
      const uint32_t seen = limited(kUnitImportance + own.from_b + own.from_anchor);
      const int cost = task.backward  ? task.backward[index].cost()
                       : task.forward ? task.forward[index].cost()
                                      : 0;
      uint32_t importance = seen;
      GST_GPU_LOOP
      for (int group = 0; group < task.unseen_groups; ++group)
        importance = limited(seen + own.from_b + inherited(job, info, cost, importance));
      own.importance = importance;
      // The anchors' importance is found anew whenever the look-ahead has moved on.
      own.from_anchor = 0;
      if (!task.forward) continue;

      const int directions = task.backward ? ref_of(task.backward[index].mv) : 1;
      uint32_t amount = inherited(job, info, cost, importance);
      // The errors of two references partly cancel out, so each gets less than half.
      if (directions == 3) amount = amount * 13 / 32;
      if (task.past && bit(directions, 0) != 0)
        pass_on(job, task.past, index, task.forward[index].mv, amount);
      if (task.backward && bit(directions, 1) != 0)
        pass_on(job, task.future, index, task.backward[index].mv, amount);
    }
  }
};

}  // namespace gstgpu::cudaenc
