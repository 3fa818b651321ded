// Encodes a CTU's inter CUs: derives the syntax of their motion, chooses their transform trees, and
// reconstructs them.
#pragma once

#include "tree_decision.h"

namespace gstgpu::cudaenc::h265 {

// Returns the CTU's quality in this attempt at the picture.
GST_GPU_DEVICE Quality final_quality_of(const Job& job, const CtuPos& pos, Quality planned) {
  return {max(planned.qp, job.scratch.ctus[pos.index].min_qp), planned.price};
}

// A unit is a CTU. It also prepares those that have intra CUs for EncodeIntra.
struct EncodeInter {
  struct Shared {
    Tile source;
    Tile picture;
    Coefficients values;
    Neighbourhood around;
    Cell cells[kCells];
    // For each size of TU from 4x4 on, the cost of the TUs that start in each cell.
    int costs[4][kCells];
  };

  // The rates of a transform tree's flags, with a share of cu_qp_delta.
  static constexpr int kTreeCost = 72;
  static constexpr int kSplitCost = 104;
  static constexpr int kCellSplitCost = 72;
  static constexpr int kLumaCbfCost = 24;
  static constexpr int kChromaCbfCost = 32;

  // Returns the rate of the CUs and PUs that start in each lane's cell.
  static GST_GPU_DEVICE Lanes<int> derive_syntax(const Job& job, const CtuPos& pos, uint32_t cells,
                                                 Shared& shared) {
    start_neighbourhood(shared.around, job, pos);
    for (const int lane : EachLane()) {
      if (const MvPair* source = border_source(job, pos, lane))
        border_cell(shared.around, lane) = *source;
      if (lane < kCells) shared.around.at(z_x(lane), z_y(lane)) = shared.cells[lane].motion;
    }
    return per_lane([&](int lane) {
      if (bit(cells, lane) == 0) return 0;
      Cell& cell = shared.cells[lane];
      const Pu pu = pu_of(lane, cell);
      const Spatial near(shared.around, pu);
      MotionSyntax syntax{};
      syntax.merge_index =
          static_cast<int8_t>(MergeList(job, shared.around, pu, near).index_of(cell.motion));
      const int rate =
          syntax.merge_index != kNotMerged
              ? merge_index_cost(syntax.merge_index) * 3 / 2
              : 4 * kBitCost + signal_with_mvds(job, shared.around, near, cell.motion, syntax);
      cell.syntax = syntax;
      return lane == z_at(pu.x, pu.y) ? rate : 0;
    });
  }

  // Returns the cost of each lane's cell without a residual. Other cells get no residual, by a
  // prediction that equals the source.
  static GST_GPU_DEVICE Lanes<int> predict_cells(const Job& job, const CtuPos& pos, Quality quality,
                                                 uint32_t cells, Shared& shared) {
    const auto predict_strip = [&]<int kRows>(int group, Strip<kRows>) {
      const int offset = Tile::offset_of(group);
      const Strip<kRows> source = read_strip<kRows>(shared.source.at + offset, kCtuSize);
      const Strip<kRows> samples =
          bit(cells, cell_of(group)) != 0
              ? predict<kRows>(job, position_of(pos, group), shared.cells[cell_of(group)].motion)
              : source;
      write_strip(shared.picture.at + offset, kCtuSize, samples);
      return Scale(job, quality, kRows == 4).cost_of_ssd(sum_of_squares(source - samples));
    };
    Lanes<int> costs;
    for (const int lane : EachLane())
      costs[lane] = predict_strip(luma_group_in(lane), Strip<8>{}) +
                    predict_strip(chroma_group_in(lane), Square{});
    return per_lane([&](int lane) {
      return costs.of(2 * lane % kWarpSize) + costs.of((2 * lane + 1) % kWarpSize);
    });
  }

  // Gives each lane the sum over the cells of its CU.
  static GST_GPU_DEVICE Lanes<int> sum_over_cu(const Lanes<int>& values,
                                               const Lanes<int>& log2_cus) {
    const Lanes<int> quarters = group_sum<4>(values);
    const Lanes<int> whole = group_sum<kCells>(values);
    return per_lane([&](int lane) {
      return log2_cus[lane] == kLog2Cell  ? values[lane]
             : log2_cus[lane] == kLog2Ctu ? whole[lane]
                                          : quarters[lane];
    });
  }

  // Returns the size of each lane's TU, or zero if its CU is better without a residual.
  static GST_GPU_DEVICE Lanes<int> choose_tus(const Job& job, uint32_t cells,
                                              const Lanes<int>& bare, const Lanes<int>& log2_cus,
                                              const Shared& shared) {
    const FlagRates rates(job);
    Lanes<int> sizes;
    // A TU's cost is in its first cell.
    Lanes<int> costs = per_lane([&](int lane) {
      const int whole = shared.costs[1][lane % kCells];
      const int split =
          job.tools.tree.tries_4x4 ? shared.costs[0][lane % kCells] + kCellSplitCost : INT_MAX;
      sizes[lane] = split < whole ? 2 : kLog2Cell;
      return min(whole, split);
    });
    GST_GPU_UNROLL
    for (int log2 = kLog2Cell + 1; log2 <= kLog2Ctu; ++log2) {
      const Lanes<int> sums = group_sum(costs, cells_in(log2));
      for (const int lane : EachLane()) {
        if (log2 > log2_cus[lane]) continue;
        const int first = first_cell_of(lane % kCells, log2);
        const int whole = shared.costs[log2 - 2][first];
        const int split = sums[lane] + kSplitCost;
        if (whole <= split) sizes[lane] = log2;
        costs[lane] = lane == first ? min(whole, split) : 0;
      }
    }
    const Lanes<int> coded = sum_over_cu(costs, log2_cus);
    return per_lane([&](int lane) {
      if (bit(cells, lane) == 0) return 0;
      const Cell& cell = shared.cells[lane];
      const bool could_skip = cell.partition == k2Nx2N && cell.syntax.merge_index != kNotMerged;
      const int header = kTreeCost + (could_skip ? rates.not_skip + rates.merge - rates.skip : 0);
      return coded[lane] + header < bare[lane] ? sizes[lane] : 0;
    });
  }

  struct Coded {
    uint64_t luma_groups;
    uint32_t chroma_groups;
    SizeEstimate size;
  };

  // A first round finds the costs of all sizes of TU, and a second codes those that were chosen.
  // They are one loop, so that the code exists only once.
  static GST_GPU_DEVICE Coded code_residuals(const Job& job, Ctu& ctu, Quality quality,
                                             uint32_t cells, const Lanes<int>& bare,
                                             const Lanes<int>& log2_cus, Shared& shared) {
    for (const int lane : EachLane())
      shared.costs[lane / kCells][lane % kCells] = shared.costs[2 + lane / kCells][lane % kCells] =
          0;
    Coded coded{};
    Lanes<int> sizes{};
    GST_GPU_LOOP
    for (int step = 0; step < 2 * 4 * 3; ++step) {
      const bool is_final = step >= 4 * 3;
      if (step == 4 * 3) sizes = choose_tus(job, cells, bare, log2_cus, shared);
      const int log2 = 2 + step / 3 % 4;
      const int part = step % 3;
      const Blocks blocks = blocks_of_part(part, log2);
      if (blocks.count == 0 || (log2 == 2 && !job.tools.tree.tries_4x4)) continue;
      // The chroma of a cell is the same with 8x8 and with 4x4 luma.
      const uint32_t users =
          cells & ballot([&](int lane) {
            return is_final ? sizes[lane] == log2 || (blocks.log2 == 2 && sizes[lane] == 2)
                            : log2_cus[lane] >= log2;
          });
      const uint32_t groups =
          ballot([&](int lane) { return bit(users, cell_of(blocks.group_at(lane))) != 0; });
      if (groups == 0) continue;

      transform_residual(job, shared.values, blocks, shared.source, shared.picture, false);
      const Quantiser quantiser(job, shared.values, blocks, Scale(job, quality, blocks.is_chroma()),
                                kDiagonal);
      LevelChoice choice =
          quantiser.choose(blocks.is_chroma() ? kChromaCbfCost : kLumaCbfCost, groups);
      if (!is_final) {
        for (const int lane : EachLane()) {
          if (lane % blocks.lanes() != 0) continue;
          const int cell = cell_of(blocks.group_at(lane));
          atomic_add(&shared.costs[log2 - 2][cell], choice.costs[lane]);
          if (blocks.is_chroma() && log2 == kLog2Cell)
            atomic_add(&shared.costs[0][cell], choice.costs[lane]);
        }
      } else if (choice.groups != 0) {
        coded.size += quantiser.apply(choice, ctu);
        if (blocks.is_chroma()) coded.chroma_groups |= choice.groups;
        if (!blocks.is_chroma()) coded.luma_groups |= uint64_t{choice.groups} << blocks.first_group;
        if (job.pic.is_reconstructed)
          reconstruct(job, shared.values, blocks, shared.picture, false);
      }
    }
    for (const int lane : EachLane()) {
      if (sizes[lane] > 0) shared.cells[lane].log2_tu = sizes[lane];
    }
    return coded;
  }

  static GST_GPU_DEVICE SizeEstimate encode(const Job& job, const CtuPos& pos, Quality quality,
                                            uint32_t cells, Shared& shared) {
    Ctu& ctu = job.slot.ctus[pos.index];
    warp_copy<sizeof(shared.cells)>(shared.cells, ctu.cells);
    load_source(shared.source, job, pos);
    const int motion_rate = group_sum<kWarpSize>(derive_syntax(job, pos, cells, shared))[0];
    const Lanes<int> log2_cus =
        per_lane([&](int lane) -> int { return shared.cells[lane % kCells].log2_cu; });
    const Lanes<int> bare = sum_over_cu(predict_cells(job, pos, quality, cells, shared), log2_cus);
    // Below this cost, no residual pays for its flags and its first level.
    constexpr int kMinCostToCode = 16 * kBitCost;
    const uint32_t hopeful = cells & ballot([&](int lane) {
                               const uint32_t own = bits_below(cells_in(log2_cus[lane]))
                                                    << first_cell_of(lane % kCells, log2_cus[lane]);
                               return bare[lane] >= kMinCostToCode &&
                                      (job.tools.tree.tries_all_residuals ||
                                       (job.scratch.ctus[pos.index].promising_cells & own) != 0);
                             });
    const Coded coded =
        hopeful != 0 ? code_residuals(job, ctu, quality, hopeful, bare, log2_cus, shared) : Coded{};
    in_one_lane([&] {
      ctu.luma_groups = coded.luma_groups;
      ctu.chroma_groups = coded.chroma_groups;
    });
    const int flags_rate = warp_sum([&](int lane) {
      if (bit(cells, lane) == 0) return 0;
      Cell& cell = shared.cells[lane];
      const bool is_bare = !has_residual(ctu, first_cell_of(lane, cell.log2_cu), cell.log2_cu);
      if (is_bare) cell.log2_tu = cell.log2_cu;
      cell.is_skip = is_bare && cell.partition == k2Nx2N && cell.syntax.merge_index != kNotMerged;
      ctu.cells[lane] = cell;
      return is_bare || lane != first_cell_of(lane, cell.log2_tu) ? 0 : 4 * kBitCost;
    });
    if (job.pic.is_reconstructed) store_unfiltered(shared.picture, job, pos, cells);
    return {motion_rate + flags_rate + coded.size.rate, coded.size.level_bins};
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    PictureState& state = *job.slot.state;
    if (unit == 0) in_one_lane([&] { state.next_units[1] = 0; });
    if (!state.needs_coding) return;
    const CtuPos pos = ctu_pos_of(job, unit);
    CtuScratch& scratch = job.scratch.ctus[unit];
    Ctu& ctu = job.slot.ctus[unit];
    const Quality planned = quality_of(job, pos);
    const Quality quality = final_quality_of(job, pos, planned);
    const uint32_t cells = ballot([&](int lane) { return lane < kCells && pos.has_cell(lane); }) &
                           ~scratch.intra_cells;
    in_one_lane([&] {
      ctu.luma_groups = ctu.chroma_groups = 0;
      ctu.qp = quality.qp;
      scratch.done[0] = scratch.done[1] = 0;
      if (quality.qp > planned.qp)
        atomic_add(&state.qp_increase_sum, 4 * (quality.qp - planned.qp));
    });
    if (cells == 0) return;
    const SizeEstimate size = encode(job, pos, quality, cells, shared);
    in_one_lane([&] { size.add_to(state); });
  }
};

}  // namespace gstgpu::cudaenc::h265
