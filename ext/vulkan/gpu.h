// A physical device, and what it has of all that encoding needs.
#pragma once

#include <array>
#include <set>

#include "gst/gpu/codec/codec.h"

#include "api.h"

namespace gstgpu::vulkan {

using gstgpu::to_string;

using Uuid = std::array<uint8_t, VK_UUID_SIZE>;

// This extension is newer than the oldest Vulkan headers that the plugin builds with.
inline constexpr const char* kIntraRefreshExtension = "VK_KHR_video_encode_intra_refresh";

// Mesa's drivers for AMD and for Intel.
inline constexpr VkDriverId kRadv = VK_DRIVER_ID_MESA_RADV;
inline constexpr VkDriverId kAnv = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA;

struct Gpu {
  Gpu(const Instance& instance, VkPhysicalDevice handle);

  bool has(const std::string& extension) const { return extensions.contains(extension); }
  // Whether the extension and the encode queue for it are there.
  bool encodes(Codec codec) const;
  bool encodes_any() const {
    return encodes(Codec::H264) || encodes(Codec::H265) || encodes(Codec::Av1);
  }
  // Whether the driver is `mesa_driver`, from a Mesa before this release.
  bool is_before(VkDriverId mesa_driver, uint32_t major, uint32_t minor, uint32_t patch = 0) const {
    return driver == mesa_driver && driver_version < VK_MAKE_API_VERSION(0, major, minor, patch);
  }
  // Whether this is an Intel GPU from Arc on, with a Mesa that cannot program its encoder. Some
  // such releases offer the encoder all the same.
  bool is_too_new_for_anv() const { return has_mesh_shaders && is_before(kAnv, 26, 2); }

  Instance instance;
  VkPhysicalDevice handle;
  std::string name;
  Uuid uuid{};
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  VkDriverId driver{};
  // The driver's name and version.
  std::string driver_name;
  // Each vendor packs its own numbers into this.
  uint32_t driver_version = 0;
  uint32_t api_version = 0;
  bool is_discrete = false;
  // Of Intel's GPUs, those from Arc on have them.
  bool has_mesh_shaders = false;
  uint32_t max_storage_range = 0;
  VkPhysicalDeviceMemoryProperties memory{};
  // The extensions that the plugin uses, as far as the GPU has them and their features.
  std::set<std::string> extensions;

  struct Family {
    uint32_t index = 0;
    uint32_t queues = 0;
    VkVideoCodecOperationFlagsKHR operations = 0;
  };
  std::vector<Family> encode_families;
  uint32_t compute_family = 0;

 private:
  void find_extensions();
  void find_families();
};

// Describes the GPU, its driver, its queue families and its extensions, for the log.
std::string to_string(const Gpu& gpu);

VkVideoCodecOperationFlagBitsKHR operation_of(Codec codec);

// Returns the GPUs in the order in which the device property counts them.
std::vector<Gpu> all_gpus();

// The features of optional extensions, as a chain for a query or for a new device.
class Features {
 public:
  explicit Features(const Gpu& gpu);
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  VkPhysicalDeviceFeatures2 head{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  // Each extension of the GPU that has a feature, and its flag in the chain.
  std::vector<std::pair<const char*, VkBool32*>> flags;

 private:
  VkPhysicalDeviceVideoEncodeAV1FeaturesKHR av1_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_AV1_FEATURES_KHR};
  VkPhysicalDeviceVideoEncodeQuantizationMapFeaturesKHR maps_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_QUANTIZATION_MAP_FEATURES_KHR};
  // This feature forbids drivers to change the level and the VUI.
  VkPhysicalDeviceVideoMaintenance2FeaturesKHR maintenance_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_MAINTENANCE_2_FEATURES_KHR};
#ifdef VK_KHR_video_encode_intra_refresh
  VkPhysicalDeviceVideoEncodeIntraRefreshFeaturesKHR refresh_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_INTRA_REFRESH_FEATURES_KHR};
#endif
};

}  // namespace gstgpu::vulkan
