// How a picture divides into slices and into the work of warps. The host sizes buffers and launches
// by the same functions with which the kernels find their work.
#pragma once

#include "job.h"

namespace gstgpu::cudaenc {

// The macroblock rows that a warp deblocks, and the sample rows that a warp interpolates.
inline constexpr int kDeblockRows = 4;
inline constexpr int kHpelRows = 8;

constexpr int first_row_of(const Job& job, int slice) {
  return slice * job.seq.mb_height / job.seq.slices;
}
constexpr SliceStart start_of(const Job& job, int slice) {
  return {static_cast<size_t>(first_row_of(job, slice)) * job.seq.mb_width,
          static_cast<size_t>(slice), job.entropy.room};
}

// The number of warps that span the padded width of the reference picture in FilterHpel.
constexpr int hpel_columns(const Job& job) {
  return (16 * job.seq.mb_width + 2 * kPadding + 4 * kWarpSize - 1) / (4 * kWarpSize);
}

constexpr int max_slice_rows(const Job& job) {
  return (job.seq.mb_height + job.seq.slices - 1) / job.seq.slices;
}
// A wavefront is the macroblocks of a slice that have the same x + 2 * y. Intra prediction makes
// none of them depend on another. This is the maximum number of macroblocks in one.
constexpr int wavefront_length(const Job& job) {
  return max_slice_rows(job) < (job.seq.mb_width + 1) / 2 ? max_slice_rows(job)
                                                          : (job.seq.mb_width + 1) / 2;
}
constexpr int wavefronts_per_slice(const Job& job) {
  return job.seq.mb_width + 2 * max_slice_rows(job) - 2;
}

}  // namespace gstgpu::cudaenc
