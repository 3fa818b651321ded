// Transforms, quantises and reconstructs a macroblock's residual. N lanes share an NxN block, so a
// warp takes eight 4x4 blocks or four 8x8 blocks at a time.
#pragma once

#include "transform.h"

namespace gstgpu::cudaenc {

// A warp's buffers for one macroblock, in shared memory.
struct MbBuffers {
  alignas(16) uint8_t source[kMbSamples];
  // This holds the prediction, and then the reconstruction.
  alignas(16) uint8_t recon[kMbSamples];
  Levels levels;
  // Holds a row for each lane between the two passes of a transform. The odd length avoids bank
  // conflicts.
  int transposed[kWarpSize][9];
  // The coefficients in zigzag order, in 256ths of Qstep.
  int scaled[kWarpSize][9];
  // The DC coefficient of each 4x4 block, where those have a transform of their own.
  int dc[kBlocks];
  // The macroblock's price_of(), the error_cost_of() that, and 65536 divided by that cost.
  int price;
  int error_cost;
  int inverse_error_cost;
};

GST_GPU_DEVICE void load(MbBuffers& buffers, const Job& job, int index, bool intra = false) {
  in_one_lane([&] {
    buffers.price = price_of(job, index, excess_qp_of(job, index, intra));
    buffers.error_cost = error_cost_of(buffers.price);
    // The limit keeps the thresholds for rounding below a whole step.
    buffers.inverse_error_cost = 65536 / max(buffers.error_cost, 72);
  });
  warp_copy<kMbSamples>(buffers.source, mb_samples_of(job.source, index));
}

// For each lane, the number of the first 4x4 block in its NxN block, or kIdle.
using LaneBlocks = Lanes<int>;
inline constexpr int kIdle = -1;

template <int N>
GST_GPU_DEVICE LaneBlocks blocks_from(int first) {
  return per_lane([&](int lane) { return first + lane / N * (N * N / 16); });
}

GST_GPU_DEVICE int to_qsteps(int coefficient, int scale, int shift) {
  const auto steps =
      static_cast<int>(static_cast<uint32_t>(magnitude(coefficient)) * scale >> shift);
  return coefficient < 0 ? -steps : steps;
}

// Transforms `source - recon` into `scaled`. With `separate_dc`, each block's DC goes to `dc`
// instead.
template <int N>
GST_GPU_DEVICE void transform(MbBuffers& buffers, const LaneBlocks& blocks,
                              const Quantiser<N>& quantiser, bool separate_dc) {
  for (const int lane : EachLane()) {
    const int first = offset_in_mb(max(blocks[lane], 0)) + 16 * (lane % N);
    int row[N];
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      row[i] = byte_of(read<uint32_t>(buffers.source + first + (i & 4)), i & 3) -
               byte_of(read<uint32_t>(buffers.recon + first + (i & 4)), i & 3);
    }
    forward_dct(row);
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) buffers.transposed[lane][i] = blocks[lane] == kIdle ? 0 : row[i];
  }
  for (const int lane : EachLane()) {
    const int own = lane % N;
    int column[N];
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) column[i] = buffers.transposed[lane - own + i][own];
    forward_dct(column);
    if (separate_dc && own == 0) {
      buffers.dc[blocks[lane]] = column[0];
      column[0] = 0;
    }
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      const int position = quantiser.scales->scan[i][own];
      buffers.scaled[lane - own + position / N][position % N] = to_qsteps(
          column[i], quantiser.scales->quant[own][i], (N == 4 ? 7 : 8) + quantiser.qp_div6);
    }
  }
}

// A model of what entropy coding takes, in sixteenths of a bit. It was fitted to camera footage.
struct RateCosts {
  // The cost of having any level in a block, and in a group of blocks that share a bit of the cbp.
  int block;
  int group;
  // The cost of a zero before the last level, and of a level of 1, where levels are rare.
  int zero;
  int one;
  // The extra cost of each doubling of a level.
  int doubling;
  // In a run of positions that all have a level, a zero costs this much more and a level this much
  // less.
  int dense_zero;
  int dense_one;
  // From the first position to the last, a level gets this much dearer.
  int late_one;
};

template <int N>
GST_GPU_DEVICE RateCosts rate_costs_of(bool intra) {
  if (intra) {
    return {.block = N == 4 ? 28 : 16,
            .group = 0,
            .zero = 8,
            .one = N == 4 ? 40 : 36,
            .doubling = 24,
            .dense_zero = 12,
            .dense_one = 8,
            .late_one = N == 4 ? 0 : 20};
  }
  return {.block = 32,
          .group = N == 4 ? 80 : 0,
          .zero = N == 4 ? 10 : 8,
          .one = 68,
          .doubling = 42,
          .dense_zero = 4,
          .dense_one = 12,
          .late_one = 0};
}

// Returns the RD cost of an error in 256ths of Qstep. It saturates at eight steps, because no
// larger error is ever left uncoded.
GST_GPU_DEVICE int cost_of_error(int error, int error_cost) {
  const auto limited = static_cast<uint32_t>(min(magnitude(error), 2047));
  return static_cast<int>(limited * limited * error_cost >> 16);
}

// Below the High profile, CAVLC can code only slightly larger levels than this.
inline constexpr int kMaxLevel = 2047;

// A lane's level `i` goes to `levels[first[lane] + i * step]`, unless `levels` is null.
struct Destination {
  int16_t* levels;
  Lanes<int> first;
  int step;
};

// Quantises `scaled` with rate-distortion optimisation, and returns the RD cost. Each level is
// rounded by its cost in bits. Each block then ends at the position where the sum of the levels'
// gains is highest, and a group of blocks that gains too little is zeroed. kGroupLanes lanes share
// a bit of the cbp.
template <int N, int kGroupLanes>
GST_GPU_DEVICE int quantise(const MbBuffers& buffers, const RateCosts& rates,
                            const Destination& to) {
  struct LaneLevels {
    int levels[N];
    int uncoded_cost;
    // The RD cost that coding the lane's levels saves over zeroing them.
    int gain;
    // The minimum of `-gain * 64 + position` over the positions at which the block could end.
    int best_end;
  };
  const int error_cost = buffers.error_cost;
  const int inverse = buffers.inverse_error_cost;
  // These are thresholds for rounding up, in 256ths of Qstep. Against an error of f steps, one of
  // 1 - f saves (2f - 1) * error_cost, which has to pay for the larger level's bits.
  const int up_from_one = 128 + (128 * rates.doubling * inverse >> 16);
  const int up_from_more = 128 + (48 * rates.doubling * inverse >> 16);
  // No smaller coefficient becomes a level.
  constexpr int kMinSize = 144;

  Lanes<LaneLevels> lanes{};
  Lanes<int> density{};
  for (const int lane : EachLane()) {
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      const int value = lanes[lane].levels[i] = buffers.scaled[lane][i];
      lanes[lane].uncoded_cost += cost_of_error(value, error_cost);
      density[lane] += int{magnitude(value) >= kMinSize};
    }
  }
  if (ballot([&](int lane) { return density[lane] > 0; }) == 0) {
    for (const int lane : EachLane()) {
      if (!to.levels || to.first[lane] == kIdle) continue;
      GST_GPU_UNROLL
      for (int i = 0; i < N; ++i) to.levels[to.first[lane] + i * to.step] = 0;
    }
    return warp_sum([&](int lane) { return lanes[lane].uncoded_cost; });
  }

  for (const int lane : EachLane()) {
    LaneLevels& own = lanes[lane];
    own.best_end = kInfiniteCost;
    const int zero = rates.zero + rates.dense_zero * density[lane] / N;
    const int one = rates.one + (rates.late_one * (lane % N) - rates.dense_one * density[lane]) / N;
    const int up_from_zero = max(128 + (96 * (one - zero) * inverse >> 16), kMinSize);
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      const int value = own.levels[i];
      const int size = magnitude(value);
      if (size < up_from_zero) {
        own.levels[i] = 0;
        own.gain -= zero;
        continue;
      }
      const int level =
          min(max((size + 256 - (size < 512 ? up_from_one : up_from_more)) >> 8, 1), kMaxLevel);
      own.levels[i] = value < 0 ? -level : level;
      own.gain += cost_of_error(size, error_cost) -
                  cost_of_error(min(size - 256 * level, 256), error_cost) - one -
                  rates.doubling * top_bit(level);
      own.best_end = min(own.best_end, -own.gain * 64 + lane % N * N + i);
    }
  }

  const Lanes<int> before = exclusive_scan<N>(per_lane([&](int lane) { return lanes[lane].gain; }));
  const Lanes<int> end = group_min<N>(
      per_lane([&](int lane) { return lanes[lane].best_end + 64 * (rates.block - before[lane]); }));
  const Lanes<int> gain = group_sum<kGroupLanes>(
      per_lane([&](int lane) { return lane % N == 0 ? max(-(end[lane] >> 6), 0) : 0; }));
  for (const int lane : EachLane()) {
    if (!to.levels || to.first[lane] == kIdle) continue;
    const int last = end[lane] < 0 && gain[lane] > rates.group ? end[lane] & 63 : -1;
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      to.levels[to.first[lane] + i * to.step] =
          static_cast<int16_t>(lane % N * N + i <= last ? lanes[lane].levels[i] : 0);
    }
  }
  return warp_sum([&](int lane) {
    return lanes[lane].uncoded_cost -
           (lane % kGroupLanes == 0 ? max(gain[lane] - rates.group, 0) : 0);
  });
}

// Transforms and quantises the lanes' blocks into `levels`. Returns the RD cost, as all the
// quantise functions do.
template <int N, int kGroupLanes>
GST_GPU_DEVICE int quantise_blocks(MbBuffers& buffers, const LaneBlocks& blocks,
                                   const Quantiser<N>& quantiser, const RateCosts& rates,
                                   bool separate_dc, int16_t* levels) {
  transform(buffers, blocks, quantiser, separate_dc);
  const Lanes<int> first = per_lane(
      [&](int lane) { return blocks[lane] == kIdle ? kIdle : 16 * blocks[lane] + lane % N * N; });
  return quantise<N, kGroupLanes>(buffers, rates, {levels, first, 1});
}

// Dequantises the levels and adds their inverse transform to `recon` (8.5.12, 8.5.13). With
// `separate_dc`, each block's DC comes from `dc`. Returns false if a value exceeds the 16 bits that
// the standard lets a decoder use.
template <int N>
GST_GPU_DEVICE bool reconstruct(MbBuffers& buffers, const LaneBlocks& blocks,
                                const Quantiser<N>& quantiser, bool separate_dc) {
  Lanes<int> peak{};
  for (const int lane : EachLane()) {
    if (blocks[lane] == kIdle) continue;
    const int own = lane % N;
    int row[N];
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      const int level = buffers.levels.at[16 * blocks[lane] + quantiser.scales->scan[own][i]];
      row[i] = level * quantiser.scales->dequant[own][i] << quantiser.qp_div6;
      if (N == 8) row[i] = (row[i] + 2) >> 2;
    }
    if (separate_dc && own == 0) row[0] = buffers.dc[blocks[lane]];
    inverse_dct(row);
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) {
      buffers.transposed[lane][i] = row[i];
      peak[lane] = max(peak[lane], magnitude(row[i]));
    }
  }
  for (const int lane : EachLane()) {
    if (blocks[lane] == kIdle) continue;
    const int own = lane % N;
    int column[N];
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i) column[i] = buffers.transposed[lane - own + i][own];
    inverse_dct(column);
    uint8_t* sample = buffers.recon + (offset_in_mb(blocks[lane]) + own);
    GST_GPU_UNROLL
    for (int i = 0; i < N; ++i, sample += 16) {
      *sample = clip_sample(*sample + ((column[i] + 32) >> 6));
      peak[lane] = max(peak[lane], magnitude(column[i]));
    }
  }
  return ballot([&](int lane) { return peak[lane] > INT16_MAX - 32; }) == 0;
}

// Transforms and quantises all luma of a macroblock whose prediction is complete.
template <int N>
GST_GPU_DEVICE int quantise_luma(MbBuffers& buffers, const Quantiser<N>& quantiser,
                                 const RateCosts& rates, bool separate_dc, int16_t* levels) {
  int cost = 0;
  GST_GPU_LOOP
  for (int first = 0; first < kLumaBlocks; first += 2 * N) {
    cost += quantise_blocks<N, N == 4 ? 16 : 8>(buffers, blocks_from<N>(first), quantiser, rates,
                                                separate_dc, levels);
  }
  return cost;
}

template <int N>
GST_GPU_DEVICE bool reconstruct_luma(MbBuffers& buffers, const Quantiser<N>& quantiser,
                                     bool separate_dc) {
  bool in_range = true;
  GST_GPU_LOOP
  for (int first = 0; first < kLumaBlocks; first += 2 * N)
    in_range &= reconstruct(buffers, blocks_from<N>(first), quantiser, separate_dc);
  return in_range;
}

// Returns one coefficient of the 2x2 or 4x4 Hadamard transform of `value(x, y)`.
template <int kSide, typename Value>
GST_GPU_DEVICE int hadamard(int column, int row, Value value) {
  constexpr int kNegated = kSide == 2 ? 0x20 : 0xA6C0;
  int sum = 0;
  GST_GPU_UNROLL
  for (int i = 0; i < kSide * kSide; ++i) {
    const int term = value(i % kSide, i / kSide);
    const int sign = bit(kNegated, 4 * column + i % kSide) ^ bit(kNegated, 4 * row + i / kSide);
    sum += sign != 0 ? -term : term;
  }
  return sum;
}

GST_GPU_DEVICE void clear_scaled(MbBuffers& buffers) {
  for (const int lane : EachLane()) {
    GST_GPU_UNROLL
    for (int i = 0; i < 4; ++i) buffers.scaled[lane][i] = 0;
  }
}

GST_GPU_DEVICE int quantise_luma_16x16(MbBuffers& buffers, const Quantiser<4>& quantiser) {
  const RateCosts rates = rate_costs_of<4>(true);
  const int cost = quantise_luma(buffers, quantiser, rates, true, buffers.levels.at);
  clear_scaled(buffers);
  for (const int lane : EachLane()) {
    if (lane >= 16) continue;
    const int sum =
        hadamard<4>(lane % 4, lane / 4, [&](int x, int y) { return buffers.dc[block_at(x, y)]; });
    const int position = quantiser.scales->scan[lane / 4][lane % 4];
    buffers.scaled[position / 4][position % 4] =
        to_qsteps(sum, quantiser.scales->quant[0][0], 9 + quantiser.qp_div6);
  }
  const Lanes<int> first = per_lane([](int lane) { return lane < 4 ? 64 * lane : kIdle; });
  return cost + quantise<4, 4>(buffers, rates, {buffers.levels.at, first, 16});
}

GST_GPU_DEVICE bool reconstruct_luma_16x16(MbBuffers& buffers, const Quantiser<4>& quantiser) {
  for (const int lane : EachLane()) {
    if (lane >= 16) continue;
    const int sum = hadamard<4>(lane % 4, lane / 4, [&](int x, int y) {
      return buffers.levels.at[size_t{16} * quantiser.scales->scan[y][x]];
    });
    buffers.dc[block_at(lane % 4, lane / 4)] =
        ((sum * quantiser.scales->dequant[0][0] << quantiser.qp_div6) + 2) >> 2;
  }
  return reconstruct_luma(buffers, quantiser, true);
}

GST_GPU_DEVICE int quantise_chroma(MbBuffers& buffers, const Quantiser<4>& quantiser, bool intra) {
  RateCosts rates = rate_costs_of<4>(intra);
  rates.group = 40;
  const int cost = quantise_blocks<4, kWarpSize>(buffers, blocks_from<4>(kLumaBlocks), quantiser,
                                                 rates, true, buffers.levels.at);
  clear_scaled(buffers);
  for (const int lane : EachLane()) {
    if (lane >= 8) continue;
    const int* dc = buffers.dc + kLumaBlocks + (lane & 4);
    const int sum =
        hadamard<2>(lane & 1, lane >> 1 & 1, [&](int x, int y) { return dc[2 * y + x]; });
    buffers.scaled[lane & 4][lane & 3] =
        to_qsteps(sum, quantiser.scales->quant[0][0], 8 + quantiser.qp_div6);
  }
  rates.block = 8;
  rates.group = 0;
  const Lanes<int> first =
      per_lane([](int lane) { return lane == 0 || lane == 4 ? kLumaSamples + 16 * lane : kIdle; });
  return cost + quantise<4, 8>(buffers, rates, {buffers.levels.at, first, 16});
}

GST_GPU_DEVICE bool reconstruct_chroma(MbBuffers& buffers, const Quantiser<4>& quantiser) {
  for (const int lane : EachLane()) {
    if (lane >= 8) continue;
    const int sum = hadamard<2>(lane & 1, lane >> 1 & 1, [&](int x, int y) {
      return buffers.levels.at[kLumaSamples + 16 * ((lane & 4) + 2 * y + x)];
    });
    buffers.dc[kLumaBlocks + lane] =
        (sum * quantiser.scales->dequant[0][0] << quantiser.qp_div6) >> 1;
  }
  return reconstruct(buffers, blocks_from<4>(kLumaBlocks), quantiser, true);
}

// The RD cost of the distortion between `source` and `recon`.
struct Distortion {
  int luma;
  int chroma;

  GST_GPU_DEVICE int total() const { return luma + chroma; }
};

GST_GPU_DEVICE Distortion distortion_of(const Job& job, const MbBuffers& buffers, int qp) {
  const auto error_in = [&](int first, int words) {
    return warp_sum([&](int lane) {
      int sum = 0;
      GST_GPU_UNROLL
      for (int i = 0; i < words; ++i) {
        const int at = first + 4 * (lane + kWarpSize * i);
        sum = ssd(read<uint32_t>(buffers.source + at), read<uint32_t>(buffers.recon + at), sum);
      }
      return sum;
    });
  };
  return {cost_of_ssd(error_in(0, 2), qp, buffers.error_cost),
          cost_of_ssd(error_in(kLumaSamples, 1), chroma_qp_of(job, qp), buffers.error_cost)};
}

// Below these RD costs of the distortion, a residual hardly ever pays for itself.
GST_GPU_DEVICE bool is_luma_worth_coding(const Job& job, const Distortion& distortion) {
  return distortion.luma >= (job.is_b_picture() ? 32 : 16) * kBitCost;
}
GST_GPU_DEVICE bool is_chroma_worth_coding(const Distortion& distortion) {
  return distortion.chroma >= 10 * kBitCost;
}

}  // namespace gstgpu::cudaenc
