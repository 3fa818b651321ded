// Intra prediction (8.3), and the choice among its modes.
#pragma once

#include "cost.h"

namespace gstgpu::cudaenc {

// The neighbouring samples that a macroblock is predicted from. Unavailable ones are zero.
struct IntraEdges {
  // The row above: 16 of luma and 8 more to the right, then 8 of Cb and 8 of Cr.
  alignas(4) uint8_t top[40];
  // The column on the left: 16 of luma, 8 of Cb and 8 of Cr.
  alignas(4) uint8_t left[32];
  // The sample above and to the left, for each plane.
  uint8_t corner[4];
};

GST_GPU_DEVICE void load(IntraEdges& edges, const Job& job, const MbPos& pos,
                         const uint8_t* picture) {
  const uint8_t* own = mb_samples_of(picture, pos.index);
  const std::ptrdiff_t up = -std::ptrdiff_t{job.seq.mb_width} * kMbSamples;
  for (const int lane : EachLane()) {
    const int last_in_row =
        lane < 16 ? 16 * lane + 15 : kLumaSamples + 16 * (lane & 7) + (lane & 8) + 7;
    const bool right = lane == 4 || lane == 5;
    const int first = lane < 4 ? 240 + 4 * lane
                      : right  ? kMbSamples + 224 + 4 * lane
                               : 344 + 4 * lane;
    // All three loads come before the stores, so that they overlap.
    const uint8_t left = pos.has_left ? own[last_in_row - kMbSamples] : 0;
    const uint32_t top = lane < 10 && (right ? pos.has_top_right : pos.has_top)
                             ? read<uint32_t>(own + up + first)
                             : 0U;
    const uint8_t corner = lane < 3 && pos.has_top && pos.has_left
                               ? own[up - kMbSamples + (lane == 0 ? 255 : 367 + 8 * lane)]
                               : 0;
    edges.left[lane] = left;
    if (lane < 10) write(edges.top + 4 * size_t(lane), top);
    if (lane < 3) edges.corner[lane] = corner;
  }
}

// Intra16x16PredMode (table 8-4). Chroma has the same modes under other numbers.
enum Intra16x16Mode { kVertical, kHorizontal, kDc, kPlane };

// Converts an Intra16x16Mode to intra_chroma_pred_mode.
GST_GPU_DEVICE int chroma_mode_code(int mode) {
  return mode == kVertical ? 2 : mode == kDc ? 0 : mode;
}

GST_GPU_DEVICE bool is_mode_available(const MbPos& pos, int mode) {
  return (pos.has_top || mode == kHorizontal || mode == kDc) &&
         (pos.has_left || mode == kVertical || mode == kDc);
}

GST_GPU_DEVICE bool avoids_top_right(const Job& job) {
  return job.pic.idr && job.tools.avoids_top_right;
}

// Returns the DC prediction. `top` and `left` are each the sum of 2^log_count samples.
GST_GPU_DEVICE int dc_of(int top, int left, bool has_top, bool has_left, int log_count) {
  const int shift = log_count + (has_top && has_left ? 1 : 0);
  if (!has_top && !has_left) return 128;
  return ((has_top ? top : 0) + (has_left ? left : 0) + (1 << shift >> 1)) >> shift;
}

template <int kSize>
GST_GPU_DEVICE Block predict_plane(const uint8_t* top, const uint8_t* left, int corner, int x,
                                   int y) {
  constexpr int kHalf = kSize / 2;
  const auto slope = [&](const uint8_t* side) {
    int sum = kHalf * (side[kSize - 1] - corner);
    GST_GPU_UNROLL
    for (int i = 1; i < kHalf; ++i) sum += i * (side[kHalf - 1 + i] - side[kHalf - 1 - i]);
    return ((kSize == 16 ? 5 : 34) * sum + 32) >> 6;
  };
  const int across = slope(top);
  const int down = slope(left);
  const int first = 16 * (top[kSize - 1] + left[kSize - 1] + 1) + across * (x + 1 - kHalf) +
                    down * (y + 1 - kHalf);
  Block block{};
  GST_GPU_UNROLL
  for (int i = 0; i < 16; ++i) {
    block.rows[i / 4] |=
        static_cast<uint32_t>(clip_sample((first + across * (i % 4) + down * (i / 4)) >> 5))
        << 8 * (i % 4);
  }
  return block;
}

// Returns one 4x4 block of the prediction of 16x16 luma (8.3.3) or of 8x8 chroma (8.3.4).
template <int kSize>
GST_GPU_DEVICE Block predict_intra_block(const IntraEdges& edges, const MbPos& pos, int mode,
                                         int block) {
  const int plane = kSize == 16 ? 0 : 1 + (block >> 2 & 1);
  const uint8_t* top = edges.top + (plane == 0 ? 0 : 16 + 8 * plane);
  const uint8_t* left = edges.left + (plane == 0 ? 0 : 8 + 8 * plane);
  const int x = 4 * (kSize == 16 ? block_x(block) : block & 1);
  const int y = 4 * (kSize == 16 ? block_y(block) : block >> 1 & 1);
  if (mode == kPlane) return predict_plane<kSize>(top, left, edges.corner[plane], x, y);
  if (mode == kHorizontal)
    return {
        {repeated(left[y]), repeated(left[y + 1]), repeated(left[y + 2]), repeated(left[y + 3])}};

  uint32_t row = read<uint32_t>(top + x);
  if (mode == kDc && kSize == 16) {
    int sums[2] = {};
    GST_GPU_UNROLL
    for (int i = 0; i < 16; i += 4) {
      sums[0] = sad(read<uint32_t>(top + i), 0, sums[0]);
      sums[1] = sad(read<uint32_t>(left + i), 0, sums[1]);
    }
    row = repeated(dc_of(sums[0], sums[1], pos.has_top, pos.has_left, 4));
  } else if (mode == kDc) {
    // A chroma block off the diagonal uses only the side that it touches, if that is available.
    row = repeated(dc_of(sad(row, 0, 0), sad(read<uint32_t>(left + y), 0, 0),
                         pos.has_top && !(y > x && pos.has_left),
                         pos.has_left && !(x > y && pos.has_top), 2));
  }
  return {{row, row, row, row}};
}

GST_GPU_DEVICE void predict_luma_16x16(const IntraEdges& edges, const MbPos& pos, int mode,
                                       uint8_t* pixels) {
  for (const int lane : EachLane()) {
    if (lane < kLumaBlocks)
      write_block(pixels, lane, predict_intra_block<16>(edges, pos, mode, lane));
  }
}

GST_GPU_DEVICE void predict_chroma(const IntraEdges& edges, const MbPos& pos, int mode,
                                   uint8_t* pixels) {
  for (const int lane : EachLane()) {
    const int block = kLumaBlocks + lane;
    if (block < kBlocks)
      write_block(pixels, block, predict_intra_block<8>(edges, pos, mode, block));
  }
}

// In the nine modes of Intra 4x4 and 8x8 (8.3.1.2, 8.3.2.2), each predicted sample is an edge
// sample, a filtered mean of two or three of them, or the DC. The edge runs up the left side,
// through the corner and along the top. IntraNxN::values holds all of these, and a tap is an index
// into it.
inline constexpr int kMeansOfTwo = 32;
inline constexpr int kMeansOfThree = 64;
inline constexpr int kDcTap = 31;
inline constexpr int kModes = 9;

constexpr int tap_of(int size, int mode, int x, int y) {
  const auto top = [&](int i) { return size + 1 + i; };
  const auto left = [&](int i) { return size - 1 - i; };
  switch (mode) {
    case 0: return top(x);
    case 1: return left(y);
    case 2: return kDcTap;
    case 3: return kMeansOfThree + top(x + y + 1);
    case 4: return kMeansOfThree + size + x - y;
    case 5:
      if (2 * x < y) return kMeansOfThree + left(y - 2 * x - 2);
      return (y % 2 == 0 ? kMeansOfTwo : kMeansOfThree) + top(x - y / 2 - 1);
    case 6:
      if (2 * y < x) return kMeansOfThree + top(x - 2 * y - 2);
      return x % 2 == 0 ? kMeansOfTwo + left(y - x / 2) : kMeansOfThree + left(y - x / 2 - 1);
    case 7: return y % 2 == 0 ? kMeansOfTwo + top(x + y / 2) : kMeansOfThree + top(x + y / 2 + 1);
    default:
      if (x + 2 * y > 2 * size - 3) return left(size - 1);
      return (x % 2 == 0 ? kMeansOfTwo : kMeansOfThree) + left(y + x / 2 + 1);
  }
}

// For each mode, the taps of the four 4x4 parts of an 8x8 block, and then those of a 4x4 block.
struct alignas(16) Taps {
  uint8_t at[kModes][5][16];
};

constexpr Taps make_taps() {
  Taps taps{};
  for (int mode = 0; mode < kModes; ++mode) {
    for (int i = 0; i < 16; ++i) {
      taps.at[mode][4][i] = tap_of(4, mode, i % 4, i / 4);
      for (int part = 0; part < 4; ++part)
        taps.at[mode][part][i] = tap_of(8, mode, 4 * (part % 2) + i % 4, 4 * (part / 2) + i / 4);
    }
  }
  return taps;
}

GST_GPU_TABLE Taps kTaps = make_taps();

// Chooses the modes of Intra 4x4 or Intra 8x8 and predicts with them, in steps that respect the
// standard's order. A step has one 8x8 block or up to two 4x4 blocks. It lives in shared memory.
struct IntraNxN {
  Taps taps;
  IntraEdges edges;
  uint8_t values[2][96];
  // The mode of each 4x4 block, after a row and a column for the neighbouring macroblocks. Those
  // are -1 where unavailable.
  int8_t modes[5][5];

  template <int N>
  static constexpr int kSteps = N == 4 ? 10 : 4;

  // Returns the first or the second block of a step, or -1 if there is none.
  template <int N>
  static GST_GPU_DEVICE int block_of(int step, int which) {
    if (N == 8) return which == 0 ? 4 * step : -1;
    const int y = step / 2 - which;
    return which < 2 && y >= 0 && y < 4 && step - 2 * y < 4 ? block_at(step - 2 * y, y) : -1;
  }

  struct Sides {
    bool top;
    bool left;
  };
  static GST_GPU_DEVICE Sides sides_of(const MbPos& pos, int block) {
    return {pos.has_top || block_y(block) > 0, pos.has_left || block_x(block) > 0};
  }

  template <int N>
  GST_GPU_DEVICE int edge_sample(const MbPos& pos, const uint8_t* pixels, int block, int i) const {
    const int right = block_x(block) + N / 4;
    const bool has_top_right = block_y(block) == 0
                                   ? (right < 4 ? pos.has_top : pos.has_top_right)
                                   : right < 4 && block_at(right, block_y(block) - 1) < block;
    const int x = 4 * block_x(block) + clip(i - N - 1, -1, has_top_right ? 2 * N - 1 : N - 1);
    const int y = 4 * block_y(block) + max(N - 1 - i, -1);
    if (y < 0) return x < 0 ? edges.corner[0] : edges.top[x];
    return x < 0 ? edges.left[y] : pixels[16 * y + x];
  }

  // Fills `values` for a step's blocks. Intra 8x8 filters its edge first (8.3.2.2.1).
  template <int N>
  GST_GPU_DEVICE void prepare(const MbPos& pos, const uint8_t* pixels, const Lanes<int>& blocks) {
    constexpr int kLanes = 4 * N;
    const auto before = [](int lane) { return lane % kLanes > 0 ? lane - 1 : lane; };
    const auto after = [](int lane) { return lane % kLanes < 3 * N ? lane + 1 : lane; };
    Lanes<int> edge = per_lane([&](int lane) {
      return edge_sample<N>(pos, pixels, max(blocks[lane], 0), min(lane % kLanes, 3 * N));
    });
    if constexpr (N == 8) {
      edge = per_lane([&](int lane) {
        const Sides sides = sides_of(pos, blocks[lane]);
        const bool no_corner = !sides.top || !sides.left;
        return (edge.of(no_corner && lane == N + 1 ? lane : before(lane)) + 2 * edge[lane] +
                edge.of(no_corner && lane == N - 1 ? lane : after(lane)) + 2) >>
               2;
      });
    }
    const Lanes<int> sums = group_sum<kLanes>(per_lane([&](int lane) {
      const int i = lane % kLanes;
      return i < N ? edge[lane] << 16 : i > N && i <= 2 * N ? edge[lane] : 0;
    }));
    for (const int lane : EachLane()) {
      const int i = lane % kLanes;
      const int previous = edge.of(before(lane));
      const int next = edge.of(after(lane));
      uint8_t* own = values[lane / kLanes];
      if (i <= 3 * N) {
        own[i] = edge[lane];
        own[kMeansOfTwo + i] = (edge[lane] + next + 1) >> 1;
        own[kMeansOfThree + i] = (previous + 2 * edge[lane] + next + 2) >> 2;
      } else if (i == 3 * N + 1) {
        const Sides sides = sides_of(pos, max(blocks[lane], 0));
        own[kDcTap] =
            dc_of(sums[lane] & 0xFFFF, sums[lane] >> 16, sides.top, sides.left, N == 4 ? 2 : 3);
      }
    }
  }

  // Returns predIntra4x4PredMode (8.3.1.1), which serves for 8x8 blocks too.
  GST_GPU_DEVICE int predicted_mode(int block) const {
    const int lower =
        min(modes[block_y(block)][block_x(block) + 1], modes[block_y(block) + 1][block_x(block)]);
    return lower < 0 ? kDc : lower;
  }

  // Writes the best prediction of a step's blocks to `recon`, and their modes to `mb`. Edge samples
  // inside the macroblock come from `neighbours`. Returns the number of blocks whose mode is not
  // the predicted one.
  template <int N>
  GST_GPU_DEVICE int predict(const Job& job, const MbPos& pos, int step, int lambda,
                             const uint8_t* source, const uint8_t* neighbours, uint8_t* recon,
                             Macroblock& mb) {
    constexpr int kLanes = 4 * N;
    const Lanes<int> blocks = per_lane([&](int lane) { return block_of<N>(step, lane / kLanes); });
    prepare<N>(pos, neighbours, blocks);

    struct Candidate {
      int mode;
      int predicted;
      Block samples;
    };
    const Lanes<Candidate> candidates = per_lane([&](int lane) {
      Candidate candidate{
          N == 4 ? min(lane % 16, kModes - 1) : lane / 4, predicted_mode(max(blocks[lane], 0)), {}};
      // A warp can try only eight modes of an 8x8 block, so it leaves out one that runs across the
      // predicted direction.
      if (N == 8 &&
          candidate.mode >= static_cast<int>(0x787834878ULL >> 4 * candidate.predicted & 15))
        ++candidate.mode;
      const auto chosen = read<Words<4>>(taps.at[candidate.mode][N == 4 ? 4 : lane % 4]);
      GST_GPU_UNROLL
      for (int i = 0; i < 16; ++i) {
        candidate.samples.rows[i / 4] |=
            uint32_t{values[lane / kLanes][byte_of(chosen.at[i / 4], i % 4)]} << 8 * (i % 4);
      }
      return candidate;
    });
    const auto part_in = [&](int lane) { return max(blocks[lane], 0) + (N == 4 ? 0 : lane % 4); };
    const Lanes<int> satds = group_sum<N * N / 16>(per_lane([&](int lane) {
      return satd(satd_target(read_block(source, part_in(lane))), candidates[lane].samples);
    }));
    const Lanes<int> best = group_min<kLanes>(per_lane([&](int lane) {
      constexpr int kNeedsTop = 0b0'1111'1001;
      constexpr int kNeedsLeft = 0b1'0111'0010;
      const int mode = candidates[lane].mode;
      const Sides sides = sides_of(pos, max(blocks[lane], 0));
      // The edge's filter brings the first sample of the top right into all but three modes.
      constexpr int kNeedsTopRight = 0b0'1011'1101;
      const bool avoids = N == 8 && step == 1 && pos.has_top_right && avoids_top_right(job);
      if (bit((sides.top ? 0 : kNeedsTop) | (sides.left ? 0 : kNeedsLeft) |
                  (avoids ? kNeedsTopRight : 0),
              mode) != 0)
        return INT_MAX;
      return (kBitCost * satds[lane] + (mode == candidates[lane].predicted ? 0 : 3 * lambda)) *
                 kWarpSize +
             (N == 4 ? lane : lane & ~3);
    }));

    const auto wins = [&](int lane) {
      return blocks[lane] >= 0 && best[lane] % kWarpSize == (N == 4 ? lane : lane & ~3);
    };
    for (const int lane : EachLane()) {
      if (!wins(lane)) continue;
      const Candidate& candidate = candidates[lane];
      const int part = part_in(lane);
      write_block(recon, part, candidate.samples);
      modes[block_y(part) + 1][block_x(part) + 1] = static_cast<int8_t>(candidate.mode);
      mb.intra_modes[part] = candidate.mode;
      mb.rem_intra_modes[part] =
          candidate.mode == candidate.predicted
              ? kPredictedMode
              : candidate.mode - (candidate.mode > candidate.predicted ? 1 : 0);
    }
    return popcount(ballot([&](int lane) {
             return wins(lane) && candidates[lane].mode != candidates[lane].predicted;
           })) /
           (N * N / 16);
  }

  // Loads the edges from `picture`, and the modes of the neighbouring macroblocks from `coded`. If
  // that is null, they count as DC. A whole wavefront waits for this, so all loads go out together.
  GST_GPU_DEVICE void load_neighbours(const Job& job, const MbPos& pos, const uint8_t* picture,
                                      const Macroblock* coded) {
    struct Neighbour {
      MbType type;
      int mode;
    };
    const auto is_available = [&](int lane) { return lane < 4 ? pos.has_top : pos.has_left; };
    const Lanes<Neighbour> neighbours = per_lane([&](int lane) -> Neighbour {
      if (lane >= 8 || !coded || !is_available(lane)) return {kSkip, kDc};
      const Macroblock& other = coded[pos.index - (lane < 4 ? job.seq.mb_width : 1)];
      return {other.type, other.intra_modes[lane < 4 ? block_at(lane, 3) : block_at(3, lane - 4)]};
    });
    load(edges, job, pos, picture);
    for (const int lane : EachLane()) {
      if (lane >= 8) continue;
      const Neighbour& other = neighbours[lane];
      const int mode = other.type == kI4x4 || other.type == kI8x8 ? other.mode : kDc;
      (lane < 4 ? modes[0][lane + 1] : modes[lane - 3][0]) =
          static_cast<int8_t>(is_available(lane) ? mode : -1);
    }
  }
};

}  // namespace gstgpu::cudaenc
