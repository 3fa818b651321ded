// Collects the motions that a CTU's PUs can choose from, and finds what each costs in every cell.
// Any PU's cost is then a sum over its cells.
#pragma once

#include "mv_prediction.h"
#include "transform.h"

namespace gstgpu::cudaenc::h265 {

// Evaluates motions with the real interpolation. A residual's cost is estimated from its 8x8 luma
// and 4x4 chroma transforms.
class PoolFiller {
 public:
  GST_GPU_DEVICE PoolFiller(const Job& job, const CtuPos& pos, Quality quality, const Tile& source,
                            MotionPool& pool)
      : job_(job),
        pos_(pos),
        luma_(job, quality, false),
        chroma_(job, quality, true),
        source_(source),
        pool_(pool) {}

  // Returns whether the motion is allowed and new, and there was room for it.
  GST_GPU_DEVICE bool add(MvPair motion) {
    const int size = pool_.size;
    if (size == kWarpSize || lists_of(motion) == 0 || !is_allowed(motion[0]) ||
        !is_allowed(motion[1]) ||
        ballot([&](int lane) { return lane < size && pool_.motions[lane] == motion; }) != 0)
      return false;
    const Costs luma = luma_costs(motion);
    const Costs chroma = chroma_costs(motion);
    for (const int lane : EachLane()) {
      const auto total = [&](const Lanes<int>& of_cell, const Lanes<int>& of_plane) {
        const int sum = of_cell[lane] + of_plane[lane] + of_plane.of(lane ^ 1);
        return static_cast<uint16_t>(pos_.has_cell(lane / 2) ? min(sum, UINT16_MAX) : 0);
      };
      const CellCosts costs{total(luma.bare, chroma.bare), total(luma.coded, chroma.coded)};
      if (lane % 2 == 0) pool_.costs[lane / 2][size] = costs;
      if (lane > 0) continue;
      pool_.motions[size] = motion;
      pool_.size = size + 1;
    }
    return true;
  }

 private:
  struct Costs {
    Lanes<int> bare;
    Lanes<int> coded;
  };

  // With intra refresh, a clean CTU stays 8 rows clear of the rest: interpolation reads 4 rows
  // further, and the loop filters have changed 4 more. The band's first row was already clean.
  GST_GPU_DEVICE bool is_allowed(Mv mv) const {
    const int clean_rows = job_.pic.refresh.first_row / 2 - pos_.y;
    return !is_mv(mv) || (magnitude(x_of(mv)) <= kMaxMvX && magnitude(y_of(mv)) <= kMaxMvY &&
                          (clean_rows <= 0 || y_of(mv) <= 4 * (kCtuSize * clean_rows - 8)));
  }

  // Below this cost, no coefficient of a block can be worth a level.
  static constexpr int kMinCostToCode = 8 * kBitCost;
  // The rate of a level of one, and what doubling a level adds. These are below the true rates, to
  // make up for what larger transforms will gain.
  static constexpr int kLevelCost = 56;
  static constexpr int kDoublingCost = 26;
  static constexpr int kLumaCbfCost = 12;
  static constexpr int kChromaCbfCost = 32;

  // Returns the RD cost of unscaled coefficients, in 256ths: each is either dropped or coded.
  // `log2_gain` is that of the transform.
  template <int kSize>
  static GST_GPU_DEVICE int cost_of(const Line<kSize>& line, const Scale& scale, int log2_gain) {
    const uint32_t factor = scale.gain() << (26 - log2_gain) >> scale.qp / 6;
    const int at_one_step =
        256 * kLevelCost + scale.step * scale.step / 12 - kDoublingCost * rough_log2_q8(scale.step);
    int sum = 0;
    GST_GPU_UNROLL
    for (const int coefficient : line.at) {
      const int error = min(
          static_cast<int>(uint64_t{factor} * static_cast<uint32_t>(magnitude(coefficient)) >> 32),
          INT16_MAX);
      sum +=
          min(error * error, at_one_step + kDoublingCost * rough_log2_q8(max(error, scale.step)));
    }
    return sum;
  }

  template <int kRows>
  GST_GPU_DEVICE Strip<kRows> residual_of(int group, MvPair motion) const {
    const Strip<kRows> prediction = predict<kRows>(job_, position_of(pos_, group), motion);
    return read_strip<kRows>(source_.at + Tile::offset_of(group), kCtuSize) - prediction;
  }

  template <int kRows>
  static GST_GPU_DEVICE void transform_columns(Strip<kRows>& strip) {
    GST_GPU_UNROLL
    for (int x = 0; x < 4; ++x) {
      Line<kRows> column;
      GST_GPU_UNROLL
      for (int y = 0; y < kRows; ++y) column.at[y] = strip.at[y][x];
      column = forward_dct(column);
      GST_GPU_UNROLL
      for (int y = 0; y < kRows; ++y) strip.at[y][x] = column.at[y];
    }
  }

  GST_GPU_DEVICE Costs luma_costs(MvPair motion) const {
    Lanes<Strip<8>> strips =
        per_lane([&](int lane) { return residual_of<8>(luma_group_in(lane), motion); });
    const Lanes<int> bare = group_sum<2>(
        per_lane([&](int lane) { return luma_.cost_of_ssd(sum_of_squares(strips[lane])); }));
    if (ballot([&](int lane) { return bare[lane] >= kMinCostToCode; }) == 0) return {bare, bare};

    for (const int lane : EachLane()) transform_columns(strips[lane]);
    // The two lanes exchange halves, so that each has four whole rows.
    Lanes<int> sums{};
    GST_GPU_UNROLL
    for (int y = 0; y < 4; ++y) {
      Lanes<int> given[4];
      GST_GPU_UNROLL
      for (int x = 0; x < 4; ++x)
        given[x] = per_lane([&](int lane) {
          return lane % 2 == 0 ? strips[lane].at[y + 4][x] : strips[lane].at[y][x];
        });
      for (const int lane : EachLane()) {
        Line<8> row;
        GST_GPU_UNROLL
        for (int x = 0; x < 4; ++x) {
          const int taken = given[x].of(lane ^ 1);
          row.at[x] = lane % 2 == 0 ? strips[lane].at[y][x] : taken;
          row.at[x + 4] = lane % 2 == 0 ? taken : strips[lane].at[y + 4][x];
        }
        sums[lane] += cost_of(forward_dct(row), luma_, 15);
      }
    }
    return {bare, per_lane([&](int lane) {
              return min(bare[lane], ((sums[lane] + sums.of(lane ^ 1)) >> 8) + kLumaCbfCost);
            })};
  }

  GST_GPU_DEVICE Costs chroma_costs(MvPair motion) const {
    Costs costs;
    for (const int lane : EachLane()) {
      Square square = residual_of<4>(chroma_group_in(lane), motion);
      costs.bare[lane] = costs.coded[lane] = chroma_.cost_of_ssd(sum_of_squares(square));
      if (costs.bare[lane] < kMinCostToCode) continue;
      transform_columns(square);
      int sum = 0;
      GST_GPU_UNROLL
      for (const auto& row : square.at)
        sum += cost_of(forward_dct(Line<4>{{row[0], row[1], row[2], row[3]}}), chroma_, 14);
      costs.coded[lane] = min(costs.bare[lane], (sum >> 8) + kChromaCbfCost);
    }
    return costs;
  }

  const Job& job_;
  const CtuPos& pos_;
  const Scale luma_;
  const Scale chroma_;
  const Tile& source_;
  MotionPool& pool_;
};

// Returns the coded cost of the pool's motion `entry` over `count` cells.
GST_GPU_DEVICE int coded_cost_of(const MotionPool& pool, int entry, int first_cell, int count) {
  int sum = 0;
  for (int cell = first_cell; cell < first_cell + count; ++cell)
    sum += pool.costs[cell][entry].coded;
  return sum;
}

// Starts each pool with what motion search has found for the CTU's macroblocks. A unit is a CTU.
struct GatherMotion {
  struct Shared {
    Tile source;
    MotionPool pool;
    Neighbourhood around;
  };

  // The first lanes have the most promising motions.
  static GST_GPU_DEVICE MvPair searched_motion(const Job& job, const CtuPos& pos,
                                               const Neighbourhood& around, int lane) {
    if (lane == 0) return zero_candidate(job, 0);
    if (lane == 5) {
      const int block = around.collocated_block(Pu(0, kLog2Ctu, k2Nx2N, 0));
      return block >= 0 ? temporal_candidate(job, around, block) : no_motion();
    }
    const int candidate = lane < 5 ? 0 : lane < 10 ? 2 : lane < 26 ? 1 : lane < 30 ? 3 : 4;
    return job.scratch.analyses[macroblock_of(job, pos, lane % 4)]
        .candidates[candidate]
        .at[(lane + 2) / 4 % 4];
  }

  // Each lane has a step of one of the mvs that suit the whole CTU best.
  static GST_GPU_DEVICE Lanes<MvPair> diamond_of(const MotionPool& pool) {
    const int best = warp_min([&](int lane) {
                       return lane < pool.size
                                  ? kWarpSize * coded_cost_of(pool, lane, 0, kCells) + lane
                                  : INT_MAX;
                     }) %
                     kWarpSize;
    return per_lane([&](int lane) {
      const MvPair centre = pool.motions[best];
      const int list = lane / 4 % 2;
      if (lane >= 8 || !is_mv(centre[list])) return no_motion();
      const int step = lane % 2 == 0 ? -1 : 1;
      const Mv moved =
          make_mv(x_of(centre[list]) + ((lane & 2) == 0 ? step : 0),
                  y_of(centre[list]) + ((lane & 2) == 0 ? 0 : step), ref_of(centre[list]));
      return list == 0 ? MvPair{{moved, centre[1]}} : MvPair{{centre[0], moved}};
    });
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const CtuPos pos = ctu_pos_of(job, unit);
    CtuScratch& scratch = job.scratch.ctus[unit];
    for (const int lane : EachLane()) {
      if (lane < kCells) scratch.decided[lane] = undecided();
      if (lane == 0) shared.pool.size = 0;
    }
    if (must_be_intra(job, pos)) return;
    load_source(shared.source, job, pos);
    start_neighbourhood(shared.around, job, pos);
    PoolFiller filler(job, pos, quality_of(job, pos), shared.source, shared.pool);

    const TreeTools& tools = job.tools.tree;
    Lanes<MvPair> motions =
        per_lane([&](int lane) { return searched_motion(job, pos, shared.around, lane); });
    GST_GPU_LOOP
    for (int round = 0; round <= tools.refinements; ++round) {
      if (round > 0) motions = diamond_of(shared.pool);
      const int limit = round == 0 ? tools.searched_motions : kWarpSize - tools.explorations;
      uint32_t rest = ballot([&](int lane) { return lists_of(motions[lane]) != 0; });
      GST_GPU_LOOP
      for (; rest != 0 && shared.pool.size < limit; rest &= rest - 1)
        filler.add(motions.of(bottom_bit(rest)));
    }
    warp_copy<sizeof(MotionPool)>(&scratch.pool, &shared.pool);
  }
};

}  // namespace gstgpu::cudaenc::h265
