// Brings frames into the images that the encoder reads, on the compute queue.
#pragma once

#include "converter.h"

namespace gstgpu::vulkan {

class Uploader {
 public:
  // `importer` is for frames in GPU memory, if there are any.
  Uploader(DeviceRef device, const Formats& formats, Size padded,
           std::unique_ptr<Importer> importer);

  // Records into `commands`, which must then run after the returned fence. `lane` is as for
  // Importer.
  Fence record(const Commands& commands, GstBuffer* frame, const Image& image, size_t lane);

 private:
  bool can_copy(const GstVideoInfo& source) const;
  Source convert(const Commands& commands, Source source, size_t lane);
  void copy(const Commands& commands, const Source& source, const Image& image) const;

  const DeviceRef device_;
  const Formats formats_;
  const Size padded_;
  // The first that takes a frame is used.
  std::vector<std::unique_ptr<Importer>> importers_;
  // For YUV and for RGB.
  std::array<std::unique_ptr<Converter>, 2> converters_;
  std::unique_ptr<Buffer> on_device_;
};

}  // namespace gstgpu::vulkan
