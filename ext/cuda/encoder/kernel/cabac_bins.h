// The first step of CABAC: binarises the macroblock layer and selects each bin's context (9.3.2,
// 9.3.3.1).
#pragma once

#include "bin_writer.h"
#include "entropy_coding.h"

namespace gstgpu::cudaenc {

struct Cabac : MacroblockCoder, BinCoder {
  // Returns ctxIdxInc as `test(left) + top_weight * test(top)` (9.3.3.1.1).
  template <typename Test>
  static GST_GPU_DEVICE int ctx_inc(const MbCache& cache, int top_weight, Test test) {
    return int{test(cache.left)} + top_weight * int{test(cache.top)};
  }

  template <typename Out>
  static GST_GPU_DEVICE void intra_type(const Job& job, const MbCache& cache, Out& out) {
    const Macroblock& own = cache.own;
    const bool i16x16 = own.type == kI16x16;
    const int suffix = job.is_b_picture() ? 32 : 17;
    out.put(cache.intra_slice
                ? 3 + ctx_inc(cache, 1, [](const Macroblock& m) { return m.type == kI16x16; })
                : suffix,
            i16x16);
    if (!i16x16) return;
    out.put(kTerminate, false);
    out.put(cache.intra_slice ? 6 : suffix + 1, own.cbp & 1);
    out.put(cache.intra_slice ? 7 : suffix + 2, own.cbp >= 16);
    if (own.cbp >= 16) out.put(cache.intra_slice ? 8 : suffix + 2, own.cbp >= 32);
    out.put(cache.intra_slice ? 9 : suffix + 3, bit(own.i16x16_mode, 1));
    out.put(cache.intra_slice ? 10 : suffix + 3, bit(own.i16x16_mode, 0));
  }

  template <typename Out>
  static GST_GPU_DEVICE void transform_size(const MbCache& cache, Out& out) {
    out.put(kTransformSizeContext +
                ctx_inc(cache, 1, [](const Macroblock& m) { return m.transform_8x8; }),
            cache.own.transform_8x8);
  }

  template <typename Out>
  static GST_GPU_DEVICE void intra_modes(const Job& job, const MbCache& cache, Out& out) {
    const Macroblock& own = cache.own;
    if (own.type != kI16x16 && job.seq.transform_8x8) transform_size(cache, out);
    for (int block = 0; own.type != kI16x16 && block < kLumaBlocks;
         block += own.transform_8x8 ? 4 : 1) {
      const int code = own.rem_intra_modes[block];
      out.put(68, code == kPredictedMode);
      for (int i = 0; i < 3 && code != kPredictedMode; ++i) out.put(69, bit(code, i));
    }
    out.put(64 + ctx_inc(cache, 1, [](const Macroblock& m) { return m.chroma_mode != 0; }),
            own.chroma_mode > 0);
    for (int i = 1; i <= own.chroma_mode && i < 3; ++i) out.put(67, own.chroma_mode > i);
  }

  // These two write mb_type, or only its prefix if it is intra, and then any sub_mb_type (tables
  // 9-37 and 9-38).
  template <typename Out>
  static GST_GPU_DEVICE void p_type(const Macroblock& own, Out& out) {
    out.put(14, is_intra(own.type));
    if (is_intra(own.type)) return;
    const bool halves = own.type == k16x8 || own.type == k8x16;
    out.put(15, halves);
    out.put(halves ? 17 : 16, own.type & 1);
    for (int i = 0; i < 4 && own.type == k8x8; ++i) out.put(21, true);
  }
  template <typename Out>
  static GST_GPU_DEVICE void b_type(const MbCache& cache, Out& out) {
    const Macroblock& own = cache.own;
    const int type = is_intra(own.type) ? 23 : b_type_of(own);
    out.put(27 + ctx_inc(cache, 1,
                         [](const Macroblock& m) { return m.type != kSkip && m.type != kDirect; }),
            type > 0);
    if (type == 0) return;
    out.put(30, type > 2);
    if (type <= 2) return out.put(32, type == 2);
    const bool is_long = type > 11 && type < 22;
    const int rest = is_long      ? type + 4
                     : type < 11  ? type - 3
                     : type == 11 ? 14
                     : type == 22 ? 15
                                  : 13;
    for (int length = is_long ? 5 : 4, i = length - 1; i >= 0; --i)
      out.put(i == length - 1 ? 31 : 32, bit(rest, i));
    for (int i = 0; i < 4 && own.type == k8x8; ++i) {
      const int lists = own.lists[i];
      out.put(36, lists > 0);
      if (lists == 0) continue;
      out.put(37, lists == 3);
      if (lists == 3) {
        out.put(38, false);
        out.put(39, false);
      }
      out.put(39, lists == 2);
    }
  }

  // Writes ref_idx and the mvds.
  template <typename Out>
  static GST_GPU_DEVICE void inter_prediction(const Job& job, const MbCache& cache, Out& out) {
    const Macroblock& own = cache.own;
    const auto left_of = [&](int list, int quadrant) {
      return (quadrant % 2 == 1 ? own : cache.left).mvd[list][quadrant ^ 1];
    };
    const auto top_of = [&](int list, int quadrant) {
      return (quadrant >= 2 ? own : cache.top).mvd[list][quadrant ^ 2];
    };
    GST_GPU_LOOP
    for (int i = 0; i < 4 && job.refs.count > 1; ++i) {
      if (!has_mvd(own, 0, i)) continue;
      const int ref = ref_of(own.mvd[0][i]);
      out.put(54 + int{ref_of(left_of(0, i)) > 0} + 2 * int{ref_of(top_of(0, i)) > 0}, ref > 0);
      for (int bin = 1; bin <= ref; ++bin) out.put(bin == 1 ? 58 : 59, ref > bin);
    }
    GST_GPU_LOOP
    for (int i = 0; i < 8 * job.refs.lists; ++i) {
      const int list = i / 8;
      const int quadrant = i / 2 % 4;
      if (!has_mvd(own, list, quadrant)) continue;
      const auto component = [&](Mv mvd) { return i % 2 == 0 ? x_of(mvd) : y_of(mvd); };
      const int neighbour_sum = magnitude(component(left_of(list, quadrant))) +
                                magnitude(component(top_of(list, quadrant)));
      const int value = component(own.mvd[list][quadrant]);
      const int first = 40 + 7 * (i % 2);
      const int size = magnitude(value);
      out.put(first + (neighbour_sum < 3 ? 0 : neighbour_sum <= 32 ? 1 : 2), size > 0);
      for (int bin = 1; bin <= size && bin < 9; ++bin) out.put(first + min(bin + 2, 6), size > bin);
      if (size >= 9) put_exp_golomb(out, size - 9, 3);
      if (size > 0) out.put(kBypass, value < 0);
    }
  }

  template <typename Out>
  static GST_GPU_DEVICE void cbp(const MbCache& cache, Out& out) {
    const int own = cache.own.cbp;
    const int left = cache.pos.has_left ? cache.left.cbp : 15;
    const int top = cache.pos.has_top ? cache.top.cbp : 15;
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      out.put(76 - bit(quadrant % 2 == 1 ? own : left, quadrant ^ 1) -
                  2 * bit(quadrant >= 2 ? own : top, quadrant ^ 2),
              bit(own, quadrant));
    }
    out.put(77 + ctx_inc(cache, 2, [](const Macroblock& m) { return m.cbp >= 16; }), own >= 16);
    if (own >= 16)
      out.put(81 + ctx_inc(cache, 2, [](const Macroblock& m) { return m.cbp >= 32; }), own >= 32);
  }

  template <typename Out>
  static GST_GPU_DEVICE void header(const Job& job, const MbCache& cache, Out& out) {
    const Macroblock& own = cache.own;
    const bool intra = is_intra(own.type);
    if (!cache.intra_slice) {
      out.put((job.is_b_picture() ? 24 : 11) +
                  ctx_inc(cache, 1, [](const Macroblock& m) { return m.type != kSkip; }),
              own.type == kSkip);
      if (own.type == kSkip) return;
      job.is_b_picture() ? b_type(cache, out) : p_type(own, out);
    }
    if (intra) {
      intra_type(job, cache, out);
      intra_modes(job, cache, out);
    } else {
      inter_prediction(job, cache, out);
    }
    if (own.type != kI16x16) cbp(cache, out);
    if (job.seq.transform_8x8 && !intra && (own.cbp & 15) != 0) transform_size(cache, out);
    if (!has_qp_delta(own)) return;
    const int code = se_code_num(cache.derived.qp_delta);
    for (int bin = 0; bin <= code; ++bin)
      out.put(bin == 0 ? 60 + int{cache.follows_qp_change} : min(61 + bin, 63), bin < code);
  }

  // Writes residual_block_cabac() (7.3.5.3.3).
  template <typename Out>
  static GST_GPU_DEVICE void residual(const MbCache& cache, const ResidualBlock& block, Out& out) {
    const int category = block.category;
    const bool is_8x8 = category == kLuma8x8;
    if (!is_8x8) {
      const auto is_coded = [&](bool above) {
        const NeighbourBlock other = neighbour_block(cache, block.number, above);
        return other.macroblock ? bit(other.macroblock->cbf, other.number)
                                : int{is_intra(cache.own.type)};
      };
      out.put(85 + 4 * category + is_coded(false) + 2 * is_coded(true),
              bit(cache.own.cbf, block.number));
      if (bit(cache.own.cbf, block.number) == 0) return;
    }

    int last = block.length - 1;
    while (block[last] == 0) --last;
    // `bytes` holds ctxIdxBlockCatOffset for each category (table 9-40).
    const auto offset = [&](uint64_t bytes) {
      return static_cast<int>(bytes >> 8 * category & 0xFF);
    };
    const int flags = offset(0x2F2C1D0F00);
    const int significant = is_8x8 ? kTransformSizeContext + 3 : 105 + flags;
    const int last_significant = is_8x8 ? kTransformSizeContext + 18 : 166 + flags;
    for (int i = 0; i <= last && i + 1 < block.length; ++i) {
      out.put(significant + (is_8x8 ? kCabac.significant[i] : i), block[i] != 0);
      if (block[i] != 0) out.put(last_significant + (is_8x8 ? kCabac.last[i] : i), i == last);
    }

    const int first = is_8x8 ? kTransformSizeContext + 27 : 227 + offset(0x271E140A00);
    int ones = 0;
    int larger = 0;
    for (int i = last; i >= 0; --i) {
      const int size = magnitude(block[i]);
      if (size == 0) continue;
      out.put(first + (larger > 0 ? 0 : min(ones + 1, 4)), size > 1);
      const int context = first + 5 + min(larger, category == kChromaDc ? 3 : 4);
      for (int bin = 2; bin <= size && bin < 15; ++bin) out.put(context, size > bin);
      if (size >= 15) put_exp_golomb(out, size - 15, 0);
      out.put(kBypass, block[i] < 0);
      ++(size > 1 ? larger : ones);
    }
  }

  template <typename Out>
  static GST_GPU_DEVICE void code(const Job& job, const MbCache& cache, int part, Out& out) {
    if (part == 0) {
      header(job, cache, out);
    } else if (part == kEndPart) {
      out.put(kTerminate, cache.ends_slice);
    } else if (part < kEndPart && has_qp_delta(cache.own)) {
      if (const ResidualBlock block = residual_of(cache.own, cache.levels.at, part, false);
          block.length > 0)
        residual(cache, block, out);
    }
  }
};

}  // namespace gstgpu::cudaenc
