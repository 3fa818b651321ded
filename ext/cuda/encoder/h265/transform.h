// The transforms of 8.6.4.2, and their forward counterparts. A lane takes one row or column.
#pragma once

#include "tile.h"

namespace gstgpu::cudaenc::h265 {

template <int kSize>
struct Line {
  int at[kSize];
};

// The first halves of the odd rows of transMatrix. The even rows are those of the next smaller
// transform. Tables are not static, because nvcc can leave a static one zero without a warning.
template <int kSize>
struct OddRows {
  int at[kSize / 2][kSize / 2];
};

template <int kSize>
constexpr OddRows<kSize> make_odd_rows() {
  constexpr int kCosines[33] = {0,  90, 90, 90, 89, 88, 87, 85, 83, 82, 80, 78, 75, 73, 70, 67, 64,
                                61, 57, 54, 50, 46, 43, 38, 36, 31, 25, 22, 18, 13, 9,  4,  0};
  OddRows<kSize> rows{};
  for (int row = 0; row < kSize / 2; ++row) {
    for (int column = 0; column < kSize / 2; ++column) {
      const int turn = (2 * row + 1) * (2 * column + 1) * (32 / kSize) % 128;
      const int angle = turn > 64 ? 128 - turn : turn;
      rows.at[row][column] = angle > 32 ? -kCosines[64 - angle] : kCosines[angle];
    }
  }
  return rows;
}

template <int kSize>
GST_GPU_DEVICE Line<kSize> forward_dct(const Line<kSize>& in) {
  if constexpr (kSize == 1) {
    return {{64 * in.at[0]}};
  } else {
    constexpr int kHalf = kSize / 2;
    constexpr OddRows<kSize> kOdd = make_odd_rows<kSize>();
    Line<kHalf> sums;
    Line<kHalf> differences;
    GST_GPU_UNROLL
    for (int i = 0; i < kHalf; ++i) {
      sums.at[i] = in.at[i] + in.at[kSize - 1 - i];
      differences.at[i] = in.at[i] - in.at[kSize - 1 - i];
    }
    const Line<kHalf> even = forward_dct(sums);
    Line<kSize> out;
    GST_GPU_UNROLL
    for (int row = 0; row < kHalf; ++row) {
      int odd = 0;
      GST_GPU_UNROLL
      for (int i = 0; i < kHalf; ++i) odd += kOdd.at[row][i] * differences.at[i];
      out.at[2 * row] = even.at[row];
      out.at[2 * row + 1] = odd;
    }
    return out;
  }
}

template <int kSize>
GST_GPU_DEVICE Line<kSize> inverse_dct(const Line<kSize>& in) {
  if constexpr (kSize == 1) {
    return {{64 * in.at[0]}};
  } else {
    constexpr int kHalf = kSize / 2;
    constexpr OddRows<kSize> kOdd = make_odd_rows<kSize>();
    Line<kHalf> even;
    GST_GPU_UNROLL
    for (int row = 0; row < kHalf; ++row) even.at[row] = in.at[2 * row];
    even = inverse_dct(even);
    Line<kSize> out;
    GST_GPU_UNROLL
    for (int i = 0; i < kHalf; ++i) {
      int odd = 0;
      // The matrix is symmetric.
      GST_GPU_UNROLL
      for (int row = 0; row < kHalf; ++row) odd += kOdd.at[i][row] * in.at[2 * row + 1];
      out.at[i] = even.at[i] + odd;
      out.at[kSize - 1 - i] = even.at[i] - odd;
    }
    return out;
  }
}

// The transform of intra 4x4 luma blocks.
template <bool kInverse>
GST_GPU_DEVICE Line<4> dst(const Line<4>& in) {
  constexpr int kMatrix[4][4] = {
      {29, 55, 74, 84}, {74, 74, 0, -74}, {84, -29, -74, 55}, {55, -84, 74, -29}};
  Line<4> out{};
  GST_GPU_UNROLL
  for (int i = 0; i < 4; ++i) {
    GST_GPU_UNROLL
    for (int k = 0; k < 4; ++k) out.at[i] += (kInverse ? kMatrix[k][i] : kMatrix[i][k]) * in.at[k];
  }
  return out;
}

GST_GPU_DEVICE int clip_to_16_bits(int value) {
  return clip(value, INT16_MIN, INT16_MAX);
}

// The residuals or coefficients of some Blocks, block after block and each in raster order.
struct alignas(16) Coefficients {
  int16_t at[kCtuSize * kCtuSize];

  // Returns the 4x4 values at (x, y) of a block, in units of groups.
  GST_GPU_DEVICE int16_t* square_at(int log2, int block, int x, int y) {
    return at + ((block << 2 * log2) + (4 * y << log2) + 4 * x);
  }
  GST_GPU_DEVICE int16_t* square_of(const Blocks& blocks, int index) {
    const int within = blocks.within_block(index);
    return square_at(blocks.log2, blocks.block_of(index), z_x(within), z_y(within));
  }
};

// Transforms all lines in one direction, and transposes the blocks. Forward it reads rows, and
// inverse it reads columns, which is the standard's order.
template <int kSize, bool kInverse>
GST_GPU_DEVICE void transform_lines(Coefficients& values, int lines, int shift, bool is_dst) {
  const auto row_at = [&](int line) { return values.at + std::ptrdiff_t{line} * kSize; };
  const auto column_at = [&](int line) { return row_at(line & -kSize) + line % kSize; };
  GST_GPU_LOOP
  for (int first = 0; first < lines; first += kWarpSize) {
    Lanes<Line<kSize>> results;
    for (const int lane : EachLane()) {
      if (first + lane >= lines) continue;
      Line<kSize> line;
      if constexpr (kInverse) {
        GST_GPU_UNROLL
        for (int i = 0; i < kSize; ++i) line.at[i] = column_at(first + lane)[i * kSize];
      } else {
        const auto row = read<Words<kSize / 2>>(row_at(first + lane));
        GST_GPU_UNROLL
        for (int i = 0; i < kSize; ++i)
          line.at[i] = static_cast<int16_t>(half_of(row.at[i / 2], i % 2));
      }
      if constexpr (kSize == 4) {
        if (is_dst) {
          results[lane] = dst<kInverse>(line);
          continue;
        }
      }
      results[lane] = kInverse ? inverse_dct(line) : forward_dct(line);
    }
    for (const int lane : EachLane()) {
      if (first + lane >= lines) continue;
      const auto rounded = [&](int i) {
        return (results[lane].at[i] + (1 << shift >> 1)) >> shift;
      };
      if constexpr (kInverse) {
        Words<kSize / 2> row;
        GST_GPU_UNROLL
        for (int i = 0; i < kSize / 2; ++i)
          row.at[i] = pair_of(clip_to_16_bits(rounded(2 * i)), clip_to_16_bits(rounded(2 * i + 1)));
        write(row_at(first + lane), row);
      } else {
        GST_GPU_UNROLL
        for (int i = 0; i < kSize; ++i)
          column_at(first + lane)[i * kSize] = static_cast<int16_t>(rounded(i));
      }
    }
  }
}

template <bool kInverse>
GST_GPU_DEVICE void transform(const Job& job, Coefficients& values, const Blocks& blocks,
                              bool is_intra) {
  const int log2 = blocks.log2;
  const int lines = blocks.count << log2;
  GST_GPU_LOOP
  for (int pass = 0; pass < 2; ++pass) {
    const int shift = kInverse ? (pass == 0 ? 7 : 20 - job.seq.bit_depth)
                               : log2 + (pass == 0 ? job.seq.bit_depth - 9 : 6);
    if (log2 == 2)
      transform_lines<4, kInverse>(values, lines, shift, is_intra && !blocks.is_chroma());
    if (log2 == 3) transform_lines<8, kInverse>(values, lines, shift, false);
    if (log2 == 4) transform_lines<16, kInverse>(values, lines, shift, false);
    if (log2 == 5) transform_lines<32, kInverse>(values, lines, shift, false);
  }
}

GST_GPU_DEVICE void transform_residual(const Job& job, Coefficients& values, const Blocks& blocks,
                                       const Tile& source, const Tile& prediction, bool is_intra) {
  for (const int lane : EachLane()) {
    for (int index = lane; index < blocks.groups(); index += kWarpSize) {
      const int group = blocks.group_at(index);
      write_strip(reinterpret_cast<uint16_t*>(values.square_of(blocks, index)), 1 << blocks.log2,
                  source.square(group) - prediction.square(group));
    }
  }
  transform<false>(job, values, blocks, is_intra);
}

// Adds the inverse transform of the scaled coefficients to the prediction.
GST_GPU_DEVICE void reconstruct(const Job& job, Coefficients& values, const Blocks& blocks,
                                Tile& picture, bool is_intra) {
  transform<true>(job, values, blocks, is_intra);
  for (const int lane : EachLane()) {
    for (int index = lane; index < blocks.groups(); index += kWarpSize) {
      const Square residual = read_strip<4>(
          reinterpret_cast<const uint16_t*>(values.square_of(blocks, index)), 1 << blocks.log2);
      Square samples = picture.square(blocks.group_at(index));
      GST_GPU_UNROLL
      for (int i = 0; i < kGroupSize; ++i) {
        int& sample = samples.at[i / 4][i % 4];
        sample =
            clip(sample + static_cast<int16_t>(residual.at[i / 4][i % 4]), 0, max_sample_of(job));
      }
      picture.set_square(blocks.group_at(index), samples);
    }
  }
}

}  // namespace gstgpu::cudaenc::h265
