// What both entropy coders share. A warp codes a macroblock, with a lane for each of its parts in
// the stream's order: first to measure them, and then to write each at its place.
#pragma once

#include "vectors.h"

namespace gstgpu::cudaenc {

// The parts, by lane. The header is the first.
inline constexpr int kLumaDcPart = 1;
inline constexpr int kLumaPart = 2;
inline constexpr int kChromaDcPart = kLumaPart + kLumaBlocks;
inline constexpr int kChromaPart = kChromaDcPart + 2;
inline constexpr int kEndPart = kChromaPart + 8;

// ctxBlockCat.
enum Category { kLumaDc, kLumaAc, kLuma4x4, kChromaDc, kChromaAc, kLuma8x8 };

struct Surroundings {
  Macroblock own;
  // Skipped ones where there are none. Levels are there only if `coded` is not zero.
  Macroblock left;
  Macroblock top;
  Levels levels;
  Place place;
  Link link;
  bool intra_slice;
  bool ends_slice;
  bool follows_qp_change;
};

struct Residual {
  const int16_t* first;
  ptrdiff_t step;
  // Zero if the part is not in the stream.
  int length;
  Category category;
  // Its bit in Macroblock::coded.
  int number;

  GST_GPU_DEVICE int operator[](int position) const { return first[position * step]; }
};

// With `dealt`, a large block is four small ones.
GST_GPU_DEVICE Residual residual_of(const Macroblock& own, const int16_t* levels, int part,
                                    bool dealt) {
  const bool whole = own.type == kIntra16;
  if (part == kLumaDcPart) return {levels, 16, whole ? 16 : 0, kLumaDc, kLumaDcBit};
  if (part < kChromaDcPart) {
    const int block = part - kLumaPart;
    const int16_t* first = levels + ptrdiff_t{16} * block;
    if (bit(own.pattern, block / 4) == 0) return {};
    if (whole) return {first + 1, 1, 15, kLumaAc, block};
    if (!own.large_transform) return {first, 1, 16, kLuma4x4, block};
    if (dealt) return {first - ptrdiff_t{15} * (block % 4), 4, 16, kLuma4x4, block};
    return {first, 1, block % 4 == 0 ? 64 : 0, kLuma8x8, block};
  }
  if (part < kChromaPart) {
    const int plane = part - kChromaDcPart;
    return {levels + (kLumaSize + 64 * plane), 16, own.pattern >= 16 ? 4 : 0, kChromaDc,
            kChromaDcBit + plane};
  }
  const int block = kLumaBlocks + part - kChromaPart;
  return {levels + (16 * block + 1), 1, own.pattern >= 32 ? 15 : 0, kChromaAc, block};
}

struct Beside {
  // Null outside the slice.
  const Macroblock* macroblock;
  int number;
};

// The block of the same kind on the left, or above.
GST_GPU_DEVICE Beside beside(const Surroundings& s, int number, bool above) {
  const Macroblock* outside = above              ? (s.place.has_top ? &s.top : nullptr)
                              : s.place.has_left ? &s.left
                                                 : nullptr;
  if (number >= kBlocks) return {outside, number};
  if (number >= kLumaBlocks) {
    const int axis = above ? 2 : 1;
    return {(number & axis) != 0 ? &s.own : outside, number ^ axis};
  }
  const int x = block_x(number) - (above ? 0 : 1);
  const int y = block_y(number) - (above ? 1 : 0);
  return {x < 0 || y < 0 ? outside : &s.own, block_at(x & 3, y & 3)};
}

GST_GPU_DEVICE bool has_qp_delta(const Macroblock& macroblock) {
  return macroblock.pattern != 0 || macroblock.type == kIntra16;
}
// codeNum of a signed Exp-Golomb code.
GST_GPU_DEVICE int unsigned_code(int value) {
  return value > 0 ? 2 * value - 1 : -2 * value;
}

// Adds numbers to a slice's digits. Those of different lanes may overlap.
class DigitWriter {
 public:
  GST_GPU_DEVICE DigitWriter(const Job& job, int slice)
      : digits_(job.entropy.digits + start_of(job, slice).word()),
        room_(start_of(job, slice + 1).word() - start_of(job, slice).word()) {}
  DigitWriter(const DigitWriter&) = delete;
  DigitWriter& operator=(const DigitWriter&) = delete;
  GST_GPU_DEVICE ~DigitWriter() { flush(); }

  // `last` is the place in the slice of the value's lowest bit.
  GST_GPU_DEVICE void add(uint32_t last, uint32_t value) {
    if (last / 32 != digit_) flush();
    digit_ = last / 32;
    sum_ += uint64_t{value} << (31 - last % 32);
  }

 private:
  GST_GPU_DEVICE void flush() {
    if (sum_ != 0 && digit_ < room_) add_atomically(digits_ + digit_, sum_);
    sum_ = 0;
  }

  unsigned long long* digits_;
  uint32_t room_;
  uint32_t digit_ = 0;
  unsigned long long sum_ = 0;
};

GST_GPU_DEVICE void load(Surroundings& s, const Job& job, int index) {
  const Place place = place_of(job, index);
  const Macroblock* own = job.macroblocks + index;
  for (const int lane : EachLane()) {
    constexpr int kPieces = sizeof(Macroblock) / sizeof(Words<4>);
    const int which = lane / kPieces;
    if (which < 3) {
      const int back = which == 1 && place.has_left  ? 1
                       : which == 2 && place.has_top ? job.columns
                                                     : 0;
      const size_t piece = sizeof(Words<4>) * (lane % kPieces);
      write(reinterpret_cast<char*>(which == 0   ? &s.own
                                    : which == 1 ? &s.left
                                                 : &s.top) +
                piece,
            read<Words<4>>(reinterpret_cast<const char*>(own - back) + piece));
    }
  }
  in_one_lane([&] {
    const auto blank = [](Macroblock& absent) {
      absent = {};
      absent.type = kSkip;
    };
    if (!place.has_left) blank(s.left);
    if (!place.has_top) blank(s.top);
    s.place = place;
    s.link = job.links[index];
    s.intra_slice = job.frame->intra;
    s.ends_slice =
        place.x + 1 == job.columns && slice_of(job, place.y + 1) != slice_of(job, place.y);
    s.ends_slice |= index + 1 == job.columns * job.rows;
    s.follows_qp_change = (place.has_left || place.has_top) && job.links[index - 1].qp_delta != 0;
  });
  if (s.own.coded != 0) {
    copy_together<sizeof(Levels)>(&s.levels, &job.levels[index]);
  }
}

template <typename Coder>
struct MeasureParts {
  using Scratch = Surroundings;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Surroundings& s) {
    load(s, job, unit);
    const int size = warp_sum([&](int lane) {
      typename Coder::Counter counter;
      Coder::code(job, s, lane, counter);
      job.entropy.part_sizes[kWarp * unit + lane] = counter.size;
      return counter.size;
    });
    in_one_lane([&] {
      job.entropy.macroblock_sizes[unit] = size;
      add_atomically<uint32_t>(job.row_sizes + s.place.y, size);
    });

    // Clears its share of what the picture before has written.
    const int slice = slice_of(job, s.place.y);
    const size_t first = SliceStart{static_cast<size_t>(unit), 0}.word();
    if (!job.first && first - start_of(job, slice).word() > job.entropy.slices[slice].bits / 32)
      return;
    for (const int lane : EachLane()) {
      for (int i = lane; i < kWordsForMacroblock; i += kWarp) job.entropy.digits[first + i] = 0;
    }
  }
};

template <typename Coder>
struct WriteParts {
  using Scratch = Surroundings;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Surroundings& s) {
    load(s, job, unit);
    const int slice = slice_of(job, s.place.y);
    const auto start = static_cast<uint32_t>(warp_sum([&](int lane) {
      uint32_t sum = 0;
      for (int y = first_row_of(job, slice) + lane; y < s.place.y; y += kWarp)
        sum += job.row_sizes[y];
      for (int x = lane; x < s.place.x; x += kWarp)
        sum += job.entropy.macroblock_sizes[unit - 1 - x];
      return static_cast<int>(sum);
    }));
    const Lanes<int> sizes =
        per_lane([&](int lane) -> int { return job.entropy.part_sizes[kWarp * unit + lane]; });
    const Lanes<int> before = sum_before<kWarp>(sizes);
    for (const int lane : EachLane()) {
      const uint32_t position = start + before[lane];
      if (sizes[lane] > 0) {
        typename Coder::Writer writer(job, slice, position);
        Coder::code(job, s, lane, writer);
      }
      if (s.ends_slice && lane == kWarp - 1)
        job.entropy.slices[slice] = Coder::slice_of_size(position);
    }
  }
};

}  // namespace gstgpu::cudaenc
