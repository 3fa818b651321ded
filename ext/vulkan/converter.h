// The compute shader that makes an encoder's input of any format that the element takes.
#pragma once

#include <map>

#include "importer.h"

namespace gstgpu::vulkan {

class Converter {
 public:
  // `coded` is as in Formats. `padded` is a multiple of 8.
  Converter(DeviceRef device, bool from_rgb, const GstVideoInfo& coded, Size padded);

  // Returns the result, which a copy may then read until the next call. `lane` is as for Importer.
  Source record(const Commands& commands, const Source& source, size_t lane);

 private:
  struct Bindings {
    Unique<VkDescriptorPool> pool;
    VkDescriptorSet set = VK_NULL_HANDLE;
  };

  void create_pipeline(bool from_rgb);
  VkDescriptorSet bind(const Buffer& source, size_t lane);

  const DeviceRef device_;
  const GstVideoInfo coded_;
  const GstVideoInfo padded_;
  const Buffer target_;
  Unique<VkDescriptorSetLayout> set_layout_;
  Unique<VkPipelineLayout> layout_;
  Unique<VkPipeline> pipeline_;
  std::map<size_t, Bindings> lanes_;
};

}  // namespace gstgpu::vulkan
