// What CAVLC and CABAC share in H.264. A warp codes a macroblock, with a lane for each of its
// parts: the header, each residual block and the end.
#pragma once

#include "mv_prediction.h"
#include "parts.h"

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

// The base of both coders, whose unit is a macroblock.
struct MacroblockCoder {
  using Cache = MbCache;

  static GST_GPU_DEVICE UnitPlace load(MbCache& cache, const Job& job, int unit) {
    cudaenc::load(cache, job, unit);
    return {cache.pos.x, cache.pos.y, cache.ends_slice};
  }
};

}  // namespace gstgpu::cudaenc
