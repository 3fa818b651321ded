// What the binarisations of H.264 and H.265 share. A bin is stored as `2 * context + value`, and
// sizes are in bins.
#pragma once

#include "cabac_tables.h"
#include "layout.h"

namespace gstgpu::cudaenc {

// The base of a coder for MeasureParts and WriteParts.
struct BinCoder {
  // A binarisation writes to an `Out`, which is a Counter or a Writer.
  struct Counter {
    int size = 0;
    GST_GPU_DEVICE void put(int /*context*/, bool /*value*/) { ++size; }
  };

  class Writer {
   public:
    GST_GPU_DEVICE Writer(const Job& job, int slice, uint32_t position)
        : next_(job.entropy.bins + start_of(job, slice).bin() + position) {}
    GST_GPU_DEVICE void put(int context, bool value) { *next_++ = 2 * context + int{value}; }

   private:
    uint16_t* next_;
  };

  static GST_GPU_DEVICE bool has_room(const Job& job, int slice, uint32_t bins) {
    return bins <= start_of(job, slice + 1).bin() - start_of(job, slice).bin();
  }
  static GST_GPU_DEVICE SliceSize slice_of_size(uint32_t bins) { return {bins, 0, 0}; }
};

// Writes a k-th order Exp-Golomb code in bypass bins.
template <typename Out>
GST_GPU_DEVICE void put_exp_golomb(Out& out, int value, int order) {
  const auto code = static_cast<uint32_t>(value + (1 << order));
  for (int i = order; i <= top_bit(code); ++i) out.put(kBypass, i < top_bit(code));
  for (int i = top_bit(code) - 1; i >= 0; --i) out.put(kBypass, bit(code, i));
}

}  // namespace gstgpu::cudaenc
