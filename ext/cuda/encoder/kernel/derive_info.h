// Derives what a macroblock inherits along its slice (the skip run and the previous QP), the
// boundary strengths for deblocking (8.7.2.1), and what direct prediction needs of this picture.
#pragma once

#include "mb_store.h"
#include "mv_prediction.h"
#include "rate_control.h"

namespace gstgpu::cudaenc {

// A unit is 32 macroblocks, one for each lane.
struct DeriveInfo {
  using Shared = NoShared;

  // Returns the last macroblock before `end` that has the flag, or -1. `end` is a multiple of 32.
  static GST_GPU_DEVICE int last_flagged(const Job& job, int end, int flag) {
    constexpr int kEach = 16;
    int found = -1;
    GST_GPU_LOOP
    for (; found < 0 && end > 0; end -= kWarpSize * kEach) {
      found = -warp_min([&](int lane) {
        const int first = end - kEach * (lane + 1);
        int last = -1;
        if (first < 0) return 1;
        const auto flags = read<Words<kEach / 4>>(job.scratch.mb_flags + first);
        GST_GPU_UNROLL
        for (int i = 0; i < kEach / 4; ++i) {
          const uint32_t flagged = flags.at[i] & repeated(flag);
          if (flagged != 0) last = first + 4 * i + top_bit(flagged) / 8;
        }
        return -last;
      });
    }
    return found;
  }

  // Returns, for the macroblock `first + lane`, the last one before it that has the flag, or -1.
  static GST_GPU_DEVICE Lanes<int> previous_flagged(const Job& job, int first, int flag) {
    const uint32_t flagged = ballot([&](int lane) {
      return first + lane < job.seq.macroblocks() &&
             (job.scratch.mb_flags[first + lane] & flag) != 0;
    });
    const int earlier = last_flagged(job, first, flag);
    return per_lane([&](int lane) {
      const uint32_t before = flagged & bits_below(lane);
      return before != 0 ? first + top_bit(before) : earlier;
    });
  }

  // What bS depends on in the macroblock on one side of an edge.
  struct Side {
    bool intra;
    uint32_t cbf;
    MbMotion motion;
  };
  static GST_GPU_DEVICE Side side_of(const Job& job, int index) {
    return {is_intra(job.slot.macroblocks[index].type), job.slot.macroblocks[index].cbf,
            job.motion_in()[index]};
  }

  static GST_GPU_DEVICE int boundary_strength(const Side& p, int p_block, const Side& q,
                                              int q_block, int edge) {
    if (p.intra || q.intra) return edge == 0 ? 4 : 3;
    if (bit(p.cbf, p_block) + bit(q.cbf, q_block) > 0) return 2;
    // No picture is in both lists, so each list can be compared by itself.
    const auto differ = [&](int list) {
      const Mv a = p.motion.at[p_block / 4][list];
      const Mv b = q.motion.at[q_block / 4][list];
      return is_mv(a) != is_mv(b) || ref_of(a) != ref_of(b) ||
             max(magnitude(x_of(a) - x_of(b)), magnitude(y_of(a) - y_of(b))) >= 4;
    };
    return differ(0) || differ(1) ? 1 : 0;
  }

  static GST_GPU_DEVICE void find_strengths(const Job& job, const MbPos& pos,
                                            DerivedInfo& derived) {
    const Side own = side_of(job, pos.index);
    const bool transform_8x8 = job.slot.macroblocks[pos.index].transform_8x8;
    GST_GPU_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      const bool has_neighbour = (axis == 0 ? pos.x : pos.y) > 0;
      const Side neighbour = side_of(job, pos.index - (!has_neighbour ? 0
                                                       : axis == 0    ? 1
                                                                      : job.seq.mb_width));
      GST_GPU_UNROLL
      for (int edge = 0; edge < 4; ++edge) {
        int strengths = 0;
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int before = (edge + 3) % 4;
          const int p = axis == 0 ? block_at(before, i) : block_at(i, before);
          const int q = axis == 0 ? block_at(edge, i) : block_at(i, edge);
          strengths |= (edge == 0 ? boundary_strength(neighbour, p, own, q, 0)
                                  : boundary_strength(own, p, own, q, edge))
                       << 4 * i;
        }
        const bool filtered = edge == 0 ? has_neighbour : edge == 2 || !transform_8x8;
        derived.bs[axis][edge] = filtered ? strengths : 0;
      }
    }
  }

  static GST_GPU_DEVICE int still_quadrants_of(const MbMotion& motion) {
    int quadrants = 0;
    GST_GPU_UNROLL
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      const MvPair pair = motion.at[quadrant];
      const Mv mv = is_mv(pair[0]) ? pair[0] : pair[1];
      if (is_mv(mv) && ref_of(mv) == 0 && max(magnitude(x_of(mv)), magnitude(y_of(mv))) <= 1)
        quadrants |= 1 << quadrant;
    }
    return quadrants;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const Lanes<int> unskipped = previous_flagged(job, kWarpSize * unit, kNotSkipped);
    const Lanes<int> with_qp = previous_flagged(job, kWarpSize * unit, kHasQpDelta);
    for (const int lane : EachLane()) {
      const int index = kWarpSize * unit + lane;
      if (index >= job.seq.macroblocks()) continue;
      const MbPos pos = mb_pos_of(job, index);
      const auto first = static_cast<int>(start_of(job, slice_of(job, pos.y)).macroblock);
      const int inherited =
          with_qp[lane] >= first ? job.slot.macroblocks[with_qp[lane]].qp : job.slot.state->qp;
      DerivedInfo derived{};
      derived.skip_run = index - max(unskipped[lane] + 1, first);
      derived.qp = (job.scratch.mb_flags[index] & kHasQpDelta) != 0 ? job.slot.macroblocks[index].qp
                                                                    : inherited;
      derived.qp_delta = static_cast<int8_t>((derived.qp - inherited + 78) % 52 - 26);
      find_strengths(job, pos, derived);
      job.slot.derived[index] = derived;
      if (job.recon.still_quadrants)
        job.recon.still_quadrants[index] = still_quadrants_of(job.motion_in()[index]);
      if (pos.x == 0) job.slot.row_sizes[pos.y] = 0;
      if (index == 0 && !job.pic.is_planned) RateControl(job).leave_estimate();
    }
  }
};

}  // namespace gstgpu::cudaenc
