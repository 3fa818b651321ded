// What a macroblock's motion costs the three macroblocks that predict their mvs from it.
#pragma once

#include "mv_prediction.h"

namespace gstgpu::cudaenc {

// The macroblocks to the right, below, and below to the left, as the previous pass left them. Each
// is taken to be 16x16, with the motion of its first quadrant. It lives in shared memory.
struct MvDependents {
  static constexpr int kCount = 3;
  // A dependent that would lose more than this is likely to choose another motion.
  static constexpr int kMaxCost = 10 * kBitCost;

  // For each, its neighbours A, B and C, and then its own motion. Dependent `i` has this macroblock
  // as neighbour `i`.
  MvPair pairs[kCount][4];
  int skip_gains[kCount];
  bool is_still[kCount];

  GST_GPU_DEVICE void load(const Job& job, const MbPos& pos) {
    for (const int lane : EachLane()) {
      if (lane >= 4 * kCount) continue;
      const int dependent = lane / 4;
      const int which = lane % 4;
      const int x = pos.x + 1 - dependent + (which == 0 ? -1 : which == 2 ? 1 : 0);
      const int y = pos.y + min(dependent, 1) - (which == 1 || which == 2 ? 1 : 0);
      const bool exists = x >= 0 && x < job.seq.mb_width && y >= 0 && y < job.seq.mb_height;
      const int index = exists ? y * job.seq.mb_width + x : 0;
      const MvPair pair = job.motion_in()[index].at[which == 3 ? 0 : which == 0 ? 1 : 2];
      pairs[dependent][which] = exists ? pair : unavailable_pair();
      if (which < 3) continue;
      skip_gains[dependent] = job.notes(job.pass.field_in)[index].skip_gain;
      is_still[dependent] = (still_quadrants_at(job, index) & 1) != 0;
    }
  }

  // Returns the RD cost of a dependent's mvds and of its lost skip, if this macroblock has
  // `motion`.
  GST_GPU_DEVICE int cost_of(const Job& job, int dependent, const MbMotion& motion) const {
    const MvPair* around = pairs[dependent];
    const MvPair own = around[3];
    if (lists_of(own) == 0) return 0;
    const MvPair& ours = motion.at[dependent == 0 ? 1 : 2];
    MvPair skip{{unused_marker(), unused_marker()}};
    int cost = skip_gains[dependent];
    GST_GPU_LOOP
    for (int list = 0; list < job.refs.lists; ++list) {
      const auto at = [&](int i) { return (i == dependent ? ours : around[i]).of_list[list]; };
      const MvTriple triple{at(0), at(1), at(2)};
      const Mv implied = job.is_b_picture() ? direct_mv(triple) : p_skip_mv(triple);
      skip = list == 0 ? MvPair{{implied, skip[1]}} : MvPair{{skip[0], implied}};
      if (is_mv(own[list]))
        cost +=
            mvd_cost(own[list], median_prediction(triple, ref_of(own[list]))) - 2 * kZeroMvdCost;
    }
    if (own == (job.is_b_picture() ? direct_pair(skip, is_still[dependent]) : skip)) return 0;
    return min(cost, kMaxCost);
  }
};

}  // namespace gstgpu::cudaenc
