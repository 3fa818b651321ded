// The constants of ITU-R BT.2100.
#pragma once

namespace gstgpu::convert {

// The luminance of SDR white within HDR, in cd/m², from ITU-R BT.2408.
inline constexpr float kWhiteNits = 203;

// The curve from HDR to SDR bends around this light, as a fraction of SDR white.
inline constexpr float kSdrPivot = 0.35F;

namespace pq {
inline constexpr float kPeakNits = 10000;
// This is log2(kPeakNits / kWhiteNits).
inline constexpr float kLog2OfPeakOverWhite = 5.6223765F;
inline constexpr float kM1 = 2610.0F / 16384;
inline constexpr float kM2 = 2523.0F / 32;
inline constexpr float kC1 = 3424.0F / 4096;
inline constexpr float kC2 = 2413.0F / 128;
inline constexpr float kC3 = 2392.0F / 128;
}  // namespace pq

// HLG's peak and system gamma are those of the reference display.
namespace hlg {
inline constexpr float kPeakNits = 1000;
inline constexpr float kGamma = 1.2F;
inline constexpr float kA = 0.17883277F;
inline constexpr float kB = 0.28466892F;
inline constexpr float kC = 0.55991073F;
}  // namespace hlg

}  // namespace gstgpu::convert
