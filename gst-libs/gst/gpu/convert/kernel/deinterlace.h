// Motion-adaptive deinterlacing. docs/gpucudadeinterlace.md describes the method and its sources.
// It looks only along columns and through time, so it need not know which component a sample is.
#pragma once

#include "gst/gpu/convert/kernel/deinterlace_job.h"
#include "gst/gpu/convert/kernel/portable.h"

namespace gstgpu::convert {

// The samples of one column that kFieldRows missing rows depend on. Missing row j lies between
// current[j + 1] and current[j + 2], and at before[j + 2] and after[j + 2].
template <typename Sample>
struct FieldColumn {
  Sample two_before[kFieldRows + 1];
  Sample before[kFieldRows + 4];
  Sample current[kFieldRows + 3];
  Sample after[kFieldRows + 4];
  Sample two_after[kFieldRows + 1];
};

// Calls `visit(samples of a, samples of b, field, row)` for each field. `row` is that of the first
// sample, counted from the first missing row, or from the row above it.
template <typename A, typename B, typename Visit>
GST_GPU_DEVICE void for_each_field(FieldColumn<A>& a, FieldColumn<B>& b, Visit visit) {
  visit(a.current, b.current, kCurrent, -1);
  visit(a.before, b.before, kBefore, -2);
  visit(a.after, b.after, kAfter, -2);
  visit(a.two_before, b.two_before, kTwoBefore, 0);
  visit(a.two_after, b.two_after, kTwoAfter, 0);
}

// `per_ramp` is the reciprocal of the motion over which one filter gives way to the other.
GST_GPU_DEVICE float missing_sample(const DeinterlaceJob& job, const FieldColumn<float>& column,
                                    int j, float per_ramp) {
  const float above = column.current[j + 1];
  const float below = column.current[j + 2];
  const float near = above + below;
  const float curve = near - (column.current[j] + column.current[j + 3]);
  const auto both = [&](int row) { return column.before[j + 2 + row] + column.after[j + 2 + row]; };
  const float change = fabsf(column.before[j + 2] - column.after[j + 2]) + job.min_motion;

  // Weston's filter takes the low vertical frequencies from this field, and the high ones from the
  // fields beside it. Where those change by more than this field's own detail, they would comb.
  const float detail =
      fmaf(0.031F, both(-2) + both(2),
           fmaf(-0.116F, both(-1) + both(1), fmaf(0.17F, both(0), 0.026F * curve)));
  const float distrust = saturate(fmaf(change - fabsf(above - below), per_ramp, job.min_distrust));
  const float estimate = fmaf(0.5F, near, fmaf(fmaf(0.1F, curve, -detail), distrust, detail));

  // The result differs from the temporal mean by no more than the picture has changed.
  const auto change_from = [&](const auto& other) {
    return fabsf(other[j] - above) + fabsf(other[j + 1] - below);
  };
  const float motion =
      0.5F * fmaxf(change, fmaxf(change_from(column.two_before), change_from(column.two_after)));
  // Fast motion can hide from that test, but shows as teeth in the woven rows.
  const float mean = 0.5F * both(0);
  const float upper_tooth = fmaf(0.5F, both(-1), -above);
  const float lower_tooth = fmaf(0.5F, both(1), -below);
  const float teeth = fmaxf(fminf(mean - fmaxf(above, below), fmaxf(upper_tooth, lower_tooth)),
                            -fmaxf(mean - fminf(above, below), fminf(upper_tooth, lower_tooth)));
  const float limit = motion > 0 ? fmaxf(motion, teeth) : 0;
  return fminf(fmaxf(estimate, mean - limit), mean + limit);
}

// Returns one word of each missing row. A sample takes kBits of a word.
template <int kBits>
GST_GPU_DEVICE void missing_words(const DeinterlaceJob& job, FieldColumn<Words<kFieldWords>>& words,
                                  int word, Words<kFieldWords> (&rows)[kFieldRows]) {
  // Adding 2^23 to a float leaves its rounded value in the low bits, and the reverse.
  constexpr float kRounder = 0x1p23F;
  const float per_code = 1 / (job.max_code * static_cast<float>(job.multiplier));
  GST_GPU_UNROLL
  for (int lane = 0; lane * kBits < 32; ++lane) {
    const auto code_in = [&](uint32_t bits) {
      if (kBits == 8) return permute(bits, bits_of(kRounder), 0x7440 + lane);
      if (kBits == 16) return permute(bits & job.mask, bits_of(kRounder), 0x7410 + 0x22 * lane);
      return (bits >> kBits * lane & ((1U << kBits) - 1)) | bits_of(kRounder);
    };
    FieldColumn<float> column;
    for_each_field(words, column, [&]<int kCount>(auto& from, float (&to)[kCount], int, int) {
      GST_GPU_UNROLL
      for (int j = 0; j < kCount; ++j) to[j] = from_bits(code_in(from[j].at[word])) - kRounder;
    });
    GST_GPU_UNROLL
    for (int j = 0; j < kFieldRows; ++j) {
      float value = missing_sample(job, column, j, 16 * per_code);
      // Beside three samples of 10 bits, alpha has only two.
      if (kBits == 10 && lane == 3) value = fminf(value, 3);
      const uint32_t code =
          bits_of(fmaf(saturate(value * per_code), job.max_code, kRounder)) - bits_of(kRounder);
      rows[j].at[word] += code * (job.multiplier << kBits * lane);
    }
  }
}

// With kWhole the run is aligned and complete. Otherwise it has `count` bytes.
template <int kBits, bool kWhole>
GST_GPU_DEVICE void deinterlace_run(const DeinterlaceJob& job, const DeinterlacePlane& plane,
                                    int byte, int first, int count) {
  using Run = Words<kFieldWords>;
  FieldColumn<Run> words;
  for_each_field(words, words, [&]<int kCount>(Run(&runs)[kCount], auto&, int field, int row) {
    const Plane& from = plane.fields[field];
    const int top = first + row - (field % 2 == 0 ? job.parity : 0);
    GST_GPU_UNROLL
    for (int j = 0; j < kCount; ++j) {
      const uint8_t* at = advance(from.data + byte, clamp(top + j, {0, from.rows}), from.stride);
      runs[j] = kWhole ? read<Run>(at) : Run{};
      GST_GPU_UNROLL
      for (int i = 0; !kWhole && i < 4 * kFieldWords; ++i)
        runs[j].at[i / 4] |= uint32_t{at[min(i, count - 1)]} << 8 * (i % 4);
    }
  });
  Run missing[kFieldRows] = {};
  GST_GPU_UNROLL
  for (int word = 0; word < kFieldWords; ++word) missing_words<kBits>(job, words, word, missing);
  GST_GPU_UNROLL
  for (int j = 0; j < 2 * kFieldRows; ++j) {
    const int row = 2 * first - job.parity + j;
    if (row < 0 || row >= plane.output.rows) continue;
    const Run run = j % 2 == 0 ? words.current[j / 2 + 1] : missing[j / 2];
    uint8_t* at = advance(plane.output.data + byte, row, plane.output.stride);
    if (kWhole) write(at, run);
    GST_GPU_UNROLL
    for (int i = 0; !kWhole && i < 4 * kFieldWords; ++i) {
      if (i < count) at[i] = static_cast<uint8_t>(run.at[i / 4] >> 8 * (i % 4));
    }
  }
}

template <int kBits>
GST_GPU_DEVICE void deinterlace_tile(const DeinterlaceJob& job, const Thread& thread) {
  int index = 0;
  GST_GPU_UNROLL
  for (int next = 1; next < 4; ++next) {
    if (next < job.plane_count && thread.tile[1] >= job.planes[next].first_tile) index = next;
  }
  const DeinterlacePlane& plane = job.planes[index];
  const int byte = (thread.tile[0] * kWarp + thread.index % kWarp) * 4 * kFieldWords;
  const int first =
      ((thread.tile[1] - plane.first_tile) * (kThreads / kWarp) + thread.index / kWarp) *
      kFieldRows;
  const int count = plane.output.row_bytes - byte;
  if (count <= 0 || 2 * first - job.parity >= plane.output.rows) return;
  if (plane.is_aligned && count >= 4 * kFieldWords) {
    deinterlace_run<kBits, true>(job, plane, byte, first, count);
  } else {
    deinterlace_run<kBits, false>(job, plane, byte, first, count);
  }
}

}  // namespace gstgpu::convert
