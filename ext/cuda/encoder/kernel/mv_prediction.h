// The prediction of motion vectors (8.4.1), the motion of skipped macroblocks, and what motion
// costs to signal.
#pragma once

#include "cost.h"

namespace gstgpu::cudaenc {

GST_GPU_DEVICE MbMotion motion_16x16(MvPair pair) {
  return {{pair, pair, pair, pair}};
}
GST_GPU_DEVICE MbMotion intra_motion() {
  return motion_16x16({{unused_marker(), unused_marker()}});
}
GST_GPU_DEVICE bool is_inter(const MbMotion& motion) {
  return lists_of(motion.at[0]) != 0;
}
GST_GPU_DEVICE bool operator==(const MbMotion& a, const MbMotion& b) {
  return a.at[0] == b.at[0] && a.at[1] == b.at[1] && a.at[2] == b.at[2] && a.at[3] == b.at[3];
}
GST_GPU_DEVICE MbType partition_of(const MbMotion& motion) {
  const MvPair* at = motion.at;
  const bool rows = at[0] == at[1] && at[2] == at[3];
  const bool columns = at[0] == at[2] && at[1] == at[3];
  return rows ? (columns ? k16x16 : k16x8) : columns ? k8x16 : k8x8;
}
// Returns the first quadrant of the partition that contains `quadrant`.
GST_GPU_DEVICE int first_quadrant_of(int partition, int quadrant) {
  return quadrant & ((partition & 1) << 1 | partition >> 1);
}

// The mvs of the quadrants that touch a macroblock.
struct MvNeighbours {
  // The quadrant above and to the left, the two above, and the one above and to the right.
  MvPair top[4];
  MvPair left[2];
};

GST_GPU_DEVICE MvPair unavailable_pair() {
  return {{unavailable_marker(), unavailable_marker()}};
}

// Returns where a motion field has entry `number` of the MvNeighbours, counting `top` first. It is
// null if that neighbour is unavailable.
GST_GPU_DEVICE const MvPair* neighbour_in(const MbMotion* field, const Job& job, const MbPos& pos,
                                          int number) {
  if (number >= 4)
    return number < 6 && pos.has_left ? &field[pos.index - 1].at[2 * (number - 4) + 1] : nullptr;
  const bool present =
      pos.has_top && (number > 0 || pos.has_left) && (number < 3 || pos.has_top_right);
  return present ? &field[pos.index - job.seq.mb_width - 1 + (number + 1) / 2].at[3 - number % 2]
                 : nullptr;
}
GST_GPU_DEVICE MvPair& entry_of(MvNeighbours& neighbours, int number) {
  return number < 4 ? neighbours.top[number] : neighbours.left[number - 4];
}

GST_GPU_DEVICE void load(MvNeighbours& neighbours, const Job& job, const MbPos& pos,
                         const MbMotion* field) {
  for (const int lane : EachLane()) {
    if (lane >= 6) continue;
    const MvPair* pair = neighbour_in(field, job, pos, lane);
    entry_of(neighbours, lane) = pair ? *pair : unavailable_pair();
  }
}

// The neighbours A, B and C of a partition in one list (8.4.1.3.2).
struct MvTriple {
  Mv a;
  Mv b;
  Mv c;
};

GST_GPU_DEVICE bool has_ref(Mv mv, int ref) {
  return is_mv(mv) && ref_of(mv) == ref;
}
GST_GPU_DEVICE Mv with_ref(Mv mv, int ref) {
  return {(mv.bits & ~(7 << 16)) | ref << 16};
}

// 8.4.1.3.1.
GST_GPU_DEVICE Mv median_prediction(const MvTriple& n, int ref) {
  if (n.b == unavailable_marker() && n.c == unavailable_marker())
    return with_ref(or_zero(n.a), ref);
  const bool a = has_ref(n.a, ref);
  const bool b = has_ref(n.b, ref);
  if (int{a} + int{b} + int{has_ref(n.c, ref)} == 1) return a ? n.a : b ? n.b : n.c;
  return with_ref(median(or_zero(n.a), or_zero(n.b), or_zero(n.c)), ref);
}

GST_GPU_DEVICE MvTriple triple_16x16(const MvNeighbours& neighbours, int list) {
  const Mv c = neighbours.top[3].of_list[list];
  return {neighbours.left[0].of_list[list], neighbours.top[1].of_list[list],
          c == unavailable_marker() ? neighbours.top[0].of_list[list] : c};
}

// Returns the mvp (8.4.1.3) of the partition that contains `quadrant`. `own` is read only for the
// partitions before that one.
GST_GPU_DEVICE Mv predict_mv(const MvNeighbours& neighbours, const MbMotion& own, int partition,
                             int quadrant, int list, int ref) {
  const int first = first_quadrant_of(partition, quadrant);
  const int x = first & 1;
  const int right = partition == k16x16 || partition == k16x8 ? 2 : x + 1;
  const bool upper = first < 2;
  MvTriple n{(x == 0 ? neighbours.left[first / 2] : own.at[first - 1]).of_list[list],
             (upper ? neighbours.top[x + 1] : own.at[x]).of_list[list],
             upper        ? neighbours.top[right + 1].of_list[list]
             : right == 1 ? own.at[1].of_list[list]
                          : unavailable_marker()};
  if (n.c == unavailable_marker())
    n.c = (upper ? neighbours.top[x] : x == 0 ? neighbours.left[0] : own.at[0]).of_list[list];

  if (partition == k16x8 || partition == k8x16) {
    const Mv preferred = partition == k16x8 ? (upper ? n.b : n.a) : x == 0 ? n.a : n.c;
    if (has_ref(preferred, ref)) return preferred;
  }
  return median_prediction(n, ref);
}

// Returns the mv of P_Skip (8.4.1.1).
GST_GPU_DEVICE Mv p_skip_mv(const MvTriple& n) {
  const auto forces_zero = [](Mv mv) { return mv == unavailable_marker() || mv == Mv{}; };
  return forces_zero(n.a) || forces_zero(n.b) ? Mv{} : median_prediction(n, 0);
}

// Returns one list's mv in spatial direct prediction, before colZeroFlag (8.4.1.2.2).
GST_GPU_DEVICE Mv direct_mv(const MvTriple& n) {
  const auto ref_in = [](Mv mv) { return is_mv(mv) ? ref_of(mv) : kMaxRefs; };
  const int ref = min(ref_in(n.a), min(ref_in(n.b), ref_in(n.c)));
  return ref == kMaxRefs ? unused_marker() : median_prediction(n, ref);
}

// Returns a direct quadrant's motion, given each list's direct_mv().
GST_GPU_DEVICE MvPair direct_pair(MvPair predicted, bool is_still) {
  if (lists_of(predicted) == 0) return {};
  const auto of = [&](Mv mv) { return is_still && has_ref(mv, 0) ? Mv{} : mv; };
  return {{of(predicted[0]), of(predicted[1])}};
}

// What the neighbours imply for a macroblock. It lives in shared memory.
struct MvContext {
  MvNeighbours neighbours;
  // The motion of P_Skip, or of B_Skip and direct prediction.
  MbMotion skip;
};

GST_GPU_DEVICE int still_quadrants_at(const Job& job, int index) {
  return job.is_b_picture() ? job.refs.still_quadrants[index] : 0;
}

// Completes a context that has its neighbours.
GST_GPU_DEVICE void derive_skip(MvContext& context, const Job& job, int still) {
  const Lanes<Mv> mvs = per_lane([&](int lane) {
    const MvTriple triple = triple_16x16(context.neighbours, lane % 2);
    return job.is_b_picture() ? direct_mv(triple) : p_skip_mv(triple);
  });
  const MvPair predicted{{mvs.of(0), mvs.of(1)}};
  for (const int lane : EachLane()) {
    if (lane >= 4) continue;
    context.skip.at[lane] = job.is_b_picture() ? direct_pair(predicted, bit(still, lane) != 0)
                                               : in_list(0, predicted[0]);
  }
}

GST_GPU_DEVICE void load(MvContext& context, const Job& job, const MbPos& pos) {
  const int still = still_quadrants_at(job, pos.index);
  load(context.neighbours, job, pos, job.motion_in());
  derive_skip(context, job, still);
}

// The RD cost of an mvd's component that is zero.
inline constexpr int kZeroMvdCost = 22;

// Returns the RD cost of an mvd with its ref_idx.
GST_GPU_DEVICE int mvd_cost(Mv mv, Mv mvp) {
  const auto cost_of = [](int value) {
    return value == 0 ? kZeroMvdCost : 3 * kBitCost + 26 * top_bit(magnitude(value));
  };
  return cost_of(x_of(mv) - x_of(mvp)) + cost_of(y_of(mv) - y_of(mvp)) +
         (ref_of(mv) > 0 ? (2 + ref_of(mv)) * kBitCost : 0);
}

// Returns the RD cost of the header bits that a quadrant accounts for: its partition's mvds and a
// share of mb_type. Only the first quadrant of a partition has any. The costs count from that of a
// skip.
GST_GPU_DEVICE int header_cost_of(const Job& job, const MvContext& context, const MbMotion& motion,
                                  int quadrant) {
  const bool is_b = job.is_b_picture();
  if (is_b && motion == context.skip) return quadrant == 0 ? 4 * kBitCost : 0;
  const MbType partition = partition_of(motion);
  if (first_quadrant_of(partition, quadrant) != quadrant) return 0;
  const MvPair pair = motion.at[quadrant];
  int cost = (is_b ? 7 : quadrant == 0 ? 6 : 5) * kBitCost / 2;
  if (is_b && partition == k8x8 && pair == context.skip.at[quadrant]) return cost - kBitCost;
  if (lists_of(pair) == 3) cost += kBitCost;
  GST_GPU_LOOP
  for (int list = 0; list < job.refs.lists; ++list) {
    const Mv mv = pair[list];
    if (is_mv(mv))
      cost += mvd_cost(
          mv, predict_mv(context.neighbours, motion, partition, quadrant, list, ref_of(mv)));
  }
  return cost;
}

}  // namespace gstgpu::cudaenc
