// Bjontegaard's delta rate, for the benchmarks and for the test of gpucudaenc's compression.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace gstgpu::bench {

struct RatePoint {
  // The natural logarithm of the stream's size.
  double log_size;
  // The quality, as PSNR or SSIM.
  double decibels;
};
// The points are in order of falling quality.
using RateCurve = std::array<RatePoint, 4>;

// Returns the slope by Fritsch and Carlson's method, which keeps the curve between its points.
inline double slope_at(const RateCurve& curve, size_t point) {
  const auto width = [&](size_t i) { return curve.at(i + 1).decibels - curve.at(i).decibels; };
  const auto chord = [&](size_t i) {
    return (curve.at(i + 1).log_size - curve.at(i).log_size) / width(i);
  };
  if (point == 0 || point == curve.size() - 1) {
    const size_t near = point == 0 ? 0 : point - 1;
    const size_t far = point == 0 ? 1 : point - 2;
    return std::max(
        0.0, chord(near) + (chord(near) - chord(far)) * width(near) / (width(near) + width(far)));
  }
  const double before = width(point - 1) + 2 * width(point);
  const double after = 2 * width(point - 1) + width(point);
  return (before + after) / (before / chord(point - 1) + after / chord(point));
}

// Interpolates piecewise (PCHIP), because one cubic through four uneven points swings wide.
inline double log_size_at(const RateCurve& curve, double decibels) {
  size_t i = 0;
  while (i + 2 < curve.size() && decibels < curve.at(i + 1).decibels) ++i;
  const double width = curve.at(i + 1).decibels - curve.at(i).decibels;
  const double t = (decibels - curve.at(i).decibels) / width;
  return std::lerp(curve.at(i).log_size, curve.at(i + 1).log_size, t * t * (3 - 2 * t)) +
         width * t * (1 - t) * ((1 - t) * slope_at(curve, i) - t * slope_at(curve, i + 1));
}

// Returns how many percent larger the streams of `curve` are than those of `anchor` at equal
// quality, or NaN if their qualities do not overlap.
inline double bd_rate(const RateCurve& curve, const RateCurve& anchor) {
  constexpr int kSteps = 100;
  const double low = std::max(curve.back().decibels, anchor.back().decibels);
  const double high = std::min(curve.front().decibels, anchor.front().decibels);
  double sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double decibels = low + (high - low) * (step + 0.5) / kSteps;
    sum += log_size_at(curve, decibels) - log_size_at(anchor, decibels);
  }
  return low < high ? 100 * (std::exp(sum / kSteps) - 1) : NAN;
}

}  // namespace gstgpu::bench
