// The values of the properties that all encoders share. docs/encoders.md says what they mean. This
// header needs no GStreamer.
#pragma once

#include "gst/gpu/core/geometry.h"

namespace gstgpu::encoder {

enum class Tune { Quality, LowLatency, Lossless };
enum class RateControl { Auto, ConstantQp, ConstantQuality, Cbr, Vbr };

// These are the bits of Settings::statistics.
enum Statistic : unsigned { kQpMap = 1, kSatdMap = 2, kBitsMap = 4, kPsnr = 8, kSlicePsnr = 16 };

// Quality and QP are on the scale of H.264 for every codec.
inline constexpr unsigned kMaxQp = 51;
inline constexpr int kInfiniteGop = -1;
// This value of Settings::b_frames or Settings::lookahead leaves the number to negotiation. A Plan
// never has it.
inline constexpr unsigned kAutomatic = ~0U;
// The maximum bit rate in kbit/s and VBV size in kbit. Drivers take both as bits in 32-bit fields.
inline constexpr unsigned kMaxRate = 2000000;

// The rate control settings. All but the mode can change within a session. A bit rate or VBV size
// of zero is not set.
struct Rate {
  RateControl mode = RateControl::Auto;
  unsigned bitrate = 0;      // kbit/s
  unsigned max_bitrate = 0;  // kbit/s
  unsigned vbv_size = 0;     // kbit
  // The target of ConstantQuality, or the QP of ConstantQp.
  unsigned quality = 23;
  unsigned qp_min = 0;
  unsigned qp_max = kMaxQp;
  // The frame rate that the timestamps show, if it is not the plan's. No property sets this.
  Ratio frame_rate{};
  bool operator==(const Rate&) const = default;

  // Whether only the level limits the bit rate.
  bool is_open_ended() const { return mode == RateControl::ConstantQuality && max_bitrate == 0; }
  // Returns the VBV size in kbit, which by default is one second at the peak rate.
  unsigned buffer_size() const { return vbv_size > 0 ? vbv_size : max_bitrate; }
};

struct Settings {
  int preset = 4;  // 1 is the fastest, 7 compresses best
  Tune tune = Tune::Quality;
  Rate rate;
  int gop_size = 250;
  unsigned b_frames = 0;
  bool b_pyramid = true;
  // Only a device with CodecCapabilities::max_lookahead follows these three. Temporal AQ applies
  // where there is a lookahead.
  unsigned lookahead = 0;
  bool spatial_aq = false;
  bool temporal_aq = true;
  unsigned ref_frames = 0;  // 0 leaves the number to the back end
  unsigned slices = 1;
  bool intra_refresh = false;
  // The base class applies these three, so a back end can ignore them.
  bool repeat_headers = true;
  bool aud = true;
  int roi_delta_qp = -6;

  unsigned statistics = 0;
  bool operator==(const Settings&) const = default;
};

}  // namespace gstgpu::encoder
