#include "rate_control.h"

#include "gst/gpu/encoder/sequence_choice.h"

namespace gstgpu::vulkan {
namespace {

using Mode = encoder::RateControl;

}  // namespace

RateControl::RateControl(const encoder::Plan& plan, const GopStructure& gop, const Limits& limits)
    : rate_(plan.settings.rate), scale_(encoder::qp_scale_of(plan.codec)) {
  const auto within_limits = [&](unsigned qp) {
    return std::clamp(static_cast<int>(qp) * scale_, limits.min_qp, limits.max_qp);
  };
  min_qp_ = within_limits(rate_.qp_min);
  max_qp_ = within_limits(rate_.qp_max);
  info_.rateControlMode = VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR;
  if (rate_.max_bitrate == 0) return;

  if (rate_.mode == Mode::ConstantQuality) {
    min_qp_ = std::clamp(within_limits(rate_.quality), min_qp_, max_qp_);
  }
  describe_layer(plan);
  describe_codec(plan.codec, gop);
}

void RateControl::describe_layer(const encoder::Plan& plan) {
  layer_ = {
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_RATE_CONTROL_LAYER_INFO_KHR,
      .averageBitrate = uint64_t{1000} * (rate_.bitrate > 0 ? rate_.bitrate : rate_.max_bitrate),
      .maxBitrate = uint64_t{1000} * rate_.max_bitrate,
      .frameRateNumerator = static_cast<uint32_t>(plan.real_frame_rate().numerator),
      .frameRateDenominator = static_cast<uint32_t>(plan.real_frame_rate().denominator)};
  info_.rateControlMode = rate_.mode == Mode::Cbr ? VK_VIDEO_ENCODE_RATE_CONTROL_MODE_CBR_BIT_KHR
                                                  : VK_VIDEO_ENCODE_RATE_CONTROL_MODE_VBR_BIT_KHR;
  info_.layerCount = 1;
  info_.pLayers = &layer_;
  const uint64_t buffer = rate_.buffer_size();
  // Vulkan gives the VBV size as a time at the average bit rate.
  info_.virtualBufferSizeInMs =
      std::max<uint64_t>(1000 * buffer / (layer_.averageBitrate / 1000), 1);
  info_.initialVirtualBufferSizeInMs = uint64_t{info_.virtualBufferSizeInMs} * 3 / 4;
}

void RateControl::describe_codec(Codec codec, const GopStructure& gop) {
  const uint32_t frames = gop.size > 0 ? gop.size : UINT32_MAX;
  const uint32_t b_frames = gop.b_frames;
  const auto describe = [&](auto& own, VkStructureType type, VkFlags regular, auto& own_layer,
                            VkStructureType layer_type, auto min, auto max) {
    own = {type, nullptr, regular, frames, frames, b_frames, 1};
    own_layer = {layer_type, nullptr, VK_TRUE, {min, min, min}, VK_TRUE, {max, max, max}};
    chain(info_, own);
    chain(layer_, own_layer);
  };
  if (codec == Codec::H264) {
    describe(h264_, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_RATE_CONTROL_INFO_KHR,
             VK_VIDEO_ENCODE_H264_RATE_CONTROL_REGULAR_GOP_BIT_KHR, h264_layer_,
             VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_RATE_CONTROL_LAYER_INFO_KHR, min_qp_, max_qp_);
  } else if (codec == Codec::H265) {
    describe(h265_, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_RATE_CONTROL_INFO_KHR,
             VK_VIDEO_ENCODE_H265_RATE_CONTROL_REGULAR_GOP_BIT_KHR, h265_layer_,
             VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_RATE_CONTROL_LAYER_INFO_KHR, min_qp_, max_qp_);
  } else {
    describe(av1_, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_RATE_CONTROL_INFO_KHR,
             VK_VIDEO_ENCODE_AV1_RATE_CONTROL_REGULAR_GOP_BIT_KHR, av1_layer_,
             VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_RATE_CONTROL_LAYER_INFO_KHR,
             static_cast<uint32_t>(min_qp_), static_cast<uint32_t>(max_qp_));
  }
}

std::optional<int> RateControl::qp_of(PictureType type, bool is_reference) const {
  if (is_by_driver()) return std::nullopt;
  const int qp = encoder::constant_qp_of(rate_, type, is_reference);
  return std::clamp(qp * scale_, min_qp_, max_qp_);
}

void RateControl::write_to(Log log) const {
  if (!is_by_driver()) {
    GPU_INFO(log, "Rate control: disabled, with QP %u on the scale of H.264, within %d to %d",
             rate_.quality, min_qp_, max_qp_);
    return;
  }
  GPU_INFO(log,
           "Rate control: %s, average %s and maximum %s bit/s at %u/%u frames/s, VBV %u ms with "
           "initial fullness %u ms, QP %d to %d",
           rate_.mode == Mode::Cbr ? "CBR" : "VBR", std::to_string(layer_.averageBitrate).c_str(),
           std::to_string(layer_.maxBitrate).c_str(), layer_.frameRateNumerator,
           layer_.frameRateDenominator, info_.virtualBufferSizeInMs,
           info_.initialVirtualBufferSizeInMs, min_qp_, max_qp_);
}

const void* GopPosition::advance(PictureType type, const void* rest) {
  const uint32_t idr = type == PictureType::Idr ? 1 : 0;
  if (idr) {
    const int others = (gop_.size > 0 ? gop_.size : 1 << 30) - 1;
    p_pictures_ = divide_up(others, gop_.b_frames + 1);
    b_pictures_ = others - p_pictures_;
  }
  uint32_t& own = type == PictureType::P ? p_pictures_ : b_pictures_;
  // A drain turns B-pictures into P-pictures.
  if (!idr) own = std::max(own, 1U);
  const auto link = [&](auto& info, VkStructureType name) -> const void* {
    info = {name, rest, VK_TRUE, idr, p_pictures_, b_pictures_};
    if (!idr) --own;
    return &info;
  };
  if (codec_ == Codec::H264) {
    return link(h264_, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_GOP_REMAINING_FRAME_INFO_KHR);
  }
  return codec_ == Codec::H265
             ? link(h265_, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_GOP_REMAINING_FRAME_INFO_KHR)
             : link(av1_, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_GOP_REMAINING_FRAME_INFO_KHR);
}

}  // namespace gstgpu::vulkan
