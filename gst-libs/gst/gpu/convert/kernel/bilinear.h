// The direct kernels that scale, with the nearest sample or the two nearest along each axis.
#pragma once

#include "gst/gpu/convert/kernel/patch_write.h"

namespace gstgpu::convert {

// One output sample's two taps along an axis.
struct TapPair {
  GST_GPU_DEVICE void find(const Track& track, int index) {
    const int64_t place = track.first + index * track.step;
    constexpr int kFloatBits = 24;
    const auto bits =
        static_cast<uint32_t>(place >> (kFractionBits - kFloatBits)) & ((1U << kFloatBits) - 1);
    weights[1] = static_cast<float>(bits) * track.fraction_unit;
    weights[0] = 1 - weights[1];
    samples[0] = clamp(static_cast<int>(place >> kFractionBits), track.samples);
    samples[1] = clamp(static_cast<int>(place >> kFractionBits) + 1, track.samples);
  }

  int samples[2];
  float weights[2];
};

// Adds `kCount` channels from `first` on, which share a grid, to the first `rows` of `values`.
template <Kind kKind, int kCount, int kChannels, int kColumns>
GST_GPU_DEVICE void filter_channels(const BilinearJob& job, const Track (&tracks)[2], int first,
                                    Place at, int rows,
                                    float (&values)[kChannels][kFilterRows][kColumns]) {
  const int* steps = job.steps[(first + 1) / 2];
  TapPair across[kColumns];
  GST_GPU_UNROLL
  for (int i = 0; i < kColumns; ++i) across[i].find(tracks[0], at.x + i);
  GST_GPU_UNROLL
  for (int j = 0; j < kFilterRows; ++j) {
    if (j > 0 && j >= rows) break;
    TapPair down;
    down.find(tracks[1], at.y + j);
    GST_GPU_UNROLL
    for (int k = 0; k < 4 * kColumns; ++k) {
      const TapPair& column = across[k / 4];
      const float weight = column.weights[k % 2] * (down.weights[k / 2 % 2] * kGain<kKind>);
      const auto load = [&](int c) {
        uint8_t* row = advance(job.input.channels[c].data, down.samples[k / 2 % 2], steps[1]);
        return read<Stored<kKind>>(advance(row, column.samples[k % 2], steps[0]));
      };
      const uint32_t first_bits = load(first);
      GST_GPU_UNROLL
      for (int c = first; c < first + kCount; ++c) {
        const uint32_t bits = c == first || kKind == Kind::Word ? first_bits : load(c);
        float& value = values[c][j][k / 4];
        value = fmaf(sample_of<kKind>(bits, job.input.fields[kKind == Kind::Word ? c : 0]), weight,
                     value);
      }
    }
  }
}

// The input's channels at the samples of a pass, or zero.
template <int kChannels, int kColumns>
GST_GPU_DEVICE void filter_pass(const BilinearJob& job, const BilinearPass& pass, Place at,
                                int rows, float (&values)[kChannels][kFilterRows][kColumns]) {
  if (!overlaps(pass.picture[0], at.x, kColumns) || !overlaps(pass.picture[1], at.y, rows)) return;
  if (job.input.kind == Kind::Word)
    return filter_channels<Kind::Word, kChannels>(job, pass.tracks[pass.reads[0] ? 0 : 1], 0, at,
                                                  rows, values);
  const auto filter = [&](auto kind) {
    constexpr Kind kKind = decltype(kind)::value;
    if (pass.reads[0]) filter_channels<kKind, 1>(job, pass.tracks[0], 0, at, rows, values);
    if (pass.reads[1]) filter_channels<kKind, 2>(job, pass.tracks[1], 1, at, rows, values);
    if constexpr (kChannels > 3) {
      if (job.input.has_alpha) filter_channels<kKind, 1>(job, pass.tracks[0], 3, at, rows, values);
    }
  };
  job.input.kind == Kind::Byte ? filter(std::integral_constant<Kind, Kind::Byte>())
                               : filter(std::integral_constant<Kind, Kind::Short>());
}

// Makes the output's channel `c` from `values`, with its border.
template <int kChannels, int kColumns>
GST_GPU_DEVICE void make_channel(const BilinearJob& job, const BilinearPass& pass, Place at, int c,
                                 const float (&values)[kChannels][kFilterRows][kColumns],
                                 float (&made)[kFilterRows][kColumns]) {
  const Writer& output = job.output;
  GST_GPU_UNROLL
  for (int k = 0; k < kFilterRows * kColumns; ++k) {
    const auto value = [&](int from) {
      return values[from % kChannels][k / kColumns][k % kColumns];
    };
    made[k / kColumns][k % kColumns] =
        c < 3 ? component(output, c, value(0), value(1), value(2))
              : saturate(fmaf(value(3), output.alpha_scale, output.alpha_offset));
  }
  if (!job.has_border) return;
  GST_GPU_UNROLL
  for (int k = 0; k < kFilterRows * kColumns; ++k) {
    if (!overlaps(pass.picture[0], at.x + k % kColumns, 1) ||
        !overlaps(pass.picture[1], at.y + k / kColumns, 1))
      made[k / kColumns][k % kColumns] = output.targets[c].border;
  }
}

GST_GPU_DEVICE void scale_full_patch(const BilinearJob& job, const Thread& thread) {
  const Place patch = patch_of(job.output, thread);
  if (patch.x >= job.output.columns || patch.y >= job.output.rows) return;
  const Place at{patch.x * kPatch, patch.y * kFilterRows};
  float values[4][kFilterRows][kPatch] = {};
  filter_pass(job, job.passes[0], at, kFilterRows, values);
  float made[4][kFilterRows][kPatch];
  GST_GPU_UNROLL
  for (int c = 0; c < 4; ++c) make_channel(job, job.passes[0], at, c, values, made[c]);
  write_full(job.output, at.x, at.y, made);
}

GST_GPU_DEVICE void scale_halved_patch(const BilinearJob& job, const Thread& thread) {
  const Place patch = patch_of(job.output, thread);
  if (patch.x >= job.output.columns || patch.y >= job.output.rows) return;
  const Place at{patch.x * kPatch, patch.y * kFilterRows};
  float values[3][kFilterRows][kPatch] = {};
  filter_pass(job, job.passes[0], at, kFilterRows, values);
  float luma[kFilterRows][kPatch];
  make_channel(job, job.passes[0], at, 0, values, luma);

  const int spacing = job.output.halves_chroma[1] ? 2 : 1;
  const Place own{at.x / 2, at.y / spacing};
  float samples[3][kFilterRows][2] = {};
  filter_pass(job, job.passes[1], own, kFilterRows / spacing, samples);
  float chroma[2][kFilterRows][2];
  make_channel(job, job.passes[1], own, 1, samples, chroma[0]);
  make_channel(job, job.passes[1], own, 2, samples, chroma[1]);
  write_halved(job.output, at.x, at.y, luma, chroma);
}

}  // namespace gstgpu::convert
