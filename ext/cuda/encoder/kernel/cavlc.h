// The macroblock layer in CAVLC (7.3.5, 9.2). Sizes are in bits.
#pragma once

#include "cavlc_tables.h"
#include "entropy_coding.h"

namespace gstgpu::cudaenc {

struct Cavlc : MacroblockCoder {
  // The functions below write to an `Out`, which is a Counter or a Writer.
  struct Counter {
    int size = 0;
    GST_GPU_DEVICE void put(uint32_t /*value*/, int length) { size += length; }
  };

  class Writer {
   public:
    GST_GPU_DEVICE Writer(const Job& job, int slice, uint32_t position)
        : writer_(job, slice), position_(position) {}
    GST_GPU_DEVICE void put(uint32_t value, int length) {
      position_ += length;
      writer_.add(position_ - 1, value);
    }

   private:
    CarrySaveWriter writer_;
    uint32_t position_;
  };

  // CarrySaveWriter drops what has no room, and the host sees that from the slice's size.
  static GST_GPU_DEVICE bool has_room(const Job& /*job*/, int /*slice*/, uint32_t /*bits*/) {
    return true;
  }
  static GST_GPU_DEVICE SliceSize slice_of_size(uint32_t bits) { return {0, 0, bits}; }

  // Writes a code of CavlcTables.
  template <typename Out>
  static GST_GPU_DEVICE void put_vlc(Out& out, uint32_t code) {
    out.put(code ^ 1U << top_bit(code), top_bit(code));
  }
  template <typename Out>
  static GST_GPU_DEVICE void put_ue(Out& out, int number) {
    out.put(number + 1, 2 * top_bit(number + 1) + 1);
  }

  // Writes mb_type, sub_mb_type, ref_idx and the mvds.
  template <typename Out>
  static GST_GPU_DEVICE void inter_prediction(const Job& job, const Macroblock& own, Out& out) {
    put_ue(out, job.is_b_picture() ? b_type_of(own) : int{own.type});
    for (int i = 0; i < 4 && own.type == k8x8; ++i)
      put_ue(out, job.is_b_picture() ? own.lists[i] : 0);
    for (int i = 0; i < 4 && job.refs.count > 1; ++i) {
      if (!has_mvd(own, 0, i)) continue;
      const int ref = ref_of(own.mvd[0][i]);
      job.refs.count == 2 ? out.put(1 - ref, 1) : put_ue(out, ref);
    }
    GST_GPU_LOOP
    for (int i = 0; i < 4 * job.refs.lists; ++i) {
      if (!has_mvd(own, i / 4, i % 4)) continue;
      put_ue(out, se_code_num(x_of(own.mvd[i / 4][i % 4])));
      put_ue(out, se_code_num(y_of(own.mvd[i / 4][i % 4])));
    }
  }

  template <typename Out>
  static GST_GPU_DEVICE void header(const Job& job, const MbCache& cache, Out& out) {
    const Macroblock& own = cache.own;
    const int first_intra = cache.intra_slice ? 0 : job.is_b_picture() ? 23 : 5;
    if (!cache.intra_slice) put_ue(out, cache.derived.skip_run);
    if (own.type == kI16x16) {
      put_ue(out, first_intra + 1 + own.i16x16_mode + 4 * (own.cbp >> 4) + 12 * (own.cbp & 1));
    } else if (is_intra(own.type)) {
      put_ue(out, first_intra);
      if (job.seq.transform_8x8) out.put(own.transform_8x8, 1);
      for (int block = 0; block < kLumaBlocks; block += own.transform_8x8 ? 4 : 1) {
        const int code = own.rem_intra_modes[block];
        code == kPredictedMode ? out.put(1, 1) : out.put(code, 4);
      }
    } else {
      inter_prediction(job, own, out);
    }
    if (is_intra(own.type)) put_ue(out, own.chroma_mode);
    if (own.type != kI16x16) put_ue(out, kCavlc.cbp_codes[is_intra(own.type) ? 1 : 0][own.cbp]);
    if (job.seq.transform_8x8 && !is_intra(own.type) && (own.cbp & 15) != 0)
      out.put(own.transform_8x8, 1);
    if (has_qp_delta(own)) put_ue(out, se_code_num(cache.derived.qp_delta));
  }

  // Returns nC (9.2.1).
  static GST_GPU_DEVICE int predict_nc(const MbCache& cache, int number) {
    int sum = 0;
    int sides = 0;
    for (int side = 0; side < 2; ++side) {
      const NeighbourBlock other = neighbour_block(cache, number < kBlocks ? number : 0, side == 1);
      if (!other.macroblock) continue;
      sum += other.macroblock->total_coeff[other.number];
      ++sides;
    }
    return sides == 2 ? (sum + 1) >> 1 : sum;
  }

  // Writes level_prefix and level_suffix for a levelCode (9.2.2.1).
  template <typename Out>
  static GST_GPU_DEVICE void put_level(Out& out, int code, int suffix_length) {
    const int escape = suffix_length == 0 ? 30 : 15 << suffix_length;
    if (code >= escape) return out.put(1 << 12 | (code - escape), 28);
    if (suffix_length == 0 && code >= 14) return out.put(1 << 4 | (code - 14), 19);
    out.put(1 << suffix_length | (code & bits_below(suffix_length)),
            (code >> suffix_length) + 1 + suffix_length);
  }

  // Writes residual_block_cavlc() (7.3.5.3.2).
  template <typename Out>
  static GST_GPU_DEVICE void residual(const Macroblock& own, const ResidualBlock& block, int nc,
                                      Out& out) {
    uint32_t present = 0;
    uint32_t above_one = 0;
    for (int i = 0; i < block.length && bit(own.cbf, block.number) != 0; ++i) {
      present |= uint32_t{block[i] != 0} << i;
      above_one |= uint32_t{magnitude(block[i]) > 1} << i;
    }
    const int total_coeff = popcount(present);
    const int trailing_ones =
        min(popcount(above_one == 0 ? present : present >> (top_bit(above_one) + 1)), 3);
    const bool chroma_dc = block.category == kChromaDc;
    if (nc >= 8) {
      out.put(total_coeff == 0 ? 3 : 4 * (total_coeff - 1) + trailing_ones, 6);
    } else {
      put_vlc(out, kCavlc.tokens[chroma_dc ? 3 : top_bit(nc | 1)][total_coeff][trailing_ones]);
    }
    if (total_coeff == 0) return;

    int suffix_length = total_coeff > 10 && trailing_ones < 3 ? 1 : 0;
    uint32_t remaining = present;
    for (int i = 0; i < total_coeff; ++i, remaining ^= 1U << top_bit(remaining)) {
      const int level = block[top_bit(remaining)];
      const int negative = level < 0 ? 1 : 0;
      if (i < trailing_ones) {
        out.put(negative, 1);
        continue;
      }
      put_level(
          out,
          2 * (magnitude(level) - (i == trailing_ones && trailing_ones < 3 ? 2 : 1)) + negative,
          suffix_length);
      suffix_length = max(suffix_length, 1);
      if (magnitude(level) > 3 << (suffix_length - 1) && suffix_length < 6) ++suffix_length;
    }

    int zeros = top_bit(present) + 1 - total_coeff;
    if (total_coeff < block.length) {
      // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it does not know popcount()
      put_vlc(out, kCavlc.zeros[total_coeff + (chroma_dc ? 14 : -1)][zeros]);
    }
    for (remaining = present; zeros > 0 && popcount(remaining) > 1;) {
      const int position = top_bit(remaining);
      remaining ^= 1U << position;
      const int run = position - top_bit(remaining) - 1;
      put_vlc(out, kCavlc.runs[min(zeros, 7) - 1][run]);
      zeros -= run;
    }
  }

  template <typename Out>
  static GST_GPU_DEVICE void code(const Job& job, const MbCache& cache, int part, Out& out) {
    if (cache.own.type == kSkip) {
      if (part == kEndPart && cache.ends_slice) put_ue(out, cache.derived.skip_run + 1);
    } else if (part == 0) {
      header(job, cache, out);
    } else if (part < kEndPart) {
      const ResidualBlock block = residual_of(cache.own, cache.levels.at, part, true);
      if (block.length > 0)
        residual(cache.own, block,
                 block.category == kChromaDc ? 0 : predict_nc(cache, block.number), out);
    }
  }

  // Returns an upper bound on the bits of a macroblock's residual, whatever its neighbours are.
  static GST_GPU_DEVICE int max_residual_bits(const Macroblock& own, const Levels& levels) {
    return warp_sum([&](int part) {
      const ResidualBlock block =
          part > 0 && part < kEndPart ? residual_of(own, levels.at, part, true) : ResidualBlock{};
      if (block.length == 0) return 0;
      Counter counter;
      residual(own, block, 0, counter);
      // The tables for other values of nC have a longer coeff_token only for blocks with few
      // levels.
      return counter.size + (block.number < kBlocks && own.total_coeff[block.number] > 3 ? 0 : 5);
    });
  }
};

}  // namespace gstgpu::cudaenc
