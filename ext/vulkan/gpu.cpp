#include "gpu.h"

#include <sstream>

namespace gstgpu::vulkan {
namespace {

constexpr const char* kUsefulExtensions[] = {
    VK_KHR_VIDEO_QUEUE_EXTENSION_NAME,
    VK_KHR_VIDEO_ENCODE_QUEUE_EXTENSION_NAME,
    VK_KHR_VIDEO_ENCODE_H264_EXTENSION_NAME,
    VK_KHR_VIDEO_ENCODE_H265_EXTENSION_NAME,
    VK_KHR_VIDEO_ENCODE_AV1_EXTENSION_NAME,
    VK_KHR_VIDEO_ENCODE_QUANTIZATION_MAP_EXTENSION_NAME,
    VK_KHR_VIDEO_MAINTENANCE_2_EXTENSION_NAME,
#ifdef VK_KHR_video_encode_intra_refresh
    kIntraRefreshExtension,
#endif
    VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
    VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME,
};

const char* extension_of(Codec codec) {
  if (codec == Codec::H264) return VK_KHR_VIDEO_ENCODE_H264_EXTENSION_NAME;
  return codec == Codec::H265 ? VK_KHR_VIDEO_ENCODE_H265_EXTENSION_NAME
                              : VK_KHR_VIDEO_ENCODE_AV1_EXTENSION_NAME;
}

}  // namespace

Features::Features(const Gpu& gpu) {
  const auto add = [&](const char* extension, auto& features, VkBool32& flag) {
    if (!gpu.has(extension)) return;
    chain(head, features);
    flags.emplace_back(extension, &flag);
  };
  add(VK_KHR_VIDEO_ENCODE_AV1_EXTENSION_NAME, av1_, av1_.videoEncodeAV1);
  add(VK_KHR_VIDEO_ENCODE_QUANTIZATION_MAP_EXTENSION_NAME, maps_, maps_.videoEncodeQuantizationMap);
  add(VK_KHR_VIDEO_MAINTENANCE_2_EXTENSION_NAME, maintenance_, maintenance_.videoMaintenance2);
#ifdef VK_KHR_video_encode_intra_refresh
  add(kIntraRefreshExtension, refresh_, refresh_.videoEncodeIntraRefresh);
#endif
}

Gpu::Gpu(const Instance& instance, VkPhysicalDevice handle) : instance(instance), handle(handle) {
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  instance.vkGetPhysicalDeviceProperties(handle, &properties.properties);
  name = properties.properties.deviceName;
  vendor_id = properties.properties.vendorID;
  device_id = properties.properties.deviceID;
  driver_version = properties.properties.driverVersion;
  api_version = properties.properties.apiVersion;
  is_discrete = properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  max_storage_range = properties.properties.limits.maxStorageBufferRange;
  if (api_version < VK_API_VERSION_1_3) return;

  VkPhysicalDeviceIDProperties id{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver_properties{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  chain(properties, id);
  chain(properties, driver_properties);
  instance.vkGetPhysicalDeviceProperties2(handle, &properties);
  std::ranges::copy(id.deviceUUID, uuid.begin());
  driver = driver_properties.driverID;
  driver_name = driver_properties.driverName + (" " + std::string(driver_properties.driverInfo));
  instance.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  find_extensions();
  if (has(VK_KHR_VIDEO_ENCODE_QUEUE_EXTENSION_NAME)) find_families();
}

void Gpu::find_extensions() {
  const auto list = [&](uint32_t* count, VkExtensionProperties* items) {
    return instance.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
  };
  for (const auto& found : enumerate(VkExtensionProperties{}, "list Vulkan's extensions", list)) {
    const std::string_view extension = found.extensionName;
    if (std::ranges::count(kUsefulExtensions, extension) > 0) extensions.emplace(extension);
    if (extension == VK_EXT_MESH_SHADER_EXTENSION_NAME) has_mesh_shaders = true;
  }
  Features features(*this);
  instance.vkGetPhysicalDeviceFeatures2(handle, &features.head);
  for (const auto& [extension, flag] : features.flags) {
    if (!*flag) extensions.erase(extension);
  }
}

void Gpu::find_families() {
  uint32_t count = 0;
  instance.vkGetPhysicalDeviceQueueFamilyProperties2(handle, &count, nullptr);
  std::vector video(count, VkQueueFamilyVideoPropertiesKHR{
                               .sType = VK_STRUCTURE_TYPE_QUEUE_FAMILY_VIDEO_PROPERTIES_KHR});
  std::vector families(
      count, VkQueueFamilyProperties2{.sType = VK_STRUCTURE_TYPE_QUEUE_FAMILY_PROPERTIES_2});
  for (uint32_t index = 0; index < count; ++index) chain(families[index], video[index]);
  instance.vkGetPhysicalDeviceQueueFamilyProperties2(handle, &count, families.data());

  bool has_compute = false;
  for (uint32_t index = 0; index < count; ++index) {
    const VkQueueFamilyProperties& family = families[index].queueFamilyProperties;
    if ((family.queueFlags & VK_QUEUE_VIDEO_ENCODE_BIT_KHR) != 0) {
      encode_families.push_back({index, family.queueCount, video[index].videoCodecOperations});
    }
    // A family without graphics is preferred: it does not wait behind an application's rendering.
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 &&
        (!has_compute || (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0)) {
      compute_family = index;
      has_compute = true;
    }
  }
}

bool Gpu::encodes(Codec codec) const {
  return has(extension_of(codec)) && !is_too_new_for_anv() &&
         std::ranges::any_of(encode_families, [&](const Family& family) {
           return (family.operations & operation_of(codec)) != 0;
         });
}

std::string to_string(const Gpu& gpu) {
  std::ostringstream text;
  text << gpu.name << " (" << std::hex << gpu.vendor_id << ":" << gpu.device_id << std::dec
       << (gpu.is_discrete ? ", discrete" : "") << "), Vulkan "
       << VK_API_VERSION_MAJOR(gpu.api_version) << "." << VK_API_VERSION_MINOR(gpu.api_version)
       << "." << VK_API_VERSION_PATCH(gpu.api_version) << ", driver " << gpu.driver_name
       << " (VkDriverId " << gpu.driver << ")";
  if (!gpu.encode_families.empty()) text << "; compute family " << gpu.compute_family;
  for (const Gpu::Family& family : gpu.encode_families) {
    text << "; encode family " << family.index << " with " << family.queues << " queues for";
    for (const Codec codec : {Codec::H264, Codec::H265, Codec::Av1}) {
      if ((family.operations & operation_of(codec)) != 0) text << " " << name_of(codec);
    }
  }
  text << "; extensions:";
  for (const std::string& extension : gpu.extensions) text << " " << extension;
  return text.str();
}

VkVideoCodecOperationFlagBitsKHR operation_of(Codec codec) {
  if (codec == Codec::H264) return VK_VIDEO_CODEC_OPERATION_ENCODE_H264_BIT_KHR;
  return codec == Codec::H265 ? VK_VIDEO_CODEC_OPERATION_ENCODE_H265_BIT_KHR
                              : VK_VIDEO_CODEC_OPERATION_ENCODE_AV1_BIT_KHR;
}

std::vector<Gpu> all_gpus() {
  const Instance& instance = own_instance();
  const auto list = [&](uint32_t* count, VkPhysicalDevice* items) {
    const VkResult result = instance.vkEnumeratePhysicalDevices(instance.handle, count, items);
    // That is how the loader says that no driver has a GPU.
    if (result != VK_ERROR_INITIALIZATION_FAILED) return result;
    *count = 0;
    return VK_SUCCESS;
  };
  std::vector<Gpu> gpus;
  for (VkPhysicalDevice handle : enumerate(VkPhysicalDevice{}, "list Vulkan's devices", list)) {
    gpus.emplace_back(instance, handle);
  }
  return gpus;
}

}  // namespace gstgpu::vulkan
