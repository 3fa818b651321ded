#include "gst/gpu/converter/output_caps.h"

#include "gst/gpu/colour/matrix.h"
#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/geometry.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/converter/output_size.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::converter {
namespace {

using convert::is_tensor;
using convert::kTensors;
using convert::video_formats;

bool is_common(const GstVideoFormatInfo& format) {
  return std::ranges::count(common_formats(), format.format) > 0;
}

// Ranks a change of format. The cheapest is chosen, and losing information costs more than adding
// bits.
int cost_of(const GstVideoFormatInfo& from, const GstVideoFormatInfo& to) {
  if (&from == &to) return 0;
  const auto chroma = [](const GstVideoFormatInfo& format) {
    return GST_VIDEO_FORMAT_INFO_IS_GRAY(&format)
               ? -3
               : -static_cast<int>(format.w_sub[1] + format.h_sub[1]);
  };
  // A model's output is meant for ordinary video.
  const unsigned depth = is_tensor(from) ? 8 : from.depth[0];
  const bool same_model = GST_VIDEO_FORMAT_INFO_IS_RGB(&from) == GST_VIDEO_FORMAT_INFO_IS_RGB(&to);
  int cost = same_model ? 2 : 10;
  if (to.depth[0] != depth) cost += to.depth[0] > depth ? 2 : 4;
  if (GST_VIDEO_FORMAT_INFO_HAS_ALPHA(&from) && !GST_VIDEO_FORMAT_INFO_HAS_ALPHA(&to)) cost += 2;
  if (same_model && chroma(to) != chroma(from)) cost += chroma(to) > chroma(from) ? 2 : 4;
  if ((is_common(from) || is_tensor(from)) && !is_common(to)) cost += 20;
  if (GST_VIDEO_FORMAT_INFO_IS_GRAY(&to) && !GST_VIDEO_FORMAT_INFO_IS_GRAY(&from)) cost += 40;
  return is_tensor(to) && !is_tensor(from) ? 100 : cost;
}

bool allows(const GstStructure* choices, const char* field, const char* text) {
  Value wanted(G_TYPE_STRING);
  g_value_set_static_string(wanted.get(), text);
  const GValue* allowed = gst_structure_get_value(choices, field);
  return !allowed || gst_value_intersect(nullptr, wanted.get(), allowed);
}

std::optional<convert::TensorShape> tensor_shape_in(const GstStructure* choices) {
  if (!gst_structure_has_field(choices, "dimensions")) return std::nullopt;
  const StructurePtr fixed(gst_structure_copy(choices));
  gst_structure_fixate(fixed.get());
  return convert::tensor_shape(gst_structure_get_string(fixed.get(), "dimensions"));
}

std::vector<const GstVideoFormatInfo*> formats_in(const GstStructure* choices) {
  const bool tensors = gst_structure_has_name(choices, kTensors);
  std::vector<const GstVideoFormatInfo*> formats;
  if (tensors) {
    const auto shape = tensor_shape_in(choices);
    for (const char* type : convert::kTensorTypes)
      formats.push_back(&convert::tensor_format(type, shape && shape->interleaved));
  } else {
    for (const GstVideoFormat format : video_formats())
      formats.push_back(gst_video_format_get_info(format));
  }
  std::erase_if(formats, [&](auto* format) {
    return !allows(choices, tensors ? "types" : "format", format->name);
  });
  return formats;
}

FrameShape shape_in(const GstStructure* choices, const FrameShape& natural,
                    const GstVideoFormatInfo& format) {
  if (!is_tensor(format)) return choose_shape(natural, choices, 1 << format.w_sub[1]);
  if (const auto shape = tensor_shape_in(choices)) return {shape->size, {1, 1}};
  const StructurePtr fixed(gst_structure_copy(choices));
  gst_structure_fixate(fixed.get());
  gst_structure_set(fixed.get(), "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, nullptr);
  return choose_shape(natural, fixed.get(), 1);
}

void prefer(GstStructure* structure, const char* field, const std::string& value) {
  if (!value.empty() && allows(structure, field, value.c_str()))
    gst_structure_set(structure, field, G_TYPE_STRING, value.c_str(), nullptr);
}

// Gives `output` the input's primaries and transfer function where it allows them. Within one
// colour model, it also gets the input's range, matrix and chroma location.
void carry_colour(const GstVideoInfo& from, const GstVideoFormatInfo& format, Size size,
                  GstStructure* output) {
  GstVideoInfo to;
  gst_video_info_set_format(&to, format.format, size.width, size.height);
  if (GST_VIDEO_INFO_IS_RGB(&from) == GST_VIDEO_INFO_IS_RGB(&to) &&
      GST_VIDEO_INFO_IS_YUV(&from) == GST_VIDEO_INFO_IS_YUV(&to)) {
    to.colorimetry = from.colorimetry;
    // An unknown matrix would otherwise be guessed from the new size.
    if (size != Size{from.width, from.height}) to.colorimetry.matrix = matrix_of(from);
    if (from.finfo->w_sub[1] > 0 || format.w_sub[1] == 0) to.chroma_site = from.chroma_site;
  }
  if (GST_VIDEO_INFO_IS_RGB(&from) && GST_VIDEO_INFO_IS_YUV(&to) &&
      from.colorimetry.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020) {
    to.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT2020;
  }
  to.colorimetry.primaries = from.colorimetry.primaries;
  to.colorimetry.transfer = from.colorimetry.transfer;
  prefer(output, "colorimetry", take_string(gst_video_colorimetry_to_string(&to.colorimetry)));
  if (GST_VIDEO_INFO_IS_YUV(&to))
    prefer(output, "chroma-site", take_string(gst_video_chroma_site_to_string(to.chroma_site)));
}

// Gives fixed video caps the input's HDR metadata if the transfer function is the same, and a field
// order if they are interlaced.
void carry_hdr_and_field_order(const GstCaps* input, GstCaps* output,
                               const convert::Options& options) {
  const GstVideoInfo from = convert::info_of(input);
  const GstVideoInfo to = convert::info_of(output);
  for (const char* field : kHdrFields) {
    const GValue* value = gst_structure_get_value(gst_caps_get_structure(input, 0), field);
    if (value && from.colorimetry.transfer == to.colorimetry.transfer &&
        !gst_structure_has_field(gst_caps_get_structure(output, 0), field)) {
      gst_caps_set_value(output, field, value);
    }
  }
  const GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER(&from);
  if (order == GST_VIDEO_FIELD_ORDER_UNKNOWN || !GST_VIDEO_INFO_IS_INTERLACED(&to)) return;
  const bool top_first =
      (order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST) !=
      convert::Geometry(from, {0, 0, from.width, from.height}, to, options).swaps_fields();
  gst_caps_set_simple(output, "field-order", G_TYPE_STRING,
                      top_first ? "top-field-first" : "bottom-field-first", nullptr);
}

// Whether `choices` asks for a colorimetry, such as sRGB, that suits only RGB formats.
bool names_rgb_colorimetry(const GstStructure* choices) {
  return colorimetry_in(choices).matrix == GST_VIDEO_COLOR_MATRIX_RGB;
}

// Returns the input's caps if downstream takes them as they are, and else empty caps.
CapsRef unchanged(GstCaps* input, GstCaps* candidates, const FrameShape& natural) {
  CapsRef same(gst_caps_intersect(input, candidates));
  if (gst_caps_is_empty(same.get())) return same;
  same = CapsRef(gst_caps_make_writable(gst_caps_truncate(same.release())));
  GstStructure* fields = gst_caps_get_structure(same.get(), 0);
  // Caps that leave out the pixel aspect ratio or the interlace mode mean square pixels and
  // progressive frames.
  if (choose_shape(natural, fields, 1) != natural) return CapsRef(gst_caps_new_empty());
  if (gst_structure_has_field(fields, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(fields, "pixel-aspect-ratio", natural.par.numerator,
                                                natural.par.denominator);
  if (gst_structure_has_field(fields, "interlace-mode"))
    prefer(fields, "interlace-mode", "progressive");
  return CapsRef(gst_caps_fixate(same.release()));
}

// Returns caps of any memory, for the formats whose flags have `model`.
CapsRef formats_with(GstVideoFormatFlags model, const char* colorimetry) {
  std::vector<GstVideoFormat> formats;
  std::ranges::copy_if(video_formats(), std::back_inserter(formats), [&](GstVideoFormat format) {
    return (gst_video_format_get_info(format)->flags & model) != 0;
  });
  CapsRef caps(gst_video_make_raw_caps_with_features(formats.data(), formats.size(),
                                                     gst_caps_features_new_any()));
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  gst_structure_remove_fields(fields, "width", "height", "framerate", nullptr);
  prefer(fields, "colorimetry", colorimetry);
  return caps;
}

}  // namespace

CapsRef in_jpeg_colours(GstCaps* candidates) {
  // JFIF has the full range and the BT.601 matrix, and viewers take it for sRGB.
  constexpr const char* kJfif = "1:4:7:1";
  CapsRef jpeg = formats_with(GST_VIDEO_FORMAT_FLAG_YUV, kJfif);
  // Its chroma is centred, but another site is no reason to give up the range.
  prefer(gst_caps_get_structure(jpeg.get(), 0), "chroma-site", "jpeg");
  for (const auto& [model, colorimetry] : {std::pair{GST_VIDEO_FORMAT_FLAG_YUV, kJfif},
                                           {GST_VIDEO_FORMAT_FLAG_RGB, GST_VIDEO_COLORIMETRY_SRGB},
                                           {GST_VIDEO_FORMAT_FLAG_GRAY, kJfif}}) {
    gst_caps_append(jpeg.get(), formats_with(model, colorimetry).release());
  }
  CapsRef result(gst_caps_intersect_full(candidates, jpeg.get(), GST_CAPS_INTERSECT_FIRST));
  return gst_caps_is_empty(result.get()) ? CapsRef::share(candidates) : result;
}

CapsRef narrowed_for_filter(GstCaps* candidates, GstCaps* needed, const GstVideoFormatInfo& input) {
  // The filter may lack the common format of the input's depth, which is no reason to lose bits.
  std::vector<GstVideoFormat> deep;
  std::ranges::copy_if(video_formats(), std::back_inserter(deep), [&](GstVideoFormat format) {
    return gst_video_format_get_info(format)->depth[0] >= std::min(input.depth[0], 10U);
  });
  CapsRef result = CapsRef::share(candidates);
  for (const CapsRef& wish :
       {CapsRef::share(needed), CapsRef(gst_video_make_raw_caps(deep.data(), deep.size()))}) {
    if (!gst_caps_can_intersect(result.get(), wish.get())) break;
    result = CapsRef(gst_caps_intersect_full(result.get(), wish.get(), GST_CAPS_INTERSECT_FIRST));
  }
  return result;
}

CapsRef choose_output(GstCaps* input, GstCaps* candidates, const convert::Options& options,
                      bool prefers_cuda) {
  const GstVideoInfo from = convert::info_of(input);
  const FrameShape natural = natural_shape(from, options);
  if (convert::Geometry(from, {0, 0, from.width, from.height}, from, options)
          .is_identity({from.width, from.height})) {
    if (CapsRef same = unchanged(input, candidates, natural); !gst_caps_is_empty(same.get()))
      return same;
  }
  // A transposed frame has no fields, because they have become columns.
  const char* interlacing = gst_video_interlace_mode_to_string(
      convert::transposes(options.direction) ? GST_VIDEO_INTERLACE_MODE_PROGRESSIVE
                                             : from.interlace_mode);

  struct Choice {
    // The costs are compared in order, so the most important comes first.
    std::array<ptrdiff_t, 6> cost{G_MAXINT};
    guint index = 0;
    const GstVideoFormatInfo* format = nullptr;
    FrameShape shape{};
  } best;
  for (guint index = 0; index < gst_caps_get_size(candidates); ++index) {
    const GstStructure* choices = gst_caps_get_structure(candidates, index);
    for (const GstVideoFormatInfo* format : formats_in(choices)) {
      const FrameShape shape = shape_in(choices, natural, *format);
      const std::array<ptrdiff_t, 6> cost = {
          !allows(choices, "interlace-mode", interlacing),
          difference(natural, shape),
          !GST_VIDEO_FORMAT_INFO_IS_RGB(format) && names_rgb_colorimetry(choices),
          cost_of(*from.finfo, *format),
          cuda::names_cuda_memory(candidates, index) != prefers_cuda,
          std::ranges::find(video_formats(), format->format) - video_formats().begin()};
      if (cost < best.cost) best = {cost, index, format, shape};
    }
  }
  if (!best.format) return CapsRef(gst_caps_new_empty());

  CapsRef output(gst_caps_copy_nth(candidates, best.index));
  GstStructure* fields = gst_caps_get_structure(output.get(), 0);
  const auto [size, par] = best.shape;
  convert::check_frame(*best.format, size.width, size.height);
  if (is_tensor(*best.format)) {
    prefer(fields, "types", best.format->name);
    prefer(fields, "dimensions", convert::tensor_dimensions(*best.format, size));
    return CapsRef(gst_caps_fixate(output.release()));
  }
  gst_structure_set(fields, "format", G_TYPE_STRING, best.format->name, "width", G_TYPE_INT,
                    size.width, "height", G_TYPE_INT, size.height, "pixel-aspect-ratio",
                    GST_TYPE_FRACTION, par.numerator, par.denominator, nullptr);
  prefer(fields, "interlace-mode", interlacing);
  carry_colour(from, *best.format, size, fields);
  output = CapsRef(gst_caps_fixate(output.release()));
  carry_hdr_and_field_order(input, output.get(), options);
  return output;
}

}  // namespace gstgpu::converter
