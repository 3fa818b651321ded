// Encodes a CTU's intra CUs. They predict from their neighbours' reconstruction, so a CTU waits for
// the neighbours whose intra CUs touch its own.
#pragma once

#include "encode_inter.h"

namespace gstgpu::cudaenc::h265 {

// A unit is the luma or the chroma of a place in the order of wavefronts. Chroma follows the luma's
// modes, in a wavefront of its own.
struct EncodeIntra {
  struct Shared {
    Tile source;
    Tile picture;
    Coefficients values;
    Border border;
    Edges edges;
    Cell cells[kCells];
    Cell left_cells[kCells];
  };

  static GST_GPU_DEVICE int* next_unit(const Job& job) { return &job.slot.state->next_units[1]; }

  // A trial waits for no other CTU, and takes their samples from the source.
  static GST_GPU_DEVICE bool is_trial(const Job& job) { return job.pass.trials_left > 0; }

  static GST_GPU_DEVICE const int* awaited_flag(const Job& job, const CtuPos& pos, int kind,
                                                int lane) {
    const CtuScratch* own = job.scratch.ctus + pos.index;
    if (lane == 4) return kind == 1 ? &own->done[0] : nullptr;
    if (lane > 4 || is_trial(job)) return nullptr;
    // For the neighbours to the left, top left, top and top right: the CTU's cells that can read
    // them, and the cells that those read.
    const uint32_t readers = 0x0020'0033'0001'0505 >> 16 * lane & 0xFFFF;
    const uint32_t touched = 0xCC00'CC00'8000'A0A0 >> 16 * lane & 0xFFFF;
    const bool is_available = lane == 0   ? pos.has_left
                              : lane == 1 ? pos.has_left && pos.has_top
                              : lane == 2 ? pos.has_top
                                          : pos.has_top_right;
    if (!is_available || (own->intra_cells & readers) == 0) return nullptr;
    const CtuScratch* other = lane == 0 ? own - 1 : own - ctu_grid_of(job.seq).width + (lane - 2);
    return (other->intra_cells & touched) != 0 ? &other->done[kind] : nullptr;
  }

  // The analysis had neither the true samples nor the neighbours' true modes, so its choice
  // competes again with the likely modes and with those near it.
  static GST_GPU_DEVICE int luma_candidate(int number, int analysed, const LikelyModes& likely) {
    if (number < 4)
      return number == 0   ? analysed
             : number == 1 ? likely.first
             : number == 2 ? likely.second
                           : likely.third;
    if (number >= 8) return kFirstAngle + (number - 8) * 4 / 3;
    if (number >= 6) return number - 6;
    return analysed < kFirstAngle ? (number == 4 ? kHorizontalMode : kVerticalMode)
                                  : clip(analysed + 2 * number - 9, kFirstAngle, kLastAngle);
  }

  struct Mode {
    int mode;
    // The number of the candidate, which for chroma is intra_chroma_pred_mode.
    int choice;
    int rate;
  };

  static GST_GPU_DEVICE Mode choose_mode(const Job& job, const CtuPos& pos, const Blocks& blocks,
                                         int lambda, const Shared& shared) {
    const int group = blocks.is_chroma() ? 4 * cell_of(blocks.first_group) : blocks.first_group;
    const int luma_mode = shared.cells[group / 4].luma_modes[group % 4];
    const LikelyModes likely = likely_modes_of(
        shared.cells, pos.has_left && !is_trial(job) ? shared.left_cells : nullptr, group);
    const auto candidate = [&](int number) -> Mode {
      if (blocks.is_chroma())
        return {chroma_mode_of(number, luma_mode), number, number == kDerivedChroma ? 6 : 40};
      const int mode = luma_candidate(number, luma_mode, likely);
      return {mode, number, likely.cost_of(mode)};
    };
    const int lanes = min(blocks.groups(), kWarpSize);
    const int count = blocks.is_chroma() ? kDerivedChroma + 1 : max(kWarpSize / lanes, 4);
    int best = INT_MAX;
    GST_GPU_LOOP
    for (int first = 0; first < count; first += kWarpSize / lanes) {
      const auto own = [&](int lane) { return candidate(min(first + lane / lanes, count - 1)); };
      const Lanes<int> sums =
          group_sum(per_lane([&](int lane) {
                      return satd_of_mode(job, shared.edges, blocks, shared.source, lane % lanes,
                                          own(lane).mode);
                    }),
                    lanes);
      best = min(best, warp_min([&](int lane) {
                   return kWarpSize * (sums[lane] + lambda * own(lane).rate / (16 * kBitCost)) +
                          own(lane).choice;
                 }));
    }
    return candidate(best % kWarpSize);
  }

  static GST_GPU_DEVICE void record(const Blocks& blocks, int log2_cu, Mode mode, Shared& shared) {
    const int first = cell_of(blocks.first_group);
    for (const int lane : EachLane()) {
      if (first_cell_of(lane, log2_cu) != first) continue;
      Cell& cell = shared.cells[lane];
      if (blocks.is_chroma()) {
        cell.chroma_mode = mode.mode;
        cell.chroma_choice = mode.choice;
        continue;
      }
      GST_GPU_UNROLL
      for (int block = 0; block < 4; ++block) {
        if (blocks.log2 > 2 || block == blocks.first_group % 4) cell.luma_modes[block] = mode.mode;
      }
    }
  }

  static GST_GPU_DEVICE void load_neighbours(const Job& job, const CtuPos& pos, bool is_chroma,
                                             Shared& shared) {
    const Ctu* ctu = job.slot.ctus + pos.index;
    warp_copy<sizeof(shared.cells)>(shared.cells, ctu->cells);
    const int first_plane = is_chroma ? 1 : 0;
    const int end_plane = is_chroma ? 3 : 1;
    if (is_trial(job)) return load_source_border(shared.border, job, pos, first_plane, end_plane);
    if (pos.has_left) warp_copy<sizeof(shared.cells)>(shared.left_cells, ctu[-1].cells);
    load_border(shared.border, job, pos, first_plane, end_plane,
                [&](SamplePos at) { return job.scratch.wide[wide_offset_of(job, at)]; });
  }

  static GST_GPU_DEVICE void code_blocks(const Job& job, const CtuPos& pos, Quality quality,
                                         bool is_chroma, Shared& shared) {
    Ctu& ctu = job.slot.ctus[pos.index];
    const uint32_t cells = job.scratch.ctus[pos.index].intra_cells;
    const Scale scale(job, quality, is_chroma);
    const int lambda = lambda_of(job, quality);
    uint64_t groups = 0;
    SizeEstimate estimate;
    // Chroma goes through the groups of Cb, with a block of Cr beside each of its own.
    GST_GPU_LOOP
    for (int group = 0, log2 = 0; group < (is_chroma ? kCells : kLumaGroups);
         group += groups_in(log2)) {
      const int number = is_chroma ? group : group / 4;
      const int log2_cu = shared.cells[number].log2_cu;
      const bool is_split = shared.cells[number].partition == kNxN;
      log2 = is_chroma || is_split ? log2_cu - 1 : log2_cu;
      if (bit(cells, number) == 0) continue;

      const Blocks blocks{log2, is_chroma ? 2 : 1, (is_chroma ? kLumaGroups : 0) + group, kCells};
      shared.edges.load(job, pos, blocks, shared.picture, shared.border);
      const Mode mode = choose_mode(job, pos, blocks, lambda, shared);
      record(blocks, log2_cu, mode, shared);
      predict_blocks(job, shared.edges, blocks, shared.picture, [&](int) { return mode.mode; });
      transform_residual(job, shared.values, blocks, shared.source, shared.picture, true);
      const Quantiser quantiser(job, shared.values, blocks, scale,
                                scan_of_intra(log2, is_chroma, mode.mode));
      const LevelChoice choice = quantiser.choose(intra_cbf_cost(is_chroma));
      estimate.rate += mode.rate + kBitCost;
      if (choice.groups == 0) continue;
      estimate += quantiser.apply(choice, ctu);
      reconstruct(job, shared.values, blocks, shared.picture, true);
      const int size = groups_in(log2);
      groups |=
          uint64_t{is_chroma ? (choice.groups & bits_below(size)) | choice.groups >> size << kCells
                             : choice.groups}
          << group;
    }
    for (const int lane : EachLane()) {
      if (bit(cells, lane) != 0) ctu.cells[lane] = shared.cells[lane];
      if (lane > 0) continue;
      if (is_chroma) ctu.chroma_groups |= groups;
      if (!is_chroma) ctu.luma_groups |= groups;
      estimate.add_to(*job.slot.state);
    }
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const auto [x, y] = ctu_grid_of(job.seq).find_in_wavefronts(unit / 2);
    if (x < 0 || !job.slot.state->needs_coding) return;
    const CtuPos pos = ctu_pos_at(job, x, y);
    CtuScratch& scratch = job.scratch.ctus[pos.index];
    if (scratch.intra_cells == 0) return;

    const int kind = unit % 2;
    const int first = kind == 0 ? 0 : kLumaGroups;
    const int end = kind == 0 ? kLumaGroups : kGroups;
    const Quality quality = final_quality_of(job, pos, quality_of(job, pos));
    load_source(shared.source, job, pos, first, end);
    for (const int lane : EachLane()) {
      for (int group = first + lane; group < end; group += kWarpSize) {
        if (bit(scratch.intra_cells, cell_of(group)) != 0 || !pos.has_cell(cell_of(group)))
          continue;
        shared.picture.set_square(
            group, read_strip<4>(job.scratch.wide + wide_offset_of(job, position_of(pos, group)),
                                 job.seq.wide.pitch()));
      }
    }
    if (!wait_for_flags(per_lane([&](int lane) { return awaited_flag(job, pos, kind, lane); })))
      in_one_lane([&] { job.slot.state->stalled = true; });
    load_neighbours(job, pos, kind == 1, shared);
    code_blocks(job, pos, quality, kind == 1, shared);
    store_unfiltered(shared.picture, job, pos, scratch.intra_cells, first, end);
    set_flag(&scratch.done[kind]);
  }
};

}  // namespace gstgpu::cudaenc::h265
