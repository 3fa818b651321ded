// What a GPU can do in a video profile.
#pragma once

#include <optional>

#include "resources.h"
#include "video_profile.h"

namespace gstgpu::vulkan {

struct QpMapLimits {
  ImageFormat format;
  int texel_bytes;
  // It divides Limits::block_size.
  Size texel;
  Size max_extent;
  // On the codec's scale.
  int min_delta;
  int max_delta;
};

struct Limits {
  // As the driver gave them, without their chains. Of the last three, one is filled in.
  VkVideoCapabilitiesKHR video{.sType = VK_STRUCTURE_TYPE_VIDEO_CAPABILITIES_KHR};
  VkVideoEncodeCapabilitiesKHR encode{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_CAPABILITIES_KHR};
  VkVideoEncodeH264CapabilitiesKHR h264{.sType =
                                            VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_CAPABILITIES_KHR};
  VkVideoEncodeH265CapabilitiesKHR h265{.sType =
                                            VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_CAPABILITIES_KHR};
  VkVideoEncodeAV1CapabilitiesKHR av1{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_CAPABILITIES_KHR};

  ImageFormat input_format;
  ImageFormat reference_format;

  // The rest is in terms that suit every codec.
  int p_references = 0;
  // Earlier ones. Zero if there are no B-pictures.
  int b_references = 0;
  bool b_is_reference = false;
  // P-pictures have to be coded as B-pictures that look only back.
  bool p_as_b = false;
  // On the codec's scale.
  int min_qp = 0;
  int max_qp = 0;
  int max_level = 0;  // as Level::code
  unsigned max_slices = 1;
  int block_size = 16;
  // Of the size that the parameter sets give before cropping.
  Size alignment{1, 1};
  bool wants_gop_position = false;

  std::optional<QpMapLimits> qp_maps;
  // Zero without intra refresh.
  int max_refresh_cycle = 0;
  bool refreshes_slices = false;
};

// Nothing if the GPU cannot encode in the profile.
std::optional<Limits> limits_of(const Gpu& gpu, const VideoProfile& profile);

// What a preset comes to.
struct Quality {
  uint32_t level;
  int references;
  bool cabac;
};

Quality quality_of(const Gpu& gpu, const VideoProfile& profile, const Limits& limits, int preset);

}  // namespace gstgpu::vulkan
