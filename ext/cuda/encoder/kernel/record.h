// Turns a coded macroblock into what the later stages read.
#pragma once

#include "cavlc.h"
#include "residual.h"

namespace gstgpu::cudaenc {

// Bits of Job::marks.
inline constexpr int kUnskipped = 1;
inline constexpr int kHasQp = 2;

struct Summary {
  uint32_t coded;
  int pattern;
  int estimated_bits;
  int level_bins;
  // Within the standard's limit of bits, and the room for bins.
  bool fits;
};

// Also fills in what the record says of the levels.
GST_GPU_DEVICE Summary summarise(const Levels& levels, bool cabac, Macroblock& record) {
  struct Tally {
    int count;
    bool has_dc;
    int bits;
    // At least its bins, and twice its bits in CABAC.
    int load;
  };
  constexpr int kMaxLoad = 2 * 2900;
  const bool large = record.large_transform;
  const bool luma_dc = record.type == kIntra16;
  const Lanes<Tally> tallies = per_lane([&](int lane) {
    Tally tally{};
    if (lane >= kBlocks) return tally;
    // CAVLC deals the levels of a large block out to four small ones.
    const bool dealt = large && lane < kLumaBlocks;
    const bool dc_apart = luma_dc || lane >= kLumaBlocks;
    GST_GPU_UNROLL
    for (int i = 0; i < 16; ++i) {
      const int level =
          magnitude(levels.at[dealt ? 16 * (lane & ~3) + 4 * i + (lane & 3) : 16 * lane + i]);
      tally.load += 2;
      if (level == 0) continue;
      if (i == 0 && dc_apart) {
        tally.has_dc = true;
      } else {
        ++tally.count;
      }
      tally.bits += 5 + 2 * top_bit(level);
      tally.load += level < 15          ? level + 3
                    : level < kMaxLevel ? 18 + 4 * top_bit(level - 14)
                                        : kMaxLoad;
    }
    return tally;
  });
  for (const int lane : EachLane()) {
    if (lane < kBlocks) record.counts[lane] = tallies[lane].count;
  }

  const int load = warp_sum([&](int lane) { return tallies[lane].load; });
  Summary summary{ballot([&](int lane) { return tallies[lane].count > 0; }), 0,
                  warp_sum([&](int lane) { return tallies[lane].bits; }), load - 2 * 16 * kBlocks,
                  load <= kMaxLoad};
  GST_GPU_UNROLL
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    if ((summary.coded >> 4 * quadrant & 15) == 0) continue;
    summary.pattern |= luma_dc ? 15 : 1 << quadrant;
    if (large) summary.coded |= 15U << 4 * quadrant;
  }
  const uint32_t dc = ballot([&](int lane) { return tallies[lane].has_dc; });
  summary.pattern |= summary.coded >> kLumaBlocks != 0 ? 32 : dc >> kLumaBlocks != 0 ? 16 : 0;
  summary.coded |= uint32_t{(dc & 0xFFFF) != 0} << kLumaDcBit |
                   uint32_t{(dc >> 16 & 15) != 0} << kChromaDcBit |
                   uint32_t{dc >> 20 != 0} << (kChromaDcBit + 1);
  in_one_lane([&] {
    record.coded = summary.coded;
    record.pattern = summary.pattern;
  });
  // Levels that grow in coding order take CAVLC an escape each, though never five times the
  // estimate.
  if (!cabac && summary.fits && summary.estimated_bits > kMaxLoad / 12)
    summary.fits = 2 * Cavlc::most_bits(record, levels) <= kMaxLoad;
  return summary;
}

// Only noise at a very low QP does not fit, and only stark patterns at a very high one go out of
// range.
GST_GPU_DEVICE int next_qp_to_try(const Job& job, int qp, bool fits) {
  if (fits) return qp - 3;
  in_one_lane([&] { add_atomically(&job.frame->qp_raises, 2); });
  return qp + 2;
}

GST_GPU_DEVICE void store(const Job& job, int index, const Workbench& bench, Macroblock& record,
                          const Summary& summary, int qp, int header_bits) {
  in_one_lane([&] {
    record.qp = qp;
    job.marks[index] = (record.type != kSkip ? kUnskipped : 0) |
                       (summary.pattern != 0 || record.type == kIntra16 ? kHasQp : 0);
    if (record.type != kSkip) {
      add_atomically<unsigned long long>(&job.frame->estimated_bits,
                                         header_bits + summary.estimated_bits);
      if (job.rate.buffer_bits > 0)
        add_atomically<unsigned long long>(&job.frame->level_bins, summary.level_bins);
    }
  });
  copy_together<kTileSize>(tile_of(job.unfiltered, index), bench.picture);
  copy_together<sizeof(Macroblock)>(&job.macroblocks[index], &record);
  if (summary.coded != 0) copy_together<sizeof(Levels)>(&job.levels[index], &bench.levels);
}

}  // namespace gstgpu::cudaenc
