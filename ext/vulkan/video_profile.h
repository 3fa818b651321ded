// A codec profile as Vulkan's chain of structures.
#pragma once

#include "gpu.h"
#include "gst/gpu/encoder/plan.h"

namespace gstgpu::vulkan {

// A video session, and every image, buffer and query pool that it uses, must be created with the
// same profile.
class VideoProfile {
 public:
  VideoProfile(Profile profile, int depth, encoder::Tune tune);
  VideoProfile(const VideoProfile&) = delete;
  VideoProfile& operator=(const VideoProfile&) = delete;

  const VkVideoProfileInfoKHR* info() const { return &info_; }
  const VkVideoProfileListInfoKHR* list() const { return &list_; }

  const Profile profile;
  const Codec codec;
  const int depth;
  // The name for the log, such as "H.265 main-10, 10 bits".
  const std::string name;

 private:
  VkVideoProfileInfoKHR info_;
  VkVideoProfileListInfoKHR list_;
  VkVideoEncodeUsageInfoKHR usage_;
  VkVideoEncodeH264ProfileInfoKHR h264_;
  VkVideoEncodeH265ProfileInfoKHR h265_;
  VkVideoEncodeAV1ProfileInfoKHR av1_;
};

}  // namespace gstgpu::vulkan
