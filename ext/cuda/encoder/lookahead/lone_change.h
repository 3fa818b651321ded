// Finds faint changes in a quiet area, such as the digits of a clock. Nothing inherits from them,
// so they would get the highest QP, at which they are not coded and a neighbouring frame's picture
// shows instead. Nothing around them hides that.
#pragma once

#include "tasks.h"

namespace gstgpu::cudaenc {

// The highest fine QP offset of such a macroblock, before spatial AQ.
inline constexpr int kLoneChangeOffset = -8;

GST_GPU_DEVICE bool is_lone_change(const Grid& grid, const QpMapTask& task, int x, int y) {
  // A smaller SATD cost is not seen, and a larger one is coded at any usual QP offset.
  constexpr int kMinCost = 32;
  constexpr int kMaxCost = 1024;
  // Up to this intra cost, a macroblock has nothing but slight noise.
  constexpr int kMaxFlatCost = 128;
  // A change may straddle macroblocks, so the nearest neighbours are left out.
  constexpr int kDistance = 2;

  const int cost = task.matches[y * grid.mb_width + x].cost();
  if (cost < kMinCost || cost > kMaxCost) return false;
  const int detail = task.info[y * grid.mb_width + x].intra_cost;
  int neighbours = 0;
  int still = 0;
  int flat = 0;
  GST_GPU_UNROLL
  for (int i = 0; i < 9; ++i) {
    const int column = x + kDistance * (i % 3 - 1);
    const int row = y + kDistance * (i / 3 - 1);
    if (i == 4 || column < 0 || column >= grid.mb_width || row < 0 || row >= grid.mb_height)
      continue;
    const Match other = task.matches[row * grid.mb_width + column];
    const int other_detail = task.info[row * grid.mb_width + column].intra_cost;
    ++neighbours;
    still += int{x_of(other.mv) == 0 && y_of(other.mv) == 0 && 16 * other.cost() <= cost};
    flat += int{other_detail <= min(2 * detail / 3, kMaxFlatCost) && other.cost() <= cost};
  }
  if (neighbours == 0) return false;
  // In a line of text, the neighbours on the left and the right change too.
  if (8 * still >= 6 * neighbours) return true;
  // Noise is never still, so there the change has to be much of the macroblock's detail.
  return 4 * cost >= detail && 8 * flat >= 7 * neighbours;
}

// Whether the macroblock has one QP with a lone change.
GST_GPU_DEVICE bool shares_lone_change(const Grid& grid, const QpMapTask& task, int x, int y) {
  const int side = task.lone_change_side;
  GST_GPU_LOOP
  for (int i = 0; i < side * side; ++i) {
    const int column = (x & -side) + i % side;
    const int row = (y & -side) + i / side;
    if (column < grid.mb_width && row < grid.mb_height && is_lone_change(grid, task, column, row))
      return true;
  }
  return false;
}

}  // namespace gstgpu::cudaenc
