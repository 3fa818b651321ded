#include "gst/gpu/convert/formats.h"

#include <regex>

#include "gst/gpu/video/caps_info.h"
#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::convert {
namespace {

GstVideoFormatInfo make_tensor_format(const char* name, int bytes, GstVideoFormat model) {
  GstVideoFormatInfo format = *gst_video_format_get_info(model);
  format.format = GST_VIDEO_FORMAT_UNKNOWN;
  format.name = name;
  format.bits = 8 * bytes;
  for (int component = 0; component < 3; ++component) {
    format.depth[component] = format.bits;
    format.pixel_stride[component] *= bytes;
    format.poffset[component] *= bytes;
  }
  return format;
}

void check_size(gint64 width, gint64 height) {
  if (std::min(width, height) >= 1 && std::max(width, height) <= kMaxSide) return;
  throw Error(Cause::Settings, "Cannot convert frames of " + std::to_string(width) + "x" +
                                   std::to_string(height) + ": a side is from 1 to " +
                                   std::to_string(kMaxSide) + ".");
}

BatchInfo tensor_info(const GstStructure* fields) {
  const std::string type = take_string(g_strdup(gst_structure_get_string(fields, "types")));
  if (type != "float32" && type != "float16")
    throw Error(Cause::Settings, "A tensor's caps need types=float32 or types=float16.");
  const auto [size, interleaved, count] =
      tensor_shape(gst_structure_get_string(fields, "dimensions"));
  const GstVideoFormatInfo& format = tensor_format(type, interleaved);
  check_frame(format, size.width, size.height);
  GstVideoInfo info;
  gst_video_info_init(&info);
  info.finfo = &format;
  info.width = size.width;
  info.height = size.height;
  gst_video_colorimetry_from_string(&info.colorimetry, GST_VIDEO_COLORIMETRY_SRGB);
  gst_structure_get_fraction(fields, "framerate", &info.fps_n, &info.fps_d);
  for (unsigned plane = 0; plane < format.n_planes; ++plane) {
    info.stride[plane] = size.width * format.pixel_stride[0];
    info.offset[plane] = info.size;
    info.size += static_cast<size_t>(info.stride[plane]) * size.height;
  }
  return {info, count};
}

// GStreamer's tables do not say where the components of these lie.
void locate(GstVideoFormat format, int index, Component& component) {
  if (format == GST_VIDEO_FORMAT_Y210 || format == GST_VIDEO_FORMAT_Y212_LE) {
    component.offset = std::array{0, 2, 6}.at(index);
    component.shift = 16 - component.depth;
  } else if (format == GST_VIDEO_FORMAT_Y412_LE) {
    component.offset = std::array{2, 0, 4, 6}.at(index);
  } else if (format == GST_VIDEO_FORMAT_Y410) {
    component.shift = std::array{10, 0, 20, 30}.at(index);
  } else if (component.depth == 2) {
    component.shift = 30;
  }
}

}  // namespace

std::span<const GstVideoFormat> video_formats() {
  static const std::vector<GstVideoFormat> formats = [] {
    std::vector<GstVideoFormat> all;
    for (const char* name :
         {"NV12", "I420", "P010_10LE", "RGBA", "BGRA", "RGBx", "BGRx",
          // Planar and semi-planar YUV.
          "YV12", "NV21", "I420_10LE", "P012_LE", "I420_12LE", "P016_LE", "A420", "Y42B", "NV16",
          "NV61", "I422_10LE", "I422_12LE", "Y444", "NV24", "Y444_10LE", "Y444_12LE", "Y444_16LE",
          // Packed YUV.
          "YUY2", "UYVY", "YVYU", "Y210", "Y212_LE", "VUYA", "AYUV", "Y410", "Y412_LE", "AYUV64",
          // Packed RGB.
          "ARGB", "ABGR", "xRGB", "xBGR", "RGB", "BGR", "RGB10A2_LE", "BGR10A2_LE", "ARGB64",
          "RGBA64_LE",
          // Planar RGB, and grey.
          "RGBP", "BGRP", "GBR", "GBRA", "GBR_10LE", "GBR_12LE", "GBR_16LE", "GRAY8",
          "GRAY16_LE"}) {
      all.push_back(gst_video_format_from_string(name));
    }
    return all;
  }();
  return formats;
}

const GstVideoFormatInfo& tensor_format(std::string_view type, bool interleaved) {
  static const std::array formats = {make_tensor_format("float32", 4, GST_VIDEO_FORMAT_RGBP),
                                     make_tensor_format("float16", 2, GST_VIDEO_FORMAT_RGBP),
                                     make_tensor_format("float32", 4, GST_VIDEO_FORMAT_RGB),
                                     make_tensor_format("float16", 2, GST_VIDEO_FORMAT_RGB)};
  return formats.at((interleaved ? 2 : 0) + (type == "float16" ? 1 : 0));
}

TensorShape tensor_shape(const char* dimensions) {
  const std::string text = take_string(g_strndup(dimensions, 64));
  static const std::regex shape(
      " *([0-9]{1,9}) *: *([0-9]{1,9}) *: *([0-9]{1,9}) *(?:: *([0-9]{1,9}) *)?(?:: *[01] *)*");
  std::smatch parts;
  const auto part = [&](int index) { return std::stoi(parts[index]); };
  if (!std::regex_match(text, parts, shape) || (part(1) != 3 && part(3) != 3)) {
    throw Error(
        Cause::Settings,
        "Cannot use a tensor with the dimensions '" + text +
            "'. One frame of RGB has WIDTH:HEIGHT:3:1 if it is planar, "
            "and 3:WIDTH:HEIGHT:1 if it is interleaved. A batch has its size in place of the 1.");
  }
  const bool interleaved = part(3) != 3;
  const Size size = interleaved ? Size{part(2), part(3)} : Size{part(1), part(2)};
  check_size(size.width, size.height);
  const int count = parts[4].matched ? std::max(part(4), 1) : 1;
  if (count > kMaxBatch)
    throw Error(Cause::Settings, "A batch has at most " + std::to_string(kMaxBatch) + " pictures.");
  return {size, interleaved, count};
}

std::string tensor_dimensions(const GstVideoFormatInfo& format, Size size, unsigned count) {
  const std::string sides = std::to_string(size.width) + ":" + std::to_string(size.height);
  return (format.n_planes == 1 ? "3:" + sides + ":" : sides + ":3:") + std::to_string(count);
}

CapsRef video_caps() {
  return CapsRef(gst_video_make_raw_caps(video_formats().data(), video_formats().size()));
}

CapsRef tensor_caps() {
  return CapsRef(
      gst_caps_from_string("other/tensors, format=static, num_tensors=1, "
                           "types={float32,float16}, framerate=[0/1,2147483647/1]"));
}

void check_frame(const GstVideoFormatInfo& format, int width, int height) {
  check_size(width, height);
  GstVideoInfo info;
  const bool fits = is_tensor(format)
                        ? gint64{3} * format.bits / 8 * width * height <= G_MAXUINT
                        : gst_video_info_set_format(&info, format.format, width, height);
  if (fits) return;
  throw Error(Cause::Settings,
              "Cannot convert frames of " + std::to_string(width) + "x" + std::to_string(height) +
                  " in " + format.name +
                  ": they are too large for GStreamer, which counts their bytes in 32 bits.");
}

BatchInfo batch_info_of(const GstCaps* caps) {
  const GstStructure* fields = gst_caps_is_fixed(caps) ? gst_caps_get_structure(caps, 0) : nullptr;
  if (fields && gst_structure_has_name(fields, kTensors)) return tensor_info(fields);
  GstVideoInfo info;
  if (!fields || !read_video_info(info, caps) ||
      std::ranges::count(video_formats(), GST_VIDEO_INFO_FORMAT(&info)) == 0) {
    throw Error(Cause::Settings,
                "These caps describe no frame that the converter takes: " + to_string(caps));
  }
  check_size(info.width, info.height);
  return {info, 1};
}

GstVideoInfo info_of(const GstCaps* caps) {
  const auto [frame, count] = batch_info_of(caps);
  if (count == 1) return frame;
  throw Error(Cause::Settings, "Cannot use a tensor of " + std::to_string(count) +
                                   " frames here. One frame of RGB has the dimensions "
                                   "WIDTH:HEIGHT:3:1, and gpucudabatch makes batches.");
}

Layout::Layout(const GstVideoFormatInfo& format)
    : type(is_tensor(format)      ? (format.bits == 32 ? SampleType::Float : SampleType::Half)
           : format.depth[3] == 2 ? SampleType::Word
           : format.bits > 8      ? SampleType::Short
                                  : SampleType::Byte) {
  for (int index = 0; std::cmp_less(index, format.n_components); ++index) {
    Component component{index,
                        static_cast<int>(format.plane[index]),
                        static_cast<int>(component_offset(format, index)),
                        format.pixel_stride[index],
                        static_cast<int>(component_shift(format, index)),
                        static_cast<int>(format.depth[index]),
                        {1 << format.w_sub[index], 1 << format.h_sub[index]}};
    locate(format.format, index, component);
    components.at(index) = component;
  }
}

Layout Layout::for_output(const GstVideoFormatInfo& format) {
  Layout layout(format);
  if (layout.type != SampleType::Byte || format.pixel_stride[0] != 4) return layout;
  layout.type = SampleType::Word;
  // Padding is the byte that is left.
  const auto spare =
      static_cast<int>(6 - format.poffset[0] - format.poffset[1] - format.poffset[2]);
  layout.components[GST_VIDEO_COMP_A] = {GST_VIDEO_COMP_A, 0, spare, 4, 0, 8, {1, 1}};
  for (auto& component : layout.components) {
    if (component) component->shift = 8 * std::exchange(component->offset, 0);
  }
  return layout;
}

int Layout::sample_bytes() const {
  return type == SampleType::Byte                                ? 1
         : type == SampleType::Short || type == SampleType::Half ? 2
                                                                 : 4;
}

}  // namespace gstgpu::convert
