#include "rate_settings.h"

#include "gst/gpu/codec/levels.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "gst/gpu/headers/h264_hrd.h"

namespace gstgpu::cudaenc {
namespace {

int64_t bits_per_frame(unsigned kbits, Ratio frame_rate) {
  const int64_t bits = int64_t{1000} * kbits * frame_rate.denominator / frame_rate.numerator;
  return kbits > 0 ? std::clamp<int64_t>(bits, 1, int64_t{1} << 36) : 0;
}

// The host adds an access unit delimiter, slice headers, metadata and the SEI of an HRD, and
// parameter sets before an IDR picture.
int header_bits_of(const StreamSetup& setup, bool idr) {
  const int slice_bytes = setup.plan.settings.b_frames > 0 ? 12 : 9;
  // The SPS has some 16 more bytes with an HRD.
  const unsigned hrd_bytes = kMaxPictureTimingBytes + (idr ? kMaxBufferingPeriodBytes + 16 : 0);
  const unsigned sei_bytes = setup.metadata.captions + (idr ? setup.metadata.hdr : 0) +
                             (setup.headers.nal_hrd ? hrd_bytes : 0);
  return 8 * (6 + slice_bytes * static_cast<int>(setup.plan.settings.slices) + (idr ? 40 : 0) +
              static_cast<int>(sei_bytes));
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
  const Level& level = level_of(Codec::H264, setup.headers.level_idc);
  const Ratio frame_rate = setup.plan.real_frame_rate();
  const unsigned kbits = max_bitrate_of(level, {setup.plan.profile, false, {}, {}, 0});
  // Every level's CPB holds at least a second at its maximum bit rate.
  const int64_t size = int64_t{1000} * kbits;
  // This is the limit that MinCR sets (A.3.1 and table A-1).
  const int min_cr = level.code >= 31 && level.code <= 40 ? 4 : 2;
  const int64_t macroblocks =
      std::max(int64_t{setup.headers.size_in_mbs.width} * setup.headers.size_in_mbs.height,
               is_first ? level.max_sample_rate / 172
                        : level.max_sample_rate * frame_rate.denominator / frame_rate.numerator);
  return {.buffer = {size, bits_per_frame(kbits, frame_rate)},
          .max_picture_bits = std::min(macroblocks * kMbSamples * 8 / min_cr, size / 2),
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
