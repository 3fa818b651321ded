// The shared rate settings in Vulkan's terms. Vulkan has no constant quality, so that mode becomes
// a QP for each type of picture or, with max-bitrate, VBR with that QP as its minimum.
#pragma once

#include "profile_limits.h"

namespace gstgpu::vulkan {

class RateControl {
 public:
  RateControl(const encoder::Plan& plan, const GopStructure& gop, const Limits& limits);
  RateControl(const RateControl&) = delete;
  RateControl& operator=(const RateControl&) = delete;

  // Returns the pNext chain that sets this state. Each later vkCmdBeginVideoCodingKHR repeats it.
  const void* state() const { return &info_; }
  // Whether the driver's rate control is on.
  bool is_by_driver() const { return info_.layerCount > 0; }
  // Returns the QP on the codec's scale, or nothing if the driver chooses it.
  std::optional<int> qp_of(PictureType type, bool is_reference) const;
  // Logs the values that the driver is given.
  void write_to(Log log) const;

 private:
  void describe_layer(const encoder::Plan& plan);
  void describe_codec(Codec codec, const GopStructure& gop);

  encoder::Rate rate_;
  // This factor converts a QP from the scale of H.264 to the codec's, on which the two limits are.
  int scale_;
  int min_qp_;
  int max_qp_;
  VkVideoEncodeRateControlInfoKHR info_{.sType =
                                            VK_STRUCTURE_TYPE_VIDEO_ENCODE_RATE_CONTROL_INFO_KHR};
  VkVideoEncodeRateControlLayerInfoKHR layer_{};
  VkVideoEncodeH264RateControlInfoKHR h264_{};
  VkVideoEncodeH265RateControlInfoKHR h265_{};
  VkVideoEncodeAV1RateControlInfoKHR av1_{};
  VkVideoEncodeH264RateControlLayerInfoKHR h264_layer_{};
  VkVideoEncodeH265RateControlLayerInfoKHR h265_layer_{};
  VkVideoEncodeAV1RateControlLayerInfoKHR av1_layer_{};
};

// Counts the pictures of each type that remain in the GOP, for drivers that do not.
class GopPosition {
 public:
  GopPosition(Codec codec, const GopStructure& gop) : codec_(codec), gop_(gop) {}

  // Takes every picture, in coding order. Returns the chain `rest` with the counts put before it,
  // which are valid until the next call.
  const void* advance(PictureType type, const void* rest);

 private:
  Codec codec_;
  GopStructure gop_;
  uint32_t p_pictures_ = 0;
  uint32_t b_pictures_ = 0;
  VkVideoEncodeH264GopRemainingFrameInfoKHR h264_{};
  VkVideoEncodeH265GopRemainingFrameInfoKHR h265_{};
  VkVideoEncodeAV1GopRemainingFrameInfoKHR av1_{};
};

}  // namespace gstgpu::vulkan
