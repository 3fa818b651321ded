// How NVENC holds H.265 and AV1 to their level, as its users report it.
#pragma once

#include <algorithm>
#include <span>

#include "setup.h"

namespace nvenc_simulator {

struct LevelLimit {
  uint32_t code;
  // These are in luma samples, and in Mbit/s for the main and the high tier.
  double picture;
  double samples_per_second;
  double main_tier;
  double high_tier;
};

// These leave out the lowest levels, which are too small for NVENC at 30 frames a second.
inline std::span<const LevelLimit> level_limits(Codec codec) {
  constexpr double kHd = 2228224;
  constexpr double k4k = 4 * kHd;
  constexpr double k8k = 16 * kHd;
  constexpr double kAv1Hd = 2048 * 1152;
  static constexpr LevelLimit kH265[] = {
      {60, 122880, 30 * 122880, 1.5, 0}, {63, 245760, 30 * 245760, 3, 0},
      {90, 552960, 30 * 552960, 6, 0},   {93, 983040, 33177600, 10, 0},
      {120, kHd, 30 * kHd, 12, 30},      {123, kHd, 60 * kHd, 20, 50},
      {150, k4k, 30 * k4k, 25, 100},     {153, k4k, 60 * k4k, 40, 160},
      {156, k4k, 120 * k4k, 60, 240},    {180, k8k, 30 * k8k, 60, 240},
      {183, k8k, 60 * k8k, 120, 480},    {186, k8k, 120 * k8k, 240, 800}};
  static constexpr LevelLimit kAv1[] = {
      {0, 147456, 30 * 147456, 1.5, 0}, {1, 278784, 30 * 278784, 3, 0},
      {4, 665856, 30 * 665856, 6, 0},   {5, 1065024, 30 * 1065024, 10, 0},
      {8, kAv1Hd, 30 * kAv1Hd, 12, 30}, {9, kAv1Hd, 60 * kAv1Hd, 20, 50},
      {12, k4k, 30 * k4k, 30, 100},     {13, k4k, 60 * k4k, 40, 160},
      {15, k4k, 120 * k4k, 60, 240},    {16, k8k, 30 * k8k, 60, 240},
      {17, k8k, 60 * k8k, 100, 480},    {19, k8k, 120 * k8k, 160, 800}};
  if (codec == Codec::H265) return kH265;
  return kAv1;
}

// Refuses a stream beyond the level that the client names. A constant quality without a peak rate
// gets the rate of that level, or else of the lowest that has room for the pictures.
inline void apply_level(Setup& setup) {
  if (setup.codec == Codec::H264) return;
  const bool av1 = setup.codec == Codec::Av1;
  const bool automatic = setup.level == (av1 ? NV_ENC_LEVEL_AV1_AUTOSELECT : 0);
  const double picture = 1.0 * setup.width * setup.height;
  const auto has_room = [&](const LevelLimit& level) {
    return picture <= level.picture &&
           picture * setup.rate_numerator / setup.rate_denominator <= level.samples_per_second;
  };
  const auto limits = level_limits(setup.codec);
  const LevelLimit& level = *std::ranges::find_if(
      limits.first(limits.size() - 1),
      [&](const LevelLimit& one) { return automatic ? has_room(one) : one.code >= setup.level; });
  // The range extensions allow up to two and a half times as much.
  const double limit =
      1e6 * (setup.high_tier ? level.high_tier : level.main_tier) * (setup.chroma > 1 ? 2.5 : 1);
  NV_ENC_RC_PARAMS& rate = setup.rate;
  const double peak = std::max(rate.averageBitRate, rate.maxBitRate);
  require(automatic || (has_room(level) && (av1 ? peak <= limit * 2 / 3 : peak < limit)),
          "the stream is beyond its level");
  if (rate.targetQuality == 0) return;
  if (rate.maxBitRate == 0) rate.maxBitRate = static_cast<uint32_t>(limit);
  // From this rate on, AV1 spends many bits whatever the quality.
  if (av1 && rate.maxBitRate > 624230000) rate.targetQuality = 1;
}

}  // namespace nvenc_simulator
