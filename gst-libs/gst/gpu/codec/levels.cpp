#include "gst/gpu/codec/levels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <tuple>
#include <vector>

namespace gstgpu {
namespace {

constexpr Level kH264[] = {
    {"1", 10, 99, 1485, 64, 0, {}, 396},
    {"1.1", 11, 396, 3000, 192, 0, {}, 900},
    {"1.2", 12, 396, 6000, 384, 0, {}, 2376},
    {"1.3", 13, 396, 11880, 768, 0, {}, 2376},
    {"2", 20, 396, 11880, 2000, 0, {}, 2376},
    {"2.1", 21, 792, 19800, 4000, 0, {}, 4752},
    {"2.2", 22, 1620, 20250, 4000, 0, {}, 8100},
    {"3", 30, 1620, 40500, 10000, 0, {}, 8100},
    {"3.1", 31, 3600, 108000, 14000, 0, {}, 18000},
    {"3.2", 32, 5120, 216000, 20000, 0, {}, 20480},
    {"4", 40, 8192, 245760, 20000, 0, {}, 32768},
    {"4.1", 41, 8192, 245760, 50000, 0, {}, 32768},
    {"4.2", 42, 8704, 522240, 50000, 0, {}, 34816},
    {"5", 50, 22080, 589824, 135000, 0, {}, 110400},
    {"5.1", 51, 36864, 983040, 240000, 0, {}, 184320},
    {"5.2", 52, 36864, 2073600, 240000, 0, {}, 184320},
    {"6", 60, 139264, 4177920, 240000, 0, {}, 696320},
    {"6.1", 61, 139264, 8355840, 480000, 0, {}, 696320},
    {"6.2", 62, 139264, 16711680, 800000, 0, {}, 696320},
};

constexpr Level kH265[] = {
    {"1", 30, 36864, 552960, 128},
    {"2", 60, 122880, 3686400, 1500},
    {"2.1", 63, 245760, 7372800, 3000},
    {"3", 90, 552960, 16588800, 6000},
    {"3.1", 93, 983040, 33177600, 10000},
    {"4", 120, 2228224, 66846720, 12000, 30000},
    {"4.1", 123, 2228224, 133693440, 20000, 50000},
    {"5", 150, 8912896, 267386880, 25000, 100000},
    {"5.1", 153, 8912896, 534773760, 40000, 160000},
    {"5.2", 156, 8912896, 1069547520, 60000, 240000},
    {"6", 180, 35651584, 1069547520, 60000, 240000},
    {"6.1", 183, 35651584, 2139095040, 120000, 480000},
    {"6.2", 186, 35651584, 4278190080, 240000, 800000},
};

constexpr Level kAv1[] = {
    {"2.0", 0, 147456, 4423680, 1500, 0, {2048, 1152}},
    {"2.1", 1, 278784, 8363520, 3000, 0, {2816, 1584}},
    {"3.0", 4, 665856, 19975680, 6000, 0, {4352, 2448}},
    {"3.1", 5, 1065024, 31950720, 10000, 0, {5504, 3096}},
    {"4.0", 8, 2359296, 70778880, 12000, 30000, {6144, 3456}},
    {"4.1", 9, 2359296, 141557760, 20000, 50000, {6144, 3456}},
    {"5.0", 12, 8912896, 267386880, 30000, 100000, {8192, 4352}},
    {"5.1", 13, 8912896, 534773760, 40000, 160000, {8192, 4352}},
    {"5.2", 14, 8912896, 1069547520, 60000, 240000, {8192, 4352}},
    {"5.3", 15, 8912896, 1069547520, 60000, 240000, {8192, 4352}},
    {"6.0", 16, 35651584, 1069547520, 60000, 240000, {16384, 8704}},
    {"6.1", 17, 35651584, 2139095040, 100000, 480000, {16384, 8704}},
    {"6.2", 18, 35651584, 4278190080, 160000, 800000, {16384, 8704}},
    {"6.3", 19, 35651584, 4278190080, 160000, 800000, {16384, 8704}},
};

// Returns how many reference pictures the DPB holds. `picture` is in the unit of max_picture_size.
int max_references(const Level& level, Codec codec, int64_t picture) {
  if (codec == Codec::H264)
    return static_cast<int>(std::min<int64_t>(level.max_dpb_mbs / picture, 16));
  if (codec == Codec::Av1) return 8;
  // This is maxDpbSize of H.265 A.4.2, less one for the current picture.
  const int64_t quarters = (4 * picture + level.max_picture_size - 1) / level.max_picture_size;
  return std::array{16, 12, 8, 6}.at(quarters - 1) - 1;
}

// Returns the code of the highest level that common players of such pictures take.
int last_ordinary_level(LevelRequirements requirements) {
  const Codec codec = info_of(requirements.profile).codec;
  const auto levels = levels_of(codec);
  const std::string_view common = codec == Codec::H264 ? "4.1" : "5.1";
  requirements.high_tier = false;
  requirements.bitrate = 0;
  return std::ranges::find_if(levels.first(levels.size() - 1),
                              [&](const Level& level) {
                                return level.name >= common &&
                                       exceeded_level_limit(level, requirements).empty();
                              })
      ->code;
}

// Returns `bitrate`, raised towards `wanted` as far as level 4.1 allows, which nearly all decoders
// support.
unsigned with_headroom(unsigned bitrate, uint64_t wanted, const LevelRequirements& requirements) {
  const auto levels = levels_of(info_of(requirements.profile).codec);
  const Level& last_with_headroom =
      *std::ranges::find(levels.first(levels.size() - 1), std::string_view("4.1"), &Level::name);
  return std::max<unsigned>(
      bitrate, std::min<uint64_t>(wanted, max_bitrate_of(last_with_headroom, requirements)));
}

// `wanted` is the bit rate in kbit/s to make room for.
std::optional<LevelChoice> choose_with_room(std::span<const Level> levels,
                                            LevelRequirements requirements, unsigned wanted) {
  const int ordinary = last_ordinary_level(requirements);
  // H.264 has no high tier, so its room lies in the levels up to 5.2.
  const int last_with_room =
      info_of(requirements.profile).codec == Codec::H264 ? std::max(ordinary, 52) : ordinary;
  std::vector<LevelChoice> choices;
  unsigned room = 0;
  for (const Level& level : levels) {
    for (const bool high_tier : {false, true}) {
      if (high_tier != requirements.high_tier && !(high_tier && requirements.may_use_high_tier))
        continue;
      choices.push_back({&level, high_tier});
      LevelRequirements in_tier = requirements;
      in_tier.high_tier = high_tier;
      if (level.code <= last_with_room) room = std::max(room, max_bitrate_of(level, in_tier));
    }
  }
  std::ranges::sort(choices, {}, [&](const LevelChoice& choice) {
    return std::tuple(choice.high_tier || choice.level->code > ordinary, choice.level,
                      choice.high_tier);
  });

  requirements.bitrate = std::max(requirements.bitrate, std::min(wanted, room));
  for (const LevelChoice& choice : choices) {
    requirements.high_tier = choice.high_tier;
    if (exceeded_level_limit(*choice.level, requirements).empty()) return choice;
  }
  return std::nullopt;
}

// Returns MaxSliceSegmentsPerPicture (table A.8). Pictures that come faster than the level's
// largest may get only their share of it (A.4.2).
int64_t max_h265_slices(const Level& level, Ratio frame_rate) {
  constexpr std::pair<int, int64_t> kUpToLevel[] = {{60, 16}, {63, 20},  {90, 30},
                                                    {93, 40}, {123, 75}, {156, 200}};
  const auto* row =
      std::ranges::lower_bound(kUpToLevel, level.code, {}, &std::pair<int, int64_t>::first);
  const int64_t most = row == std::end(kUpToLevel) ? 600 : row->second;
  if (frame_rate.numerator == 0) return most;
  const int64_t per_second = most * level.max_sample_rate / level.max_picture_size;
  return std::clamp<int64_t>(per_second * frame_rate.denominator / frame_rate.numerator, 1, most);
}

}  // namespace

std::span<const Level> levels_of(Codec codec) {
  if (codec == Codec::H264) return kH264;
  if (codec == Codec::H265) return kH265;
  return kAv1;
}

const Level& level_of(Codec codec, int code) {
  const auto levels = levels_of(codec);
  return *std::ranges::lower_bound(levels.first(levels.size() - 1), code, {}, &Level::code);
}

unsigned max_bitrate_of(const Level& level, const LevelRequirements& requirements) {
  return static_cast<unsigned>(
      (requirements.high_tier ? level.high_tier_rate : level.main_tier_rate) *
      info_of(requirements.profile).bitrate_factor * requirements.usable_bitrate_fraction);
}

std::string exceeded_level_limit(const Level& level, const LevelRequirements& requirements) {
  const Codec codec = info_of(requirements.profile).codec;
  const int unit = codec == Codec::H264 ? 16 : 1;
  const Size size{divide_up(requirements.size.width, unit),
                  divide_up(requirements.size.height, unit)};
  const int64_t picture = int64_t{size.width} * size.height;
  const int max_side = static_cast<int>(std::sqrt(8 * level.max_picture_size));
  const Size max_size = codec == Codec::Av1 ? level.max_size : Size{max_side, max_side};
  const std::string size_text = to_string(requirements.size);

  if (picture > level.max_picture_size || !max_size.contains(size))
    return "is too low for " + size_text;
  if (picture * requirements.frame_rate.numerator >
      level.max_sample_rate * requirements.frame_rate.denominator) {
    return "allows " + std::to_string(level.max_sample_rate / picture) + " frames a second at " +
           size_text;
  }
  if (const int limit = max_references(level, codec, picture); requirements.references > limit) {
    return "allows " + std::to_string(limit) + " reference frames at " + size_text;
  }
  if (const int64_t limit = max_h265_slices(level, requirements.frame_rate);
      codec == Codec::H265 && requirements.slices > limit) {
    return "allows " + std::to_string(limit) + " slices";
  }
  const unsigned rate = max_bitrate_of(level, requirements);
  if (rate == 0) return "has no high tier";
  return requirements.bitrate > rate ? "allows " + std::to_string(rate) + " kbit/s" : "";
}

std::optional<LevelChoice> choose_among(std::span<const Level> levels,
                                        const LevelRequirements& requirements) {
  const unsigned expected = requirements.expected_bitrate;
  return choose_with_room(levels, requirements,
                          with_headroom(expected, uint64_t{4} * expected, requirements));
}

LevelChoice choose_level(const LevelRequirements& requirements, int max_code) {
  auto levels = levels_of(info_of(requirements.profile).codec);
  while (levels.size() > 1 && levels.back().code > max_code)
    levels = levels.first(levels.size() - 1);

  const unsigned expected = requirements.expected_bitrate;
  const auto wanted =
      std::max<uint64_t>(uint64_t{4} * std::max(requirements.bitrate, expected), 10000);
  return choose_with_room(levels, requirements, with_headroom(expected, wanted, requirements))
      .value_or(LevelChoice{&levels.back(), requirements.high_tier});
}

}  // namespace gstgpu
