// What the stand-ins of both vendors' engines write.
#pragma once

#include "gst/gpu/headers/bit_writer.h"

namespace stand_in {

// Appends `count` bits from words whose most significant bit comes first.
inline void copy_bits(std::span<const uint32_t> words, uint32_t count, gstgpu::BitWriter& out) {
  for (uint32_t bit = 0; bit < count; ++bit) out.bits(words[bit / 32] >> (31 - bit % 32), 1);
}

// Appends what takes the place of coded blocks. The ones are H.264's cabac_alignment_one_bit.
inline void write_filler(gstgpu::BitWriter& out) {
  while (!out.is_aligned()) out.flag(true);
  out.bits(0x5555'5555'5555'5555, 64);
  out.trailing_bits();
}

}  // namespace stand_in
