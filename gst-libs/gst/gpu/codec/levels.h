// The levels of H.264 (table A-1), H.265 (A.8 and A.9) and AV1 (A.3), and the choice among them.
// This header needs no GStreamer.
#pragma once

#include <optional>
#include <string>

#include "gst/gpu/codec/profiles.h"

namespace gstgpu {

struct Level {
  const char* name;  // as caps spell it
  int code;          // level_idc, general_level_idc or seq_level_idx
  // The limits per picture and per second, in macroblocks for H.264 and otherwise in luma samples.
  int64_t max_picture_size;
  int64_t max_sample_rate;
  // The maximum bit rates in kbit/s. The second is zero if the level has no high tier.
  int main_tier_rate;
  int high_tier_rate = 0;
  // Only AV1 has this limit in its table. The other codecs derive it from max_picture_size.
  Size max_size{};
  // H.264's MaxDpbMbs: the size of the DPB in macroblocks.
  int max_dpb_mbs = 0;
};

// Returns the levels in ascending order.
std::span<const Level> levels_of(Codec codec);

// Returns the first level whose code is at least `code`, or else the last level.
const Level& level_of(Codec codec, int code);

// Vulkan and D3D12 number the levels of H.264 and H.265 from zero. These two convert to and from
// that.
inline int level_ordinal(Codec codec, int code) {
  return static_cast<int>(&level_of(codec, code) - levels_of(codec).data());
}
// An ordinal beyond the table gives the last level.
inline const Level& level_at(Codec codec, size_t ordinal) {
  return levels_of(codec)[std::min(ordinal, levels_of(codec).size() - 1)];
}

// What a stream needs of its level.
struct LevelRequirements {
  Profile profile;
  bool high_tier;
  Size size;
  Ratio frame_rate;  // an unknown rate fits every level
  unsigned bitrate;  // kbit/s
  int references = 0;
  // The fraction of the level's maximum bit rate that the driver accepts.
  double usable_bitrate_fraction = 1;
  // Whether a choice may take the high tier although `high_tier` does not demand it.
  bool may_use_high_tier = true;
  // A choice makes room for this bit rate in kbit/s, as far as the ordinary levels have it, or
  // level 5.2 of H.264. Up to level 4.1 it makes room for four times as much.
  unsigned expected_bitrate = 0;
  unsigned slices = 1;
};

// Returns the bit rate in kbit/s that `level` allows in the required profile and tier.
unsigned max_bitrate_of(const Level& level, const LevelRequirements& requirements);

// Returns an empty string if the level suffices. Otherwise the text names the limit that is
// exceeded, and completes "Level 3 ...", as in "allows 10000 kbit/s".
std::string exceeded_level_limit(const Level& level, const LevelRequirements& requirements);

struct LevelChoice {
  const Level* level;
  bool high_tier;
};

// Chooses among `levels`, which ascend, and returns nothing if none suffices. The ordinary levels
// end at 4.1 for H.264 and 5.1 for the others, or at the one that the picture needs if that is
// higher. The main tier of an ordinary level comes first, and after that the lowest level in either
// tier.
std::optional<LevelChoice> choose_among(std::span<const Level> levels,
                                        const LevelRequirements& requirements);

// Chooses among the levels up to `max_code`, and returns the last if none suffices. Up to
// level 4.1, which nearly all decoders support, it leaves headroom for the bit rate to rise.
LevelChoice choose_level(const LevelRequirements& requirements, int max_code);

}  // namespace gstgpu
