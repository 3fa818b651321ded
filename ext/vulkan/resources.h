// Buffers and images, each with memory of its own.
#pragma once

#include "device.h"

namespace gstgpu::vulkan {

enum class Place {
  Device,
  // Mapped, coherent, and cached if it can be.
  Host,
  // On the device, for another API to import.
  Exported,
};

// `more` is a chain for VkMemoryAllocateInfo.
Unique<VkDeviceMemory> allocate(const DeviceRef& device, const VkMemoryRequirements& needs,
                                Place place, const void* more = nullptr);

class Buffer {
 public:
  // `profiles` is for one that an encoder writes.
  Buffer(DeviceRef device, VkDeviceSize size, VkBufferUsageFlags usage, Place place,
         const VkVideoProfileListInfoKHR* profiles = nullptr);

  const DeviceRef& device() const { return device_; }
  VkBuffer get() const { return buffer_.get(); }
  VkDeviceSize size() const { return size_; }
  // For Place::Host.
  uint8_t* data() const { return data_; }
  // For Place::Exported. The caller owns the descriptor.
  int export_descriptor() const;
  VkDeviceSize allocation_size() const { return allocation_size_; }

 private:
  DeviceRef device_;
  VkDeviceSize size_;
  VkDeviceSize allocation_size_ = 0;
  Unique<VkDeviceMemory> memory_;
  Unique<VkBuffer> buffer_;
  uint8_t* data_ = nullptr;
};

struct ImageFormat {
  VkFormat format = VK_FORMAT_UNDEFINED;
  VkImageTiling tiling{};
};

// For an encoder, with one view of all layers.
class Image {
 public:
  struct Shape {
    ImageFormat format;
    Size size;
    uint32_t layers;
    VkImageUsageFlags usage;
    const VkVideoProfileListInfoKHR* profiles;
    // Of the queues that use it.
    std::set<uint32_t> families;
  };

  Image(const DeviceRef& device, const Shape& shape);

  VkImage get() const { return image_.get(); }
  VkImageView view() const { return view_.get(); }

 private:
  Unique<VkDeviceMemory> memory_;
  Unique<VkImage> image_;
  Unique<VkImageView> view_;
};

}  // namespace gstgpu::vulkan
