// A macroblock's position, and what depends on it: its neighbours, its slice and intra refresh.
#pragma once

#include "layout.h"

namespace gstgpu::cudaenc {

GST_GPU_DEVICE int slice_of(const Job& job, int row) {
  return macroblock_grid_of(job).slice_of(row);
}

using MbPos = SlicedGrid::Place;

GST_GPU_DEVICE MbPos mb_pos_at(const Job& job, int x, int y) {
  return macroblock_grid_of(job).place_at(x, y);
}
GST_GPU_DEVICE MbPos mb_pos_of(const Job& job, int index) {
  return mb_pos_at(job, index % job.seq.mb_width, index / job.seq.mb_width);
}

// Finds the macroblock of a unit, where units are in the order of wavefronts (see layout.h).
// Returns false if the unit has none.
GST_GPU_DEVICE bool find_in_wavefronts(const Job& job, int unit, MbPos& pos) {
  const auto [x, y] = macroblock_grid_of(job).find_in_wavefronts(unit);
  if (x >= 0) pos = mb_pos_at(job, x, y);
  return x >= 0;
}

GST_GPU_DEVICE bool is_intra(MbType type) {
  return type >= kI4x4;
}

GST_GPU_DEVICE bool must_be_intra(const Job& job, const MbPos& pos) {
  return job.slot.state->intra ||
         (pos.y >= job.pic.refresh.first_row && pos.y < job.pic.refresh.end_row);
}

// Returns the maximum vertical mv, in quarter samples. With intra refresh, a clean macroblock stays
// 6 rows clear of the rest: interpolation reads 3 rows further, and deblocking has changed 3 more.
GST_GPU_DEVICE int max_mv_y_of(const Job& job, const MbPos& pos) {
  const int clean_rows = job.pic.refresh.first_row - pos.y;
  return min(job.seq.max_mv_y - 4, clean_rows > 0 ? 4 * (16 * clean_rows - 6) : INT_MAX);
}

}  // namespace gstgpu::cudaenc
