// How frames get from each kind of memory into a Vulkan buffer.
#pragma once

#include <optional>

#include "gst/gpu/core/handles.h"
#include "work.h"

namespace gstgpu::vulkan {

// What an importer's buffers are used for.
inline constexpr VkBufferUsageFlags kSourceUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;

struct Source {
  const Buffer* buffer;
  // Its offsets and strides are those in the buffer, and multiples of 4.
  GstVideoInfo info;
  Place place;
  Fence ready;
};

// For a copy between a plane in a buffer and an image. The plane starts with the component of its
// number.
inline VkBufferImageCopy plane_region(const GstVideoInfo& info, unsigned plane,
                                      VkImageAspectFlags aspect) {
  return {.bufferOffset = info.offset[plane],
          .bufferRowLength =
              static_cast<uint32_t>(info.stride[plane] / info.finfo->pixel_stride[plane]),
          .imageSubresource = {aspect, 0, 0, 1},
          .imageExtent = {static_cast<uint32_t>(GST_VIDEO_INFO_COMP_WIDTH(&info, plane)),
                          static_cast<uint32_t>(GST_VIDEO_INFO_COMP_HEIGHT(&info, plane)), 1}};
}

struct Formats {
  GstVideoInfo input;
  // NV12 or P010 at the size of the input, with the colours of the stream.
  GstVideoInfo coded;
};

class Importer {
 public:
  Importer() = default;
  Importer(const Importer&) = delete;
  Importer& operator=(const Importer&) = delete;
  virtual ~Importer() = default;

  // Nothing if it is not of this importer's kind. The caller keeps `frame`, and uses `lane` for no
  // other, until the GPU has read the result. That happens on the device's compute queue.
  virtual std::optional<Source> import(GstBuffer* frame, size_t lane) = 0;
};

// The GPU that holds frames, and the API that they belong to.
class Origin {
 public:
  Origin() = default;
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  virtual ~Origin() = default;

  virtual bool holds(GstBuffer* frame) const = 0;
  virtual Uuid gpu() const = 0;
  // The one device that can read them. Null if any on that GPU can.
  virtual DeviceRef device() const = 0;
  // Null if `device` cannot reach them.
  virtual std::unique_ptr<Importer> importer(const DeviceRef& device,
                                             const Formats& formats) const = 0;
};

}  // namespace gstgpu::vulkan
