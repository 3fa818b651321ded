// The search for one macroblock's motion at full resolution, for all its partitions at once.
#pragma once

#include <type_traits>

#include "inter_prediction.h"

namespace gstgpu::cudaenc {

// The macroblock that is searched for. A lane has one 4x4 block of it.
struct SearchTarget {
  // A B-picture's mvps are mere guesses until the sweep, so its search weighs bits less.
  static constexpr int kBPrice = -5 * kFineSteps;

  GST_GPU_DEVICE SearchTarget(const Job& job, const MbPos& pos)
      : job(job),
        pos(pos),
        lambda(lambda_of(
            qp_of(job, pos.index),
            price_of(job, pos.index, min(job.slot.state->excess_qp, kMaxExcessOfFootage)) +
                (job.is_b_picture() ? kBPrice : 0))),
        source(per_lane(
            [&](int lane) { return read_block(mb_samples_of(job.source, pos.index), lane % 16); })),
        transformed(per_lane([&](int lane) { return satd_target(source[lane]); })) {}

  // Returns the nearest mv that the level and intra refresh allow.
  GST_GPU_DEVICE Mv allowed(Mv mv, int right = 0, int down = 0) const {
    return make_mv(clip(x_of(mv) + right, -kMaxMvX, kMaxMvX),
                   clip(y_of(mv) + down, -job.seq.max_mv_y, max_mv_y_of(job, pos)), ref_of(mv));
  }

  const Job& job;
  const MbPos pos;
  const int lambda;
  const Lanes<Block> source;
  const Lanes<SatdTarget> transformed;
};

GST_GPU_DEVICE int partition_in(int lane) {
  return lane & 3;
}
GST_GPU_DEVICE int quadrant_in(int lane) {
  return lane >> 2 & 3;
}

// Sums the lanes' SATD costs over a whole macroblock with this partition type.
GST_GPU_DEVICE int macroblock_cost(const Lanes<int>& costs, int partition, int lambda) {
  return warp_sum([&](int lane) {
    const int quadrant = quadrant_in(lane);
    const bool is_first =
        lane == 4 * quadrant + partition && first_quadrant_of(partition, quadrant) == quadrant;
    return is_first ? costs[lane] + (quadrant > 0 ? 2 * lambda : 0) : 0;
  });
}

// A lane compares one 4x4 block, so the two halves of a warp try two motions at a time. Each of a
// quadrant's four lanes keeps the best for one of the four partition types, so a motion that is
// tried for a large partition also counts for the smaller ones in it.
//
// `Motion` is Mv for a search in one list, or MvPair for bi-prediction. With kSubpel, methods
// compare by SATD at quarter-sample positions. Without it, they compare by SAD at full samples.
template <typename Motion>
struct PartitionSearch {
  static constexpr bool kIsBi = std::is_same_v<Motion, MvPair>;

  // The list that is searched. In bi-prediction, the one whose mv a diamond search moves.
  int list;
  // Each lane has these for its partition type and quadrant.
  Lanes<Motion> mvp;
  Lanes<Motion> bests{};
  Lanes<int> costs = per_lane([](int) { return kInfiniteCost / 8; });

  GST_GPU_DEVICE Motion best(int partition, int quadrant) const {
    return bests.of(4 * quadrant + partition);
  }
  GST_GPU_DEVICE int cost(const SearchTarget& target, int partition) const {
    return macroblock_cost(costs, partition, target.lambda);
  }

  // Tries each distinct motion in `given` for the whole macroblock. Lanes that have none are
  // ignored.
  template <bool kSubpel>
  GST_GPU_DEVICE void try_all(const SearchTarget& target, const Lanes<Motion>& given) {
    const Lanes<Motion> candidates =
        per_lane([&](int lane) { return kSubpel ? given[lane] : rounded(given[lane]); });
    const Lanes<uint32_t> peers =
        match_any(per_lane([&](int lane) { return key_of(candidates[lane]); }));
    uint32_t remaining = ballot(
        [&](int lane) { return is_complete(candidates[lane]) && bottom_bit(peers[lane]) == lane; });
    GST_GPU_LOOP
    while (remaining != 0) {
      const int first = bottom_bit(remaining);
      remaining &= remaining - 1;
      const int second = remaining != 0 ? bottom_bit(remaining) : first;
      remaining &= remaining - 1;
      try_two<kSubpel>(target, k16x16, k16x16, per_lane([&](int lane) {
                         return moved(target, candidates.of(lane < 16 ? first : second), 0, 0);
                       }));
    }
    merge_halves();
  }

  // Runs a diamond search for all partitions of one type at once. `step` is in quarter samples.
  template <bool kSubpel>
  GST_GPU_DEVICE void diamond_search(const SearchTarget& target, int partition, int step,
                                     int rounds) {
    GST_GPU_LOOP
    for (int round = 0; round < rounds; ++round) {
      const Lanes<Motion> centre =
          per_lane([&](int lane) { return best(partition, quadrant_in(lane)); });
      GST_GPU_LOOP
      for (int axis = 0; axis < 2; ++axis) {
        try_two<kSubpel>(target, partition, partition, per_lane([&](int lane) {
                           const int move = lane < 16 ? -step : step;
                           return moved(target, centre[lane], axis == 0 ? move : 0,
                                        axis == 0 ? 0 : move);
                         }));
      }
      merge_halves();
      if (ballot([&](int lane) {
            return partition_in(lane) == partition && bests[lane] != centre[lane];
          }) == 0)
        break;
    }
  }

  // Tries one motion in each half of the warp, each for its own partition type. Lanes of the same
  // partition must have the same motion. Call merge_halves() before reading the results.
  template <bool kSubpel>
  GST_GPU_DEVICE void try_two(const SearchTarget& target, int first_partition, int second_partition,
                              const Lanes<Motion>& tried) {
    const Lanes<int> quadrant = group_sum<4>(per_lane([&](int lane) {
      const Block prediction = predict<kSubpel>(target, lane % 16, tried[lane]);
      return kSubpel ? satd(target.transformed[lane], prediction)
                     : sad(target.source[lane], prediction);
    }));
    for (const int lane : EachLane()) {
      const int sideways = quadrant.of(lane ^ 4);
      const int vertical = quadrant.of(lane ^ 8);
      const int opposite = quadrant.of(lane ^ 12);
      const int own = partition_in(lane);
      const int error = quadrant[lane] + (own == k16x16  ? sideways + vertical + opposite
                                          : own == k16x8 ? sideways
                                          : own == k8x16 ? vertical
                                                         : 0);
      const int cost =
          kBitCost * error + target.lambda * bits_of(target.job, tried[lane], mvp[lane]);
      // The result counts for partitions that lie within those that were tried.
      const int partition = lane < 16 ? first_partition : second_partition;
      if ((own & partition) == partition && cost < costs[lane]) {
        costs[lane] = cost;
        bests[lane] = tried[lane];
      }
    }
  }

  // Gives both halves of the warp the better of their results.
  GST_GPU_DEVICE void merge_halves() {
    const Lanes<int> winner = per_lane(
        [&](int lane) { return lane % 16 + (costs.of(lane | 16) < costs.of(lane & 15) ? 16 : 0); });
    costs = per_lane([&](int lane) { return costs.of(winner[lane]); });
    bests = per_lane([&](int lane) { return bests.of(winner[lane]); });
  }

 private:
  static GST_GPU_DEVICE int bits_of(const Job& job, Mv mv, Mv mvp) {
    return mvd_bits(mv, mvp) + (mv == Mv{} ? 0 : job.tools.zero_mv_bits) + 2 * ref_of(mv);
  }
  static GST_GPU_DEVICE int bits_of(const Job& job, MvPair pair, MvPair mvp) {
    constexpr int kTypeBits = 4;
    return bits_of(job, pair[0], mvp[0]) + bits_of(job, pair[1], mvp[1]) + kTypeBits;
  }

  // Two pairs rarely have the same key, and then only one of them is tried.
  static GST_GPU_DEVICE int key_of(Mv mv) { return mv.bits; }
  static GST_GPU_DEVICE int key_of(MvPair pair) {
    return static_cast<int>(pair[0].bits * 0x9E3779B1U + pair[1].bits);
  }
  static GST_GPU_DEVICE bool is_complete(Mv mv) { return is_mv(mv); }
  static GST_GPU_DEVICE bool is_complete(MvPair pair) { return lists_of(pair) == 3; }

  static GST_GPU_DEVICE Motion rounded(Motion motion) {
    if constexpr (!kIsBi) {
      if (is_mv(motion))
        return make_mv((x_of(motion) + 2) & ~3, (y_of(motion) + 2) & ~3, ref_of(motion));
    }
    return motion;
  }

  GST_GPU_DEVICE Motion moved(const SearchTarget& target, Motion motion, int right,
                              int down) const {
    if constexpr (kIsBi) {
      return {{target.allowed(motion[0], right * (1 - list), down * (1 - list)),
               target.allowed(motion[1], right * list, down * list)}};
    } else {
      return target.allowed(motion, right, down);
    }
  }

  template <bool kSubpel>
  GST_GPU_DEVICE Block predict(const SearchTarget& target, int block, Motion motion) const {
    const Job& job = target.job;
    if constexpr (kIsBi) {
      const auto from = [&](int side) {
        return luma_block_of<true>(picture_of(job, side, motion[side]), job.seq.layout, target.pos,
                                   block, motion[side]);
      };
      return blended(from(0), from(1), bi_weight_of(job, motion));
    } else {
      return predict_luma<kSubpel>(job, target.pos, block, list, motion);
    }
  }
};

}  // namespace gstgpu::cudaenc
