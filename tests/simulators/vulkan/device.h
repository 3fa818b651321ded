#pragma once

#include <atomic>
#include <set>

#include "../shared_objects.h"
#include "encode_queue.h"

namespace simulator::vulkan {

// Of the driver below, and without its own video extensions.
std::set<std::string> real_extensions(VkPhysicalDevice gpu);
// It follows the real ones.
uint32_t encode_family_of(VkPhysicalDevice gpu);
// Whether memory and semaphores are exported to the simulated CUDA, and not by the driver below.
bool simulates_sharing(VkPhysicalDevice gpu);

inline constexpr std::initializer_list<VkStructureType> kVideoFeatures = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_AV1_FEATURES_KHR,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_QUANTIZATION_MAP_FEATURES_KHR,
#ifdef VK_KHR_video_encode_intra_refresh
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_INTRA_REFRESH_FEATURES_KHR,
#endif
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_MAINTENANCE_1_FEATURES_KHR,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_MAINTENANCE_2_FEATURES_KHR};

struct ImageState {
  VkImage handle;
  VkFormat format;
  Size size;
  // What the encoder has reconstructed, by layer.
  std::map<uint32_t, PictureRef> layers;
};

struct ViewState {
  std::shared_ptr<ImageState> image;
  uint32_t first_layer = 0;
};

// A command buffer of the encode family.
struct Recording;

struct Device {
  Device(VkPhysicalDevice gpu, VkDevice handle);

  // The real family that stands in for ours.
  uint32_t real_family(uint32_t family) const { return family == encode_family ? 0 : family; }
  bool is_encode_queue(VkQueue queue) const;

  VkPhysicalDevice gpu;
  VkDevice handle;
  const uint32_t encode_family;
  const bool shares_with_simulator;
  std::atomic<bool> lost = false;
  // A handle is the address of one, which holds the loader's key.
  std::array<void*, 2> encode_queues{};
  // For every real queue.
  std::mutex submitting;

  Table<VkImage, std::shared_ptr<ImageState>> images;
  Table<VkImageView, ViewState> views;
  Table<VkDeviceMemory, VkDeviceSize> memory_sizes;
  Table<VkSemaphore, std::shared_ptr<SharedSemaphore>> exported_semaphores;
  Table<VkCommandPool, bool> encode_pools;
  Table<VkCommandBuffer, std::shared_ptr<Recording>> recordings;
  Table<VkQueryPool, bool> video_query_pools;
  // Last, so that it ends first.
  EncodeQueue queue{*this};
};

Device& device_of(const void* handle);

VkResult create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out);

// The work of a command buffer of the encode family, as it is submitted.
std::vector<Work> work_of(Device& device, VkCommandBuffer commands);

}  // namespace simulator::vulkan
