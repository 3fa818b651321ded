// Binarises residual_coding() (7.3.8.11), one group of coefficients at a time.
#pragma once

#include "../kernel/bin_writer.h"
#include "contexts.h"
#include "geometry.h"
#include "scan.h"

namespace gstgpu::cudaenc::h265 {

template <typename Out>
GST_GPU_DEVICE void put_bits(Out& out, int value, int length) {
  for (int i = length - 1; i >= 0; --i) out.put(kBypass, bit(value, i));
}
// Writes a truncated unary code. `context_of` takes the number of a bin.
template <typename Out, typename ContextOf>
GST_GPU_DEVICE void put_unary(Out& out, int value, int max_value, ContextOf context_of) {
  for (int i = 0; i <= value && i < max_value; ++i) out.put(context_of(i), i < value);
}
// The same where only the first `coded` bins have contexts, which follow each other.
template <typename Out>
GST_GPU_DEVICE void put_unary(Out& out, int value, int max_value, int context, int coded) {
  put_unary(out, value, max_value, [&](int i) { return i < coded ? context + i : kBypass; });
}

// The bins of one transform block. `Out` is as in BinCoder.
class ResidualBins {
 public:
  GST_GPU_DEVICE ResidualBins(const Ctu& ctu, int first_group, int log2, Scan scan)
      : levels_(ctu.levels + first_group),
        groups_(coded_groups_of(ctu, first_group, log2)),
        log2_(log2),
        scan_(scan),
        is_chroma_(first_group >= kLumaGroups) {}

  // `number` is in scan order. The last group with levels also has the block's last position.
  template <typename Out>
  GST_GPU_DEVICE void put_group(Out& out, int number) const {
    if (groups_ == 0 || number > top_bit(groups_)) return;
    const Point at = group_position(log2_, scan_, number);
    const int beyond = int{is_coded({at.x + 1, at.y})} + 2 * int{is_coded({at.x, at.y + 1})};
    const bool is_last = number == top_bit(groups_);
    const bool has_flag = number > 0 && !is_last;
    if (has_flag)
      out.put(kCodedGroup + min(beyond, 1) + (is_chroma_ ? 2 : 0), bit(groups_, number));
    if (has_flag && bit(groups_, number) == 0) return;

    const Masks masks = bit(groups_, number) != 0 ? masks_of(number) : Masks{};
    if (is_last) put_last(out, at, position_in_group(scan_, top_bit(masks.significant)));
    // If a flag has promised a level and none has come, the first needs no bin.
    const int first = has_flag && masks.significant == 1 ? 1 : 0;
    for (int i = is_last ? top_bit(masks.significant) - 1 : kGroupSize - 1; i >= first; --i)
      out.put(significance_context(number, i, beyond), bit(masks.significant, i));
    if (masks.significant != 0) put_levels(out, number, masks);
  }

 private:
  // Each has a bit for each coefficient of a group.
  struct Masks {
    uint32_t significant;
    uint32_t greater1;
    // Those that have coeff_abs_level_greater1_flag, which are the last eight.
    uint32_t flagged;
  };

  GST_GPU_DEVICE Masks masks_of(int number) const {
    const auto words = read<Words<8>>(levels_[number]);
    Masks masks{};
    GST_GPU_UNROLL
    for (int i = 0; i < kGroupSize; ++i) {
      const int size = magnitude(static_cast<int16_t>(words.at[i / 2] >> 16 * (i % 2)));
      masks.significant |= (size > 0 ? 1U : 0U) << i;
      masks.greater1 |= (size > 1 ? 1U : 0U) << i;
    }
    masks.flagged = masks.significant;
    for (int extra = popcount(masks.flagged) - 8; extra > 0; --extra)
      masks.flagged &= masks.flagged - 1;
    return masks;
  }

  GST_GPU_DEVICE bool is_coded(Point at) const {
    if (max(at.x, at.y) >= 1 << (log2_ - 2)) return false;
    const int number = group_number(log2_, scan_, at);
    return number < 32 && bit(groups_, number) != 0;
  }

  // 9.3.4.2.3.
  template <typename Out>
  GST_GPU_DEVICE void put_last(Out& out, Point group, Point within) const {
    const int x = 4 * group.x + within.x;
    const int y = 4 * group.y + within.y;
    const int offset = is_chroma_ ? 15 : 3 * (log2_ - 2) + (log2_ - 1) / 4;
    const int shift = is_chroma_ ? log2_ - 2 : (log2_ + 1) / 4;
    GST_GPU_LOOP
    for (int step = 0; step < 4; ++step) {
      const int position = (step % 2 == 0) == (scan_ != kVertical) ? x : y;
      const int prefix = last_prefix_of(position);
      const int context = (step == 0 ? kLastX : kLastY) + offset;
      if (step < 2)
        put_unary(out, prefix, 2 * log2_ - 1, [&](int i) { return context + (i >> shift); });
      if (step >= 2) put_bits(out, position, last_suffix_length(prefix));
    }
  }

  // `beyond` has a bit each for the groups to the right and below (9.3.4.2.5).
  GST_GPU_DEVICE int significance_context(int number, int coefficient, int beyond) const {
    const auto [x, y] = position_in_group(scan_, coefficient);
    const int first = kSignificant + (is_chroma_ ? 27 : 0);
    if (log2_ == 2) return first + static_cast<int>(0x8877886654325410 >> 4 * (4 * y + x) & 15);
    if (number == 0 && coefficient == 0) return first;
    const int distance = beyond == 0 ? (x + y + 1) / 2 : beyond == 1 ? y : beyond == 2 ? x : 0;
    const int near = max(2 - distance, 0);
    if (is_chroma_) return first + near + (log2_ == 3 ? 9 : 12);
    return first + near + (number > 0 ? 3 : 0) + (log2_ > 3 ? 21 : scan_ == kDiagonal ? 9 : 15);
  }

  // Returns ctxSet (9.3.4.2.6), which for chroma follows those of luma.
  GST_GPU_DEVICE int context_set_of(int number) const {
    const int set = is_chroma_ ? 4 : number == 0 ? 0 : 2;
    const uint32_t earlier = groups_ >> number >> 1;
    if (earlier == 0) return set;
    const Masks previous = masks_of(number + 1 + bottom_bit(earlier));
    return set + ((previous.greater1 & previous.flagged) != 0 ? 1 : 0);
  }

  template <typename Out>
  GST_GPU_DEVICE void put_levels(Out& out, int number, const Masks& masks) const {
    const int16_t* levels = levels_[number];
    const auto for_each = [](uint32_t rest, auto visit) {
      for (; rest != 0; rest &= bits_below(top_bit(rest))) visit(top_bit(rest));
    };
    const int set = context_set_of(number);
    int ones = 1;
    for_each(masks.flagged, [&](int i) {
      out.put(kGreater1 + 4 * set + ones, bit(masks.greater1, i));
      ones = ones == 0 || bit(masks.greater1, i) != 0 ? 0 : min(ones + 1, 3);
    });
    const uint32_t large = masks.greater1 & masks.flagged;
    const int has_greater2 = large != 0 ? top_bit(large) : -1;
    if (large != 0) out.put(kGreater2 + set, magnitude(levels[has_greater2]) > 2);
    for_each(hides_sign(masks.significant) ? masks.significant & (masks.significant - 1)
                                           : masks.significant,
             [&](int i) { out.put(kBypass, levels[i] < 0); });

    // 9.3.3.11.
    int rice = 0;
    for_each(large | (masks.significant & ~masks.flagged), [&](int i) {
      const int size = magnitude(levels[i]);
      const int rest = size - (i == has_greater2 ? 3 : 1 + bit(masks.flagged, i));
      if (rest < 0) return;
      put_unary(out, rest >> rice, 4, 0, 0);
      if (rest >> rice < 4) put_bits(out, rest, rice);
      if (rest >> rice >= 4) put_exp_golomb(out, rest - (4 << rice), rice + 1);
      if (size > 3 << rice) rice = min(rice + 1, 4);
    });
  }

  const int16_t (*levels_)[kGroupSize];
  uint32_t groups_;
  int log2_;
  Scan scan_;
  bool is_chroma_;
};

}  // namespace gstgpu::cudaenc::h265
