// GStreamer guesses the colours of untagged video by its size. FFmpeg makes one guess for all
// sizes, both when it reads and when it writes, and models have been trained on what it gives.
#pragma once

#include "gst/gpu/core/handles.h"
#include "gst/gpu/parse/bitstream_reader.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::reader {

inline bool names_matrix(const GstCaps* caps) {
  return colorimetry_in(gst_caps_get_structure(caps, 0)).matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN;
}

// Changes the caps of decoded frames where neither the `coded` caps nor the bitstream have tags.
inline void assume_ffmpegs_colours(GstCaps* decoded, const GstCaps* coded,
                                   bool bitstream_names_matrix) {
  GstVideoInfo info;
  if (!read_video_info(info, decoded) || !GST_VIDEO_INFO_IS_YUV(&info)) return;
  if (!bitstream_names_matrix && !names_matrix(coded)) {
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    gst_caps_set_simple(decoded, "colorimetry", G_TYPE_STRING,
                        take_string(gst_video_colorimetry_to_string(&info.colorimetry)).c_str(),
                        nullptr);
  }
  // These two bitstreams cannot say where their chroma lies.
  const GstStructure* fields = gst_caps_get_structure(coded, 0);
  if (const auto codec = codec_of(fields); (codec == Codec::Vp8 || codec == Codec::Vp9) &&
                                           !gst_structure_has_field(fields, "chroma-site")) {
    gst_caps_set_simple(decoded, "chroma-site", G_TYPE_STRING, "jpeg", nullptr);
  }
}

}  // namespace gstgpu::reader
