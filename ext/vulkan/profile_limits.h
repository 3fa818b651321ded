// What a GPU can do in a video profile.
#pragma once

#include <optional>

#include "gst/gpu/core/log.h"
#include "resources.h"
#include "video_profile.h"

namespace gstgpu::vulkan {

struct QpMapLimits {
  ImageFormat format;
  int texel_bytes;
  // The pixels that one texel covers. Both sides divide Limits::block_size.
  Size texel;
  Size max_extent;
  // These two are on the codec's scale.
  int min_delta;
  int max_delta;
};

struct Limits {
  // The driver's own structures, without their pNext chains. Only one codec's is filled in.
  VkVideoCapabilitiesKHR video{.sType = VK_STRUCTURE_TYPE_VIDEO_CAPABILITIES_KHR};
  VkVideoEncodeCapabilitiesKHR encode{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_CAPABILITIES_KHR};
  VkVideoEncodeH264CapabilitiesKHR h264{.sType =
                                            VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_CAPABILITIES_KHR};
  VkVideoEncodeH265CapabilitiesKHR h265{.sType =
                                            VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_CAPABILITIES_KHR};
  VkVideoEncodeAV1CapabilitiesKHR av1{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_CAPABILITIES_KHR};

  ImageFormat input_format;
  ImageFormat reference_format;

  // The rest is in terms that suit every codec. These two are the maximum lengths of list 0, and
  // the second is zero if there are no B-pictures.
  int p_references = 0;
  int b_references = 0;
  // A B-picture may be a reference.
  bool b_is_reference = false;
  // P-pictures have to be coded as B-pictures that look only back.
  bool p_as_b = false;
  // These two are on the codec's scale.
  int min_qp = 0;
  int max_qp = 0;
  int max_level = 0;  // as Level::code
  unsigned max_slices = 1;
  int block_size = 16;
  // The coded size, which the parameter sets give before cropping, is a multiple of this.
  Size alignment{1, 1};
  // The size of an image is a multiple of this.
  Size image_granularity{1, 1};
  // The driver prefers or requires to be told how many pictures remain in the GOP.
  bool wants_gop_position = false;

  std::optional<QpMapLimits> qp_maps;
  // The maximum number of pictures in a cycle, or zero without intra refresh.
  int max_refresh_cycle = 0;
  // Intra refresh works with several slices.
  bool refreshes_slices = false;

  // These are the flaws of particular drivers, which quirks.cpp explains.
  bool aligns_av1_exactly = false;
  bool miswrites_uniform_tiles = false;
  bool refreshes_equal_rows = false;
  bool needs_list1_for_p = false;
  bool needs_rate_control_for_qp_deltas = false;

  // For the log, these say where the members above differ from what the driver reported.
  std::vector<const char*> quirks;
};

// Returns nothing if the GPU cannot encode in the profile.
std::optional<Limits> limits_of(const Gpu& gpu, const VideoProfile& profile, Log log);

// The driver's quality level for a preset, and the settings that it prefers there.
struct Quality {
  uint32_t level;
  int references;
  bool cabac;
};

Quality quality_of(const Gpu& gpu, const VideoProfile& profile, const Limits& limits, int preset);

}  // namespace gstgpu::vulkan
