#include "gst/gpu/headers/sequence.h"

#include <numeric>

#include "gst/gpu/codec/levels.h"

namespace gstgpu {
namespace {

// Divides both terms by `divisor`, or by more if one would still be above `max`.
Size scaled_down(int64_t first, int64_t second, int64_t divisor, int64_t max) {
  divisor = std::max(divisor, (std::max(first, second) + max - 1) / max);
  const auto scaled = [&](int64_t term) {
    return static_cast<int>(std::max<int64_t>((term + divisor / 2) / divisor, 1));
  };
  return {scaled(first), scaled(second)};
}

}  // namespace

std::string to_string(const Sequence& sequence) {
  const ProfileInfo& profile = info_of(sequence.profile);
  return std::string(name_of(profile.codec)) + " " + profile.name + ", level " +
         level_of(profile.codec, sequence.level).name +
         (sequence.high_tier ? " high tier, " : ", ") + to_string(sequence.size) + ", " +
         std::to_string(sequence.depth) + " bits, " + to_string(sequence.gop);
}

Ratio reduced(int64_t numerator, int64_t denominator, int max) {
  const Size terms = scaled_down(numerator, denominator, std::gcd(numerator, denominator), max);
  return {terms.width, terms.height};
}

Size av1_render_size(Size size, Ratio pixel_aspect) {
  const auto [numerator, denominator] = pixel_aspect;
  return scaled_down(int64_t{size.width} * numerator, int64_t{size.height} * denominator,
                     std::min(numerator, denominator), 1 << 16);
}

Size av1_render_size(const Sequence& sequence) {
  return av1_render_size({sequence.size.width - sequence.padding.width,
                          sequence.size.height - sequence.padding.height},
                         sequence.pixel_aspect);
}

}  // namespace gstgpu
