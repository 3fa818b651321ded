// Presents the real physical device as the simulated GPU.
#include <cstring>

#include "../shared_objects.h"
#include "device.h"
#include "hardware.h"

namespace simulator::vulkan {
namespace {

void get_properties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties* out) {
  NEXT(vkGetPhysicalDeviceProperties, gpu, out);
  std::snprintf(out->deviceName, sizeof(out->deviceName), "%s", hardware().name);
  out->deviceType = hardware().type;
  if (hardware().is_mesa()) out->driverVersion = hardware().mesa;
}

void get_properties_2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2* out) {
  NEXT(vkGetPhysicalDeviceProperties2, gpu, out);
  get_properties(gpu, &out->properties);
  if (auto* driver = find_link<VkPhysicalDeviceDriverProperties>(
          out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)) {
    driver->driverID = hardware().driver;
  }
  auto* id =
      find_link<VkPhysicalDeviceIDProperties>(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
  if (id && simulates_sharing(gpu) && hardware().driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
    std::memcpy(id->deviceUUID, kGpuUuid, VK_UUID_SIZE);
  }
}

VkResult list_extensions(VkPhysicalDevice gpu, const char* layer, uint32_t* count,
                         VkExtensionProperties* out) {
  if (layer) return NEXT(vkEnumerateDeviceExtensionProperties, gpu, layer, count, out);
  std::set<std::string> names = real_extensions(gpu);
  for (const std::string& name : hardware().extensions()) names.insert(name);
  // Mesh shaders tell Intel's Arc from its earlier GPUs.
  if (hardware().driver == kAnv) names.erase(VK_EXT_MESH_SHADER_EXTENSION_NAME);
  if (options().has("arc")) names.insert(VK_EXT_MESH_SHADER_EXTENSION_NAME);
  const std::vector list(names.begin(), names.end());
  return answer_list(list.size(), count, out,
                     [&](VkExtensionProperties& extension, uint32_t index) {
                       std::snprintf(extension.extensionName, sizeof(extension.extensionName), "%s",
                                     list[index].c_str());
                       extension.specVersion = 1;
                     });
}

void get_features(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures2* out) {
  NEXT(vkGetPhysicalDeviceFeatures2, gpu, out);
  // Each of these structures has a single flag, so one type serves for all.
  for (const VkStructureType type : kVideoFeatures) {
    if (auto* feature = find_link<VkPhysicalDeviceVideoEncodeAV1FeaturesKHR>(out, type))
      feature->videoEncodeAV1 = VK_TRUE;
  }
}

void get_families_2(VkPhysicalDevice gpu, uint32_t* count, VkQueueFamilyProperties2* out) {
  const Hardware own = hardware();
  const uint32_t real = encode_family_of(gpu);
  answer_list(real + (own.codecs.empty() ? 0 : 1), count, out, [](auto&, uint32_t) {});
  if (!out) return;
  uint32_t filled = std::min(*count, real);
  NEXT(vkGetPhysicalDeviceQueueFamilyProperties2, gpu, &filled, out);
  for (uint32_t index = 0; index < *count; ++index) {
    VkQueueFamilyProperties& family = out[index].queueFamilyProperties;
    family.queueFlags &= ~(VK_QUEUE_VIDEO_DECODE_BIT_KHR | VK_QUEUE_VIDEO_ENCODE_BIT_KHR);
    if (index == real) family = {VK_QUEUE_VIDEO_ENCODE_BIT_KHR, own.queues};
    if (auto* video = find_link<VkQueueFamilyVideoPropertiesKHR>(
            &out[index], VK_STRUCTURE_TYPE_QUEUE_FAMILY_VIDEO_PROPERTIES_KHR)) {
      video->videoCodecOperations = index == real ? own.operations() : 0;
    }
    if (auto* status = find_link<VkQueueFamilyQueryResultStatusPropertiesKHR>(
            &out[index], VK_STRUCTURE_TYPE_QUEUE_FAMILY_QUERY_RESULT_STATUS_PROPERTIES_KHR)) {
      status->queryResultStatusSupport = index == real;
    }
  }
}

void get_families(VkPhysicalDevice gpu, uint32_t* count, VkQueueFamilyProperties* out) {
  std::vector all(out ? *count : 0,
                  VkQueueFamilyProperties2{VK_STRUCTURE_TYPE_QUEUE_FAMILY_PROPERTIES_2});
  get_families_2(gpu, count, out ? all.data() : nullptr);
  for (uint32_t index = 0; out && index < *count; ++index)
    out[index] = all[index].queueFamilyProperties;
}

void get_format(VkPhysicalDevice gpu, VkFormat format, VkFormatProperties2* out) {
  NEXT(vkGetPhysicalDeviceFormatProperties2, gpu, format, out);
  const bool is_picture = format == VK_FORMAT_G8_B8R8_2PLANE_420_UNORM ||
                          format == VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16;
  const VkFormatFeatureFlags picture = is_picture ? VK_FORMAT_FEATURE_VIDEO_ENCODE_INPUT_BIT_KHR |
                                                        VK_FORMAT_FEATURE_VIDEO_ENCODE_DPB_BIT_KHR
                                                  : 0;
  out->formatProperties.optimalTilingFeatures |= picture;
  if (auto* wide = find_link<VkFormatProperties3>(out, VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3)) {
    wide->optimalTilingFeatures |=
        format == hardware().map_format
            ? VK_FORMAT_FEATURE_2_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR
            : picture;
  }
}

VkResult get_image_format(VkPhysicalDevice gpu, const VkPhysicalDeviceImageFormatInfo2* given,
                          VkImageFormatProperties2* out) {
  VkPhysicalDeviceImageFormatInfo2 info = *given;
  info.usage = without_video(info.usage);
  info.flags &= ~VK_IMAGE_CREATE_VIDEO_PROFILE_INDEPENDENT_BIT_KHR;
  const Unlinked unlinked(&info, {VK_STRUCTURE_TYPE_VIDEO_PROFILE_LIST_INFO_KHR});
  const VkResult result = NEXT(vkGetPhysicalDeviceImageFormatProperties2, gpu, &info, out);
  if ((given->usage & VK_IMAGE_USAGE_VIDEO_ENCODE_DPB_BIT_KHR) != 0)
    out->imageFormatProperties.maxArrayLayers = 32;
  return result;
}

void get_semaphore_sharing(VkPhysicalDevice gpu, const VkPhysicalDeviceExternalSemaphoreInfo* info,
                           VkExternalSemaphoreProperties* out) {
  NEXT(vkGetPhysicalDeviceExternalSemaphoreProperties, gpu, info, out);
  if (!simulates_sharing(gpu) ||
      info->handleType != VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT)
    return;
  out->compatibleHandleTypes = info->handleType;
  out->externalSemaphoreFeatures = VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

}  // namespace

std::set<std::string> real_extensions(VkPhysicalDevice gpu) {
  uint32_t count = 0;
  NEXT(vkEnumerateDeviceExtensionProperties, gpu, nullptr, &count, nullptr);
  std::vector<VkExtensionProperties> all(count);
  NEXT(vkEnumerateDeviceExtensionProperties, gpu, nullptr, &count, all.data());
  std::set<std::string> names;
  for (const VkExtensionProperties& extension : all) {
    if (!std::strstr(extension.extensionName, "_video_")) names.insert(extension.extensionName);
  }
  return names;
}

uint32_t encode_family_of(VkPhysicalDevice gpu) {
  uint32_t count = 0;
  NEXT(vkGetPhysicalDeviceQueueFamilyProperties, gpu, &count, nullptr);
  return count;
}

bool simulates_sharing(VkPhysicalDevice gpu) {
  VkPhysicalDeviceProperties real;
  NEXT(vkGetPhysicalDeviceProperties, gpu, &real);
  return real.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

Hooks physical_device_hooks() {
  return {HOOK(vkCreateDevice, create_device),
          HOOK(vkEnumerateDeviceExtensionProperties, list_extensions),
          HOOK(vkGetPhysicalDeviceExternalSemaphoreProperties, get_semaphore_sharing),
          HOOK(vkGetPhysicalDeviceFeatures2, get_features),
          HOOK(vkGetPhysicalDeviceFormatProperties2, get_format),
          HOOK(vkGetPhysicalDeviceImageFormatProperties2, get_image_format),
          HOOK(vkGetPhysicalDeviceProperties, get_properties),
          HOOK(vkGetPhysicalDeviceProperties2, get_properties_2),
          HOOK(vkGetPhysicalDeviceQueueFamilyProperties, get_families),
          HOOK(vkGetPhysicalDeviceQueueFamilyProperties2, get_families_2),
          HOOK(vkGetPhysicalDeviceVideoCapabilitiesKHR, get_capabilities),
          HOOK(vkGetPhysicalDeviceVideoEncodeQualityLevelPropertiesKHR, get_quality_level),
          HOOK(vkGetPhysicalDeviceVideoFormatPropertiesKHR, get_formats)};
}

}  // namespace simulator::vulkan
