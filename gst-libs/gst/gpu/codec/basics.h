// Plain types of the codec layer. They need no GStreamer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gstgpu {

using Bytes = std::vector<uint8_t>;
using ByteSpan = std::span<const uint8_t>;

inline void append(Bytes& bytes, ByteSpan more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

enum class Codec { Mpeg1, Mpeg2, Mpeg4, Vc1, Jpeg, H264, H265, Vp8, Vp9, Av1 };

inline const char* name_of(Codec codec) {
  constexpr const char* kNames[] = {"MPEG-1", "MPEG-2", "MPEG-4", "VC-1", "JPEG",
                                    "H.264",  "H.265",  "VP8",    "VP9",  "AV1"};
  return kNames[static_cast<int>(codec)];
}
const char* media_type_of(Codec codec);

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
  bool holds(Size other) const { return other.width <= width && other.height <= height; }
};

inline Size larger(Size a, Size b) {
  return {std::max(a.width, b.width), std::max(a.height, b.height)};
}
inline Size smaller(Size a, Size b) {
  return {std::min(a.width, b.width), std::min(a.height, b.height)};
}

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  bool operator==(const Rect&) const = default;
  bool lies_within(Size size) const {
    return x >= 0 && y >= 0 && width > 0 && height > 0 && size.holds({x + width, y + height});
  }
};

struct Ratio {
  int numerator = 0;  // 0 when unknown
  int denominator = 1;
  bool operator==(const Ratio&) const = default;
};

constexpr int divide_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr Size round_up(Size size, Size unit) {
  return {divide_up(size.width, unit.width) * unit.width,
          divide_up(size.height, unit.height) * unit.height};
}

inline std::string to_string(Size size) {
  return std::to_string(size.width) + "x" + std::to_string(size.height);
}

}  // namespace gstgpu
