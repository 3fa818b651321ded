// Frames in system memory.
#pragma once

#include "importer.h"

namespace gstgpu::vulkan {

// Mapped Vulkan memory. The importer reads a frame in it where it lies.
MemoryRef allocate_staging(const DeviceRef& device, size_t size);

// It takes any frame that a CPU can map.
std::unique_ptr<Importer> make_host_importer(DeviceRef device, const GstVideoInfo& input);

}  // namespace gstgpu::vulkan
