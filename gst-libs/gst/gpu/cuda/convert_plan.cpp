#include "gst/gpu/cuda/convert_plan.h"

#include "gst/gpu/codec/basics.h"
#include "gst/gpu/core/colour.h"
#include "gst/gpu/core/mapped_frame.h"

namespace gstgpu::cuda {
namespace {

constexpr int kWholeFrame = -1;

// Where a component stands among the three that a kernel reads or writes.
int position_of(const GstVideoInfo& info, int component) {
  return GST_VIDEO_INFO_IS_RGB(&info) ? static_cast<int>(info.finfo->poffset[component])
                                      : component;
}

Kernel colour_kernel(const GstVideoInfo& yuv, bool to_rgb) {
  switch (GST_VIDEO_INFO_FORMAT(&yuv)) {
    case GST_VIDEO_FORMAT_NV12: return to_rgb ? Kernel::nv12_to_rgb : Kernel::rgb_to_nv12;
    case GST_VIDEO_FORMAT_P010_10LE: return to_rgb ? Kernel::p010_to_rgb : Kernel::rgb_to_p010;
    case GST_VIDEO_FORMAT_I420: return to_rgb ? Kernel::i420_to_rgb : Kernel::rgb_to_i420;
    default:
      throw Error(Cause::Unsupported,
                  std::string("No conversion between RGB and ") + GST_VIDEO_INFO_NAME(&yuv) + ".");
  }
}

Plane plane_of(const FrameView& frame, unsigned plane, int field) {
  if (field == kWholeFrame) return {frame.planes[plane], frame.strides[plane]};
  return {frame.planes[plane] + ptrdiff_t{field} * frame.strides[plane], 2 * frame.strides[plane]};
}

bool is_aligned(Plane plane, unsigned bytes) {
  return (reinterpret_cast<uintptr_t>(plane.data) | static_cast<unsigned>(plane.stride)) % bytes ==
         0;
}

Component component_of(const GstVideoFormatInfo& format, int index) {
  return {.plane = {},
          .step = format.pixel_stride[index],
          .bytes = format.depth[index] > 8 ? 2 : 1,
          .shift = static_cast<int>(format.shift[index]),
          .max_code = (1 << format.depth[index]) - 1};
}

}  // namespace

ConvertPlan::ConvertPlan(const GstVideoInfo& from, const GstVideoInfo& to) {
  const bool from_rgb = GST_VIDEO_INFO_IS_RGB(&from);
  if (from_rgb == static_cast<bool>(GST_VIDEO_INFO_IS_RGB(&to))) {
    plan_repack(from, to);
  } else {
    plan_colour(from, to);
  }
}

void ConvertPlan::plan_colour(const GstVideoInfo& from, const GstVideoInfo& to) {
  const bool to_rgb = GST_VIDEO_INFO_IS_RGB(&to);
  const GstVideoInfo& yuv = to_rgb ? from : to;
  kernel_ = colour_kernel(yuv, to_rgb);
  colour_.site_x = site_of(yuv, GST_VIDEO_CHROMA_SITE_H_COSITED);
  colour_.site_y = site_of(yuv, GST_VIDEO_CHROMA_SITE_V_COSITED);

  const ColourTransform transform = colour_transform(from, to);
  for (int out = 0; out < 3; ++out) {
    std::array<float, 3> weights{};
    for (int in = 0; in < 3; ++in) {
      weights.at(position_of(from, in)) = static_cast<float>(transform[out][in]);
    }
    colour_.matrix[position_of(to, out)] = {weights[0], weights[1], weights[2],
                                            static_cast<float>(transform[out][3])};
  }
}

void ConvertPlan::plan_repack(const GstVideoInfo& from, const GstVideoInfo& to) {
  const auto same_site = [&](GstVideoChromaSite axis) {
    return site_of(from, axis) == site_of(to, axis);
  };
  if (GST_VIDEO_INFO_IS_YUV(&from) &&
      (matrix_of(from) != matrix_of(to) || !same_site(GST_VIDEO_CHROMA_SITE_H_COSITED) ||
       !same_site(GST_VIDEO_CHROMA_SITE_V_COSITED))) {
    throw Error(Cause::Unsupported,
                "A conversion from YUV to YUV keeps the matrix and the chroma site. Leave "
                "colorimetry and chroma-site out of the output caps, or convert through RGBA.");
  }
  is_copy_ = from.finfo == to.finfo;
  for (int index = 0; std::cmp_less(index, to.finfo->n_components); ++index) {
    // Missing alpha is opaque: any sample, times zero, plus one.
    const bool missing = std::cmp_greater_equal(index, from.finfo->n_components);
    const int source = missing ? 0 : index;
    const Quantisation input = quantisation_of(from, source);
    const Quantisation output = quantisation_of(to, index);
    const double scale = missing ? 0 : output.scale / input.scale / output.max_code;
    const double offset = missing ? 1 : output.offset / output.max_code - scale * input.offset;
    is_copy_ = is_copy_ && input.scale == output.scale;
    repack_.moves[index] = {component_of(*from.finfo, source),
                            component_of(*to.finfo, index),
                            static_cast<int>(GST_VIDEO_INFO_COMP_WIDTH(&to, index)),
                            static_cast<int>(GST_VIDEO_INFO_COMP_HEIGHT(&to, index)),
                            static_cast<float>(scale),
                            static_cast<float>(offset)};
  }
}

Launch ConvertPlan::colour_launch(const FrameView& from, const FrameView& to, int field) const {
  const bool to_rgb = GST_VIDEO_FORMAT_INFO_IS_RGB(to.format);
  const FrameView& yuv = to_rgb ? from : to;
  const bool planar = yuv.format->n_planes == 3;
  ColourJob job = colour_;
  job.luma = plane_of(yuv, 0, field);
  job.cb = plane_of(yuv, 1, field);
  job.cr = planar ? plane_of(yuv, 2, field) : job.cb;
  job.rgb = plane_of(to_rgb ? to : from, 0, field);
  job.width = yuv.width;
  job.height = yuv.height;
  job.chroma_height = divide_up(yuv.height, 2);
  if (field != kWholeFrame) {
    job.height = divide_up(job.height - field, 2);
    job.chroma_height = divide_up(job.chroma_height - field, 2);
    // The chroma rows keep their places in the frame.
    job.site_y = (job.site_y + static_cast<float>(field)) / 2;
  }
  const unsigned luma_bytes = kTileWidth * yuv.format->pixel_stride[0];
  const unsigned chroma_bytes = planar ? luma_bytes / 2 : luma_bytes;
  job.aligned = is_aligned(job.rgb, kTileWidth * 4) && is_aligned(job.luma, luma_bytes) &&
                is_aligned(job.cb, chroma_bytes) && is_aligned(job.cr, chroma_bytes);
  return {kernel_, job, divide_up(job.width, kTileWidth),
          divide_up(job.height, to_rgb ? kToRgbTileHeight : kToYuvTileHeight)};
}

Launch ConvertPlan::repack_launch(const FrameView& from, const FrameView& to) const {
  const auto locate = [](const FrameView& frame, unsigned component) {
    const unsigned index = component < frame.format->n_components ? component : 0;
    Plane plane = plane_of(frame, frame.format->plane[index], kWholeFrame);
    plane.data += component_offset(*frame.format, index);
    return plane;
  };
  RepackJob job = repack_;
  for (unsigned index = 0; index < to.format->n_components; ++index) {
    job.moves[index].from.plane = locate(from, index);
    job.moves[index].to.plane = locate(to, index);
  }
  if (to.format->n_components == 3 && to.format->pixel_stride[0] == 4) {
    // The padding byte of RGBx, which would otherwise show what the memory last held.
    job.moves[3] = job.moves[0];
    job.moves[3].to.plane.data = to.planes[0] + 3;
    job.moves[3].scale = 0;
    job.moves[3].offset = 1;
  }
  return {Kernel::repack, job, to.width, to.height};
}

std::vector<Launch> ConvertPlan::launches(const FrameView& from, const FrameView& to,
                                          bool fields) const {
  if (kernel_ == Kernel::repack) return {repack_launch(from, to)};
  if (!fields || from.height < 3) return {colour_launch(from, to, kWholeFrame)};
  return {colour_launch(from, to, 0), colour_launch(from, to, 1)};
}

}  // namespace gstgpu::cuda
