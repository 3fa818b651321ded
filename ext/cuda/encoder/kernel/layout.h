// How a picture divides into slices and into the work of warps. The host sizes buffers and launches
// by the same functions with which the kernels find their work.
#pragma once

#include "job.h"

namespace gstgpu::cudaenc {

// The macroblock rows that a warp deblocks, and the sample rows that a warp interpolates.
inline constexpr int kDeblockRows = 4;
inline constexpr int kHpelRows = 8;

// The macroblocks or CTUs of a picture, of which each slice has whole rows.
struct SlicedGrid {
  struct Position {
    int x;
    int y;
  };

  // `index` is the address in raster order. A neighbour is available only in the same slice.
  struct Place {
    int x;
    int y;
    int index;
    bool has_left;
    bool has_top;
    bool has_top_right;
  };

  int width;
  int height;
  int slices;

  constexpr int size() const { return width * height; }
  constexpr int first_row_of(int slice) const { return slice * height / slices; }
  constexpr int slice_of(int row) const {
    return slices == 1 ? 0 : ((row + 1) * slices - 1) / height;
  }
  constexpr Place place_at(int x, int y) const {
    const bool has_top = y > 0 && slice_of(y - 1) == slice_of(y);
    return {x, y, y * width + x, x > 0, has_top, has_top && x + 1 < width};
  }
  constexpr int max_slice_rows() const { return (height + slices - 1) / slices; }

  // A wavefront is the blocks of a slice that have the same x + 2 * y. None of them is predicted
  // from another. This is the maximum number of blocks in one.
  constexpr int wavefront_length() const {
    return max_slice_rows() < (width + 1) / 2 ? max_slice_rows() : (width + 1) / 2;
  }
  constexpr int wavefront_units() const {
    return (width + 2 * max_slice_rows() - 2) * slices * wavefront_length();
  }
  // Returns the block of a unit, where units are in the order of wavefronts. Its `x` is negative if
  // the unit has none.
  constexpr Position find_in_wavefronts(int unit) const {
    const int slice = unit / wavefront_length() % slices;
    const int wavefront = unit / wavefront_length() / slices;
    const int row =
        (wavefront < width ? 0 : (wavefront - width + 2) / 2) + unit % wavefront_length();
    const int y = first_row_of(slice) + row;
    return {y < first_row_of(slice + 1) ? wavefront - 2 * row : -1, y};
  }
};

constexpr SlicedGrid macroblock_grid_of(const Job& job) {
  return {job.seq.mb_width, job.seq.mb_height, job.seq.slices};
}
constexpr SlicedGrid ctu_grid_of(const SequenceParams& seq) {
  return {(seq.mb_width + 1) / 2, (seq.mb_height + 1) / 2, seq.slices};
}
// Returns the one of those two that the stream has.
constexpr SlicedGrid coding_grid_of(const Job& job) {
  return job.seq.is_h265 ? ctu_grid_of(job.seq) : macroblock_grid_of(job);
}

// The warps of MeasureParts and WriteParts.
constexpr int entropy_units_of(const SequenceParams& seq) {
  return seq.is_h265 ? 4 * ctu_grid_of(seq).size() : seq.macroblocks();
}

// Returns a row of macroblocks, for either codec.
constexpr int first_row_of(const Job& job, int slice) {
  const int row = coding_grid_of(job).first_row_of(slice) * (job.seq.is_h265 ? 2 : 1);
  return row < job.seq.mb_height ? row : job.seq.mb_height;
}
constexpr SliceStart start_of(const Job& job, int slice) {
  return {static_cast<size_t>(first_row_of(job, slice)) * job.seq.mb_width,
          static_cast<size_t>(slice), job.entropy.room};
}

// The number of warps that span the padded width of the reference picture in FilterHpel.
constexpr int hpel_columns(const Job& job) {
  return (16 * job.seq.mb_width + 2 * kPadding + 4 * kWarpSize - 1) / (4 * kWarpSize);
}

}  // namespace gstgpu::cudaenc
