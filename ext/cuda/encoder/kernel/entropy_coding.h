// What CAVLC and CABAC share. A warp codes a macroblock, with a lane for each of its parts: the
// header, each residual block and the end. One kernel measures the parts, and a second writes each
// at the position that a prefix sum of those sizes gives.
#pragma once

#include "mv_prediction.h"

namespace gstgpu::cudaenc {

// The first lane of each kind of part, in stream order. Lane 0 has the header.
inline constexpr int kLumaDcPart = 1;
inline constexpr int kLumaPart = 2;
inline constexpr int kChromaDcPart = kLumaPart + kLumaBlocks;
inline constexpr int kChromaPart = kChromaDcPart + 2;
inline constexpr int kEndPart = kChromaPart + 8;

// ctxBlockCat (table 9-42).
enum BlockCategory { kLumaDc, kLumaAc, kLuma4x4, kChromaDc, kChromaAc, kLuma8x8 };

// All that coding a macroblock reads, in shared memory.
struct MbCache {
  Macroblock own;
  // An unavailable neighbour is loaded as a skip.
  Macroblock left;
  Macroblock top;
  // These are loaded only if `own.cbf` is not zero.
  Levels levels;
  MbPos pos;
  DerivedInfo derived;
  bool intra_slice;
  bool ends_slice;
  // Whether the previous macroblock of the slice has a non-zero mb_qp_delta.
  bool follows_qp_change;
};

// A view of the levels of one residual_block() (7.3.5.3).
struct ResidualBlock {
  const int16_t* first;
  std::ptrdiff_t step;
  // maxNumCoeff, or zero if the block is not in the stream.
  int length;
  BlockCategory category;
  // The block's bit in Macroblock::cbf.
  int number;

  GST_GPU_DEVICE int operator[](int position) const { return first[position * step]; }
};

// With `interleaved`, an 8x8 block is coded as four 4x4 blocks, as in CAVLC.
GST_GPU_DEVICE ResidualBlock residual_of(const Macroblock& own, const int16_t* levels, int part,
                                         bool interleaved) {
  const bool i16x16 = own.type == kI16x16;
  if (part == kLumaDcPart) return {levels, 16, i16x16 ? 16 : 0, kLumaDc, kLumaDcBit};
  if (part < kChromaDcPart) {
    const int block = part - kLumaPart;
    const int16_t* first = levels + std::ptrdiff_t{16} * block;
    if (bit(own.cbp, block / 4) == 0) return {};
    if (i16x16) return {first + 1, 1, 15, kLumaAc, block};
    if (!own.transform_8x8) return {first, 1, 16, kLuma4x4, block};
    if (interleaved) return {first - std::ptrdiff_t{15} * (block % 4), 4, 16, kLuma4x4, block};
    return {first, 1, block % 4 == 0 ? 64 : 0, kLuma8x8, block};
  }
  if (part < kChromaPart) {
    const int plane = part - kChromaDcPart;
    return {levels + (kLumaSamples + 64 * plane), 16, own.cbp >= 16 ? 4 : 0, kChromaDc,
            kChromaDcBit + plane};
  }
  const int block = kLumaBlocks + part - kChromaPart;
  return {levels + (16 * block + 1), 1, own.cbp >= 32 ? 15 : 0, kChromaAc, block};
}

struct NeighbourBlock {
  // This is null if the neighbour is unavailable.
  const Macroblock* macroblock;
  int number;
};

// Returns the block of the same kind to the left of block `number`, or above it (6.4.11).
GST_GPU_DEVICE NeighbourBlock neighbour_block(const MbCache& cache, int number, bool above) {
  const Macroblock* outside = above                ? (cache.pos.has_top ? &cache.top : nullptr)
                              : cache.pos.has_left ? &cache.left
                                                   : nullptr;
  if (number >= kBlocks) return {outside, number};
  if (number >= kLumaBlocks) {
    const int axis = above ? 2 : 1;
    return {(number & axis) != 0 ? &cache.own : outside, number ^ axis};
  }
  const int x = block_x(number) - (above ? 0 : 1);
  const int y = block_y(number) - (above ? 1 : 0);
  return {x < 0 || y < 0 ? outside : &cache.own, block_at(x & 3, y & 3)};
}

GST_GPU_DEVICE bool has_qp_delta(const Macroblock& macroblock) {
  return macroblock.cbp != 0 || macroblock.type == kI16x16;
}
// Returns mb_type for an inter macroblock of a B slice (table 7-14).
GST_GPU_DEVICE int b_type_of(const Macroblock& mb) {
  if (mb.type == kDirect) return 0;
  if (mb.type == k16x16) return mb.lists[0];
  if (mb.type == k8x8) return 22;
  // A nibble holds half the 16x8 type for each pair of the partitions' lists.
  const int pair = 3 * (mb.lists[0] - 1) + mb.lists[3] - 1;
  return 2 * static_cast<int>(0xA98735642ULL >> 4 * pair & 15) + (mb.type == k8x16 ? 1 : 0);
}
// Whether the stream has an mvd of the list at this quadrant, which then starts a partition.
GST_GPU_DEVICE bool has_mvd(const Macroblock& mb, int list, int quadrant) {
  return bit(mb.lists[quadrant], list) != 0 && first_quadrant_of(mb.type, quadrant) == quadrant;
}
// Returns codeNum for a signed Exp-Golomb code (9.1.1).
GST_GPU_DEVICE int se_code_num(int value) {
  return value > 0 ? 2 * value - 1 : -2 * value;
}

// Adds values into a slice's EntropyBuffers::word_sums. The additions are atomic, so the values of
// different lanes may overlap.
class CarrySaveWriter {
 public:
  GST_GPU_DEVICE CarrySaveWriter(const Job& job, int slice)
      : sums_(job.entropy.word_sums + start_of(job, slice).word()),
        capacity_(start_of(job, slice + 1).word() - start_of(job, slice).word()) {}
  CarrySaveWriter(const CarrySaveWriter&) = delete;
  CarrySaveWriter& operator=(const CarrySaveWriter&) = delete;
  GST_GPU_DEVICE ~CarrySaveWriter() { flush(); }

  // `last` is the position, in bits from the start of the slice data, of the value's lowest bit.
  GST_GPU_DEVICE void add(uint32_t last, uint32_t value) {
    if (last / 32 != word_) flush();
    word_ = last / 32;
    sum_ += uint64_t{value} << (31 - last % 32);
  }

 private:
  GST_GPU_DEVICE void flush() {
    if (sum_ != 0 && word_ < capacity_) atomic_add(sums_ + word_, sum_);
    sum_ = 0;
  }

  unsigned long long* sums_;
  uint32_t capacity_;
  uint32_t word_ = 0;
  unsigned long long sum_ = 0;
};

GST_GPU_DEVICE void load(MbCache& cache, const Job& job, int index) {
  const MbPos pos = mb_pos_of(job, index);
  const Macroblock* own = job.slot.macroblocks + index;
  for (const int lane : EachLane()) {
    constexpr int kPieces = sizeof(Macroblock) / sizeof(Words<4>);
    const int which = lane / kPieces;
    if (which < 3) {
      const int back = which == 1 && pos.has_left  ? 1
                       : which == 2 && pos.has_top ? job.seq.mb_width
                                                   : 0;
      const size_t piece = sizeof(Words<4>) * (lane % kPieces);
      write(reinterpret_cast<char*>(which == 0   ? &cache.own
                                    : which == 1 ? &cache.left
                                                 : &cache.top) +
                piece,
            read<Words<4>>(reinterpret_cast<const char*>(own - back) + piece));
    }
  }
  in_one_lane([&] {
    const auto blank = [](Macroblock& absent) {
      absent = {};
      absent.type = kSkip;
    };
    if (!pos.has_left) blank(cache.left);
    if (!pos.has_top) blank(cache.top);
    cache.pos = pos;
    cache.derived = job.slot.derived[index];
    cache.intra_slice = job.slot.state->intra;
    cache.ends_slice =
        pos.x + 1 == job.seq.mb_width && slice_of(job, pos.y + 1) != slice_of(job, pos.y);
    cache.ends_slice |= index + 1 == job.seq.macroblocks();
    cache.follows_qp_change =
        (pos.has_left || pos.has_top) && job.slot.derived[index - 1].qp_delta != 0;
  });
  if (cache.own.cbf != 0) {
    warp_copy<sizeof(Levels)>(&cache.levels, &job.slot.levels[index]);
  }
}

// Finds the size of each part, macroblock and row. `Coder` is Cavlc or Cabac, and a unit is a
// macroblock.
template <typename Coder>
struct MeasureParts {
  using Shared = MbCache;

  static GST_GPU_DEVICE void run(const Job& job, int unit, MbCache& cache) {
    load(cache, job, unit);
    const int size = warp_sum([&](int lane) {
      typename Coder::Counter counter;
      Coder::code(job, cache, lane, counter);
      job.entropy.part_sizes[kWarpSize * unit + lane] = counter.size;
      return counter.size;
    });
    in_one_lane([&] {
      job.entropy.macroblock_sizes[unit] = size;
      atomic_add<uint32_t>(job.slot.row_sizes + cache.pos.y, size);
    });

    // Each unit also clears its share of the words.
    const int words = job.entropy.room.words_per_mb;
    for (const int lane : EachLane()) {
      for (int i = lane; i < words; i += kWarpSize)
        job.entropy.word_sums[std::ptrdiff_t{unit} * words + i] = 0;
    }
  }
};

// Writes each part's bits or bins at their position in the slice. A unit is a macroblock.
template <typename Coder>
struct WriteParts {
  using Shared = MbCache;

  static GST_GPU_DEVICE void run(const Job& job, int unit, MbCache& cache) {
    load(cache, job, unit);
    const int slice = slice_of(job, cache.pos.y);
    const auto start = static_cast<uint32_t>(warp_sum([&](int lane) {
      uint32_t sum = 0;
      for (int y = first_row_of(job, slice) + lane; y < cache.pos.y; y += kWarpSize)
        sum += job.slot.row_sizes[y];
      for (int x = lane; x < cache.pos.x; x += kWarpSize)
        sum += job.entropy.macroblock_sizes[unit - 1 - x];
      return static_cast<int>(sum);
    }));
    const Lanes<int> sizes =
        per_lane([&](int lane) -> int { return job.entropy.part_sizes[kWarpSize * unit + lane]; });
    const Lanes<int> before = exclusive_scan<kWarpSize>(sizes);
    for (const int lane : EachLane()) {
      const uint32_t position = start + before[lane];
      if (sizes[lane] > 0 && Coder::has_room(job, slice, position + sizes[lane])) {
        typename Coder::Writer writer(job, slice, position);
        Coder::code(job, cache, lane, writer);
      }
      if (cache.ends_slice && lane == kWarpSize - 1)
        job.entropy.slices[slice] = Coder::has_room(job, slice, position)
                                        ? Coder::slice_of_size(position)
                                        : SliceSize{0, 0, UINT32_MAX};
    }
  }
};

}  // namespace gstgpu::cudaenc
