#include "rate_settings.h"

#include "gst/gpu/codec/levels.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "gst/gpu/headers/hrd.h"

namespace gstgpu::cudaenc {
namespace {

int64_t bits_per_frame(unsigned kbits, Ratio frame_rate) {
  const int64_t bits = int64_t{1000} * kbits * frame_rate.denominator / frame_rate.numerator;
  return kbits > 0 ? std::clamp<int64_t>(bits, 1, int64_t{1} << 36) : 0;
}

// The host adds an access unit delimiter, slice headers, metadata and the SEI of an HRD, and
// parameter sets before an IDR picture.
int header_bits_of(const StreamSetup& setup, bool idr) {
  const int slice_bytes = (setup.plan.settings.b_frames > 0 ? 12 : 9) + (setup.seq.is_h265 ? 4 : 0);
  const int parameter_set_bytes = setup.seq.is_h265 ? 96 : 40;
  // The SPS has some 16 more bytes with an HRD.
  const unsigned hrd_bytes = kMaxPictureTimingBytes + (idr ? kMaxBufferingPeriodBytes + 16 : 0);
  const unsigned sei_bytes = setup.metadata.captions + (idr ? setup.metadata.hdr : 0) +
                             (setup.sequence.hrd ? hrd_bytes : 0);
  return 8 *
         ((setup.seq.is_h265 ? 7 : 6) + slice_bytes * static_cast<int>(setup.plan.settings.slices) +
          (idr ? parameter_set_bytes : 0) + static_cast<int>(sei_bytes));
}

// Returns MinCR (table A-1 of H.264), or MinCrBase (table A.9 of H.265).
int min_compression_of(const StreamSetup& setup, int level) {
  if (!setup.seq.is_h265) return level >= 31 && level <= 40 ? 4 : 2;
  if (level < 120) return 2;
  return level < 150 || setup.sequence.high_tier ? 4 : level == 150 || level == 186 ? 6 : 8;
}

// Returns the limit that this sets (A.3.1 of H.264, and A.4.2 of H.265).
int64_t max_picture_bits_of(const StreamSetup& setup, const Level& level, bool is_first) {
  const Ratio frame_rate = setup.plan.real_frame_rate();
  const int64_t rate = level.max_sample_rate / (setup.seq.is_h265 ? kLumaSamples : 1);
  const int64_t macroblocks =
      std::max(int64_t{setup.seq.macroblocks()},
               is_first ? rate / (setup.seq.is_h265 ? 300 : 172)
                        : rate * frame_rate.denominator / frame_rate.numerator);
  return macroblocks * kMbSamples * setup.seq.bit_depth / min_compression_of(setup, level.code);
}

}  // namespace

void check_vbv_size(const encoder::Rate& rate, Ratio frame_rate, encoder::Warnings& warnings) {
  const int64_t kbits_per_frame =
      int64_t{rate.bitrate} * frame_rate.denominator / frame_rate.numerator;
  if (rate.mode != encoder::RateControl::Cbr || rate.vbv_size >= kbits_per_frame) return;
  encoder::warn_of_change(warnings, "vbv-buffer-size", std::to_string(rate.vbv_size),
                          std::to_string(kbits_per_frame),
                          "at a constant rate, that much arrives with each frame");
}

RateParams rate_params_of(const StreamSetup& setup, bool idr) {
  const encoder::Rate& rate = setup.plan.settings.rate;
  const Ratio frame_rate = setup.plan.real_frame_rate();
  RateParams params{
      .qp = {0, -3},
      .qp_min = static_cast<int>(rate.qp_min),
      .qp_max = static_cast<int>(rate.qp_max),
      .target_bits = bits_per_frame(rate.bitrate, frame_rate),
      .peak_bits = bits_per_frame(rate.max_bitrate, frame_rate),
      .vbv_size = int64_t{1000} * rate.buffer_size(),
      .bitrate = static_cast<int>(rate.bitrate),
      .max_bitrate = static_cast<int>(rate.max_bitrate),
      .gop_size = setup.plan.settings.intra_refresh ? 0 : setup.plan.settings.gop_size,
      .fps = std::clamp(frame_rate.numerator / frame_rate.denominator, 1, 1000),
      .header_bits = header_bits_of(setup, idr),
      .cbr = rate.mode == encoder::RateControl::Cbr};
  if (params.cbr) params.vbv_size = std::max(params.vbv_size, params.peak_bits);
  if (rate.bitrate == 0) {
    params.qp[0] = encoder::constant_qp_of(rate, PictureType::P, true);
    params.qp[1] = encoder::constant_qp_of(rate, PictureType::Idr, true);
  }
  return params;
}

LevelParams level_params_of(const StreamSetup& setup, bool is_first) {
  if (setup.plan.settings.rate.mode == encoder::RateControl::ConstantQp) return {};
  const Level& level = level_of(setup.plan.codec, setup.sequence.level);
  const Ratio frame_rate = setup.plan.real_frame_rate();
  const unsigned kbits =
      max_bitrate_of(level, {setup.plan.profile, setup.sequence.high_tier, {}, {}, 0});
  // Every level's CPB holds at least a second at its maximum bit rate.
  const int64_t size = int64_t{1000} * kbits;
  return {.buffer = {size, bits_per_frame(kbits, frame_rate)},
          .max_picture_bits = std::min(max_picture_bits_of(setup, level, is_first), size / 2),
          .estimate_error = 0};
}

RateLimits rate_limits_of(const StreamSetup& setup, bool is_first) {
  const RateParams rate = rate_params_of(setup, false);
  const LevelParams level = level_params_of(setup, is_first);
  const bool has_vbv = rate.vbv_size > 0;
  return {.quality = static_cast<int>(setup.plan.settings.rate.quality),
          .qp_min = rate.qp_min,
          .qp_max = rate.qp_max,
          .target = rate.target_bits,
          .peak = has_vbv ? rate.peak_bits : level.buffer.refill,
          .vbv_size = has_vbv ? rate.vbv_size : level.buffer.size,
          .max_picture_size = std::max(level.max_picture_bits, has_vbv ? rate.peak_bits : 0),
          .bitrate = rate.bitrate,
          .max_bitrate = rate.max_bitrate,
          .fps = rate.fps,
          .header_size = rate.header_bits,
          .idr_header_size = header_bits_of(setup, true),
          .cbr = rate.cbr};
}

}  // namespace gstgpu::cudaenc
