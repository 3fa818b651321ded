#include "resources.h"

#include "gst/gpu/core/error.h"

namespace gstgpu::vulkan {
namespace {

uint32_t memory_type_for(const Gpu& gpu, uint32_t allowed, Place place) {
  constexpr VkMemoryPropertyFlags kMapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkMemoryPropertyFlags needed = place == Place::Host ? kMapped : 0;
  // A CPU reads uncached memory a hundred times more slowly.
  const VkMemoryPropertyFlags preferred = place == Place::Host
                                              ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT
                                              : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags wanted : {needed | preferred, needed}) {
    for (uint32_t type = 0; type < gpu.memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 &&
          (gpu.memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
        return type;
      }
    }
  }
  throw Error(Cause::Driver, "The Vulkan driver offers no suitable kind of memory.");
}

}  // namespace

Unique<VkDeviceMemory> allocate(const DeviceRef& device, const VkMemoryRequirements& needs,
                                Place place, const void* more) {
  const VkMemoryAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .pNext = more,
      .allocationSize = needs.size,
      .memoryTypeIndex = memory_type_for(device->gpu, needs.memoryTypeBits, place)};
  return {device, device->vk.vkAllocateMemory, device->vk.vkFreeMemory, info,
          "allocate Vulkan memory"};
}

Buffer::Buffer(DeviceRef device, VkDeviceSize size, VkBufferUsageFlags usage, Place place,
               const VkVideoProfileListInfoKHR* profiles)
    // A shader reads whole words.
    : device_(std::move(device)), size_((size + 3) / 4 * 4) {
  const DeviceFunctions& vk = device_->vk;
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .pNext = profiles,
                          .size = size_,
                          .usage = usage};
  VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
      .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  if (place == Place::Exported) chain(info, external);
  buffer_ = {device_, vk.vkCreateBuffer, vk.vkDestroyBuffer, info, "create a Vulkan buffer"};

  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(device_->handle, get(), &needs);
  allocation_size_ = needs.size;
  const VkExportMemoryAllocateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                            .handleTypes = external.handleTypes};
  const VkMemoryDedicatedAllocateInfo dedicated{
      .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
      .pNext = place == Place::Exported ? &exported : nullptr,
      .buffer = get()};
  memory_ = allocate(device_, needs, place, &dedicated);
  device_->check(vk.vkBindBufferMemory(device_->handle, get(), memory_.get(), 0),
                 "bind Vulkan memory");
  if (place != Place::Host) return;
  void* mapped = nullptr;
  device_->check(vk.vkMapMemory(device_->handle, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped),
                 "map Vulkan memory");
  data_ = static_cast<uint8_t*>(mapped);
}

int Buffer::export_descriptor() const {
  const VkMemoryGetFdInfoKHR info{.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                  .memory = memory_.get(),
                                  .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  int descriptor = -1;
  device_->check(device_->vk.vkGetMemoryFdKHR(device_->handle, &info, &descriptor),
                 "export Vulkan memory");
  return descriptor;
}

Image::Image(const DeviceRef& device, const Description& description) {
  const DeviceFunctions& vk = device->vk;
  const std::vector families(description.families.begin(), description.families.end());
  const VkExtent2D extent = extent_of(description.size);
  const VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .pNext = description.profiles,
      .flags = description.format.flags,
      .imageType = VK_IMAGE_TYPE_2D,
      .format = description.format.format,
      .extent = {extent.width, extent.height, 1},
      .mipLevels = 1,
      .arrayLayers = description.layers,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .tiling = description.format.tiling,
      .usage = description.usage,
      .sharingMode = families.size() > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
      .queueFamilyIndexCount = static_cast<uint32_t>(families.size()),
      .pQueueFamilyIndices = families.data()};
  image_ = {device, vk.vkCreateImage, vk.vkDestroyImage, info, "create a Vulkan image"};

  VkMemoryRequirements needs;
  vk.vkGetImageMemoryRequirements(device->handle, get(), &needs);
  const VkMemoryDedicatedAllocateInfo dedicated{
      .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .image = get()};
  memory_ = allocate(device, needs, Place::Device, &dedicated);
  device->check(vk.vkBindImageMemory(device->handle, get(), memory_.get(), 0),
                "bind Vulkan memory");

  const VkImageViewCreateInfo view{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = get(),
      .viewType = description.layers > 1 ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D,
      .format = description.format.format,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, description.layers}};
  view_ = {device, vk.vkCreateImageView, vk.vkDestroyImageView, view, "create a Vulkan image view"};
}

}  // namespace gstgpu::vulkan
