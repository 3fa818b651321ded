// Buffers and images, each with memory of its own.
#pragma once

#include "device.h"

namespace gstgpu::vulkan {

// Where a buffer's memory is.
enum class Place {
  Device,
  // The memory is mapped and coherent, and cached if it can be.
  Host,
  // The memory is on the device, and another API can import it.
  Exported,
};

// `more` is a chain for VkMemoryAllocateInfo.
Unique<VkDeviceMemory> allocate(const DeviceRef& device, const VkMemoryRequirements& needs,
                                Place place, const void* more = nullptr);

class Buffer {
 public:
  // A buffer that an encoder writes needs `profiles`.
  Buffer(DeviceRef device, VkDeviceSize size, VkBufferUsageFlags usage, Place place,
         const VkVideoProfileListInfoKHR* profiles = nullptr);

  const DeviceRef& device() const { return device_; }
  VkBuffer get() const { return buffer_.get(); }
  VkDeviceSize size() const { return size_; }
  // Returns the mapping of a Place::Host buffer.
  uint8_t* data() const { return data_; }
  // Returns a file descriptor for a Place::Exported buffer. The caller owns it.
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
  VkImageCreateFlags flags = 0;
};

// An image that an encoder uses, with one view of all its layers.
class Image {
 public:
  struct Description {
    ImageFormat format;
    Size size;
    uint32_t layers;
    VkImageUsageFlags usage;
    const VkVideoProfileListInfoKHR* profiles;
    // The families of the queues that use the image.
    std::set<uint32_t> families;
  };

  Image(const DeviceRef& device, const Description& description);

  VkImage get() const { return image_.get(); }
  VkImageView view() const { return view_.get(); }

 private:
  Unique<VkDeviceMemory> memory_;
  Unique<VkImage> image_;
  Unique<VkImageView> view_;
};

}  // namespace gstgpu::vulkan
