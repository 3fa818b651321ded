// The third step of CABAC: arithmetic coding (9.3.4), for a whole slice at once. Each chunk is run
// from all 256 values of codIRange, which is cheap because only four remain distinct after the
// first LPS. A scan through those maps gives each chunk its true range and its bit position. The
// bitstream is then a sum, with a term for each bin that adds to codILow.
#pragma once

#include "cabac_states.h"
#include "entropy_coding.h"

namespace gstgpu::cudaenc {

// The symbol of a terminate or bypass bin is one of these plus the bin's value.
inline constexpr int kTerminateSymbol = 2 * 63;
inline constexpr int kBypassSymbol = 2 * 64;

// The state of the arithmetic coder, apart from codILow.
struct CoderState {
  uint32_t range;
  // The number of bits that renormalisation has shifted out.
  uint32_t position;

  // Returns codIRangeLPS. `lps_ranges` is the symbol's entry in CabacTables::lps_ranges.
  GST_GPU_DEVICE uint32_t range_lps(uint32_t lps_ranges) const {
    return permute(0, lps_ranges, range >> 6);
  }
  GST_GPU_DEVICE void encode(int symbol, uint32_t lps_ranges) {
    const uint32_t lps = range_lps(lps_ranges);
    const uint32_t narrowed = symbol % 2 == 1 && symbol < kBypassSymbol ? lps : range - lps;
    const int shift = 8 - top_bit(narrowed);
    range = narrowed << shift;
    position += shift + symbol / kBypassSymbol;
  }

  // Returns the state as an entry of a chunk's or a group's map.
  GST_GPU_DEVICE uint32_t packed() const { return position << 8 | (range - kRanges); }
  GST_GPU_DEVICE void apply_map(const uint32_t* maps, size_t index) {
    const uint32_t entry = maps[index * kRanges + range - kRanges];
    range = kRanges + (entry & 0xFF);
    position += entry >> 8;
  }
};

// Brings the symbols back into stream order, and maps each initial range of a chunk to its final
// range and its length in bits.
struct MapRanges {
  static constexpr int kEach = kRanges / kWarpSize;
  using Shared = Sorter;

  // Overwrites the sorter's `bins` with their symbols, and its `indices` with their entries of
  // rangeTabLPS. Returns the index of the first LPS, or `count`.
  static GST_GPU_DEVICE int gather(const Job& job, const SliceWork& work, int count,
                                   Sorter& sorter) {
    Lanes<int> first_lps{};
    for (const int lane : EachLane()) {
      first_lps[lane] = count;
      GST_GPU_UNROLL
      for (int first = kChunkBins - 8 * kWarpSize; first >= 0; first -= 8 * kWarpSize) {
        int symbols[8];
        GST_GPU_UNROLL
        for (int i = 0; i < 8; ++i) {
          const int at = first + kWarpSize * i + lane;
          const int bin = at < count ? sorter.bins[at] : 2 * kBypass;
          symbols[i] = has_context(bin / 2)
                           ? sorted_bins_of(job, work)[sorter.indices[at]]
                           : (bin / 2 == kBypass ? kBypassSymbol : kTerminateSymbol) + bin % 2;
        }
        GST_GPU_UNROLL
        for (int i = 7; i >= 0; --i) {
          const int at = first + kWarpSize * i + lane;
          sorter.bins[at] = symbols[i];
          sorter.indices[at] = kCabac.lps_ranges[symbols[i] / 2];
          if (symbols[i] % 2 == 1 && symbols[i] < kBypassSymbol) first_lps[lane] = at;
        }
      }
    }
    return group_min<kWarpSize>(first_lps)[0];
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Sorter& sorter) {
    const SliceWork work = work_of(job, unit);
    for (uint32_t chunk = work.first; chunk < work.chunks(); chunk += work.stride) {
      const int count = work.bins_in(chunk);
      sorter.sort(job, work, chunk);
      const int first_lps = gather(job, work, count, sorter);
      warp_copy<sizeof(sorter.bins)>(bins_of(job, work, chunk), sorter.bins);

      // From the first LPS on, only qCodIRangeIdx at that bin matters, so four lanes run the rest.
      const Lanes<int> tails = per_lane([&](int lane) {
        CoderState tail{static_cast<uint32_t>(kRanges + 64 * (lane % 4)), 0};
        for (int i = lane < 4 ? first_lps : count; i < count; ++i)
          tail.encode(sorter.bins[i], sorter.indices[i]);  // NOLINT(*ArrayBound): i < kChunkBins
        return static_cast<int>(tail.packed());
      });
      for (const int lane : EachLane()) {
        CoderState coders[kEach];
        GST_GPU_UNROLL
        for (int i = 0; i < kEach; ++i)
          coders[i] = {static_cast<uint32_t>(kRanges + kWarpSize * i + lane), 0};
        for (int bin = 0; bin < first_lps; ++bin) {
          GST_GPU_UNROLL
          for (CoderState& coder : coders) coder.encode(sorter.bins[bin], sorter.indices[bin]);
        }
        uint32_t* map = job.entropy.chunk_maps + (work.start.chunk() + chunk) * kRanges;
        GST_GPU_UNROLL
        for (int i = 0; i < kEach; ++i) {
          const uint32_t tail = tails.of(static_cast<int>(coders[i].range >> 6 & 3));
          map[kWarpSize * i + lane] =
              first_lps < count ? tail + (coders[i].position << 8) : coders[i].packed();
        }
      }
    }
  }
};

// Composes the maps of each group of chunks, to shorten the scan. A warp takes 32 ranges of a group
// at a time.
struct JoinRanges {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    constexpr uint32_t kParts = kRanges / kWarpSize;
    const SliceWork work = work_of(job, unit);
    for (uint32_t i = work.first; i < work.chunks() / kChunksPerGroup * kParts; i += work.stride) {
      const size_t group = i / kParts;
      for (const int lane : EachLane()) {
        const uint32_t entry = i % kParts * kWarpSize + lane;
        CoderState coder{kRanges + entry, 0};
        for (int chunk = 0; chunk < kChunksPerGroup; ++chunk)
          coder.apply_map(job.entropy.chunk_maps,
                          work.start.chunk() + group * kChunksPerGroup + chunk);
        job.entropy.group_maps[(work.start.group() + group) * kRanges + entry] = coder.packed();
      }
    }
  }
};

// Finds each chunk's true initial state from the maps, and adds its bins' terms to the bitstream.
struct SumLows {
  static constexpr int kEach = kChunkBins / kWarpSize;
  struct Shared {
    // Both have a row for each lane, with padding that avoids bank conflicts.
    uint32_t lps_ranges[kWarpSize][kEach + 1];
    uint8_t symbols[kWarpSize][kEach + 4];
  };

  static GST_GPU_DEVICE void add_terms(const Job& job, const SliceWork& work, int count,
                                       CoderState coder, const uint8_t* symbols,
                                       const uint32_t* lps_ranges) {
    CarrySaveWriter writer(job, work.slice);
    for (int i = 0; i < count; ++i) {
      // The lowest bit of codILow lies eight places after the bits that are shifted out. A bypass
      // bin shifts before it adds.
      if (symbols[i] % 2 == 1)
        writer.add(coder.position + 8 + symbols[i] / kBypassSymbol,
                   coder.range - coder.range_lps(lps_ranges[i]));
      coder.encode(symbols[i], lps_ranges[i]);
    }
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const SliceWork work = work_of(job, unit);
    CoderState at_group{510, 0};
    uint32_t group = 0;
    for (uint32_t chunk = work.first; chunk < work.chunks(); chunk += work.stride) {
      const int count = work.bins_in(chunk);
      for (const int lane : EachLane()) {
        GST_GPU_UNROLL
        for (int row = 0; row < kWarpSize; ++row) {
          const int symbol = bins_of(job, work, chunk)[kEach * row + lane];
          shared.symbols[row][lane] = symbol;
          shared.lps_ranges[row][lane] = kCabac.lps_ranges[symbol / 2];
        }
      }
      for (; group < chunk / kChunksPerGroup; ++group)
        at_group.apply_map(job.entropy.group_maps, work.start.group() + group);
      CoderState coder = at_group;
      for (uint32_t before = group * kChunksPerGroup; before < chunk; ++before)
        coder.apply_map(job.entropy.chunk_maps, work.start.chunk() + before);
      if (chunk + 1 == work.chunks()) {
        CoderState end = coder;
        end.apply_map(job.entropy.chunk_maps, work.start.chunk() + chunk);
        // Flushing (9.3.4.5) writes two more bits, of which the second is the stop bit.
        in_one_lane([&] { job.entropy.slices[work.slice].bits = end.position + 1; });
      }

      Lanes<CoderState> starts{};
      GST_GPU_LOOP
      for (int row = 0; row * kEach < count; ++row) {
        starts = per_lane([&](int lane) { return lane == row ? coder : starts[lane]; });
        GST_GPU_UNROLL
        for (int i = 0; i < kEach; ++i)
          coder.encode(shared.symbols[row][i], shared.lps_ranges[row][i]);
      }
      for (const int lane : EachLane())
        add_terms(job, work, min(count - kEach * lane, kEach), starts[lane], shared.symbols[lane],
                  shared.lps_ranges[lane]);
    }
  }
};

}  // namespace gstgpu::cudaenc
