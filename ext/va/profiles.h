// VA-API's profiles and pixel formats in GStreamer's words.
#pragma once

#include "api.h"
#include "gst/gpu/info/fields.h"

namespace gstgpu::va {

struct CodecCaps {
  const char* id;
  const char* caps;
};
std::span<const CodecCaps> all_codecs();

struct ProfileNames {
  VAProfile profile;
  const char* codec;
  // As in caps. An encoder makes the first, and a decoder takes them all.
  info::Words names;
  // The most that it allows. Some drivers answer for the codec, whatever the profile.
  int depth = 8;
  std::string_view chroma = "4:2:0";
};
// Null for video processing, and for a profile that we do not know.
const ProfileNames* names_of(VAProfile profile);

struct PixelFormat {
  uint32_t fourcc;
  GstVideoFormat format;
  unsigned render_target;
};
// Null if GStreamer lacks it.
const PixelFormat* pixel_format_of(uint32_t fourcc);

}  // namespace gstgpu::va
