// Motion search in the half-size pictures. Its costs place the B-pictures, tell what pictures
// inherit from each other and predict their sizes. Its mvs start the search at full size.
#pragma once

#include "tasks.h"

namespace gstgpu::cudaenc {

// A unit is a macroblock. Four lanes compare an 8x8 block, so a warp tries eight mvs at a time.
struct SearchHalf {
  using Shared = NoShared;
  using Job = TaskJob<SearchTask>;

  // A search ends early below this SATD cost, which is an error of about one in each sample.
  static constexpr int kGoodCost = 64;

  struct Position {
    int x;
    int y;
  };

  static GST_GPU_DEVICE Block predict(const Job& job, const uint8_t* picture, Position mb, int lane,
                                      Mv mv) {
    return block_at_position<true>(picture, job.half, 32 * mb.x + 16 * (lane & 1) + (x_of(mv) >> 1),
                                   32 * mb.y + 8 * (lane & 2) + (y_of(mv) >> 1));
  }

  // Returns the match of the macroblock that lies `mv` away from `mb`.
  static GST_GPU_DEVICE Mv follow(const Job& job, const Match* matches, Position mb, Mv mv) {
    return matches[neighbour_of(job.grid, mb.x + ((x_of(mv) + 32) >> 6),
                                mb.y + ((y_of(mv) + 32) >> 6), 0)]
        .mv;
  }

  // Candidate 0 is the zero mv, and 1 to 5 come from the macroblock and its nearest neighbours.
  static GST_GPU_DEVICE Mv candidate_of(const Job& job, Position mb, int number) {
    const SearchTask& task = job.task;
    if (number == 0) return {};
    const bool has_two = task.guides[1] != nullptr;
    const Mv first =
        task.guides[0][neighbour_of(job.grid, mb.x, mb.y, has_two ? (number - 1) % 5 : number - 1)]
            .mv;
    if (!has_two) return first;
    if (number == 7) return scaled(follow(job, task.guides[1], mb, Mv{}), task.factors[1]);
    const Mv own = scaled(first, task.factors[0]);
    if (task.past)
      return number == 6 ? scaled(follow(job, task.guides[0], mb, own), task.factors[0]) : own;
    if (number == 6) return own;
    const Mv second = follow(job, task.guides[1], mb, first);
    return clipped_mv(x_of(first) + x_of(second), y_of(first) + y_of(second));
  }

  struct Best {
    Mv mv;
    int cost;
  };

  static GST_GPU_DEVICE Best search(const Job& job, Position mb, const Lanes<SatdTarget>& target,
                                    const Lanes<Mv>& candidates, Mv mvp) {
    Best best{{}, INT_MAX};
    Lanes<Mv> tried = candidates;
    GST_GPU_LOOP
    for (int step = job.task.first_step;; step /= 2) {
      const Lanes<int> errors = group_sum<4>(per_lane([&](int lane) {
        return satd(target[lane], predict(job, job.task.ref, mb, lane, tried[lane]));
      }));
      const int key = warp_min(
          [&](int lane) { return (errors[lane] + mv_cost(tried[lane], mvp)) * kWarpSize + lane; });
      if (key / kWarpSize < best.cost) best = {tried.of(key % kWarpSize), key / kWarpSize};
      if (step == 1 || best.cost < kGoodCost) return best;
      tried = per_lane([&](int lane) {
        const int place = lane / 4 + (lane >= 16 ? 1 : 0);
        return clipped_mv(x_of(best.mv) + step * (place % 3 - 1),
                          y_of(best.mv) + step * (place / 3 - 1));
      });
    }
  }

  static GST_GPU_DEVICE uint16_t limited(int cost) { return min(cost, UINT16_MAX); }

  static GST_GPU_DEVICE int mv_cost(Mv mv, Mv mvp) { return 2 * (mvd_bits(mv, mvp) - 2); }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SearchTask& task = job.task;
    const Position mb{unit % job.grid.mb_width, unit / job.grid.mb_width};
    const Lanes<Block> source = per_lane([&](int lane) {
      return block_at_position<false>(task.own, job.half, 32 * mb.x + 16 * (lane & 1),
                                      32 * mb.y + 8 * (lane & 2));
    });
    // Undoing a fade once in the source is cheaper than applying it to every prediction.
    const Weight fade = task.fade ? task.fade->planes[0] : Weight{};
    const Lanes<SatdTarget> target = per_lane([&](int lane) {
      if (fade.is_neutral()) return satd_target(source[lane]);
      const int inverse = kUnitWeight * kUnitWeight / max(fade.scale, kUnitWeight / 4);
      return satd_target(weighted(source[lane], inverse, -fade.offset * inverse / kUnitWeight));
    });
    const Lanes<Mv> candidates =
        per_lane([&](int lane) { return candidate_of(job, mb, lane / 4); });
    const Mv mvp = median(candidates.of(4), candidates.of(8), candidates.of(16));
    const Best best = search(job, mb, target, candidates, mvp);

    Match match{best.mv, limited(best.cost), limited(best.cost)};
    if (!fade.is_neutral()) {
      const Lanes<int> errors = group_sum<4>(per_lane([&](int lane) {
        const Block plain = predict(job, task.ref, mb, lane, best.mv);
        return satd(satd_target(source[lane]),
                    lane < 4 ? plain : weighted(plain, fade.scale, fade.offset));
      }));
      match.plain_cost = limited(errors.of(0) + mv_cost(best.mv, mvp));
      match.weighted_cost = limited(errors.of(4) + mv_cost(best.mv, mvp));
    } else if (task.past) {
      // The first four lanes try the two mvs that were found, and the others two zero mvs.
      const Match forward = task.guides[1][unit];
      const Lanes<int> errors = group_sum<4>(per_lane([&](int lane) {
        return satd(
            target[lane],
            blended(predict(job, task.past, mb, lane, lane < 4 ? forward.mv : Mv{}),
                    predict(job, task.ref, mb, lane, lane < 4 ? best.mv : Mv{}), task.weight));
      }));
      const int both = min(errors.of(0) + mv_cost(best.mv, mvp), errors.of(4));
      const int single = min(best.cost, forward.plain_cost);
      // The encoder uses both directions more often than these costs suggest.
      const int directions = 7 * both <= 8 * single ? 3 : best.cost < forward.plain_cost ? 2 : 1;
      const uint16_t cost = limited(min(both, single));
      match = {make_mv(x_of(best.mv), y_of(best.mv), directions), cost, cost};
    }
    in_one_lane([&] { task.matches[unit] = match; });
  }
};

// Sums a search's costs for the host. A unit is one of kSumParts parts of the picture.
struct SumCosts {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const TaskJob<SearchTask>& job, int unit, Shared& /*shared*/) {
    const SearchTask& task = job.task;
    const Lanes<CostSums> sums = per_lane([&](int lane) {
      CostSums own{};
      for (int i = kWarpSize * unit + lane; i < job.grid.macroblocks();
           i += kWarpSize * kSumParts) {
        const int intra = task.own_info[i].intra_cost;
        const Match match = task.matches[i];
        own.intra += intra;
        own.weighted += min(match.weighted_cost, intra);
        own.plain += min(match.plain_cost, intra);
      }
      return own;
    });
    const auto total = [&](uint32_t CostSums::* member) -> uint32_t {
      return warp_sum([&](int lane) { return static_cast<int>(sums[lane].*member); });
    };
    const CostSums part{total(&CostSums::intra), total(&CostSums::weighted),
                        total(&CostSums::plain)};
    in_one_lane([&] {
      task.result->parts[unit] = part;
      if (unit == 0) task.result->fade = task.fade ? *task.fade : Fade{};
    });
  }
};

}  // namespace gstgpu::cudaenc
