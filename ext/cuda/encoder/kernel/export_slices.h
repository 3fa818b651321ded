// The last kernel of a picture. It resolves the carries in each slice's bitstream, writes the bytes
// to host memory, and gives rate control the picture's size.
#pragma once

#include "picture_qp.h"
#include "slice_work.h"

namespace gstgpu::cudaenc {

// The warps share each slice's words as SliceWork says.
struct ExportSlices {
  using Shared = NoShared;

  // Returns word `index` of the stream. A carry ripples into it through any run of words that are
  // all ones.
  static GST_GPU_DEVICE uint32_t word_of(const unsigned long long* word_sums, uint32_t index,
                                         uint32_t count) {
    const auto sum_at = [&](uint32_t i) {
      return i < count ? (word_sums[i] & UINT32_MAX) + (i + 1 < count ? word_sums[i + 1] >> 32 : 0)
                       : 0;
    };
    uint32_t source = index + 1;
    while (sum_at(source) == UINT32_MAX) ++source;
    return static_cast<uint32_t>(sum_at(index) + (sum_at(source) >> 32));
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SliceWork work = work_of(job, unit);
    const SliceSize& slice = job.entropy.slices[work.slice];
    const size_t first = work.start.word();
    const auto capacity = static_cast<int>(start_of(job, work.slice + 1).word() - first);
    const auto count = static_cast<uint32_t>(min(static_cast<int>(slice.bits / 32 + 1), capacity));
    for (const int lane : EachLane()) {
      for (uint32_t i = work.first * kWarpSize + lane; i < count; i += work.stride * kWarpSize)
        job.slot.host.words[first + i] =
            permute(word_of(job.entropy.word_sums + first, i, count), 0, 0x0123);
      if (work.first == 0 && lane == 0) job.slot.host.slices[work.slice] = slice;
      // The picture may have to be entropy coded again.
      for (int y = unit * kWarpSize + lane; y < job.seq.mb_height; y += job.units * kWarpSize)
        job.slot.row_sizes[y] = 0;
    }
    if (unit > 0) return;
    in_one_lane([&] {
      int64_t bits = 0;
      int64_t bins = 0;
      for (int i = 0; i < job.seq.slices; ++i) {
        bits += job.entropy.slices[i].bits;
        bins += job.entropy.slices[i].bins;
      }
      *job.slot.host.result = finish_picture(job, bits, bins);
    });
  }
};

}  // namespace gstgpu::cudaenc
