// Reads raw video caps.
#pragma once

#include <gst/video/video.h>

namespace gstgpu {

// Like gst_video_info_from_caps(), which replaces all the colours with its defaults when YUV names
// no matrix. That would lose the range of a stream that declares nothing else.
inline bool read_video_info(GstVideoInfo& info, const GstCaps* caps) {
  if (!gst_video_info_from_caps(&info, caps)) return false;
  const char* text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  GstVideoColorimetry tags{};
  if (!text || !GST_VIDEO_INFO_IS_YUV(&info) || !gst_video_colorimetry_from_string(&tags, text))
    return true;
  if (tags.range) info.colorimetry.range = tags.range;
  if (tags.transfer) info.colorimetry.transfer = tags.transfer;
  if (tags.primaries) info.colorimetry.primaries = tags.primaries;
  return true;
}

}  // namespace gstgpu
