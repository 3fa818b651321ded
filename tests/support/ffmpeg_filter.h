// FFmpeg's filters as an outside implementation.
#pragma once

#include "gst/gpu/core/bytes.h"

namespace gstgpu::test {

bool has_ffmpeg();

// The first frames that `ffmpeg ARGUMENTS` gives, as raw video. "-i -" reads `input`. Vulkan
// filters run on lavapipe. Throws FFmpeg's error.
Bytes ffmpeg_frames(const std::string& arguments, int count, ByteSpan input = {});
inline Bytes ffmpeg_frame(const std::string& arguments, ByteSpan input = {}) {
  return ffmpeg_frames(arguments, 1, input);
}

}  // namespace gstgpu::test
