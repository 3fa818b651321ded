// The PSNR and the SSIM of a clip, as FFmpeg's filters of those names sum them up.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::bench {

enum class Metric { Psnr, Ssim };

// Compares pairs of 8-bit YUV frames.
class Distortion {
 public:
  explicit Distortion(Metric metric) : metric_(metric) {}

  void add(const MappedFrame& a, const MappedFrame& b) {
    ++frames_;
    if (metric_ == Metric::Ssim) {
      ssim_ += luma_ssim(a, b);
      return;
    }
    for (unsigned component = 0; component < 3; ++component)
      mse_.at(component) += mean_squared_error(a, b, component);
  }

  // PSNR is that of each component's mean squared error, with Y, Cb and Cr weighted 6:1:1. SSIM is
  // that of luma, as -10 log10(1 - SSIM).
  double decibels() const {
    if (metric_ == Metric::Ssim) return -10 * std::log10(1 - ssim_ / frames_);
    const auto psnr = [&](double mse) {
      // The limit keeps a component without any error, such as grey chroma, from being infinite.
      return std::min(100.0, 10 * std::log10(255.0 * 255 * frames_ / mse));
    };
    return (6 * psnr(mse_[0]) + psnr(mse_[1]) + psnr(mse_[2])) / 8;
  }

 private:
  // Sums over the samples of a block in both frames.
  struct Sums {
    int a = 0;
    int b = 0;
    int squares = 0;
    int products = 0;

    Sums operator+(const Sums& other) const {
      return {a + other.a, b + other.b, squares + other.squares, products + other.products};
    }
  };

  static double mean_squared_error(const MappedFrame& a, const MappedFrame& b, unsigned component) {
    const int width = GST_VIDEO_FRAME_COMP_WIDTH(a.get(), component);
    const int height = GST_VIDEO_FRAME_COMP_HEIGHT(a.get(), component);
    const int step = GST_VIDEO_FRAME_COMP_PSTRIDE(a.get(), component);
    int64_t squares = 0;
    for (int y = 0; y < height; ++y) {
      const uint8_t* row_a = a.sample(component, 0, y);
      const uint8_t* row_b = b.sample(component, 0, y);
      for (int x = 0; x < width * step; x += step) {
        const int64_t error = row_a[x] - row_b[x];
        squares += error * error;
      }
    }
    return static_cast<double>(squares) / width / height;
  }

  // Returns the sums of each 4x4 luma block whose first row is `top`.
  static std::vector<Sums> block_row(const MappedFrame& a, const MappedFrame& b, int top) {
    std::vector<Sums> blocks(a->info.width / 4);
    for (int y = top; y < top + 4; ++y) {
      const uint8_t* row_a = a.sample(0, 0, y);
      const uint8_t* row_b = b.sample(0, 0, y);
      for (Sums& block : blocks) {
        Sums sums = block;
        for (int x = 0; x < 4; ++x) {
          const int p = *row_a++;
          const int q = *row_b++;
          sums = sums + Sums{p, q, p * p + q * q, p * q};
        }
        block = sums;
      }
    }
    return blocks;
  }

  // The constants are scaled as in x264 and FFmpeg, so that the figures can be compared.
  static double window_ssim(const Sums& sums) {
    constexpr double kSamples = 64;
    constexpr double kC1 = 0.01 * 255 * 0.01 * 255 * kSamples;
    constexpr double kC2 = 0.03 * 255 * 0.03 * 255 * kSamples * (kSamples - 1);
    const double a = sums.a;
    const double b = sums.b;
    const double variances = kSamples * sums.squares - a * a - b * b;
    const double covariance = kSamples * sums.products - a * b;
    return (2 * a * b + kC1) * (2 * covariance + kC2) / ((a * a + b * b + kC1) * (variances + kC2));
  }

  // Returns the mean over 8x8 windows that lie 4 samples apart.
  static double luma_ssim(const MappedFrame& a, const MappedFrame& b) {
    double total = 0;
    int windows = 0;
    std::vector<Sums> above = block_row(a, b, 0);
    for (int top = 4; top + 4 <= a->info.height; top += 4) {
      std::vector<Sums> below = block_row(a, b, top);
      for (size_t x = 1; x < below.size(); ++x, ++windows)
        total += window_ssim(above[x - 1] + above[x] + below[x - 1] + below[x]);
      above = std::move(below);
    }
    return total / windows;
  }

  Metric metric_;
  int frames_ = 0;
  std::array<double, 3> mse_{};
  double ssim_ = 0;
};

}  // namespace gstgpu::bench
