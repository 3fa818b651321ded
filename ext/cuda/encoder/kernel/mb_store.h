// Derives a macroblock's cbp, cbf and estimated size from its levels, and stores the macroblock for
// the later kernels.
#pragma once

#include "cavlc.h"
#include "residual.h"

namespace gstgpu::cudaenc {

// The bits of Scratch::mb_flags.
inline constexpr int kNotSkipped = 1;
inline constexpr int kHasQpDelta = 2;

struct LevelSummary {
  // These two are as in Macroblock.
  uint32_t cbf;
  int cbp;
  // These two are the macroblock's share of those in PictureState.
  int estimated_bits;
  int level_bins;
  // Whether the macroblock is sure to stay within 3200 bits (A.3.1) and the room for its bins.
  bool fits;
};

// Also sets `total_coeff`, `cbf` and `cbp` in `mb`.
GST_GPU_DEVICE LevelSummary summarise_levels(const Levels& levels, bool cabac, Macroblock& mb) {
  struct BlockSummary {
    int count;
    bool has_dc;
    int bits;
    // An upper bound on the block's bins, and on twice its bits in CABAC.
    int size_bound;
  };
  constexpr int kMaxSizeBound = 2 * 2900;
  const bool transform_8x8 = mb.transform_8x8;
  const bool luma_dc = mb.type == kI16x16;
  const Lanes<BlockSummary> blocks = per_lane([&](int lane) {
    BlockSummary block{};
    if (lane >= kBlocks) return block;
    // CAVLC interleaves the levels of an 8x8 block into four 4x4 blocks (7.3.5.3.2).
    const bool interleaved = transform_8x8 && lane < kLumaBlocks;
    const bool separate_dc = luma_dc || lane >= kLumaBlocks;
    GST_GPU_UNROLL
    for (int i = 0; i < 16; ++i) {
      const int level =
          magnitude(levels.at[interleaved ? 16 * (lane & ~3) + 4 * i + (lane & 3) : 16 * lane + i]);
      block.size_bound += 2;
      if (level == 0) continue;
      if (i == 0 && separate_dc) {
        block.has_dc = true;
      } else {
        ++block.count;
      }
      block.bits += 5 + 2 * top_bit(level);
      block.size_bound += level < 15          ? level + 3
                          : level < kMaxLevel ? 18 + 4 * top_bit(level - 14)
                                              : kMaxSizeBound;
    }
    return block;
  });
  for (const int lane : EachLane()) {
    if (lane < kBlocks) mb.total_coeff[lane] = blocks[lane].count;
  }

  const int size_bound = warp_sum([&](int lane) { return blocks[lane].size_bound; });
  LevelSummary summary{ballot([&](int lane) { return blocks[lane].count > 0; }), 0,
                       warp_sum([&](int lane) { return blocks[lane].bits; }),
                       size_bound - 2 * 16 * kBlocks, size_bound <= kMaxSizeBound};
  GST_GPU_UNROLL
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    if ((summary.cbf >> 4 * quadrant & 15) == 0) continue;
    summary.cbp |= luma_dc ? 15 : 1 << quadrant;
    if (transform_8x8) summary.cbf |= 15U << 4 * quadrant;
  }
  const uint32_t dc = ballot([&](int lane) { return blocks[lane].has_dc; });
  summary.cbp |= summary.cbf >> kLumaBlocks != 0 ? 32 : dc >> kLumaBlocks != 0 ? 16 : 0;
  summary.cbf |= uint32_t{(dc & 0xFFFF) != 0} << kLumaDcBit |
                 uint32_t{(dc >> 16 & 15) != 0} << kChromaDcBit |
                 uint32_t{dc >> 20 != 0} << (kChromaDcBit + 1);
  in_one_lane([&] {
    mb.cbf = summary.cbf;
    mb.cbp = summary.cbp;
  });
  // Levels that grow in coding order cost CAVLC an escape code each, so it needs an exact count.
  // That is never five times the estimate, so small macroblocks are spared it.
  if (!cabac && summary.fits && summary.estimated_bits > kMaxSizeBound / 12)
    summary.fits = 2 * Cavlc::max_residual_bits(mb, levels) <= kMaxSizeBound;
  return summary;
}

// Returns a higher QP for a macroblock that is too large, which happens only to noise at a very low
// QP. Returns a lower QP for one that overflows 16 bits, which happens only to extreme contrast at
// a very high QP.
GST_GPU_DEVICE int next_qp_to_try(const Job& job, int qp, bool fits) {
  if (fits) return qp - 3;
  in_one_lane([&] { atomic_add(&job.slot.state->qp_increase_sum, 2); });
  return qp + 2;
}

// `header_bits` is an estimate of the macroblock's size without its residual.
GST_GPU_DEVICE void store_macroblock(const Job& job, int index, const MbBuffers& buffers,
                                     Macroblock& mb, const LevelSummary& summary, int qp,
                                     int header_bits) {
  in_one_lane([&] {
    mb.qp = qp;
    job.scratch.mb_flags[index] = (mb.type != kSkip ? kNotSkipped : 0) |
                                  (summary.cbp != 0 || mb.type == kI16x16 ? kHasQpDelta : 0);
    if (mb.type != kSkip) {
      atomic_add<unsigned long long>(&job.slot.state->estimated_bits,
                                     header_bits + summary.estimated_bits);
      if (job.rate.vbv_size > 0 || job.pic.is_planned)
        atomic_add<unsigned long long>(&job.slot.state->level_bins, summary.level_bins);
    }
  });
  if (job.pic.is_reconstructed)
    warp_copy<kMbSamples>(mb_samples_of(job.scratch.unfiltered, index), buffers.recon);
  warp_copy<sizeof(Macroblock)>(&job.slot.macroblocks[index], &mb);
  if (summary.cbf != 0) warp_copy<sizeof(Levels)>(&job.slot.levels[index], &buffers.levels);
}

}  // namespace gstgpu::cudaenc
