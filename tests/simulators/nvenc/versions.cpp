#include "versions.h"

#include <algorithm>

namespace nvenc_simulator {
namespace {

uint32_t word_at(const void* object, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, static_cast<const char*>(object) + offset, sizeof(word));
  return word;
}

}  // namespace

void ApiVersion::check_reserved(const void* given, const Layout& layout) const {
  const auto* bytes = static_cast<const uint8_t*>(given);
  require(std::all_of(bytes + of(layout.reserved), bytes + of(layout.size),
                      [](uint8_t byte) { return byte == 0; }),
          "a member that this API version reserves is not zero");
  require((word_at(given, of(layout.flags)) & of(layout.reserved_flags)) == 0,
          "a bit field that this API version reserves is not zero");
}

void ApiVersion::check(Codec codec, const NV_ENC_CODEC_CONFIG& config) const {
  check_reserved(&config, codec == Codec::H264   ? layouts::kH264
                          : codec == Codec::H265 ? layouts::kH265
                                                 : layouts::kAv1);
}

std::pair<int, int> ApiVersion::bit_depths(Codec codec, const NV_ENC_CODEC_CONFIG& config) const {
  if (ordered() >= 0xC2) {
    // Presets leave them at zero.
    const size_t offset = layouts::kOutputDepth.at(static_cast<size_t>(codec));
    const auto depth = [&](size_t at) {
      return std::max(static_cast<int>(word_at(&config, at)), 8);
    };
    return {depth(offset + 4), depth(offset)};
  }
  const auto depth = [&](const Layout& layout, int bit) {
    return 8 + static_cast<int>(word_at(&config, of(layout.flags)) >> bit & 7);
  };
  if (codec == Codec::H264) return {8, 8};
  if (codec == Codec::Av1) {
    return {depth(layouts::kAv1, layouts::kAv1InputDepthBit),
            depth(layouts::kAv1, layouts::kAv1DepthBit)};
  }
  const int both = depth(layouts::kH265, layouts::kH265DepthBit);
  return {both, both};
}

bool ApiVersion::forces_idr(const NV_ENC_RECONFIGURE_PARAMS& params) const {
  return (word_at(&params, of(layouts::kReconfigure.flags)) & 3) != 0;
}

}  // namespace nvenc_simulator
