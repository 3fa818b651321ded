// From stored bits to samples.
#pragma once

#include <type_traits>

#include "gst/gpu/convert/kernel/portable.h"

namespace gstgpu::convert {

template <Kind kKind>
using Stored = std::conditional_t<
    kKind == Kind::Byte, uint8_t,
    std::conditional_t<kKind == Kind::Short || kKind == Kind::Half, uint16_t, uint32_t>>;

// For the weight that a sample is first multiplied with.
template <Kind kKind>
inline constexpr float kGain = kKind == Kind::Half || kKind == Kind::Float ? 1 : kCodeGain;

// A float is clamped to [0, 1], and NaN is 0.
template <Kind kKind>
GST_GPU_DEVICE float sample_of(uint32_t bits, const Field& field) {
  if constexpr (kKind == Kind::Byte) return from_code(bits);
  if constexpr (kKind == Kind::Short) return from_code(bits & field.mask);
  if constexpr (kKind == Kind::Word) return from_code(bits >> field.shift & field.mask);
  const float value =
      kKind == Kind::Half ? from_half(static_cast<uint16_t>(bits)) : from_bits(bits);
  return saturate(fmaf(value, field.scale, field.bias));
}

// Calls `work` with `kind` as a constant. All threads take the same branch.
template <typename Work>
GST_GPU_DEVICE void with_kind(Kind kind, Work work) {
  if (kind == Kind::Byte) return work(std::integral_constant<Kind, Kind::Byte>());
  if (kind == Kind::Short) return work(std::integral_constant<Kind, Kind::Short>());
  if (kind == Kind::Word) return work(std::integral_constant<Kind, Kind::Word>());
  if (kind == Kind::Half) return work(std::integral_constant<Kind, Kind::Half>());
  work(std::integral_constant<Kind, Kind::Float>());
}

}  // namespace gstgpu::convert
