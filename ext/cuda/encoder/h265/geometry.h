// Where CTUs, cells and groups are, and which of their neighbours are available.
#pragma once

#include "../kernel/layout.h"

namespace gstgpu::cudaenc::h265 {

// These convert between a number in z-order and a position, for up to 8x8 blocks.
constexpr int z_x(int number) {
  return (number & 1) | (number >> 1 & 2) | (number >> 2 & 4);
}
constexpr int z_y(int number) {
  return z_x(number >> 1);
}
constexpr int z_at(int x, int y) {
  return (x & 1) | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2 | (x & 4) << 2 | (y & 4) << 3;
}

// Returns the number of cells or of groups in a square block. A 4x4 block counts as a cell.
constexpr int cells_in(int log2) {
  return log2 <= kLog2Cell ? 1 : 1 << 2 * (log2 - kLog2Cell);
}
constexpr int groups_in(int log2) {
  return 1 << 2 * (log2 - 2);
}
// Returns the first cell of the block of this size that covers `cell`.
constexpr int first_cell_of(int cell, int log2) {
  return cell & -cells_in(log2);
}

struct CtuPos : SlicedGrid::Place {
  // The luma samples from the CTU's corner to the picture's right and bottom edges.
  int width_left;
  int height_left;

  constexpr bool has_cell(int cell) const {
    return 8 * z_x(cell) < width_left && 8 * z_y(cell) < height_left;
  }
  constexpr bool has_whole(int first_cell, int log2) const {
    return has_cell(first_cell + cells_in(log2) - 1);
  }
};

GST_GPU_DEVICE CtuPos ctu_pos_at(const Job& job, int x, int y) {
  return {ctu_grid_of(job.seq).place_at(x, y), job.seq.wide.width - kCtuSize * x,
          job.seq.wide.height - kCtuSize * y};
}
GST_GPU_DEVICE CtuPos ctu_pos_of(const Job& job, int index) {
  const int width = ctu_grid_of(job.seq).width;
  return ctu_pos_at(job, index % width, index / width);
}

// A sweep takes as long as its longest chain of CTUs, so regions of the picture are swept at once.
// They are the slices of `strip`, in each of several strips side by side.
struct Regions {
  constexpr Regions(const SlicedGrid& grid, const TreeTools& tools)
      : strips((grid.width + tools.region_width - 1) / tools.region_width),
        strip{(grid.width + strips - 1) / strips, grid.height,
              (5 * grid.height + 3 * tools.region_width - 1) / (3 * tools.region_width)} {}

  int strips;
  SlicedGrid strip;
};

// Returns the address of a quarter's macroblock, or of the nearest one inside the picture.
GST_GPU_DEVICE int macroblock_of(const Job& job, const CtuPos& pos, int quarter) {
  return min(2 * pos.y + quarter / 2, job.seq.mb_height - 1) * job.seq.mb_width +
         min(2 * pos.x + quarter % 2, job.seq.mb_width - 1);
}

// A cell, with the CTU that it belongs to.
struct CellRef {
  const Ctu* ctu;
  int number;

  GST_GPU_DEVICE const Cell& cell() const { return ctu->cells[number]; }
  GST_GPU_DEVICE int qp() const {
    return number < ctu->first_coded_cell ? ctu->predicted_qp : ctu->qp;
  }
};

// `x` and `y` are in cells of the picture.
GST_GPU_DEVICE CellRef cell_at(const Job& job, int x, int y) {
  return {job.slot.ctus + ((y >> 2) * ctu_grid_of(job.seq).width + (x >> 2)), z_at(x & 3, y & 3)};
}

GST_GPU_DEVICE bool is_intra(const Cell& cell) {
  return lists_of(cell.motion) == 0;
}
GST_GPU_DEVICE bool must_be_intra(const Job& job, const CtuPos& pos) {
  return job.slot.state->intra ||
         (2 * pos.y >= job.pic.refresh.first_row && 2 * pos.y < job.pic.refresh.end_row);
}

// Returns the coded groups of a block, as bits from its first group on. A 32x32 block has levels
// only in its first 32 groups.
GST_GPU_DEVICE uint32_t coded_groups_of(const Ctu& ctu, int first_group, int log2) {
  const uint32_t rest = first_group < kLumaGroups
                            ? static_cast<uint32_t>(ctu.luma_groups >> first_group)
                            : ctu.chroma_groups >> (first_group - kLumaGroups);
  return log2 == kLog2Ctu ? rest : rest & bits_below(groups_in(log2));
}
// Whether any TU among the cells of a square block has levels in this plane.
GST_GPU_DEVICE bool has_levels(const Ctu& ctu, int plane, int first_cell, int log2) {
  if (plane > 0)
    return (ctu.chroma_groups >> (kCells * (plane - 1) + first_cell) &
            bits_below(cells_in(log2))) != 0;
  return log2 == kLog2Ctu ? ctu.luma_groups != 0 : coded_groups_of(ctu, 4 * first_cell, log2) != 0;
}
GST_GPU_DEVICE bool has_residual(const Ctu& ctu, int first_cell, int log2) {
  return has_levels(ctu, 0, first_cell, log2) || has_levels(ctu, 1, first_cell, log2) ||
         has_levels(ctu, 2, first_cell, log2);
}

}  // namespace gstgpu::cudaenc::h265
