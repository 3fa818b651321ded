// The samples of a CTU, in registers and in shared memory.
#pragma once

#include "../kernel/samples.h"
#include "geometry.h"

namespace gstgpu::cudaenc::h265 {

// Rows of four samples or differences.
template <int kRows>
struct Strip {
  int at[kRows][4];
};
using Square = Strip<4>;

GST_GPU_DEVICE int half_of(uint32_t word, int index) {
  return static_cast<int>(word >> 16 * index & 0xFFFF);
}
GST_GPU_DEVICE uint32_t pair_of(int low, int high) {
  return permute(low, high, 0x5410);
}
GST_GPU_DEVICE Words<2> row_of(const int (&samples)[4]) {
  return {{pair_of(samples[0], samples[1]), pair_of(samples[2], samples[3])}};
}
GST_GPU_DEVICE int sample_of(const Words<2>& row, int index) {
  return half_of(row.at[index / 2], index % 2);
}

template <int kRows>
GST_GPU_DEVICE Strip<kRows> read_strip(const uint16_t* first, std::ptrdiff_t pitch) {
  Strip<kRows> strip;
  GST_GPU_UNROLL
  for (int y = 0; y < kRows; ++y) {
    const auto row = read<Words<2>>(first + y * pitch);
    GST_GPU_UNROLL
    for (int x = 0; x < 4; ++x) strip.at[y][x] = sample_of(row, x);
  }
  return strip;
}
template <int kRows>
GST_GPU_DEVICE void write_strip(uint16_t* first, std::ptrdiff_t pitch, const Strip<kRows>& strip) {
  GST_GPU_UNROLL
  for (int y = 0; y < kRows; ++y) write(first + y * pitch, row_of(strip.at[y]));
}

// It has 32 rows of luma, then 16 rows with Cb on the left and Cr on the right.
struct alignas(16) Tile {
  static constexpr int kRows = 48;

  uint16_t at[kRows * kCtuSize];

  static constexpr int offset_of(int group) {
    return (4 * z_y(group % kLumaGroups) + group / kLumaGroups * kCtuSize) * kCtuSize +
           4 * z_x(group % kLumaGroups);
  }
  GST_GPU_DEVICE Square square(int group) const {
    return read_strip<4>(at + offset_of(group), kCtuSize);
  }
  GST_GPU_DEVICE void set_square(int group, const Square& samples) {
    write_strip(at + offset_of(group), kCtuSize, samples);
  }
};

constexpr int plane_of(int group) {
  return group < kLumaGroups ? 0 : 1 + (group - kLumaGroups) / kCells;
}
constexpr int cell_of(int group) {
  return group < kLumaGroups ? group / 4 : group % kCells;
}
GST_GPU_DEVICE SamplePos position_of(const CtuPos& pos, int group) {
  const int size = group < kLumaGroups ? kCtuSize : kCtuSize / 2;
  const int number = group < kLumaGroups ? group : group % kCells;
  return {plane_of(group), size * pos.x + 4 * z_x(number), size * pos.y + 4 * z_y(number)};
}

template <int kRows>
GST_GPU_DEVICE Strip<kRows> source_strip(const Job& job, SamplePos at) {
  const int first = source_offset_of(job, at);
  Strip<kRows> strip;
  GST_GPU_UNROLL
  for (int y = 0; y < kRows; ++y) {
    const auto word = read<uint32_t>(job.source + (first + 16 * y));
    GST_GPU_UNROLL
    for (int x = 0; x < 4; ++x) strip.at[y][x] = byte_of(word, x);
  }
  if (job.seq.bit_depth == 8) return strip;
  GST_GPU_UNROLL
  for (int y = 0; y < kRows; ++y) {
    const auto word = read<uint32_t>(job.frame.low_bits + (first + 16 * y));
    GST_GPU_UNROLL
    for (int x = 0; x < 4; ++x)
      strip.at[y][x] =
          clip(4 * strip.at[y][x] + static_cast<int8_t>(word >> 8 * x), 0, max_sample_of(job));
  }
  return strip;
}

// Loads the groups from `first` to `end`.
GST_GPU_DEVICE void load_source(Tile& tile, const Job& job, const CtuPos& pos, int first = 0,
                                int end = kGroups) {
  for (const int lane : EachLane()) {
    GST_GPU_LOOP
    for (int group = first + lane; group < end; group += kWarpSize)
      tile.set_square(group, source_strip<4>(job, position_of(pos, group)));
  }
}

// Stores those groups from `first` to `end` whose cells have a bit in `cells`.
GST_GPU_DEVICE void store_unfiltered(const Tile& tile, const Job& job, const CtuPos& pos,
                                     uint32_t cells, int first = 0, int end = kGroups) {
  for (const int lane : EachLane()) {
    for (int group = first + lane; group < end; group += kWarpSize) {
      if (bit(cells, cell_of(group)) != 0)
        write_strip(job.scratch.wide + wide_offset_of(job, position_of(pos, group)),
                    job.seq.wide.pitch(), tile.square(group));
    }
  }
}

template <int kRows>
GST_GPU_DEVICE Strip<kRows> operator-(Strip<kRows> a, const Strip<kRows>& b) {
  GST_GPU_UNROLL
  for (int i = 0; i < 4 * kRows; ++i) a.at[i / 4][i % 4] -= b.at[i / 4][i % 4];
  return a;
}

template <int kRows>
GST_GPU_DEVICE int sum_of_squares(const Strip<kRows>& differences) {
  int sum = 0;
  GST_GPU_UNROLL
  for (int i = 0; i < 4 * kRows; ++i)
    sum += differences.at[i / 4][i % 4] * differences.at[i / 4][i % 4];
  return sum;
}

GST_GPU_DEVICE int satd_of(Square differences) {
  GST_GPU_UNROLL
  for (auto& row : differences.at) {
    const int sums[4] = {row[0] + row[1], row[0] - row[1], row[2] + row[3], row[2] - row[3]};
    GST_GPU_UNROLL
    for (int i = 0; i < 4; ++i) row[i] = sums[i % 2] + (i < 2 ? sums[2 + i] : -sums[i]);
  }
  int sum = 0;
  GST_GPU_UNROLL
  for (int x = 0; x < 4; ++x) {
    const auto& d = differences.at;
    sum += max(magnitude(d[0][x] + d[1][x]), magnitude(d[2][x] + d[3][x])) +
           max(magnitude(d[0][x] - d[1][x]), magnitude(d[2][x] - d[3][x]));
  }
  return sum;
}

// Square blocks of one size, which a warp works on together. They have at most 32 groups, unless
// there is a single 32x32 block.
struct Blocks {
  int log2;
  int count;
  // The first group of the first block, and the distance to that of the next.
  int first_group;
  int stride;

  constexpr bool is_chroma() const { return first_group >= kLumaGroups; }
  constexpr int groups() const { return count * groups_in(log2); }
  // Groups also have an index among those of the blocks. These take such an index.
  constexpr int block_of(int index) const { return index >> 2 * (log2 - 2); }
  constexpr int within_block(int index) const { return index & (groups_in(log2) - 1); }
  constexpr int group_at(int index) const {
    return first_group + block_of(index) * stride + within_block(index);
  }
  // The number of lanes for each block, where a lane has a group or two.
  constexpr int lanes() const { return log2 == kLog2Ctu ? kWarpSize : groups_in(log2); }
};

// A CTU has three parts of 32 groups: two halves of the luma, and the chroma. Returns the blocks of
// a part that go with luma blocks of size `log2`. It has none if another part or size has them.
constexpr Blocks blocks_of_part(int part, int log2) {
  if (part == 2) log2 -= 1;
  if (log2 < 2 || (log2 == kLog2Ctu && part == 1)) return {};
  return {log2, log2 == kLog2Ctu ? 1 : kWarpSize / groups_in(log2), kWarpSize * part,
          groups_in(log2)};
}

}  // namespace gstgpu::cudaenc::h265
