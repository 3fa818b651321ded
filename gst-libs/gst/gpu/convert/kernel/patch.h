// The direct kernels that do not scale: any reader, a turn in the registers, and any writer.
#pragma once

#include "gst/gpu/convert/kernel/patch_read.h"
#include "gst/gpu/convert/kernel/patch_write.h"
#include "gst/gpu/convert/kernel/pinned.h"

namespace gstgpu::convert {

// A thread's patch, in pixels.
struct Places {
  Place from, to;
  bool exists;
};

GST_GPU_DEVICE Places places_of(const PatchJob& job, const Thread& thread) {
  const Writer& output = job.output;
  const Place patch = patch_of(output, thread);
  const int along = (job.mirrors ? output.columns - 1 - patch.x : patch.x) * kPatch;
  const int y = patch.y * kPatch;
  return {output.transposes ? Place{y, along} : Place{along, y},
          {patch.x * kPatch, y},
          patch.x < output.columns && patch.y < output.rows};
}

GST_GPU_DEVICE void exchange(float& a, float& b) {
  const float old = a;
  a = b;
  b = old;
}

// Only the first `kColumns` rows can be transposed.
template <int kCount, int kColumns>
GST_GPU_DEVICE void turn(const PatchJob& job, float (&values)[kCount][kPatch][kColumns]) {
  if (job.output.transposes) {
    stay_a_branch();
    GST_GPU_UNROLL
    for (int i = 0; i < kCount * kColumns * kColumns; ++i) {
      auto& one = values[i / kColumns / kColumns];
      const int row = i / kColumns % kColumns;
      if (row < i % kColumns) exchange(one[row][i % kColumns], one[i % kColumns][row]);
    }
  }
  if (job.mirrors) {
    stay_a_branch();
    GST_GPU_UNROLL
    for (int i = 0; i < kCount * kPatch * kColumns / 2; ++i) {
      auto& row = values[i / (kPatch * kColumns / 2)][i / (kColumns / 2) % kPatch];
      exchange(row[i % (kColumns / 2)], row[kColumns - 1 - i % (kColumns / 2)]);
    }
  }
}

template <int kCount>
GST_GPU_DEVICE void halve_rows(float (&chroma)[kCount][kPatch][2]) {
  GST_GPU_UNROLL
  for (int k = 0; k < 4 * kCount; ++k) {
    auto& rows = chroma[k / 4];
    const int j = k / 2 % 2;
    rows[j][k % 2] = (rows[j + j][k % 2] + rows[j + j + 1][k % 2]) / 2;
  }
}

template <typename S, int kChannels>
GST_GPU_DEVICE void read_full(const Reader& input, Place at, Patch (&values)[kChannels]) {
  GST_GPU_UNROLL
  for (int j = 0; j < kPatch; ++j) {
    read_pixels<S, kChannels, kPatch>(
        input, at.x, at.y + j, [&](int c, int i, float sample) { values[c][j][i] = sample; });
  }
}

template <typename S>
GST_GPU_DEVICE void read_halved(const PatchJob& job, Place at, Patch& luma, Patch& cb, Patch& cr) {
  GST_GPU_UNROLL
  for (int j = 0; j < kPatch; ++j) read_luma<S>(job.input, at.x, at.y + j, luma[j]);
  read_doubled<S>(job, at.x, at.y, cb, cr);
  if (job.input.halves_chroma[1]) {
    double_rows(job.sites[1], cb);
    double_rows(job.sites[1], cr);
  }
}

// To a format with full chroma. Four channels need an input with full chroma too.
template <int kChannels>
GST_GPU_DEVICE void make_full_patch(const PatchJob& job, const Thread& thread) {
  const Places places = places_of(job, thread);
  if (!places.exists) return;
  Patch values[kChannels];
  if (kChannels == 3 && job.input.halves_chroma[0]) {
    with_storage<true, false>(job.input, [&](auto storage) {
      read_halved<decltype(storage)>(job, places.from, values[0], values[1], values[2]);
    });
  } else {
    with_storage<false, true>(job.input, [&](auto storage) {
      read_full<decltype(storage)>(job.input, places.from, values);
    });
  }
  GST_GPU_UNROLL
  for (int at = 0; at < kPatch * kPatch; ++at) {
    const auto value = [&](int c) -> float& { return values[c][at / kPatch][at % kPatch]; };
    const float in[] = {value(0), value(1), value(2)};
    GST_GPU_UNROLL
    for (int c = 0; c < 3; ++c) value(c) = component(job.output, c, in[0], in[1], in[2]);
    if constexpr (kChannels > 3) value(3) = saturate(value(3) * job.output.alpha_scale);
  }
  turn(job, values);
  write_full(job.output, places.to.x, places.to.y, values);
}

// From full chroma to halved chroma, or to grey.
GST_GPU_DEVICE void make_reduced_patch(const PatchJob& job, const Thread& thread) {
  const Writer& output = job.output;
  const Places places = places_of(job, thread);
  if (!places.exists) return;
  Patch values[3];
  // The pixels before the output's rows.
  float before[3][kPatch];
  with_storage<false, true>(job.input, [&](auto storage) {
    using S = decltype(storage);
    read_full<S>(job.input, places.from, values);
    const int start = output.transposes ? places.from.y : places.from.x;
    const int along = clamp(start + (job.mirrors ? kPatch : -1), {0, output.columns * kPatch});
    GST_GPU_UNROLL
    for (int j = 0; j < kPatch; ++j) {
      const int other = places.to.y + j;
      read_pixels<S, 3, 1>(job.input, output.transposes ? other : along,
                           output.transposes ? along : other,
                           [&](int c, int, float sample) { before[c][j] = sample; });
    }
  });
  turn(job, values);
  float luma[kPatch][kPatch];
  float filtered[3][kPatch][2];
  GST_GPU_UNROLL
  for (int j = 0; j < kPatch; ++j) {
    GST_GPU_UNROLL
    for (int i = 0; i < kPatch; ++i)
      luma[j][i] = component(output, 0, values[0][j][i], values[1][j][i], values[2][j][i]);
    GST_GPU_UNROLL
    for (int k = 0; k < 6; ++k) {
      const float* own = &values[k / 2][j][ptrdiff_t{2} * (k % 2)];
      filtered[k / 2][j][k % 2] =
          fmaf(job.chroma_taps[0], k % 2 == 0 ? before[k / 2][j] : own[-1],
               fmaf(job.chroma_taps[1], own[0], job.chroma_taps[2] * own[1]));
    }
  }
  float chroma[2][kPatch][2] = {};
  const auto make_rows = [&](int count) {
    GST_GPU_UNROLL
    for (int k = 0; k < 4 * count; ++k) {
      const auto at = [&](auto& rows) -> float& { return rows[k / 4][k % 2]; };
      at(chroma[k / 2 % 2]) =
          component(output, k / 2 % 2 + 1, at(filtered[0]), at(filtered[1]), at(filtered[2]));
    }
  };
  if (output.halves_chroma[1]) {
    halve_rows(filtered);
    make_rows(kPatch / 2);
  } else {
    make_rows(kPatch);
  }
  write_halved(output, places.to.x, places.to.y, luma, chroma);
}

template <typename Pinned>
GST_GPU_DEVICE void make_pinned_patch(const PatchJob& given, const Thread& thread) {
  PatchJob job = given;
  Pinned::for_each(job, [](auto& member, auto value) { member = value; });
  Pinned::kToRgb ? make_full_patch<3>(job, thread) : make_reduced_patch(job, thread);
}

// Between formats with halved chroma, or grey. With `kMixes`, chroma has a part in luma.
template <bool kMixes>
GST_GPU_DEVICE void make_halved_patch(const PatchJob& job, const Thread& thread) {
  const Reader& input = job.input;
  const Writer& output = job.output;
  const Places places = places_of(job, thread);
  if (!places.exists) return;
  Patch luma[1];
  float chroma[2][kPatch][2] = {};
  const bool keeps_rows = input.halves_chroma[1] == output.halves_chroma[1];
  with_storage<true, false>(input, [&](auto storage) {
    using S = decltype(storage);
    const Place at = places.from;
    Patch cb = {};
    Patch cr = {};
    if constexpr (kMixes) read_halved<S>(job, at, luma[0], cb, cr);
    GST_GPU_UNROLL
    for (int j = 0; j < kPatch; ++j) {
      if constexpr (!kMixes) read_luma<S>(input, at.x, at.y + j, luma[0][j]);
    }
    // With no branch, so that all loads are in flight together.
    const bool has_two = keeps_rows && input.halves_chroma[1];
    GST_GPU_UNROLL
    for (int j = 0; j < kPatch; ++j)
      read_chroma<S>(input, at.x / 2, has_two ? at.y / 2 + j % 2 : chroma_row(job, at.y, j),
                     chroma[0][j], chroma[1][j]);
    GST_GPU_UNROLL
    for (int i = 0; i < kPatch * kPatch; ++i) {
      float& value = luma[0][i / kPatch][i % kPatch];
      value = kMixes ? component(output, 0, value, cb[i / kPatch][i % kPatch],
                                 cr[i / kPatch][i % kPatch])
                     : saturate(fmaf(value, output.matrix[0][0], output.matrix[0][3]));
    }
  });
  if (!keeps_rows && output.halves_chroma[1]) {
    halve_rows(chroma);
  } else if (!keeps_rows) {
    double_rows(job.sites[1], chroma[0]);
    double_rows(job.sites[1], chroma[1]);
  }
  GST_GPU_UNROLL
  for (int i = 0; i < kPatch * 2; ++i) {
    const float in[] = {chroma[0][i / 2][i % 2], chroma[1][i / 2][i % 2]};
    GST_GPU_UNROLL
    for (int c = 0; c < 2; ++c) {
      const float* row = output.matrix[c + 1];
      chroma[c][i / 2][i % 2] = saturate(fmaf(row[1], in[0], fmaf(row[2], in[1], row[3])));
    }
  }
  turn(job, luma);
  turn(job, chroma);
  write_halved(output, places.to.x, places.to.y, luma[0], chroma);
}

}  // namespace gstgpu::convert
