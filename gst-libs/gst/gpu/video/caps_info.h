// Reads video caps.
#pragma once

#include <gst/video/video.h>

#include <array>

#include "gst/gpu/core/geometry.h"

namespace gstgpu {

inline constexpr std::array kHdrFields = {"mastering-display-info", "content-light-level"};

inline bool is_hdr(GstVideoTransferFunction transfer) {
  return transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

// The numerator is 0 if the caps have no fixed rate.
inline Ratio frame_rate_in(const GstCaps* caps) {
  Ratio rate;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &rate.numerator,
                             &rate.denominator);
  return rate;
}

// What `fields` does not give is unknown, which is 0.
inline GstVideoColorimetry colorimetry_in(const GstStructure* fields) {
  GstVideoColorimetry colour{};
  if (const char* text = gst_structure_get_string(fields, "colorimetry"))
    gst_video_colorimetry_from_string(&colour, text);
  return colour;
}

// Like gst_video_info_from_caps(), which replaces all the colours with its defaults when YUV names
// no matrix. That would lose the range of a stream that declares nothing else.
inline bool read_video_info(GstVideoInfo& info, const GstCaps* caps) {
  if (!gst_video_info_from_caps(&info, caps)) return false;
  if (!GST_VIDEO_INFO_IS_YUV(&info)) return true;
  const GstVideoColorimetry tags = colorimetry_in(gst_caps_get_structure(caps, 0));
  if (tags.range) info.colorimetry.range = tags.range;
  if (tags.transfer) info.colorimetry.transfer = tags.transfer;
  if (tags.primaries) info.colorimetry.primaries = tags.primaries;
  return true;
}

}  // namespace gstgpu
