#pragma once

#include "gpu.h"
#include "gst/gpu/encoder/plan.h"

namespace gstgpu::vulkan {

// The session and all that it touches must name one and the same.
class VideoProfile {
 public:
  VideoProfile(Profile profile, int depth, encoder::Tune tune);
  VideoProfile(const VideoProfile&) = delete;
  VideoProfile& operator=(const VideoProfile&) = delete;

  const VkVideoProfileInfoKHR* info() const { return &info_; }
  const VkVideoProfileListInfoKHR* list() const { return &list_; }

  const Codec codec;
  const int depth;

 private:
  VkVideoProfileInfoKHR info_;
  VkVideoProfileListInfoKHR list_;
  VkVideoEncodeUsageInfoKHR usage_;
  VkVideoEncodeH264ProfileInfoKHR h264_;
  VkVideoEncodeH265ProfileInfoKHR h265_;
  VkVideoEncodeAV1ProfileInfoKHR av1_;
};

}  // namespace gstgpu::vulkan
