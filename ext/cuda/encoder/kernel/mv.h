// Motion vectors (mvs), each with the index of its reference picture.
#pragma once

#include "warp.h"

namespace gstgpu::cudaenc {

// From the low end, it has 16 bits for x, 3 for the reference index and 13 for y. x and y are in
// quarter samples.
struct Mv {
  int32_t bits;
  bool operator==(const Mv&) const = default;
};

// An mv for list 0 and one for list 1.
struct alignas(8) MvPair {
  Mv of_list[2];

  constexpr bool operator==(const MvPair& other) const {
    return of_list[0].bits == other.of_list[0].bits && of_list[1].bits == other.of_list[1].bits;
  }
  // Unlike an index, this keeps the pair in registers.
  constexpr Mv operator[](int list) const { return list == 0 ? of_list[0] : of_list[1]; }
};

#ifdef __CUDA_ARCH__
GST_GPU_DEVICE Mv shuffle(Mv value, int lane) {
  return {shuffle(value.bits, lane)};
}
GST_GPU_DEVICE MvPair shuffle(MvPair value, int lane) {
  return {{shuffle(value[0], lane), shuffle(value[1], lane)}};
}
#endif

// No level allows longer mvs than these.
inline constexpr int kMaxMvX = 4 * 2048 - 4;
inline constexpr int kMaxMvY = 4 * 512 - 4;

GST_GPU_DEVICE Mv make_mv(int x, int y, int ref = 0) {
  return {static_cast<int32_t>((x & 0xFFFFU) | static_cast<uint32_t>(8 * y + ref) << 16)};
}
GST_GPU_DEVICE Mv clipped_mv(int x, int y, int ref = 0) {
  return make_mv(clip(x, -kMaxMvX, kMaxMvX), clip(y, -kMaxMvY, kMaxMvY), ref);
}
GST_GPU_DEVICE int x_of(Mv mv) {
  return static_cast<int16_t>(mv.bits);
}
GST_GPU_DEVICE int y_of(Mv mv) {
  return mv.bits >> 19;
}
GST_GPU_DEVICE int ref_of(Mv mv) {
  return mv.bits >> 16 & 7;
}
// The difference keeps the reference index of `a`.
GST_GPU_DEVICE Mv operator-(Mv a, Mv b) {
  return make_mv(x_of(a) - x_of(b), y_of(a) - y_of(b), ref_of(a));
}
// Returns the same motion over another span of time. `factor` is in 256ths.
GST_GPU_DEVICE Mv scaled(Mv mv, int factor, int ref = 0) {
  return clipped_mv((x_of(mv) * factor + 128) >> 8, (y_of(mv) * factor + 128) >> 8, ref);
}

// Two values outside every level's range stand for a block that does not use a list, and for one
// that is unavailable. An intra macroblock uses neither list.
GST_GPU_DEVICE Mv unused_marker() {
  return {INT_MIN};
}
GST_GPU_DEVICE Mv unavailable_marker() {
  return {INT_MIN + 1};
}
GST_GPU_DEVICE bool is_mv(Mv mv) {
  return mv.bits > INT_MIN + 1;
}
GST_GPU_DEVICE Mv or_zero(Mv mv) {
  return is_mv(mv) ? mv : Mv{};
}

// Returns a pair that uses only one list.
GST_GPU_DEVICE MvPair in_list(int list, Mv mv) {
  return {{list == 0 ? mv : unused_marker(), list == 0 ? unused_marker() : mv}};
}
// Returns a bit for each list that the pair uses.
GST_GPU_DEVICE int lists_of(MvPair pair) {
  return int{is_mv(pair[0])} + 2 * int{is_mv(pair[1])};
}

GST_GPU_DEVICE int median(int a, int b, int c) {
  return max(min(a, b), min(max(a, b), c));
}
GST_GPU_DEVICE Mv median(Mv a, Mv b, Mv c) {
  return make_mv(median(x_of(a), x_of(b), x_of(c)), median(y_of(a), y_of(b), y_of(c)));
}

// Returns the length of the Exp-Golomb codes for the mvd `a - b`.
GST_GPU_DEVICE int mvd_bits(Mv a, Mv b) {
  return 2 * (top_bit(2 * magnitude(x_of(a) - x_of(b)) + 1) +
              top_bit(2 * magnitude(y_of(a) - y_of(b)) + 1) + 1);
}

// Returns the address of the macroblock (x, y) for `number` 0, of its four nearest neighbours for 1
// to 4, and of its diagonal neighbours for 5 to 8. It is clamped to the picture.
GST_GPU_DEVICE int neighbour_of(const Grid& grid, int x, int y, int number) {
  x += static_cast<int>(0x020211201ULL >> 4 * number & 3) - 1;
  y += static_cast<int>(0x220020111ULL >> 4 * number & 3) - 1;
  return clip(y, 0, grid.mb_height - 1) * grid.mb_width + clip(x, 0, grid.mb_width - 1);
}

}  // namespace gstgpu::cudaenc
