// The orders in which groups and their coefficients are coded (6.5.3 to 6.5.5).
#pragma once

#include "ctu.h"

namespace gstgpu::cudaenc::h265 {

// scanIdx.
enum Scan { kDiagonal, kHorizontal, kVertical };

struct Point {
  int x;
  int y;
};

// The diagonal scans of 1x1 to 8x8 groups. A position is `8 * y + x`.
struct DiagonalScans {
  uint8_t position_of[4][64];
  uint8_t number_at[4][64];
};

constexpr DiagonalScans make_diagonal_scans() {
  DiagonalScans scans{};
  for (int log2 = 0; log2 < 4; ++log2) {
    int number = 0;
    for (int sum = 0; sum < 15; ++sum) {
      for (int x = 0, y = sum; y >= 0; ++x, --y) {
        if (x >> log2 != 0 || y >> log2 != 0) continue;
        scans.position_of[log2][number] = 8 * y + x;
        scans.number_at[log2][8 * y + x] = number++;
      }
    }
  }
  return scans;
}

GST_GPU_TABLE DiagonalScans kDiagonalScans = make_diagonal_scans();

// Only blocks up to 8x8 have another scan than the diagonal one, and for their groups the vertical
// scan is the same as that.
GST_GPU_DEVICE Point group_position(int log2, Scan scan, int number) {
  if (log2 <= 3)
    return scan == kHorizontal ? Point{number % 2, number / 2} : Point{number / 2, number % 2};
  const int position = kDiagonalScans.position_of[log2 - 2][number];
  return {position % 8, position / 8};
}
GST_GPU_DEVICE int group_number(int log2, Scan scan, Point at) {
  return scan == kHorizontal ? 2 * at.y + at.x
                             : kDiagonalScans.number_at[log2 - 2][8 * at.y + at.x];
}

GST_GPU_DEVICE Point position_in_group(Scan scan, int number) {
  const int position =
      scan == kDiagonal ? static_cast<int>(0xFBE7AD369C258140 >> 4 * number & 15) : number;
  return scan == kVertical ? Point{position / 4, position % 4} : Point{position % 4, position / 4};
}

// 7.4.9.11.
GST_GPU_DEVICE Scan scan_of_intra(int log2, bool is_chroma, int mode) {
  if (log2 > (is_chroma ? 2 : 3)) return kDiagonal;
  return mode >= 6 && mode <= 14 ? kVertical : mode >= 22 && mode <= 30 ? kHorizontal : kDiagonal;
}

// Returns last_sig_coeff_x_prefix for a column, and the length of the suffix that follows a prefix.
GST_GPU_DEVICE int last_prefix_of(int position) {
  return position < 4 ? position
                      : 2 * top_bit(position) + (position >> (top_bit(position) - 1) & 1);
}
GST_GPU_DEVICE int last_suffix_length(int prefix) {
  return max(prefix / 2 - 1, 0);
}

// Whether a group with these significant coefficients hides the sign of its first (7.3.8.11).
GST_GPU_DEVICE bool hides_sign(uint32_t significant) {
  return significant != 0 && top_bit(significant) - bottom_bit(significant) > 3;
}

}  // namespace gstgpu::cudaenc::h265
