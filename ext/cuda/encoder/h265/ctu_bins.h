// Binarises coding_tree_unit() (7.3.8). A CTU has eight parts for each cell, which are in stream
// order. A TU takes those of its cells: the first for all flags that come before it, and then one
// for each group of its luma, Cb and Cr. A warp takes a quarter of the parts.
#pragma once

#include "../kernel/parts.h"
#include "intra_prediction.h"
#include "mv_prediction.h"
#include "residual_bins.h"
#include "sao.h"

namespace gstgpu::cudaenc::h265 {

template <typename Out>
class CtuBins {
 public:
  GST_GPU_DEVICE CtuBins(const Job& job, const CtuPos& pos, Out& out)
      : job_(job), pos_(pos), ctu_(job.slot.ctus[pos.index]), out_(out) {}

  GST_GPU_DEVICE void put_part(int part) {
    if (!pos_.has_cell(part / 8)) return;
    const Cell& cell = ctu_.cells[part / 8];
    const int first = first_cell_of(part / 8, cell.log2_tu);
    const int cells = cells_in(cell.log2_tu);
    const int index = part - 8 * first - 1;
    const bool has_tree =
        is_intra(cell) || has_residual(ctu_, first_cell_of(first, cell.log2_cu), cell.log2_cu);
    if (index < 0) return put_flags(first, cell, has_tree);
    if (!has_tree || index >= 6 * cells) return;

    const bool is_chroma = index >= 4 * cells;
    const int log2 = is_chroma ? max(cell.log2_tu - 1, 2) : cell.log2_tu;
    const int groups = groups_in(log2);
    const int first_group = is_chroma ? kLumaGroups + kCells * (index / cells - 4) + first
                                      : 4 * first + (index & -groups);
    if (!is_chroma && index % groups == 0) start_transform_unit(first_group, cell);
    const int mode = is_chroma ? cell.chroma_mode : cell.luma_modes[first_group % 4];
    ResidualBins(ctu_, first_group, log2,
                 is_intra(cell) ? scan_of_intra(log2, is_chroma, mode) : kDiagonal)
        .put_group(out_, groups - 1 - index % groups);
  }

 private:
  GST_GPU_DEVICE void put_flags(int number, const Cell& cell, bool has_tree) {
    if (number == 0 && job_.pic.has_sao) put_sao();
    if (number == first_cell_of(number, cell.log2_cu)) {
      for (int log2 = kLog2Ctu; log2 >= max(cell.log2_cu, kLog2Cell + 1); --log2) {
        if (number != first_cell_of(number, log2) || !pos_.has_whole(number, log2)) continue;
        out_.put(kSplitCu + count_neighbours(
                                number, [&](const Cell& other) { return other.log2_cu < log2; }),
                 log2 > cell.log2_cu);
      }
      put_coding_unit(number, cell, has_tree);
    }
    if (has_tree) put_transform_tree(number, cell);
  }

  // Counts the cells to the left and above that are available and pass the test (9.3.4.2.2).
  template <typename Test>
  GST_GPU_DEVICE int count_neighbours(int number, Test test) const {
    const int x = 4 * pos_.x + z_x(number);
    const int y = 4 * pos_.y + z_y(number);
    return int{x > 0 && test(cell_at(job_, x - 1, y).cell())} +
           int{(z_y(number) > 0 || pos_.has_top) && test(cell_at(job_, x, y - 1).cell())};
  }

  // 7.3.8.3.
  GST_GPU_DEVICE void put_sao() {
    GST_GPU_LOOP
    for (int side = 0; side < 2; ++side) {
      if (!(side == 0 ? pos_.has_left : pos_.has_top)) continue;
      const SaoOffsets* other =
          job_.slot.ctus[pos_.index - (side == 0 ? 1 : ctu_grid_of(job_.seq).width)].sao;
      const bool merges =
          other[0] == ctu_.sao[0] && other[1] == ctu_.sao[1] && other[2] == ctu_.sao[2];
      out_.put(kSaoMerge, merges);
      if (merges) return;
    }
    GST_GPU_LOOP
    for (int plane = 0; plane < 3; ++plane) {
      const SaoOffsets sao = ctu_.sao[plane];
      if (plane < 2) put_unary(out_, sao.type == 0 ? 0 : 2, 2, kSaoType, 1);
      if (sao.type == 0) continue;
      GST_GPU_LOOP
      for (int i = 0; i < 4; ++i)
        put_unary(out_, byte_of(sao.magnitudes, i), max_sao_offset(job_.seq.bit_depth), 0, 0);
      if (plane < 2) put_bits(out_, static_cast<int>(sao.type) - 1, 2);
    }
  }

  // 7.3.8.5.
  GST_GPU_DEVICE void put_coding_unit(int number, const Cell& cell, bool has_tree) {
    if (!job_.slot.state->intra) {
      out_.put(
          kSkipFlag + count_neighbours(number, [](const Cell& other) { return other.is_skip; }),
          cell.is_skip);
      if (cell.is_skip) return put_merge_index(cell);
      out_.put(kPredMode, is_intra(cell));
    }
    if (!is_intra(cell) || cell.log2_cu == kLog2Cell) out_.put(kPartMode, cell.partition == k2Nx2N);
    if (is_intra(cell)) return put_intra_modes(number, cell);
    const bool is_whole = cell.partition == k2Nx2N;
    if (!is_whole) out_.put(kPartMode + 1, cell.partition == k2NxN);
    GST_GPU_LOOP
    for (int pu = 0; pu < (is_whole ? 1 : 2); ++pu)
      put_prediction_unit(ctu_.cells[number + pu * (cells_in(cell.log2_cu) - 1)]);
    if (!is_whole || cell.syntax.merge_index == kNotMerged) out_.put(kRootCbf, has_tree);
  }

  GST_GPU_DEVICE void put_intra_modes(int number, const Cell& cell) {
    const int blocks = cell.partition == kNxN ? 4 : 1;
    const Cell* left = pos_.has_left ? job_.slot.ctus[pos_.index - 1].cells : nullptr;
    // All flags come before the first index.
    GST_GPU_LOOP
    for (int step = 0; step < 2 * blocks; ++step) {
      const int block = step & (blocks - 1);
      const LikelyModes likely = likely_modes_of(ctu_.cells, left, 4 * number + block);
      const int index = likely.index_of(cell.luma_modes[block]);
      if (step < blocks) {
        out_.put(kPrevIntraLuma, index >= 0);
      } else if (index >= 0) {
        put_unary(out_, index, 2, 0, 0);
      } else {
        put_bits(out_, likely.remainder_of(cell.luma_modes[block]), 5);
      }
    }
    out_.put(kChromaMode, cell.chroma_choice != kDerivedChroma);
    if (cell.chroma_choice != kDerivedChroma) put_bits(out_, cell.chroma_choice, 2);
  }

  GST_GPU_DEVICE void put_merge_index(const Cell& cell) {
    put_unary(out_, cell.syntax.merge_index, kMergeCandidates - 1, kMergeIndex, 1);
  }

  // 7.3.8.6.
  GST_GPU_DEVICE void put_prediction_unit(const Cell& cell) {
    out_.put(kMergeFlag, cell.syntax.merge_index != kNotMerged);
    if (cell.syntax.merge_index != kNotMerged) return put_merge_index(cell);
    const int lists = lists_of(cell.motion);
    if (job_.is_b_picture()) {
      out_.put(kInterDirection + kLog2Ctu - cell.log2_cu, lists == 3);
      if (lists != 3) out_.put(kInterDirection + 4, lists == 2);
    }
    GST_GPU_LOOP
    for (int list = 0; list < 2; ++list) {
      if (bit(lists, list) == 0) continue;
      if (list == 0) put_unary(out_, ref_of(cell.motion[0]), job_.refs.count - 1, kRefIndex, 2);
      put_mvd(cell.syntax.mvd[list]);
      out_.put(kMvpFlag, bit(cell.syntax.mvp_flags, list));
    }
  }

  // 7.3.8.9.
  GST_GPU_DEVICE void put_mvd(Vector mvd) {
    GST_GPU_LOOP
    for (int step = 0; step < 6; ++step) {
      const int value = step % 2 == 0 ? mvd.x : mvd.y;
      if (step < 2) out_.put(kMvdGreater0, value != 0);
      if (step < 2 || value == 0) continue;
      if (step < 4) out_.put(kMvdGreater1, magnitude(value) > 1);
      if (step < 4) continue;
      if (magnitude(value) > 1) put_exp_golomb(out_, magnitude(value) - 2, 1);
      out_.put(kBypass, value < 0);
    }
  }

  // Writes the nodes of transform_tree() (7.3.8.8) that start in this cell, without cbf_luma.
  GST_GPU_DEVICE void put_transform_tree(int number, const Cell& cell) {
    for (int log2 = cell.log2_cu; log2 >= max(cell.log2_tu, kLog2Cell); --log2) {
      if (number != first_cell_of(number, log2)) continue;
      const int depth = cell.log2_cu - log2;
      if (!is_intra(cell)) out_.put(kSplitTransform + kLog2Ctu - log2, log2 > cell.log2_tu);
      for (int plane = 1; plane < 3; ++plane) {
        if (depth == 0 || has_levels(ctu_, plane, first_cell_of(number, log2 + 1), log2 + 1))
          out_.put(kCbfChroma + depth, has_levels(ctu_, plane, number, log2));
      }
    }
  }

  // Writes cbf_luma, and cu_qp_delta if this is the CTU's first TU with levels (7.3.8.10).
  GST_GPU_DEVICE void start_transform_unit(int group, const Cell& cell) {
    const int number = group / 4;
    const bool has_luma = coded_groups_of(ctu_, group, cell.log2_tu) != 0;
    const bool has_chroma =
        has_levels(ctu_, 1, number, cell.log2_tu) || has_levels(ctu_, 2, number, cell.log2_tu);
    const bool is_root = cell.log2_tu == cell.log2_cu;
    if (is_intra(cell) || !is_root || has_chroma) out_.put(kCbfLuma + (is_root ? 1 : 0), has_luma);

    // The chroma of four 4x4 blocks counts for the first of them.
    const uint32_t chroma = ctu_.chroma_groups | ctu_.chroma_groups >> kCells;
    const bool follows_levels = (ctu_.luma_groups & ((uint64_t{1} << group) - 1)) != 0 ||
                                (chroma & bits_below((group + 3) / 4)) != 0;
    if (follows_levels || (!has_luma && !has_chroma)) return;
    // QPs wrap around (7.4.9.14).
    const int range = kMaxQp + 1 + 6 * (job_.seq.bit_depth - 8);
    const int delta = (ctu_.qp - ctu_.predicted_qp + range + range / 2) % range - range / 2;
    put_unary(out_, magnitude(delta), 5, [](int i) { return kQpDelta + min(i, 1); });
    if (magnitude(delta) >= 5) put_exp_golomb(out_, magnitude(delta) - 5, 0);
    if (delta != 0) out_.put(kBypass, delta < 0);
  }

  const Job& job_;
  const CtuPos& pos_;
  const Ctu& ctu_;
  Out& out_;
};

// The coder for MeasureParts and WriteParts. A unit is a quarter of a CTU's parts.
struct Binariser : BinCoder {
  struct Cache {
    CtuPos pos;
    int quarter;
    bool ends_slice;
  };

  static GST_GPU_DEVICE UnitPlace load(Cache& cache, const Job& job, int unit) {
    const SlicedGrid grid = ctu_grid_of(job.seq);
    const CtuPos pos = ctu_pos_of(job, unit / 4);
    const bool ends_slice =
        pos.x + 1 == grid.width && pos.y + 1 == grid.first_row_of(grid.slice_of(pos.y) + 1);
    in_one_lane([&] { cache = {pos, unit % 4, ends_slice}; });
    return {4 * pos.x + unit % 4, pos.y, ends_slice && unit % 4 == 3};
  }

  template <typename Out>
  static GST_GPU_DEVICE void code(const Job& job, const Cache& cache, int lane, Out& out) {
    const int part = kWarpSize * cache.quarter + lane;
    if (part == 8 * kCells - 1) return out.put(kTerminate, cache.ends_slice);
    CtuBins<Out>(job, cache.pos, out).put_part(part);
  }
};

}  // namespace gstgpu::cudaenc::h265
