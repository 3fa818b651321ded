// The first step of all entropy coding. A warp codes a unit of the picture, with a lane for each of
// its parts. One kernel measures the parts, and a second writes each at the position that a prefix
// sum of those sizes gives.
#pragma once

#include "layout.h"

namespace gstgpu::cudaenc {

// Units are in stream order, and in the rows of coding_grid_of().
struct UnitPlace {
  int column;
  int row;
  bool ends_slice;
};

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

// Finds the size of each part, unit and row.
template <typename Coder>
struct MeasureParts {
  using Shared = typename Coder::Cache;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& cache) {
    const UnitPlace place = Coder::load(cache, job, unit);
    const int size = warp_sum([&](int lane) {
      typename Coder::Counter counter;
      Coder::code(job, cache, lane, counter);
      job.entropy.part_sizes[kWarpSize * unit + lane] = counter.size;
      return counter.size;
    });
    in_one_lane([&] {
      job.entropy.unit_sizes[unit] = size;
      atomic_add<uint32_t>(job.slot.row_sizes + place.row, size);
    });

    // There is a unit for each macroblock at least, which clears that one's share of the words.
    const int words = unit < job.seq.macroblocks() ? job.entropy.room.words_per_mb : 0;
    for (const int lane : EachLane()) {
      for (int i = lane; i < words; i += kWarpSize)
        job.entropy.word_sums[std::ptrdiff_t{unit} * words + i] = 0;
    }
  }
};

// Writes each part's bits or bins at their position in the slice.
template <typename Coder>
struct WriteParts {
  using Shared = typename Coder::Cache;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& cache) {
    const UnitPlace place = Coder::load(cache, job, unit);
    const SlicedGrid grid = coding_grid_of(job);
    const int slice = grid.slice_of(place.row);
    const auto start = static_cast<uint32_t>(warp_sum([&](int lane) {
      uint32_t sum = 0;
      for (int y = grid.first_row_of(slice) + lane; y < place.row; y += kWarpSize)
        sum += job.slot.row_sizes[y];
      for (int x = lane; x < place.column; x += kWarpSize)
        sum += job.entropy.unit_sizes[unit - 1 - x];
      return static_cast<int>(sum);
    }));
    const Lanes<int> sizes =
        per_lane([&](int lane) -> int { return job.entropy.part_sizes[kWarpSize * unit + lane]; });
    const Lanes<int> before = exclusive_scan<kWarpSize>(sizes);
    for (const int lane : EachLane()) {
      const uint32_t position = start + before[lane];
      const uint32_t end = position + sizes[lane];
      if (sizes[lane] > 0 && Coder::has_room(job, slice, end)) {
        typename Coder::Writer writer(job, slice, position);
        Coder::code(job, cache, lane, writer);
      }
      if (place.ends_slice && lane == kWarpSize - 1)
        job.entropy.slices[slice] = Coder::has_room(job, slice, end) ? Coder::slice_of_size(end)
                                                                     : SliceSize{0, 0, UINT32_MAX};
    }
  }
};

}  // namespace gstgpu::cudaenc
