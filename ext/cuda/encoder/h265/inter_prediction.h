// Motion compensation: interpolates samples of reference pictures, and weights them (8.5.3.3).
#pragma once

#include "tile.h"

namespace gstgpu::cudaenc::h265 {

// Adds the dot product of two samples and two of four signed weights to `sum`.
template <bool kHighWeights>
GST_GPU_DEVICE int dot_pair(uint32_t samples, uint32_t weights, int sum) {
#ifdef __CUDA_ARCH__
  const auto pair = static_cast<int>(samples);
  const auto bytes = static_cast<int>(weights);
  return kHighWeights ? __dp2a_hi(pair, bytes, sum) : __dp2a_lo(pair, bytes, sum);
#else
  return sum + half_of(samples, 0) * static_cast<int8_t>(weights >> (kHighWeights ? 16 : 0)) +
         half_of(samples, 1) * static_cast<int8_t>(weights >> (kHighWeights ? 24 : 8));
#endif
}

// These return a filter's taps as bytes (tables 8-8 and 8-9). A whole position has a single tap,
// which gives the same result as the standard's shortcut.
GST_GPU_DEVICE uint64_t luma_taps(int quarters) {
  const auto taps = [](uint32_t first, uint32_t second) { return uint64_t{second} << 32 | first; };
  return quarters < 2 ? (quarters == 0 ? taps(pack(0, 0, 0, 64), 0)
                                       : taps(pack(-1, 4, -10, 58), pack(17, -5, 1, 0)))
                      : (quarters == 2 ? taps(pack(-1, 4, -11, 40), pack(40, -11, 4, -1))
                                       : taps(pack(0, 1, -5, 17), pack(58, -10, 4, -1)));
}
GST_GPU_DEVICE uint64_t chroma_taps(int eighths) {
  const int near = min(eighths, 8 - eighths);
  const uint32_t taps = near < 2    ? (near == 0 ? pack(0, 64, 0, 0) : pack(-2, 58, 10, -2))
                        : near == 2 ? pack(-4, 54, 16, -2)
                        : near == 3 ? pack(-6, 46, 28, -4)
                                    : pack(-4, 36, 36, -4);
  return eighths > 4 ? permute(taps, 0, 0x0123) : taps;
}

// A filter for samples that are read in aligned pairs, of which it starts `delay` samples into the
// first.
template <int kTaps>
struct PairFilter {
  GST_GPU_DEVICE PairFilter(uint64_t taps, int delay)
      : weights{static_cast<uint32_t>(taps << 8 * delay),
                static_cast<uint32_t>(taps << 8 * delay >> 32),
                static_cast<uint32_t>(taps >> 32 >> (32 - 8 * delay))} {}

  GST_GPU_DEVICE int operator()(const uint32_t* pairs) const {
    int sum = 0;
    GST_GPU_UNROLL
    for (int i = 0; i <= kTaps / 2; ++i)
      sum = i % 2 == 0 ? dot_pair<false>(pairs[i], weights[i / 2], sum)
                       : dot_pair<true>(pairs[i], weights[i / 2], sum);
    return sum;
  }

  uint32_t weights[3];
};

// Adds the prediction from one picture, with 14 bits, to `sums`. Luma has eight rows, and chroma
// four.
template <int kRows>
GST_GPU_DEVICE void interpolate(const Job& job, const uint16_t* picture, SamplePos at, Mv mv,
                                Strip<kRows>& sums) {
  constexpr bool kIsLuma = kRows == 8;
  constexpr int kTaps = kIsLuma ? 8 : 4;
  constexpr int kShift = kIsLuma ? 2 : 3;
  const WideLayout& layout = job.seq.wide;
  // Far outside the picture, all taps see the same edge sample as they do in the padding.
  at.x =
      clip(at.x + (x_of(mv) >> kShift) - (kTaps / 2 - 1), -3 - kTaps, layout.width >> (kShift - 2));
  at.y = clip(at.y + (y_of(mv) >> kShift) - (kTaps / 2 - 1), 1 - kRows - kTaps,
              layout.height >> (kShift - 2));
  const uint64_t across = kIsLuma ? luma_taps(x_of(mv) & 3) : chroma_taps(x_of(mv) & 7);
  const uint64_t down = kIsLuma ? luma_taps(y_of(mv) & 3) : chroma_taps(y_of(mv) & 7);
  const PairFilter<kTaps> even(across, at.x & 1);
  const PairFilter<kTaps> odd(across, (at.x & 1) + 1);
  const uint16_t* row = picture + (wide_offset_of(job, at) & ~1);

  Strip<kRows> filtered{};
  GST_GPU_UNROLL
  for (int y = 0; y < kRows + kTaps - 1; ++y, row += layout.pitch()) {
    uint32_t pairs[kTaps / 2 + 2];
    GST_GPU_UNROLL
    for (int i = 0; i < kTaps / 2 + 2; ++i) pairs[i] = read<uint32_t>(row + 2 * std::ptrdiff_t{i});
    const int shift = job.seq.bit_depth - 8;
    const int line[4] = {even(pairs) >> shift, odd(pairs) >> shift, even(pairs + 1) >> shift,
                         odd(pairs + 1) >> shift};
    GST_GPU_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      if (y - tap < 0 || y - tap >= kRows) continue;
      GST_GPU_UNROLL
      for (int x = 0; x < 4; ++x)
        filtered.at[y - tap][x] += static_cast<int8_t>(down >> 8 * tap) * line[x];
    }
  }
  GST_GPU_UNROLL
  for (int i = 0; i < 4 * kRows; ++i) sums.at[i / 4][i % 4] += filtered.at[i / 4][i % 4] >> 6;
}

// Returns the index of an mv's picture in the arrays of References.
GST_GPU_DEVICE int slot_of(int list, Mv mv) {
  return list == 0 ? ref_of(mv) : kMaxRefs;
}

// Two lanes predict a cell. Each has four columns of its luma, and one plane of its chroma.
constexpr int luma_group_in(int lane) {
  return 4 * (lane / 2) + lane % 2;
}
constexpr int chroma_group_in(int lane) {
  return kLumaGroups + kCells * (lane % 2) + lane / 2;
}

template <int kRows>
GST_GPU_DEVICE Strip<kRows> predict(const Job& job, SamplePos at, MvPair motion) {
  Strip<kRows> samples{};
  GST_GPU_LOOP
  for (int list = 0; list < 2; ++list) {
    if (is_mv(motion[list]))
      interpolate(job, job.refs.wide[slot_of(list, motion[list])], at, motion[list], samples);
  }
  // One formula gives the results of default and of explicit weights.
  const Weight weight =
      job.refs.has_fade && ref_of(motion[0]) == 0 ? job.refs.fade.planes[at.plane] : Weight{};
  const int factor = lists_of(motion) == 3 ? weight.scale : 2 * weight.scale;
  const int shift = 21 - job.seq.bit_depth;
  const int offset = weight.offset * (1 << 13) + (1 << shift >> 1);
  GST_GPU_UNROLL
  for (int i = 0; i < 4 * kRows; ++i) {
    int& sample = samples.at[i / 4][i % 4];
    sample = clip((sample * factor + offset) >> shift, 0, max_sample_of(job));
  }
  return samples;
}

}  // namespace gstgpu::cudaenc::h265
