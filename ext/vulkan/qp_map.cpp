#include "qp_map.h"

namespace gstgpu::vulkan {

QpMap::QpMap(const DeviceRef& device, const VideoSession& session, const QpMapLimits& limits,
             const std::set<uint32_t>& families)
    : limits_(limits),
      extent_(session.map_extent()),
      scale_(encoder::qp_scale_of(session.profile().codec)),
      staging_(device, VkDeviceSize{1} * extent_.width * extent_.height * limits.texel_bytes,
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Place::Host),
      image_(device, {limits.format, extent_, 1,
                      VK_IMAGE_USAGE_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR |
                          VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                      session.profile().list(), families}) {}

void QpMap::record_upload(const Commands& commands, std::span<const int8_t> offsets, int columns,
                          int block_size) const {
  const int rows = static_cast<int>(offsets.size()) / columns;
  uint8_t* out = staging_.data();
  for (int y = 0; y < extent_.height; ++y) {
    const int row = std::min(y * limits_.texel.height / block_size, rows - 1);
    for (int x = 0; x < extent_.width; ++x) {
      const int column = std::min(x * limits_.texel.width / block_size, columns - 1);
      const int delta = std::clamp(offsets[row * columns + column] * scale_, limits_.min_delta,
                                   limits_.max_delta);
      for (int byte = 0; byte < limits_.texel_bytes; ++byte) *out++ = delta >> 8 * byte;
    }
  }
  const VkExtent2D extent = extent_of(extent_);
  const VkBufferImageCopy whole{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {extent.width, extent.height, 1}};
  fill_image(commands, staging_, {&whole, 1}, image_,
             VK_IMAGE_LAYOUT_VIDEO_ENCODE_QUANTIZATION_MAP_KHR);
}

}  // namespace gstgpu::vulkan
