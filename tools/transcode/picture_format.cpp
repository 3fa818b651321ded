#include "picture_format.h"

#include "gst/gpu/converter/output_size.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::transcode {
namespace {

converter::FrameShape output_shape(const GstVideoInfo& frame, GstVideoOrientationMethod direction,
                                   Size wanted) {
  const converter::FrameShape upright = converter::natural_shape(frame, {.direction = direction});
  return wanted == Size{}
             ? upright
             : converter::FrameShape{converter::completed_size(upright, wanted, 2), {1, 1}};
}

// Few players decode H.264 of 10 bits, so SDR keeps its depth only in a codec that was asked for.
const char* pixel_format(const GstVideoInfo& frame, const Options& options, bool prefers_planar) {
  const bool keeps_depth = !options.codec.empty() && options.codec != "h264";
  const bool is_deep = !options.sdr && (is_hdr(frame.colorimetry.transfer) ||
                                        (keeps_depth && frame.finfo->depth[0] > 8));
  const GstVideoFormat given = GST_VIDEO_INFO_FORMAT(&frame);
  const bool is_planar = given == GST_VIDEO_FORMAT_I420 || given == GST_VIDEO_FORMAT_I420_10LE;
  if (is_planar || prefers_planar) return is_deep ? "I420_10LE" : "I420";
  return is_deep ? "P010_10LE" : "NV12";
}

std::string colorimetry_of(const GstVideoInfo& frame, bool sdr) {
  GstVideoColorimetry colour = frame.colorimetry;
  if (sdr) return GST_VIDEO_COLORIMETRY_BT709;
  if (!GST_VIDEO_INFO_IS_YUV(&frame) || colour.matrix == GST_VIDEO_COLOR_MATRIX_RGB) {
    if (colour.primaries != GST_VIDEO_COLOR_PRIMARIES_BT2020 && !is_hdr(frame.colorimetry.transfer))
      return GST_VIDEO_COLORIMETRY_BT709;
    colour.range = GST_VIDEO_COLOR_RANGE_16_235;
    colour.matrix = GST_VIDEO_COLOR_MATRIX_BT2020;
  }
  return take_string(gst_video_colorimetry_to_string(&colour));
}

}  // namespace

CapsRef picture_format(const GstVideoInfo& first, GstVideoOrientationMethod direction,
                       const Options& options, bool prefers_planar) {
  const auto [size, pixel] = output_shape(first, direction, options.size);
  CapsRef caps(gst_caps_new_simple(
      "video/x-raw", "format", G_TYPE_STRING, pixel_format(first, options, prefers_planar), "width",
      G_TYPE_INT, size.width, "height", G_TYPE_INT, size.height, "pixel-aspect-ratio",
      GST_TYPE_FRACTION, pixel.numerator, pixel.denominator, nullptr));
  if (const std::string colour = colorimetry_of(first, options.sdr); !colour.empty())
    gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, colour.c_str(), nullptr);
  gst_caps_set_features_simple(caps.get(), gst_caps_features_new_any());
  return caps;
}

}  // namespace gstgpu::transcode
