// The scale of QPs, and logarithms and powers in integers, which give every GPU and the host the
// same result.
#pragma once

#include "warp.h"

namespace gstgpu::cudaenc {

// Approximates the base-2 logarithm, in 256ths. exp2_q8() is its inverse.
GST_GPU_DEVICE int log2_q8(uint64_t value) {
  const auto high = static_cast<uint32_t>(value >> 32);
  const int top = high != 0 ? 32 + top_bit(high) : top_bit(static_cast<uint32_t>(value) | 1);
  const auto fraction = static_cast<int>(value << (63 - top) >> 55 & 255);
  return 256 * top + fraction + (fraction * (256 - fraction) * 88 >> 16);
}
GST_GPU_DEVICE int64_t exp2_q8(int logarithm) {
  const int limited = clip(logarithm, 0, 48 * 256);
  const int fraction = limited & 255;
  return int64_t{256 + fraction - (fraction * (256 - fraction) * 88 >> 16)} << (limited >> 8) >> 8;
}

// Divides by a positive number, and rounds halves up on both sides of zero.
GST_GPU_DEVICE int rounded_quotient(int dividend, int divisor) {
  const int raised = dividend + divisor / 2;
  return raised / divisor - (raised % divisor < 0 ? 1 : 0);
}

inline constexpr int kMaxQp = 51;
// The scale of QPs goes on beyond 51, where only the price of a bit rises. Up to this excess, the
// macroblocks of a P-picture still keep up with the scene. Only those that look like noise get
// more.
inline constexpr int kMaxExcessOfFootage = 12;
// At this excess a P-picture skips even noise. No bit rate asks for more, or for any in an
// I-picture.
inline constexpr int kMaxExcessForRate = 18;
// Only the stream's level can ask for this much, which leaves noise without a residual anywhere.
inline constexpr int kMaxExcessForLevel = 2 * kMaxExcessForRate;

// A fine QP counts quarters of a step of QP.
inline constexpr int kFineSteps = 4;

// Returns Qstep, the quantiser's step size, in 64ths. It doubles with every six steps of QP.
GST_GPU_DEVICE int qstep_of_fine(int fine_qp) {
  constexpr int kLogOfQp0 = 1362;
  return static_cast<int>(exp2_q8(kLogOfQp0 + fine_qp * 256 / (6 * kFineSteps)));
}

}  // namespace gstgpu::cudaenc
