// The properties that all encoders share. docs/encoders.md says what they mean.
#pragma once

namespace gstgpu::encoder {

enum class Tune { Quality, LowLatency, Lossless };
enum class RateControl { Auto, ConstantQp, ConstantQuality, Cbr, Vbr };

// Bits of Settings::statistics.
enum Statistic : unsigned { kQpMap = 1, kSatdMap = 2, kBitsMap = 4, kPsnr = 8, kSlicePsnr = 16 };

// Quality and QP are on the scale of H.264 for every codec.
inline constexpr unsigned kMaxQp = 51;
inline constexpr int kInfiniteGop = -1;
// Of rates in kbit/s and sizes in kbit. Drivers count bits in 32-bit fields.
inline constexpr unsigned kMaxRate = 2000000;

// What can change without a key frame, apart from the mode. Rates are in kbit/s; zero is "not set".
struct Rate {
  RateControl mode = RateControl::Auto;
  unsigned bitrate = 0;
  unsigned max_bitrate = 0;
  unsigned vbv_size = 0;  // kbit
  unsigned quality = 23;
  unsigned qp_min = 0;
  unsigned qp_max = kMaxQp;
  bool operator==(const Rate&) const = default;

  // In kbit. By default a second at the peak rate.
  unsigned buffer_size() const { return vbv_size > 0 ? vbv_size : max_bitrate; }
};

struct Settings {
  int preset = 4;  // 1 is the fastest, 7 the best
  Tune tune = Tune::Quality;
  Rate rate;
  int gop_size = 250;
  unsigned b_frames = 0;
  bool b_pyramid = true;
  unsigned ref_frames = 0;
  unsigned slices = 1;
  bool intra_refresh = false;
  bool repeat_headers = true;
  bool aud = true;
  int roi_delta_qp = -6;
  unsigned statistics = 0;
  bool operator==(const Settings&) const = default;
};

}  // namespace gstgpu::encoder
