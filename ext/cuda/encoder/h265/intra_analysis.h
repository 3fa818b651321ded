// Finds a mode and an RD cost for every intra CU that a CTU could have. It predicts from source
// samples, so no block waits for another.
#pragma once

#include "intra_prediction.h"
#include "motion_pool.h"
#include "quantiser.h"

namespace gstgpu::cudaenc::h265 {

// Returns a CU's index in IntraChoices.
constexpr int cu_number_of(int first_cell, int log2) {
  return log2 == kLog2Ctu ? 0 : log2 == kLog2Cell ? 5 + first_cell : 1 + first_cell / 4;
}

// Returns what it costs to signal that an intra block has levels. Most luma blocks have some.
constexpr int intra_cbf_cost(bool is_chroma) {
  return is_chroma ? 24 : 0;
}

// A unit is a CTU.
struct AnalyseIntra {
  struct Shared {
    Tile source;
    Tile prediction;
    Coefficients values;
    Border border;
    Edges edges;
    IntraChoices choices;
    // For the current size, the mode at each group.
    uint8_t modes[kLumaGroups];
    // The cost of each cell's chroma and of its four 4x4 blocks.
    int split_costs[kCells];
  };

  // Gives each eight lanes the cost of a quarter's best motion.
  static GST_GPU_DEVICE Lanes<int> inter_costs_of(const MotionPool& pool) {
    return group_min<8>(per_lane([&](int lane) {
      int best = INT_MAX;
      for (int entry = lane % 8; entry < pool.size; entry += 8)
        best = min(best, coded_cost_of(pool, entry, 4 * (lane / 8), 4));
      return best;
    }));
  }

  // The neighbours are taken to be blocks of the same size.
  static GST_GPU_DEVICE LikelyModes likely_modes(const Shared& shared, int group) {
    const int x = z_x(group);
    const int y = z_y(group);
    return {x > 0 ? shared.modes[z_at(x - 1, y)] : kDc, y > 0 ? shared.modes[z_at(x, y - 1)] : kDc};
  }

  // Tries planar, DC and every fourth angle, and then ever closer angles around the best. Last it
  // tries what the neighbours have found. Returns the rate of each lane's block.
  static GST_GPU_DEVICE Lanes<int> choose_modes(const Job& job, const Blocks& blocks, int lambda,
                                                Shared& shared) {
    constexpr int kCoarseEnd = 11;
    constexpr int kFineEnd = kCoarseEnd + 4;
    const auto first_group = [&](int lane) { return blocks.group_at(lane & -blocks.lanes()); };
    const auto post = [&](const Lanes<int>& keys) {
      for (const int lane : EachLane()) {
        for (int index = lane; index < blocks.groups(); index += kWarpSize)
          shared.modes[blocks.group_at(index)] = keys[lane] % 64;
      }
    };
    // A key is 64 times a SATD cost, plus the mode.
    Lanes<int> best = per_lane([](int) { return INT_MAX; });
    Lanes<int> best_angle = best;
    Lanes<int> centre{};
    Lanes<int> rates{};
    GST_GPU_LOOP
    for (int step = 0; step < kFineEnd + 2; ++step) {
      if (step == kFineEnd) post(best);
      if (step % 2 == kCoarseEnd % 2) centre = best_angle;
      const Lanes<int> modes = per_lane([&](int lane) {
        if (step < kCoarseEnd) return step < kFirstAngle ? step : 4 * step - 6;
        if (step < kFineEnd)
          return clip(
              centre[lane] % 64 + (step % 2 == 0 ? 1 : -1) * (step < kCoarseEnd + 2 ? 2 : 1),
              kFirstAngle, kLastAngle);
        const LikelyModes likely = likely_modes(shared, first_group(lane));
        return step == kFineEnd ? likely.first : likely.second;
      });
      const Lanes<int> sums = group_sum(per_lane([&](int lane) {
                                          return satd_of_mode(job, shared.edges, blocks,
                                                              shared.source, lane, modes[lane]);
                                        }),
                                        blocks.lanes());
      for (const int lane : EachLane()) {
        // A neighbour's mode will be a likely one, and planar and DC often are.
        const int rate = step >= kFineEnd ? 36 : modes[lane] < kFirstAngle ? 48 : 88;
        const int key = 64 * (sums[lane] + lambda * rate / (16 * kBitCost)) + modes[lane];
        if (modes[lane] >= kFirstAngle) best_angle[lane] = min(best_angle[lane], key);
        if (key < best[lane]) rates[lane] = rate;
        best[lane] = min(best[lane], key);
      }
    }
    post(best);
    return rates;
  }

  // Adds the costs of one part of the CTU to those of its CUs.
  static GST_GPU_DEVICE void add_costs(const Blocks& blocks, int log2, const Lanes<int>& costs,
                                       Shared& shared) {
    for (const int lane : EachLane()) {
      if (lane % blocks.lanes() != 0) continue;
      const int cell = cell_of(blocks.group_at(lane));
      if (log2 >= kLog2Cell)
        atomic_add(&shared.choices.costs[cu_number_of(cell, log2)], costs[lane]);
      if (blocks.log2 == 2) atomic_add(&shared.split_costs[cell], costs[lane]);
    }
  }

  static GST_GPU_DEVICE void analyse_size(const Job& job, const CtuPos& pos, Quality quality,
                                          int log2, Shared& shared) {
    GST_GPU_LOOP
    for (int part = 0; part < 3; ++part) {
      const Blocks blocks = blocks_of_part(part, log2);
      if (blocks.count == 0) continue;
      shared.edges.load(job, pos, blocks, shared.source, shared.border);
      Lanes<int> costs{};
      if (!blocks.is_chroma()) costs = choose_modes(job, blocks, lambda_of(job, quality), shared);
      predict_blocks(job, shared.edges, blocks, shared.prediction, [&](int block) {
        const int group = blocks.first_group + block * blocks.stride;
        return shared.modes[blocks.is_chroma() ? 4 * cell_of(group) : group];
      });
      transform_residual(job, shared.values, blocks, shared.source, shared.prediction, true);
      const LevelChoice choice =
          Quantiser(job, shared.values, blocks, Scale(job, quality, blocks.is_chroma()), kDiagonal)
              .choose(intra_cbf_cost(blocks.is_chroma()));
      // Each block has its flags, and will predict worse from the reconstruction than it does here.
      const int handicap = blocks.is_chroma() ? 0 : 11 * kBitCost / 2;
      for (const int lane : EachLane()) costs[lane] += choice.costs[lane] + handicap;
      add_costs(blocks, log2, costs, shared);
    }
    for (const int lane : EachLane()) {
      if (log2 >= kLog2Cell && lane < kCells && lane % cells_in(log2) == 0)
        shared.choices.modes[cu_number_of(lane, log2)] = shared.modes[4 * size_t(lane)];
    }
  }

  // Returns a bit for each size that it has analysed.
  static GST_GPU_DEVICE uint32_t analyse(const Job& job, const CtuPos& pos, Shared& shared) {
    const TreeTools& tools = job.tools.tree;
    const bool is_forced = must_be_intra(job, pos);
    const Lanes<int> inter_costs = is_forced ? per_lane([](int) { return kNoChoice; })
                                             : inter_costs_of(job.scratch.ctus[pos.index].pool);
    if (ballot([&](int lane) {
          return inter_costs[lane] >= kBitCost * tools.min_bits_to_try_intra;
        }) == 0)
      return 0;
    load_source(shared.source, job, pos);
    load_source_border(shared.border, job, pos, 0, 3);
    const Quality quality = quality_of(job, pos);
    uint32_t sizes = 0;
    GST_GPU_LOOP
    for (int step = 5; step >= (is_forced ? tools.min_log2_forced_intra : tools.min_log2_intra);
         --step) {
      // 16x16 comes first, because it tells best whether the others have a chance.
      const int log2 = step > kLog2Cell ? 9 - step : step;
      analyse_size(job, pos, quality, log2, shared);
      sizes |= 1U << log2;
      const uint32_t chances = ballot([&](int lane) {
        const int cost = shared.choices.costs[cu_number_of(4 * (lane / 8), 4)];
        return cost < inter_costs[lane] + inter_costs[lane] / 16 * tools.intra_margin;
      });
      if (chances == 0) break;
    }
    return sizes;
  }

  // Returns a CU's cost with the penalty of the grid.
  static GST_GPU_DEVICE int penalised(const Job& job, const CtuPos& pos, int first_cell, int cost) {
    const int spacing = job.tools.tree.intra_grid;
    if (spacing == 0 || must_be_intra(job, pos)) return cost;
    const bool is_on_line = (z_x(first_cell) == 0 && pos.has_left && pos.x % spacing == 0) ||
                            (z_y(first_cell) == 0 && pos.has_top && pos.y % (2 * spacing / 3) == 0);
    return is_on_line ? min(cost + cost / 2 + 16 * kBitCost, kNoChoice) : cost;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const CtuPos pos = ctu_pos_of(job, unit);
    IntraChoices& choices = shared.choices;
    for (const int lane : EachLane()) {
      if (lane < IntraChoices::kCus) choices.costs[lane] = 0;
      if (lane < kCells)
        shared.split_costs[lane] = kBitCost * job.tools.tree.min_bits_to_split_cell;
    }
    const uint32_t sizes = analyse(job, pos, shared);
    const uint32_t split_cells = ballot([&](int lane) {
      return bit(sizes, 2) != 0 && lane < kCells &&
             shared.split_costs[lane] < choices.costs[cu_number_of(lane, kLog2Cell)];
    });
    for (const int lane : EachLane()) {
      if (lane == 0) choices.split_cells = split_cells;
      if (lane >= kCells) continue;
      for (int log2 = kLog2Cell; log2 <= kLog2Ctu && lane == first_cell_of(lane, log2); ++log2) {
        int& cost = choices.costs[cu_number_of(lane, log2)];
        if (log2 == kLog2Cell && bit(split_cells, lane) != 0) cost = shared.split_costs[lane];
        cost = bit(sizes, log2) != 0 ? penalised(job, pos, lane, cost) : kNoChoice;
      }
      for (int group = 4 * lane; group < 4 * lane + 4; ++group)
        choices.group_modes[group] = shared.modes[group];
    }
    warp_copy<sizeof(choices)>(&job.scratch.ctus[unit].intra, &choices);
  }
};

}  // namespace gstgpu::cudaenc::h265
