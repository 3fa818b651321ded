// What each version of nvEncodeAPI.h says about its structs. nvenc_versions.cpp checks these
// numbers against the headers that it is compiled with. The product has none of them from here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace nvenc_simulator::layouts {

// The values are for APIs 12.0, 12.1, 12.2 and 13.0.
using ByApi = std::array<uint32_t, 4>;

constexpr ByApi always(uint32_t value) {
  return {value, value, value, value};
}

// `ordered` is major << 4 | minor.
constexpr size_t index_of(uint32_t ordered) {
  return ordered >= 0xD0 ? 3 : ordered - 0xC0;
}

struct Layout {
  // The number in the struct's version, with kTop for the flag in its top bit.
  ByApi revision{};
  // All bytes from this offset to `size` are reserved. A size of zero checks none.
  ByApi reserved{};
  ByApi size{};
  // The offset of a word of bit fields, and a mask of those that are reserved.
  ByApi flags{};
  ByApi reserved_flags{};
};

constexpr uint32_t kTop = 0x8000;

constexpr uint32_t bits_from(int first) {
  return ~0U << first;
}

constexpr Layout kFirstRevision{always(1)};
constexpr Layout kFunctionList{always(2)};
constexpr Layout kMap{always(4)};
constexpr Layout kCreateInput{{1, 1, 2, 2}};
constexpr Layout kPreset{{kTop | 4, kTop | 4, kTop | 5, kTop | 5}};
constexpr Layout kConfig{{kTop | 8, kTop | 8, kTop | 9, kTop | 9}, always(1960), always(3584)};
constexpr Layout kRegister{{4, 4, 5, 5}, {56, 64, 64, 72}, always(1536)};
constexpr Layout kPicture{
    {kTop | 6, kTop | 6, kTop | 7, kTop | 7}, {1756, 1768, 1768, 1768}, always(3360)};
constexpr Layout kLock{
    {2, kTop | 1, kTop | 2, kTop | 2}, {160, 132, 132, 132}, {1544, 1552, 1544, 1544}};
constexpr Layout kInitialize{{kTop | 5, kTop | 6, kTop | 7, kTop | 7},
                             {144, 152, 152, 152},
                             {1808, 1808, 1800, 1800},
                             always(68),
                             {bits_from(6), bits_from(12), bits_from(13), bits_from(13)}};
// Its two flags are resetEncoder and forceIDR.
constexpr Layout kReconfigure{{kTop | 1, kTop | 1, kTop | 2, kTop | 2},
                              {1820, 1820, 1812, 1812},
                              {1824, 1824, 1816, 1816},
                              {1816, 1816, 1808, 1808},
                              always(bits_from(2))};

constexpr Layout kH264{{}, {212, 212, 220, 224}, always(1792), always(0), always(bits_from(22))};
constexpr Layout kH265{
    {},
    {192, 192, 208, 216},
    always(1560),
    always(16),
    {bits_from(20), bits_from(20), bits_from(20) | 7U << 11, bits_from(25) | 7U << 11}};
constexpr Layout kAv1{{},
                      {112, 112, 120, 132},
                      always(1552),
                      always(16),
                      {bits_from(18), bits_from(18), bits_from(12), bits_from(16)}};

// Up to 12.1, the first bits of the three-bit fields pixelBitDepthMinus8 and
// inputPixelBitDepthMinus8 in the codec's flags.
constexpr int kH265DepthBit = 11;
constexpr int kAv1DepthBit = 15;
constexpr int kAv1InputDepthBit = 12;
// From 12.2, the offsets of outputBitDepth for H.264, H.265 and AV1. inputBitDepth follows it.
constexpr std::array<uint32_t, 3> kOutputDepth = {212, 200, 112};

// NV_ENC_CAPS_EXPOSED_COUNT
constexpr ByApi kCapabilities = {51, 55, 58, 60};

}  // namespace nvenc_simulator::layouts
