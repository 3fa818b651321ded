// All that the parameter sets of a stream have to say, in terms that suit every codec.
#pragma once

#include <optional>

#include "gst/gpu/codec/profiles.h"
#include "gst/gpu/gop/planner.h"

namespace gstgpu {

// A colour description in the code points of ITU-T H.273, where 2 means unspecified.
struct Colour {
  int primaries = 2;
  int transfer = 2;
  int matrix = 2;
  bool full_range = false;
  std::optional<int> chroma_location;
  bool operator==(const Colour&) const = default;

  bool is_described() const { return primaries != 2 || transfer != 2 || matrix != 2; }
  // Returns chroma_sample_position. Of H.273's chroma locations, AV1 has only left and top left.
  int av1_chroma_position() const {
    return chroma_location == 0 ? 1 : chroma_location == 2 ? 2 : 0;
  }
};

// The hypothetical reference decoder (annex C) of a stream with a constant bit rate.
struct Hrd {
  // The syntax has the bit rate in units of 64 bit/s, and the CPB size in units of 16 bits.
  static constexpr int kBitRateUnit = 64;
  static constexpr int kCpbSizeUnit = 16;

  int64_t bit_rate = 0;  // bit/s
  int64_t cpb_size = 0;  // bits
  bool operator==(const Hrd&) const = default;
};

// A coded video sequence of 4:2:0 frames.
struct Sequence {
  Profile profile{};
  int level = 0;  // as Level::code
  bool high_tier = false;
  int depth = 8;
  Size size;
  Ratio frame_rate;  // unknown if it varies
  Ratio pixel_aspect{1, 1};
  Colour colour;
  GopStructure gop;
  // AV1's parameter sets do not signal this. It needs a frame rate.
  std::optional<Hrd> hrd{};
  // The columns and rows of `size` that are not the input's. Only AV1's render size signals them.
  Size padding{};
};

// Returns a line for the log.
std::string to_string(const Sequence& sequence);

// Returns the ratio in lowest terms, or an approximation if a term would be above `max`.
Ratio reduced(int64_t numerator, int64_t denominator, int max);

// AV1 has no sample aspect ratio. It gives a size at which to show the frame, which this returns.
Size av1_render_size(Size size, Ratio pixel_aspect);
Size av1_render_size(const Sequence& sequence);

}  // namespace gstgpu
