// Intra prediction (8.4.4.2), and the rate of its modes (8.4.2).
#pragma once

#include "quality.h"
#include "tile.h"

namespace gstgpu::cudaenc::h265 {

inline constexpr int kPlanar = 0;
inline constexpr int kDc = 1;
inline constexpr int kFirstAngle = 2;
inline constexpr int kHorizontalMode = 10;
inline constexpr int kVerticalMode = 26;
inline constexpr int kLastAngle = 34;
// The intra_chroma_pred_mode that takes the luma mode.
inline constexpr int kDerivedChroma = 4;

// The samples around a CTU. In each plane they run up the left side to the corner, and then along
// the top to the end of the next CTU.
struct Border {
  uint16_t at[3][3 * kCtuSize + 2];
};

// `sample_at` takes a SamplePos inside the picture.
template <typename SampleAt>
GST_GPU_DEVICE void load_border(Border& border, const Job& job, const CtuPos& pos, int first_plane,
                                int end_plane, SampleAt sample_at) {
  for (const int lane : EachLane()) {
    GST_GPU_LOOP
    for (int plane = first_plane; plane < end_plane; ++plane) {
      const int shift = plane == 0 ? 0 : 1;
      const int size = kCtuSize >> shift;
      GST_GPU_UNROLL
      for (int round = 0; round < 4; ++round) {
        const int i = kWarpSize * round + lane;
        if (i > 3 * size) continue;
        const int x = size * pos.x - 1 + max(i - size, 0);
        const int y = size * pos.y - 1 + max(size - i, 0);
        border.at[plane][i] =
            sample_at(SamplePos{plane, clip(x, 0, (job.seq.wide.width >> shift) - 1),
                                clip(y, 0, (job.seq.wide.height >> shift) - 1)});
      }
    }
  }
}
GST_GPU_DEVICE void load_source_border(Border& border, const Job& job, const CtuPos& pos,
                                       int first_plane, int end_plane) {
  load_border(border, job, pos, first_plane, end_plane, [&](SamplePos at) {
    return source_sample(job, job.source, source_offset_of(job, at));
  });
}

// The neighbouring samples of some Blocks. Each block's run as in a Border, with the corner at
// index 0. Luma blocks from 8x8 on have a smoothed copy.
class Edges {
 public:
  // Samples inside the CTU come from `picture`.
  GST_GPU_DEVICE void load(const Job& job, const CtuPos& pos, const Blocks& blocks,
                           const Tile& picture, const Border& border) {
    const int size = 1 << blocks.log2;
    // The lanes of a block share its samples.
    const int lanes = kWarpSize / blocks.count;
    for (const int lane : EachLane()) {
      const int block = lane / lanes;
      const int group = blocks.first_group + block * blocks.stride;
      const int plane = plane_of(group);
      const int x = 4 * z_x(plane == 0 ? group : group % kCells);
      const int y = 4 * z_y(plane == 0 ? group : group % kCells);
      const Range range = available_range(pos, x, y, size, plane == 0 ? 0 : 1);
      const uint16_t* inside = picture.at + Tile::offset_of(group);
      const uint16_t* corner = border.at[plane] + (plane == 0 ? kCtuSize : kCtuSize / 2);
      for (int i = lane % lanes - 2 * size; i <= 2 * size; i += lanes) {
        // The available samples are one run, so substitution (8.4.4.2.2) repeats its ends.
        const int index = clip(i, range.first, range.last);
        const int right = max(index, 0) - 1;
        const int down = max(-index, 0) - 1;
        at_[offset_of(blocks, block) + i] = range.first > range.last ? 1 << job.seq.bit_depth >> 1
                                            : y + down < 0           ? corner[x + right + 1]
                                            : x + right < 0 ? corner[-1 - y - down]
                                                            : inside[down * kCtuSize + right];
      }
    }
    const Lanes<int> sums = group_sum(per_lane([&](int lane) {
                                        const uint16_t* edge =
                                            at_ + offset_of(blocks, lane / lanes);
                                        int sum = 0;
                                        for (int i = 1 + lane % lanes; i <= size; i += lanes)
                                          sum += edge[i] + edge[-i];
                                        return sum;
                                      }),
                                      lanes);
    for (const int lane : EachLane()) {
      if (lane % lanes == 0) means_[lane / lanes] = (sums[lane] + size) >> (blocks.log2 + 1);
      if (!blocks.is_chroma() && size > 4) smooth(job, blocks, lane / lanes, lane % lanes, lanes);
    }
  }

  // Predicts group `index` of the blocks.
  GST_GPU_DEVICE Square predict(const Job& job, const Blocks& blocks, int index, int mode) const {
    const int log2 = blocks.log2;
    const int block = blocks.block_of(index);
    const int left = 4 * z_x(blocks.within_block(index));
    const int top = 4 * z_y(blocks.within_block(index));
    const int from_axis = min(magnitude(mode - kVerticalMode), magnitude(mode - kHorizontalMode));
    const bool is_smoothed = !blocks.is_chroma() && mode != kDc && log2 > 2 &&
                             from_axis > (log2 == 3   ? 7
                                          : log2 == 4 ? 1
                                                      : 0);
    const uint16_t* edge = at_ + (offset_of(blocks, block) + (is_smoothed ? kSmoothed : 0));
    const bool filters_edges = !blocks.is_chroma() && log2 < 5;
    if (mode == kPlanar) return planar(edge, log2, left, top);
    if (mode == kDc) return flat(edge, means_[block], filters_edges, left, top);

    // A horizontal mode is a vertical one with the sides swapped, and its result transposed.
    const bool is_vertical = mode >= 18;
    const Square samples = angular(
        edge, is_vertical ? 1 : -1, is_vertical ? mode - kVerticalMode : kHorizontalMode - mode,
        is_vertical ? left : top, is_vertical ? top : left, filters_edges ? max_sample_of(job) : 0);
    Square turned;
    GST_GPU_UNROLL
    for (int i = 0; i < kGroupSize; ++i)
      turned.at[i / 4][i % 4] = is_vertical ? samples.at[i / 4][i % 4] : samples.at[i % 4][i / 4];
    return turned;
  }

 private:
  // The smoothed samples of up to eight 8x8 blocks start here. One spare sample at each end may be
  // read with a weight of zero.
  static constexpr int kSmoothed = 8 * 33;

  struct Range {
    int first;
    int last;
  };

  static GST_GPU_DEVICE int offset_of(const Blocks& blocks, int block) {
    return 1 + block * ((4 << blocks.log2) + 1) + (2 << blocks.log2);
  }

  // Positions are in samples of the plane, which is subsampled by `shift` (6.4.1).
  static GST_GPU_DEVICE Range available_range(const CtuPos& pos, int x, int y, int size,
                                              int shift) {
    const int end = kCtuSize >> shift;
    const auto is_earlier = [&](int other_x, int other_y) {
      return z_at(other_x / 4, other_y / 4) < z_at(x / 4, y / 4);
    };
    const bool has_left = x > 0 || pos.has_left;
    const bool has_top = y > 0 || pos.has_top;
    const bool has_below = y + size < end && (x == 0 || is_earlier(x - 1, y + size));
    const bool has_right = y == 0 || (x + size < end && is_earlier(x + size, y - 1));
    const int down = clip((pos.height_left >> shift) - y, size, has_below ? 2 * size : size);
    const int right = clip((pos.width_left >> shift) - x, size, has_right ? 2 * size : size);
    return {has_left ? -down : 1, has_top ? right : -1};
  }

  // 8.4.4.2.3.
  GST_GPU_DEVICE void smooth(const Job& job, const Blocks& blocks, int block, int first, int step) {
    uint16_t* edge = at_ + offset_of(blocks, block);
    const int end = 2 << blocks.log2;
    const auto is_straight = [&](std::ptrdiff_t side) {
      return magnitude(edge[0] + edge[side * end] - 2 * edge[side * end / 2]) <
             1 << (job.seq.bit_depth - 5);
    };
    const bool is_strong = blocks.log2 == kLog2Ctu && is_straight(1) && is_straight(-1);
    for (int i = first - end; i <= end; i += step) {
      const int distance = magnitude(i);
      edge[kSmoothed + i] =
          distance == end ? edge[i]
          : is_strong ? ((end - distance) * edge[0] + distance * edge[i < 0 ? -end : end] + 32) >> 6
                      : (edge[i - 1] + 2 * edge[i] + edge[i + 1] + 2) >> 2;
    }
  }

  static GST_GPU_DEVICE Square planar(const uint16_t* edge, int log2, int left, int top) {
    const int size = 1 << log2;
    Square samples;
    GST_GPU_UNROLL
    for (int i = 0; i < kGroupSize; ++i) {
      const int x = left + i % 4 + 1;
      const int y = top + i / 4 + 1;
      samples.at[i / 4][i % 4] = ((size - x) * edge[-y] + x * edge[size + 1] +
                                  (size - y) * edge[x] + y * edge[-size - 1] + size) >>
                                 (log2 + 1);
    }
    return samples;
  }

  static GST_GPU_DEVICE Square flat(const uint16_t* edge, int mean, bool filters_edges, int left,
                                    int top) {
    Square samples;
    GST_GPU_UNROLL
    for (int i = 0; i < kGroupSize; ++i) {
      const int above = i / 4 == 0 && top == 0 && filters_edges ? edge[left + i % 4 + 1] : mean;
      const int beside = i % 4 == 0 && left == 0 && filters_edges ? edge[-top - i / 4 - 1] : mean;
      samples.at[i / 4][i % 4] = (above + beside + 2 * mean + 2) >> 2;
    }
    return samples;
  }

  // `side` is the direction of the main reference in `edge`, and `turn` the number of modes from
  // the one that is perpendicular to it. Without a `max_sample`, the first column is not filtered.
  static GST_GPU_DEVICE Square angular(const uint16_t* edge, std::ptrdiff_t side, int turn,
                                       int left, int top, int max_sample) {
    // Tables 8-5 and 8-6.
    const int steps = magnitude(turn);
    const int slope = steps == 8 ? 32 : static_cast<int>(0x1A15110D09050200 >> 8 * steps & 0xFF);
    const int inverse = static_cast<int>(
        (steps > 4 ? 0x0100013B018601E2 : 0x0276038E06661000) >> 16 * ((steps - 1) & 3) & 0xFFFF);
    Square samples;
    GST_GPU_UNROLL
    for (int y = 0; y < 4; ++y) {
      const int position = (top + y + 1) * (turn < 0 ? -slope : slope);
      int references[5];
      GST_GPU_UNROLL
      for (int x = 0; x < 5; ++x) {
        const int index = left + x + (position >> 5) + 1;
        references[x] = edge[side * (index >= 0 ? index : -((128 - index * inverse) >> 8))];
      }
      GST_GPU_UNROLL
      for (int x = 0; x < 4; ++x)
        samples.at[y][x] =
            references[x] + (((references[x + 1] - references[x]) * (position & 31) + 16) >> 5);
      if (turn == 0 && left == 0 && max_sample > 0)
        samples.at[y][0] =
            clip(references[0] + ((edge[-side * (top + y + 1)] - edge[0]) >> 1), 0, max_sample);
    }
    return samples;
  }

  uint16_t at_[32 * 17 + 2];
  uint16_t means_[kWarpSize];
};

// Predicts the blocks into `picture`. `mode_of` takes the number of a block.
template <typename ModeOf>
GST_GPU_DEVICE void predict_blocks(const Job& job, const Edges& edges, const Blocks& blocks,
                                   Tile& picture, ModeOf mode_of) {
  for (const int lane : EachLane()) {
    GST_GPU_LOOP
    for (int index = lane; index < blocks.groups(); index += kWarpSize)
      picture.set_square(blocks.group_at(index),
                         edges.predict(job, blocks, index, mode_of(blocks.block_of(index))));
  }
}

// Returns the SATD of the groups from `first` on, in steps of a warp's size.
GST_GPU_DEVICE int satd_of_mode(const Job& job, const Edges& edges, const Blocks& blocks,
                                const Tile& source, int first, int mode) {
  int sum = 0;
  GST_GPU_LOOP
  for (int index = first; index < blocks.groups(); index += kWarpSize)
    sum += satd_of(source.square(blocks.group_at(index)) - edges.predict(job, blocks, index, mode));
  return sum;
}

// candModeList (8.4.2), from the modes to the left and above.
struct LikelyModes {
  GST_GPU_DEVICE LikelyModes(int left, int above) : first(left), second(above) {
    if (left != above) {
      third = left != kPlanar && above != kPlanar ? kPlanar
              : left != kDc && above != kDc       ? kDc
                                                  : kVerticalMode;
    } else if (left < kFirstAngle) {
      first = kPlanar;
      second = kDc;
    } else {
      second = kFirstAngle + (left + 29) % 32;
      third = kFirstAngle + (left - 1) % 32;
    }
  }

  // Returns mpm_idx, or -1.
  GST_GPU_DEVICE int index_of(int mode) const {
    return mode == first ? 0 : mode == second ? 1 : mode == third ? 2 : -1;
  }
  GST_GPU_DEVICE int remainder_of(int mode) const {
    return mode - int{first < mode} - int{second < mode} - int{third < mode};
  }
  // Returns the rate as an RD cost.
  GST_GPU_DEVICE int cost_of(int mode) const {
    return mode == first ? 28 : index_of(mode) > 0 ? 44 : 120;
  }

  int first;
  int second;
  int third = kVerticalMode;
};

// Returns IntraPredModeC (8.4.3).
GST_GPU_DEVICE int chroma_mode_of(int choice, int luma_mode) {
  if (choice == kDerivedChroma) return luma_mode;
  const int mode = byte_of(pack(kPlanar, kVerticalMode, kHorizontalMode, kDc), choice);
  return mode == luma_mode ? kLastAngle : mode;
}

// Returns what a cell's 4x4 block offers its neighbours as a likely mode.
GST_GPU_DEVICE int offered_mode(const Cell& cell, int block) {
  return is_intra(cell) ? cell.luma_modes[block] : kDc;
}

// `cells` are the CTU's own, and `left` those of the CTU to its left, or null.
GST_GPU_DEVICE LikelyModes likely_modes_of(const Cell* cells, const Cell* left, int group) {
  const int x = z_x(group);
  const int y = z_y(group);
  const auto mode_in = [](const Cell* ctu, int other) {
    return offered_mode(ctu[other / 4], other % 4);
  };
  return {x > 0 || left ? mode_in(x > 0 ? cells : left, z_at((x - 1) & 7, y)) : kDc,
          y > 0 ? mode_in(cells, z_at(x, y - 1)) : kDc};
}

}  // namespace gstgpu::cudaenc::h265
