// Samples from the reference picture (8.4.2.2).
#pragma once

#include "vectors.h"

namespace gstgpu::cudaenc {

GST_GPU_DEVICE Block fetch_block(const Reference& reference, int offset) {
  const uint8_t* words = reference.samples + (offset & ~3);
  Block block{};
  GST_GPU_UNROLL
  for (int row = 0; row < 4; ++row, words += reference.pitch)
    block.rows[row] = shifted(read<uint32_t>(words), read<uint32_t>(words + 4), offset & 3);
  return block;
}

// Further out than this, all that a block's filters see is the repeated edge.
GST_GPU_DEVICE int within_margin(int position, int size) {
  return clip(position, -8, size + 2);
}

// Without kFractions, the vector's fractions are left out.
template <bool kFractions>
GST_GPU_DEVICE Block predict_luma(const Job& job, const Place& place, int block, Vector v) {
  const Reference& reference = job.reference;
  const int x = within_margin(16 * place.x + 4 * block_x(block) + (x_of(v) >> 2), 16 * job.columns);
  const int y = within_margin(16 * place.y + 4 * block_y(block) + (y_of(v) >> 2), 16 * job.rows);
  const int origin = reference.luma + y * reference.pitch + x;
  if constexpr (!kFractions) return fetch_block(reference, origin);

  // Each quarter sample is the mean of two on the grid of half samples.
  const auto half = [&](int right, int down) {
    return fetch_block(reference, origin + ((right & 1) + 2 * (down & 1)) * reference.luma_step +
                                      (down >> 1) * reference.pitch + (right >> 1));
  };
  const int left = (x_of(v) & 3) >> 1;
  const int right = ((x_of(v) & 3) + 1) >> 1;
  const int up = (y_of(v) & 3) >> 1;
  const int down = ((y_of(v) & 3) + 1) >> 1;
  const bool falls = (left + up) % 2 == 1;
  Block first = half(left, falls ? up : down);
  const Block second = half(right, falls ? down : up);
  GST_GPU_UNROLL
  for (int row = 0; row < 4; ++row) first.rows[row] = average(first.rows[row], second.rows[row]);
  return first;
}

GST_GPU_DEVICE uint32_t predict_chroma_row(const Job& job, const Place& place, int plane,
                                           int quadrant, int row, Vector v) {
  const Reference& reference = job.reference;
  const int x = within_margin(8 * place.x + 4 * (quadrant & 1) + (x_of(v) >> 3), 8 * job.columns);
  const int y =
      within_margin(8 * place.y + 2 * (quadrant & 2) + row + (y_of(v) >> 3), 8 * job.rows);
  const int offset = reference.chroma + plane * reference.chroma_step + y * reference.pitch + x;
  const uint8_t* words = reference.samples + (offset & ~3);
  const uint32_t upper[2] = {read<uint32_t>(words), read<uint32_t>(words + 4)};
  const uint32_t lower[2] = {read<uint32_t>(words + reference.pitch),
                             read<uint32_t>(words + reference.pitch + 4)};
  const int right = x_of(v) & 7;
  const int down = y_of(v) & 7;
  const auto across = static_cast<uint32_t>(8 - right + (right << 8));
  uint32_t samples = 0;
  GST_GPU_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto pair = static_cast<uint32_t>(0x10 + 0x11 * (i + (offset & 3)));
    const int sum = dot(permute(upper[0], upper[1], pair), across * (8 - down),
                        dot(permute(lower[0], lower[1], pair), across * down, 32));
    samples |= static_cast<uint32_t>(sum >> 6) << 8 * i;
  }
  return samples;
}

GST_GPU_DEVICE void predict_macroblock(const Job& job, const Place& place, const Motion& motion,
                                       uint8_t* tile) {
  for (const int lane : EachLane()) {
    const int quadrant = lane >> 2 & 3;
    const Vector v = motion.at[quadrant];
    write(tile + (offset_in_tile(kLumaBlocks + lane / 4) + 16 * (lane & 3)),
          predict_chroma_row(job, place, lane / 16, quadrant, lane & 3, v));
    if (lane < kLumaBlocks) write_block(tile, lane, predict_luma<true>(job, place, lane, v));
  }
}

}  // namespace gstgpu::cudaenc
