// Reads blocks at quarter-sample positions from a picture that has its half-sample planes, and
// weights them.
#pragma once

#include "pixel.h"

namespace gstgpu::cudaenc {

// The samples of padding around each plane.
inline constexpr int kPadding = 16;

// Four luma planes: full samples, and the half samples to the right, below, and diagonally.
struct PlaneLayout {
  int width;
  int height;
  int pitch;
  // The offset of sample (0, 0) in the first plane, and the distance between planes.
  int origin;
  int plane_size;
};

constexpr PlaneLayout plane_layout_of(int width, int height) {
  // The extra 8 bytes put the rows that a warp reads together into different banks of the cache.
  const int pitch = (width + 2 * kPadding + 31) / 32 * 32 + 8;
  return {width, height, pitch, kPadding * pitch + kPadding, (height + 2 * kPadding) * pitch};
}

GST_GPU_DEVICE Block fetch_block(const uint8_t* samples, int pitch, int offset) {
  const uint8_t* words = samples + (offset & ~3);
  Block block{};
  GST_GPU_UNROLL
  for (int row = 0; row < 4; ++row, words += pitch)
    block.rows[row] = shifted(read<uint32_t>(words), read<uint32_t>(words + 4), offset & 3);
  return block;
}

// Moves a block that lies far outside the picture into the padding. That changes nothing, because
// its filters see only repeated edge samples in both places.
GST_GPU_DEVICE int clamp_to_padding(int position, int size) {
  return clip(position, -8, size + 2);
}

// Returns the 4x4 block at (x, y), in quarter samples. Without kSubpel, the position is rounded
// down to full samples.
template <bool kSubpel>
GST_GPU_DEVICE Block block_at_position(const uint8_t* samples, const PlaneLayout& layout, int x,
                                       int y) {
  const int origin = layout.origin + clamp_to_padding(y >> 2, layout.height) * layout.pitch +
                     clamp_to_padding(x >> 2, layout.width);
  if constexpr (!kSubpel) return fetch_block(samples, layout.pitch, origin);

  // Each quarter sample is the mean of two samples on the half-sample grid (8.4.2.2.1).
  const auto half = [&](int right, int down) {
    return fetch_block(samples, layout.pitch,
                       origin + ((right & 1) + 2 * (down & 1)) * layout.plane_size +
                           (down >> 1) * layout.pitch + (right >> 1));
  };
  const int left = (x & 3) >> 1;
  const int right = ((x & 3) + 1) >> 1;
  const int up = (y & 3) >> 1;
  const int down = ((y & 3) + 1) >> 1;
  const bool falls = (left + up) % 2 == 1;
  Block first = half(left, falls ? up : down);
  const Block second = half(right, falls ? down : up);
  GST_GPU_UNROLL
  for (int row = 0; row < 4; ++row) first.rows[row] = average(first.rows[row], second.rows[row]);
  return first;
}

// Weights are in 64ths.
inline constexpr int kLog2UnitWeight = 6;
inline constexpr int kUnitWeight = 1 << kLog2UnitWeight;

// A plane's change of brightness and contrast between two pictures (8.4.2.3.2).
struct Weight {
  int8_t scale = kUnitWeight;
  int8_t offset = 0;

  constexpr bool is_neutral() const { return scale == kUnitWeight && offset == 0; }
};

GST_GPU_DEVICE uint32_t weighted(uint32_t samples, int scale, int offset) {
  uint32_t result = 0;
  GST_GPU_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int sample = (byte_of(samples, i) * scale + kUnitWeight / 2) >> kLog2UnitWeight;
    result |= static_cast<uint32_t>(clip_sample(sample + offset)) << 8 * i;
  }
  return result;
}
GST_GPU_DEVICE Block weighted(Block block, int scale, int offset) {
  GST_GPU_UNROLL
  for (uint32_t& row : block.rows) row = weighted(row, scale, offset);
  return block;
}

// Returns the weighted mean of two predictions. `weight` is that of `b`, from 0 to kUnitWeight.
GST_GPU_DEVICE uint32_t blended(uint32_t a, uint32_t b, int weight) {
  constexpr uint32_t kEven = 0x00FF00FF;
  const auto mean = [&](uint32_t first, uint32_t second) {
    return (first * (kUnitWeight - weight) + second * weight + 0x00200020) >> kLog2UnitWeight;
  };
  return permute(mean(a & kEven, b & kEven), mean(a >> 8 & kEven, b >> 8 & kEven), 0x6240);
}
GST_GPU_DEVICE Block blended(Block a, const Block& b, int weight) {
  GST_GPU_UNROLL
  for (int row = 0; row < 4; ++row) a.rows[row] = blended(a.rows[row], b.rows[row], weight);
  return a;
}

}  // namespace gstgpu::cudaenc
