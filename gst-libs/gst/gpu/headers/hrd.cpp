#include "gst/gpu/headers/hrd.h"

#include "gst/gpu/headers/units.h"

namespace gstgpu {
namespace {

constexpr int kInitialDelayBits = 32;
constexpr int kRemovalDelayBits = 24;
constexpr int kOutputDelayBits = 16;

void append_sei_message(Bytes& payload, uint8_t type, BitWriter& message) {
  if (!message.is_aligned()) message.trailing_bits();
  append(payload, Bytes{type, static_cast<uint8_t>(message.bytes().size())});
  append(payload, message.bytes());
}

}  // namespace

void write_hrd_parameters(Codec codec, const Hrd& hrd, BitWriter& out) {
  const auto write_lengths = [&] {
    for (const int length : {kInitialDelayBits, kRemovalDelayBits, kOutputDelayBits})
      out.bits(length - 1, 5);
  };
  if (codec == Codec::H264) {
    out.ue(0);       // cpb_cnt_minus1
    out.bits(0, 8);  // bit_rate_scale, cpb_size_scale
  } else {
    out.bits(0b100, 3);  // a NAL HRD, no VCL HRD, no parameters for parts of pictures
    out.bits(0, 8);      // bit_rate_scale, cpb_size_scale
    write_lengths();
    out.bits(0, 3);  // two flags of a fixed picture rate, low_delay_hrd_flag
    out.ue(0);       // cpb_cnt_minus1
  }
  out.ue(hrd.bit_rate / Hrd::kBitRateUnit - 1);
  out.ue(hrd.cpb_size / Hrd::kCpbSizeUnit - 1);
  out.flag(true);  // cbr_flag
  if (codec != Codec::H264) return;
  write_lengths();
  out.bits(0, 5);  // time_offset_length
}

Bytes timing_sei(Codec codec, const std::optional<BufferingPeriod>& period,
                 const PictureTiming& timing) {
  const bool is_h264 = codec == Codec::H264;
  Bytes payload;
  if (period) {
    BitWriter message;
    message.ue(0);  // seq_parameter_set_id
    // irap_cpb_params_present_flag, concatenation_flag, au_cpb_removal_delay_delta_minus1
    if (!is_h264) message.bits(0, 2 + kRemovalDelayBits);
    message.bits(period->initial_cpb_removal_delay, kInitialDelayBits);
    message.bits(period->initial_cpb_removal_delay_offset, kInitialDelayBits);
    append_sei_message(payload, 0, message);
  }
  BitWriter message;
  // The removal delay is a counter that may wrap. The output delay is not.
  message.bits(
      is_h264 ? timing.cpb_removal_delay : std::max<int64_t>(timing.cpb_removal_delay - 1, 0),
      kRemovalDelayBits);
  message.bits(std::min<int64_t>(timing.dpb_output_delay, (1 << kOutputDelayBits) - 1),
               kOutputDelayBits);
  append_sei_message(payload, 1, message);
  payload.push_back(0x80);
  return is_h264 ? h264_nal_unit(6, 0, payload) : h265_nal_unit(39, payload);
}

}  // namespace gstgpu
