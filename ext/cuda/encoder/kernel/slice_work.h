// Divides the work on each slice among the warps of a launch.
#pragma once

#include "layout.h"

namespace gstgpu::cudaenc {

// A warp's share of a slice's chunks, segments or words: number `first`, and every `stride`th after
// it. Only the GPU knows how many there are, so the host launches a fixed number of warps.
struct SliceWork {
  int slice;
  SliceStart start;
  uint32_t first;
  uint32_t stride;
  // The number of bins in the slice.
  uint32_t bins;

  GST_GPU_DEVICE uint32_t chunks() const { return (bins + kChunkBins - 1) / kChunkBins; }
  GST_GPU_DEVICE int bins_in(uint32_t chunk) const {
    return min(static_cast<int>(bins - chunk * kChunkBins), kChunkBins);
  }
};

GST_GPU_DEVICE SliceWork work_of(const Job& job, int unit) {
  const int slice = unit % job.seq.slices;
  return {slice, start_of(job, slice), static_cast<uint32_t>(unit / job.seq.slices),
          static_cast<uint32_t>(job.units / job.seq.slices), job.entropy.slices[slice].bins};
}

}  // namespace gstgpu::cudaenc
