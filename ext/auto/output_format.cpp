#include "output_format.h"

#include "gst/gpu/video/caps_info.h"

namespace gstgpu {
namespace {

Chroma chroma_of_input(const GstVideoInfo& input) {
  if (input.finfo->w_sub[1] == 0) return Chroma::C444;
  return input.finfo->h_sub[1] == 0 ? Chroma::C422 : Chroma::C420;
}

bool is_allowed(const OutputFormat& format, const GstCaps* downstream) {
  const CapsRef stream(gst_caps_intersect(format.caps().get(), format.profile_caps().get()));
  return gst_caps_can_intersect(stream.get(), downstream);
}

}  // namespace

CapsRef OutputFormat::caps() const {
  CapsRef result(gst_caps_new_empty_simple(media_type_of(codec)));
  if (sampling) {
    gst_caps_set_simple(result.get(), "chroma-format", G_TYPE_STRING, name_of(sampling->chroma),
                        "bit-depth-luma", G_TYPE_UINT, sampling->depth, nullptr);
  }
  return result;
}

CapsRef OutputFormat::profile_caps() const {
  if (!sampling) return caps();
  std::string names;
  for (const ProfileInfo& profile : all_profiles()) {
    if (profile.codec != codec || profile.chroma != sampling->chroma ||
        sampling->depth < profile.min_depth || sampling->depth > profile.max_depth) {
      continue;
    }
    // x264 and x265 signal an intra profile when every frame is a key frame.
    names += (names.empty() ? "" : ",") +
             (profile.name + ("," + (profile.name + std::string("-intra"))));
  }
  if (names.empty()) return CapsRef(gst_caps_new_empty());
  return CapsRef(
      gst_caps_from_string((media_type_of(codec) + (",profile=(string){" + names + "}")).c_str()));
}

CapsRef OutputFormat::raw_caps() const {
  if (!sampling) return CapsRef(gst_caps_new_empty_simple("video/x-raw"));
  static constexpr const char* kFormats[3][2] = {{"{NV12,I420}", "{P010_10LE,I420_10LE}"},
                                                 {"Y42B", "I422_10LE"},
                                                 {"Y444", "{Y444_10LE,Y444_16LE}"}};
  const std::string formats =
      kFormats[static_cast<int>(sampling->chroma) - 1][sampling->depth > 8 ? 1 : 0];
  return CapsRef(gst_caps_from_string(("video/x-raw,format=" + formats).c_str()));
}

std::string OutputFormat::name() const {
  if (!sampling) return name_of(codec);
  return name_of(codec) +
         (" with " + std::to_string(sampling->depth) + "-bit " + name_of(sampling->chroma));
}

bool accepts_codec(const GstCaps* downstream, Codec codec) {
  return gst_caps_can_intersect(OutputFormat{codec, {}}.caps().get(), downstream);
}

Sampling default_sampling(const GstVideoInfo& input) {
  const bool is_deep = !GST_VIDEO_INFO_IS_RGB(&input) && input.finfo->depth[0] > 8;
  return {Chroma::C420, is_hdr(input.colorimetry.transfer) || is_deep ? 10 : 8};
}

std::vector<OutputFormat> output_formats(Codec codec, const GstVideoInfo& input,
                                         const GstCaps* downstream) {
  if (!accepts_codec(downstream, codec)) return {};
  const int depth = default_sampling(input).depth;
  for (const Chroma chroma : {Chroma::C420, chroma_of_input(input), Chroma::C422, Chroma::C444}) {
    const OutputFormat shallow{codec, Sampling{chroma, 8}};
    const OutputFormat deep{codec, Sampling{chroma, 10}};
    const bool allows_shallow = is_allowed(shallow, downstream);
    std::vector<OutputFormat> formats;
    if ((depth > 8 || !allows_shallow) && is_allowed(deep, downstream)) formats.push_back(deep);
    if (allows_shallow) formats.push_back(shallow);
    if (!formats.empty()) return formats;
  }
  // Downstream asks for a profile that only a foreign encoder may have, such as main-12.
  return {{codec, std::nullopt}};
}

}  // namespace gstgpu
