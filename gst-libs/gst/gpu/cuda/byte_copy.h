// Copies device memory that is no frame.
#pragma once

#include <algorithm>

#include "gst/gpu/core/bytes.h"
#include "gst/gpu/cuda/frame_view.h"

namespace gstgpu::cuda {

// Copies to the device or to the host after the work on `stream`, and returns when that is done.
inline void copy_from_device(ByteSpan from, uint8_t* to, bool to_device, Stream& stream) {
  constexpr size_t kMaxRow = size_t{1} << 30;
  const GstVideoFormatInfo* bytes = gst_video_format_get_info(GST_VIDEO_FORMAT_GRAY8);
  for (size_t done = 0; done < from.size(); done += kMaxRow) {
    const auto width = static_cast<int>(std::min(from.size() - done, kMaxRow));
    copy_frame({bytes, width, 1, {const_cast<uint8_t*>(&from[done])}, {width}, true},
               {bytes, width, 1, {to + done}, {width}, to_device}, stream);
  }
  stream.signal().wait();
}

}  // namespace gstgpu::cuda
