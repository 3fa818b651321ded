// What the simulated GPUs can do. Each is shaped like one vendor's driver, with its awkward parts.
#pragma once

#include "layer.h"

namespace simulator::vulkan {

inline constexpr VkDriverId kRadv = VK_DRIVER_ID_MESA_RADV;
inline constexpr VkDriverId kAnv = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA;

struct CodecHardware {
  // This is both pictureAccessGranularity and encodeInputPictureGranularity.
  VkExtent2D granularity{16, 16};
  uint32_t p_references = 0;
  uint32_t b_references = 0;
  bool b_is_reference = false;
  int block_size = 16;
};

struct Hardware {
  const char* name;
  VkDriverId driver;
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  uint32_t queues = 1;
  std::map<VkVideoCodecOperationFlagBitsKHR, CodecHardware> codecs;
  VkExtent2D min_size;
  VkDeviceSize buffer_alignment;
  // A coded picture starts this many bytes into its range of the bitstream buffer.
  uint32_t output_offset = 0;
  bool separate_references = false;
  bool detects_overflow = false;
  bool has_rate_control = true;
  int max_bitrate = 1000000000;
  uint32_t quality_levels = 1;
  int min_qp = 0;
  bool needs_gop_position = false;
  bool transform_8x8 = true;
  bool tells_levels = true;
  VkExtent2D av1_alignment{8, 8};
  // The format is undefined if the GPU has no QP maps.
  VkFormat map_format = VK_FORMAT_UNDEFINED;
  // This is the max length of an intra refresh cycle, or zero if the GPU has no intra refresh.
  uint32_t refresh_cycle = 0;
  bool reads_lists_at_submission = false;
  // This is the driverVersion of Mesa's drivers.
  uint32_t mesa = 0;

  bool is_mesa() const { return driver == kRadv || driver == kAnv; }
  bool is_before(VkDriverId mesa_driver, uint32_t major, uint32_t minor, uint32_t patch = 0) const {
    return driver == mesa_driver && mesa < VK_MAKE_API_VERSION(0, major, minor, patch);
  }
  VkVideoCodecOperationFlagsKHR operations() const;
  std::vector<std::string> extensions() const;
};

// Returns the GPU that the current options describe.
Hardware hardware();

inline constexpr auto kH264 = VK_VIDEO_CODEC_OPERATION_ENCODE_H264_BIT_KHR;
inline constexpr auto kH265 = VK_VIDEO_CODEC_OPERATION_ENCODE_H265_BIT_KHR;
inline constexpr auto kAv1 = VK_VIDEO_CODEC_OPERATION_ENCODE_AV1_BIT_KHR;

inline constexpr VkImageUsageFlags kVideoImageUsage =
    VK_IMAGE_USAGE_VIDEO_ENCODE_SRC_BIT_KHR | VK_IMAGE_USAGE_VIDEO_ENCODE_DPB_BIT_KHR |
    VK_IMAGE_USAGE_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR;

// Returns the usage that the real driver is given in place of a video usage.
inline VkImageUsageFlags without_video(VkImageUsageFlags usage) {
  return (usage & kVideoImageUsage) == 0
             ? usage
             : (usage & ~kVideoImageUsage) | VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
}

VkResult get_capabilities(VkPhysicalDevice gpu, const VkVideoProfileInfoKHR* profile,
                          VkVideoCapabilitiesKHR* out);
VkResult get_formats(VkPhysicalDevice gpu, const VkPhysicalDeviceVideoFormatInfoKHR* info,
                     uint32_t* count, VkVideoFormatPropertiesKHR* out);
VkResult get_quality_level(VkPhysicalDevice gpu,
                           const VkPhysicalDeviceVideoEncodeQualityLevelInfoKHR* info,
                           VkVideoEncodeQualityLevelPropertiesKHR* out);

}  // namespace simulator::vulkan
