#include "output_caps.h"

#include "gst/gpu/parse/bitstream_reader.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::nvdec {
namespace {

// Zero is "unknown" in each of the colour enums.
template <typename Enum>
Enum first_known(Enum first, Enum second) {
  return first ? first : second;
}

GstVideoColorimetry colorimetry_of(const GstStructure* input, const Presentation& stream,
                                   const GstVideoInfo& defaults) {
  const GstVideoColorimetry tagged = colorimetry_in(input);
  GstVideoColorimetry colour = {
      // Containers have no way to leave the range out, so a stream that says "full" is believed.
      stream.range == GST_VIDEO_COLOR_RANGE_0_255 ? stream.range
                                                  : first_known(tagged.range, stream.range),
      first_known(tagged.matrix, stream.matrix), first_known(tagged.transfer, stream.transfer),
      first_known(tagged.primaries, stream.primaries)};
  const GstVideoColorimetry& usual = defaults.colorimetry;
  colour.range = first_known(colour.range, usual.range);
  // GStreamer reads video without a matrix by the defaults for its size. With a matrix the rest may
  // stay unknown, so that no converter acts on a guess.
  if (colour.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN) {
    colour.transfer = first_known(colour.transfer, usual.transfer);
    colour.primaries = first_known(colour.primaries, usual.primaries);
  }
  if (GST_VIDEO_INFO_IS_RGB(&defaults) || colour.matrix <= GST_VIDEO_COLOR_MATRIX_RGB) {
    colour.matrix = usual.matrix;
  }
  return colour;
}

std::optional<Ratio> ratio_in(const GstStructure* caps, const char* field) {
  Ratio ratio;
  if (!gst_structure_get_fraction(caps, field, &ratio.numerator, &ratio.denominator))
    return std::nullopt;
  return ratio;
}

// Demuxers report square pixels for a file that says nothing, so only another shape is an override.
Ratio pixel_aspect_of(const GstStructure* input, const Presentation& stream) {
  constexpr Ratio kSquare{1, 1};
  const Ratio tagged = ratio_in(input, "pixel-aspect-ratio").value_or(kSquare);
  if (tagged.numerator > 0 && tagged != kSquare) return tagged;
  return stream.pixel_aspect.numerator > 0 ? stream.pixel_aspect : kSquare;
}

Ratio frame_rate_of(const GstStructure* input, const Presentation& stream) {
  if (const auto tagged = ratio_in(input, "framerate")) return *tagged;
  // avdec assumes this rate too. Without one, the frames of an elementary stream get no times.
  const auto codec = codec_of(input);
  const bool may_be_elementary =
      codec == Codec::H264 || codec == Codec::H265 || codec == Codec::Mpeg4;
  return stream.frame_rate.numerator == 0 && may_be_elementary ? Ratio{25, 1} : stream.frame_rate;
}

// Fields can be coded as progressive frames, and then only the container knows of them.
void read_interlacing(const GstStructure* input, const Picture& picture, GstVideoInfo& info) {
  if (picture.interlaced_sequence) {
    info.interlace_mode = GST_VIDEO_INTERLACE_MODE_MIXED;
  } else if (g_strcmp0(gst_structure_get_string(input, "interlace-mode"), "interleaved") == 0) {
    info.interlace_mode = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
    if (const char* order = gst_structure_get_string(input, "field-order"))
      GST_VIDEO_INFO_FIELD_ORDER(&info) = gst_video_field_order_from_string(order);
  }
}

}  // namespace

CapsRef output_caps(const GstCaps* input_caps, const Picture& picture,
                    const SequenceInfo& sequence) {
  const GstStructure* input = gst_caps_get_structure(input_caps, 0);
  const Presentation& stream = picture.presentation;
  GstVideoInfo info = picture.format.info();
  info.colorimetry = colorimetry_of(input, stream, info);
  if (info.finfo->w_sub[1] > 0) {
    const char* site = gst_structure_get_string(input, "chroma-site");
    info.chroma_site =
        first_known(site ? gst_video_chroma_site_from_string(site) : GST_VIDEO_CHROMA_SITE_UNKNOWN,
                    first_known(stream.chroma_site, info.chroma_site));
  }
  const Ratio pixel_aspect = pixel_aspect_of(input, stream);
  info.par_n = pixel_aspect.numerator;
  info.par_d = pixel_aspect.denominator;
  if (const Ratio rate = frame_rate_of(input, stream); rate.numerator > 0) {
    info.fps_n = rate.numerator;
    info.fps_d = rate.denominator;
  }
  read_interlacing(input, picture, info);
  GST_VIDEO_INFO_MULTIVIEW_MODE(&info) = GST_VIDEO_MULTIVIEW_MODE_MONO;

  CapsRef caps(gst_video_info_to_caps(&info));
  if (sequence.mastering_display) {
    gst_video_mastering_display_info_add_to_caps(&*sequence.mastering_display, caps.get());
  }
  if (sequence.content_light_level) {
    gst_video_content_light_level_add_to_caps(&*sequence.content_light_level, caps.get());
  }
  for (const char* field :
       {"mastering-display-info", "content-light-level", "multiview-mode", "multiview-flags"}) {
    if (const GValue* value = gst_structure_get_value(input, field)) {
      gst_caps_set_value(caps.get(), field, value);
    }
  }
  return caps;
}

}  // namespace gstgpu::nvdec
