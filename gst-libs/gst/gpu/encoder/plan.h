// CodecCapabilities says what a device can encode, and Plan what it is then asked to encode. This
// header needs no GStreamer.
#pragma once

#include <optional>
#include <string>

#include "gst/gpu/encoder/settings.h"
#include "gst/gpu/headers/sequence.h"

namespace gstgpu::encoder {

// A set of enum values below 32.
template <typename Enum>
class EnumSet {
 public:
  void add(Enum value) { bits_ |= 1U << static_cast<int>(value); }
  bool has(Enum value) const { return (bits_ >> static_cast<int>(value) & 1) != 0; }

 private:
  uint32_t bits_ = 0;
};

// A back end fills in one of these for each codec of a device. It is cached in GStreamer's registry
// as bytes, so it must stay trivially copyable.
struct CodecCapabilities {
  Codec codec{};
  EnumSet<Profile> profiles;
  int max_depth = 8;  // bits per sample
  // Whether the back end can widen 8-bit input, and round deeper input to 8 bits.
  bool converts_depth = true;
  Size min_size;
  Size max_size;
  int max_level = 0;  // a Level::code
  // Whether the device has the high tier of H.265 and AV1.
  bool high_tier = true;
  // The fraction of a level's maximum bit rate that the driver accepts.
  double usable_bitrate_fraction = 1;
  EnumSet<RateControl> rate_controls;
  // Whether a session itself keeps a constant quality within its level's bit rate. If not, the base
  // class raises qp_min when the stream nears that.
  bool keeps_level = false;
  // The maximum number of consecutive B-frames.
  unsigned max_b_frames = 0;
  // The maximum of Settings::lookahead.
  unsigned max_lookahead = 0;
  // This is zero if the device codes only key frames.
  unsigned max_ref_frames = 1;
  unsigned max_slices = ~0U;
  unsigned max_bitrate = kMaxRate;  // kbit/s
  // The range of QPs, on H.264's scale.
  unsigned min_qp = 0;
  unsigned max_qp = kMaxQp;
  // The size of a macroblock, CTB or superblock in luma samples. A slice is whole rows of such
  // blocks, and a QP map has a value for each.
  int block_size = 16;
  // Whether width and height may be odd with subsampled chroma, which only AV1 allows.
  bool odd_sizes = false;
  // AV1 cannot crop, so a device that codes only multiples of this size enlarges the picture. With
  // `odd_sizes` the picture may end anywhere in the last 8x8 block of such a multiple.
  Size size_multiple{1, 1};
  // The maximum of GopStructure::pyramid_levels. It is zero if B-frames cannot be references.
  int pyramid_levels = 0;
  bool lossless = false;
  bool intra_refresh = false;
  // Whether the VBV size can be set.
  bool vbv_size = false;
  // Whether a session leaves the filler data and the HRD's SEI messages of CBR to the base class.
  // Its rate control must follow the same buffer (cbr_buffer.h).
  bool needs_cbr_buffer = false;
  // Whether a session takes InputPicture::qp_offsets.
  bool qp_maps = false;
  // The Statistic bits that the device can measure.
  unsigned statistics = 0;
  // The number of hardware encoders in the device, or zero if the API does not report it.
  int engines = 0;
};

// Describes the stream that a session has to encode. negotiate() has fitted it to the device's
// CodecCapabilities, so a back end need not check it against those again.
struct Plan {
  Codec codec{};
  Profile profile{};
  // A Level::code. Without one, the back end takes level and tier from level_choice_of().
  std::optional<int> level;
  bool high_tier = false;
  // Whether downstream and the device allow the high tier, should the bit rate need it.
  bool may_use_high_tier = false;
  Sampling sampling;
  // The size that decoders put out. Where the stream cannot have the input's size, this is larger,
  // and the back end repeats the last column and row.
  Size size;
  Ratio frame_rate;
  // If this is set, `frame_rate` is only a guess.
  bool variable_frame_rate = false;
  Ratio pixel_aspect;
  Colour colour;
  // The rate control mode is never Auto. The rates that the mode needs are set, and those that it
  // has no use for are zero.
  Settings settings;
  bool operator==(const Plan&) const = default;

  // Returns the frame rate for rate control. The level and the parameter sets do not follow it.
  Ratio real_frame_rate() const {
    return settings.rate.frame_rate.numerator > 0 ? settings.rate.frame_rate : frame_rate;
  }
};

// Returns the factor from a QP on H.264's scale to the codec's own: AV1's q index ends at 255.
inline int qp_scale_of(Codec codec) {
  return codec == Codec::Av1 ? 255 / kMaxQp : 1;
}

// Converts a QP on H.264's scale to the scale of 0 to 63 that libaom and SVT-AV1 use.
inline unsigned av1_quality_of(unsigned qp) {
  return (qp * 63 + kMaxQp / 2) / kMaxQp;
}

// Maps the presets 1 to 7 evenly onto a driver's quality levels, from 0 to `max_level`.
inline unsigned quality_level_of(int preset, unsigned max_level) {
  return ((preset - 1) * max_level + 2) / 6;
}

// Whole sentences that tell the user what is not done as they asked. The base class posts each text
// once, as a warning on the bus.
using Warnings = std::vector<std::string>;

// A back end adds this warning when its capabilities have QP maps, but the session that it starts
// cannot take them.
inline constexpr const char* kRoiUnsupportedWarning =
    "Regions of interest are ignored: the device lacks them with these settings.";

// Adds a warning such as "b-frames=3 becomes 0: tune is low-latency." The reason has no full stop.
void warn_of_change(Warnings& warnings, const std::string& property, const std::string& from,
                    const std::string& to, const std::string& reason);

// If `value` exceeds `limit`, this lowers it and adds such a warning.
void limit_setting(Warnings& warnings, const char* property, unsigned& value, unsigned limit,
                   const std::string& reason);
// If `value` is true, this clears it and adds such a warning.
void disable_setting(Warnings& warnings, const char* property, bool& value,
                     const std::string& reason);

}  // namespace gstgpu::encoder
