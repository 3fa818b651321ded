#include "decoder_caps.h"

#include <algorithm>

#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/parse/bitstream_reader.h"

namespace gstgpu::nvdec {
namespace {

constexpr auto k400 = cudaVideoChromaFormat_Monochrome;
constexpr auto k420 = cudaVideoChromaFormat_420;
constexpr auto k422 = cudaVideoChromaFormat_422;
constexpr auto k444 = cudaVideoChromaFormat_444;

// The profiles that need a chroma format and bit depth, by their names in caps. For JPEG the names
// are those of the `sampling` field.
struct Profiles {
  Codec codec;
  cudaVideoChromaFormat chroma;
  int depth;
  const char* names;
};

constexpr Profiles kProfiles[] = {
    {Codec::H264, k420, 8,
     "constrained-baseline, baseline, main, high, constrained-high, progressive-high"},
    {Codec::H264, k420, 10, "high-10, high-10-intra, progressive-high-10"},
    {Codec::H264, k422, 10, "high-4:2:2, high-4:2:2-intra"},
    {Codec::H264, k444, 10, "high-4:4:4, high-4:4:4-intra"},
    {Codec::H265, k420, 8, "main, main-still-picture, main-intra"},
    {Codec::H265, k420, 10, "main-10, main-10-intra"},
    {Codec::H265, k420, 12, "main-12, main-12-intra"},
    {Codec::H265, k400, 8, "monochrome"},
    {Codec::H265, k400, 10, "monochrome-10"},
    {Codec::H265, k400, 12, "monochrome-12"},
    {Codec::H265, k422, 10, "main-422-10, main-422-10-intra"},
    {Codec::H265, k422, 12, "main-422-12, main-422-12-intra"},
    {Codec::H265, k444, 8, "main-444, main-444-intra, main-444-still-picture"},
    {Codec::H265, k444, 10, "main-444-10, main-444-10-intra"},
    {Codec::H265, k444, 12, "main-444-12, main-444-12-intra"},
    {Codec::Vp9, k420, 8, "0"},
    {Codec::Vp9, k444, 8, "1"},
    {Codec::Vp9, k420, 10, "2"},
    {Codec::Vp9, k444, 10, "3"},
    {Codec::Av1, k420, 8, "main"},
    {Codec::Av1, k444, 8, "high"},
    {Codec::Av1, k420, 12, "professional"},
    {Codec::Mpeg2, k420, 8, "simple, main"},
    {Codec::Mpeg4, k420, 8, "simple, advanced-simple"},
    {Codec::Jpeg, k400, 8, "GRAYSCALE"},
    {Codec::Jpeg, k420, 8, "YCbCr-4:2:0"},
    {Codec::Jpeg, k422, 8, "YCbCr-4:2:2"},
    {Codec::Jpeg, k444, 8, "YCbCr-4:4:4"},
};

const char* media_of(Codec codec) {
  switch (codec) {
    case Codec::H264: return "video/x-h264, stream-format={avc, avc3, byte-stream}, alignment=au";
    case Codec::H265: return "video/x-h265, stream-format={hvc1, hev1, byte-stream}, alignment=au";
    case Codec::Vp8: return "video/x-vp8";
    case Codec::Vp9: return "video/x-vp9, alignment={super-frame, frame}";
    case Codec::Av1: return "video/x-av1, stream-format=obu-stream, alignment=tu";
    case Codec::Mpeg1: return "video/mpeg, mpegversion=1, systemstream=false";
    case Codec::Mpeg2: return "video/mpeg, mpegversion=2, systemstream=false";
    case Codec::Mpeg4: return "video/mpeg, mpegversion=4, systemstream=false";
    case Codec::Vc1: return "video/x-wmv, wmvversion=3, format={WVC1, WMV3}";
    case Codec::Jpeg: break;
  }
  return "image/jpeg";
}

std::string profile_field(const Capabilities& capabilities, Codec codec,
                          bool allow_reduced_chroma) {
  std::string names;
  for (const Profiles& profiles : kProfiles) {
    const Capability* found = find(capabilities, codec, profiles.chroma, profiles.depth);
    if (profiles.codec == codec && found && (found->keeps_chroma || allow_reduced_chroma)) {
      names += (names.empty() ? "" : ", ") + std::string(profiles.names);
    }
  }
  if (names.empty()) return "";
  return (codec == Codec::Jpeg ? ", sampling" : ", profile") + ("=(string){" + names + "}");
}

std::string range(int min, int max) {
  return "[" + std::to_string(min) + ", " + std::to_string(max) + "]";
}

CapsRef caps_for(const Capabilities& capabilities, bool allow_reduced_jpeg) {
  CapsRef caps(gst_caps_new_empty());
  for (const Capability& base : capabilities) {
    if (base.chroma != k420 || base.depth != 8) continue;
    const std::string text =
        media_of(base.codec) + std::string(base.codec == Codec::Jpeg ? ", sof-marker=0" : "") +
        (", width=" + range(base.min_width, base.max_width)) +
        (", height=" + range(base.min_height, base.max_height)) +
        profile_field(capabilities, base.codec, allow_reduced_jpeg && base.codec == Codec::Jpeg);
    caps = CapsRef(gst_caps_merge(caps.release(), gst_caps_from_string(text.c_str())));
  }
  return caps;
}

// A profile allows several chroma formats and bit depths, so this checks the ones in the caps.
bool supports_format(const Capabilities& capabilities, Codec codec, const GstStructure* caps) {
  const char* name = gst_structure_get_string(caps, "chroma-format");
  guint depth = 8;
  guint chroma_depth = 0;
  if (!name || !gst_structure_get_uint(caps, "bit-depth-luma", &depth)) return true;
  gst_structure_get_uint(caps, "bit-depth-chroma", &chroma_depth);
  const auto index = std::ranges::find(kChromaNames, name) - kChromaNames.begin();
  if (index == std::ssize(kChromaNames)) return false;
  const auto chroma = static_cast<cudaVideoChromaFormat>(index);
  const Capability* found = find(capabilities, codec, chroma, static_cast<int>(depth));
  return found && found->keeps_chroma && (chroma == k400 || !chroma_depth || chroma_depth == depth);
}

// Returns a text such as "H.264 (profile high-10, 4:2:0, 10 bits, 320x180)".
std::string describe_stream(Codec codec, const GstStructure* caps) {
  std::string details;
  const auto add = [&](const std::string& text) {
    details += (details.empty() ? " (" : ", ") + text;
  };
  if (const char* profile = gst_structure_get_string(caps, "profile"))
    add(std::string("profile ") + profile);
  for (const char* field : {"chroma-format", "sampling"}) {
    if (const char* chroma = gst_structure_get_string(caps, field)) add(chroma);
  }
  if (guint depth = 0; gst_structure_get_uint(caps, "bit-depth-luma", &depth))
    add(std::to_string(depth) + " bits");
  if (Size size; gst_structure_get_int(caps, "width", &size.width) &&
                 gst_structure_get_int(caps, "height", &size.height)) {
    add(to_string(size));
  }
  return name_of(codec) + details + (details.empty() ? "" : ")");
}

CapsRef output_caps_of(const Capabilities& capabilities) {
  std::vector<GstVideoFormat> formats;
  for (const bool rgb : {false, true}) {
    for (const Capability& capability : capabilities) {
      const GstVideoFormat format = output_format(capability, rgb);
      if (std::ranges::find(formats, format) == formats.end()) formats.push_back(format);
    }
  }
  return cuda::in_both_memories(CapsRef(gst_video_make_raw_caps(formats.data(), formats.size())));
}

info::Ability ability_of(const Capability& one) {
  info::Ability ability{.task = info::kDecode,
                        .codec = info::id_of(one.codec),
                        .element = "gpunvdec",
                        .chroma = {chroma_name(one.chroma)},
                        .depths = {one.depth},
                        .min_size = {one.min_width, one.min_height},
                        .max_size = {one.max_width, one.max_height},
                        .engines = one.engines};
  for (const Profiles& profiles : kProfiles) {
    if (one.codec == Codec::Jpeg || profiles.codec != one.codec || profiles.chroma != one.chroma ||
        profiles.depth != one.depth)
      continue;
    const Owned<gchar*, g_strfreev> names(g_strsplit(profiles.names, ", ", -1));
    ability.profiles.assign(names.get(), names.get() + g_strv_length(names.get()));
  }
  ability.add_formats_of(output_caps_of({one}).get());
  return ability;
}

}  // namespace

void describe(info::Report& report) {
  cuda::describe_gpus(report, [](info::Device& device) {
    cuvid();
    for (const Capability& capability : capabilities_of(device.index)) {
      if (capability.keeps_chroma) device.abilities.push_back(ability_of(capability));
    }
    device.add_missing_codec_problem(info::kDecode,
                                     "That takes another GPU; decodebin uses software instead.");
  });
}

CapsRef sink_caps(const Capabilities& capabilities) {
  return caps_for(capabilities, false);
}

CapsRef readable_caps() {
  CapsRef caps(gst_caps_new_empty());
  for (const Capability& capability : every_capability()) {
    caps =
        CapsRef(gst_caps_merge(caps.release(), gst_caps_from_string(media_of(capability.codec))));
  }
  return caps;
}

std::optional<std::string> reason_against(const Capabilities& capabilities, Codec codec,
                                          const GstCaps* caps) {
  const GstStructure* stream = gst_caps_get_structure(caps, 0);
  Size size;
  gst_structure_get_int(stream, "width", &size.width);
  gst_structure_get_int(stream, "height", &size.height);
  const Capability* base = find(capabilities, codec, k420, 8);
  if (base && gst_caps_can_intersect(caps, caps_for(capabilities, true).get()) &&
      supports_format(capabilities, codec, stream) &&
      base->fits_max_macroblocks(size.width, size.height)) {
    return std::nullopt;
  }
  return "This GPU cannot decode " + describe_stream(codec, stream) + ".";
}

GstVideoFormat output_format(const Capability& capability, bool rgb) {
  using ByDepth = std::array<GstVideoFormat, 3>;
  ByDepth formats = {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_P012_LE};
  if (capability.keeps_chroma && capability.chroma == k422) {
    formats = {GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_I422_12LE};
  } else if (capability.keeps_chroma && capability.chroma == k444) {
    formats =
        rgb ? ByDepth{GST_VIDEO_FORMAT_GBR, GST_VIDEO_FORMAT_GBR_10LE, GST_VIDEO_FORMAT_GBR_12LE}
            : ByDepth{GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y444_10LE,
                      GST_VIDEO_FORMAT_Y444_12LE};
  }
  return formats.at((capability.depth - 8) / 2);
}

GstVideoFormat output_format_like(const GstVideoFormatInfo& decoded) {
  // A rarer chroma format gets the next larger one, so that 4:1:1 becomes 4:2:2.
  const bool grey = GST_VIDEO_FORMAT_INFO_IS_GRAY(&decoded);
  const auto chroma = !grey && decoded.w_sub[1] == 0 ? k444
                      : grey || decoded.h_sub[1] > 0 ? k420
                                                     : k422;
  const int depth = std::clamp(GST_ROUND_UP_2(static_cast<int>(decoded.depth[0])), 8, 12);
  return output_format({.chroma = chroma, .depth = depth}, GST_VIDEO_FORMAT_INFO_IS_RGB(&decoded));
}

GstVideoFormat planar_form_of(GstVideoFormat format) {
  switch (format) {
    case GST_VIDEO_FORMAT_NV12: return GST_VIDEO_FORMAT_I420;
    case GST_VIDEO_FORMAT_P010_10LE: return GST_VIDEO_FORMAT_I420_10LE;
    case GST_VIDEO_FORMAT_P012_LE: return GST_VIDEO_FORMAT_I420_12LE;
    default: return format;
  }
}

CapsRef source_caps() {
  CapsRef caps = output_caps_of(every_capability());
  gst_caps_append(caps.get(),
                  gst_video_make_raw_caps(kSoftwareFormats.data(), kSoftwareFormats.size()));
  gst_caps_append(caps.get(),
                  gst_caps_from_string("video/x-raw(format:Interlaced), interlace-mode=alternate"));
  return caps;
}

Capabilities every_capability() {
  constexpr int kMaxSize = 32768;
  Capabilities all;
  const auto add = [&](Codec codec, cudaVideoChromaFormat chroma, int depth) {
    all.push_back({codec, chroma, depth, 1, 1, 1, kMaxSize, kMaxSize, G_MAXINT, true});
  };
  for (const Profiles& profiles : kProfiles) add(profiles.codec, profiles.chroma, profiles.depth);
  add(Codec::H265, k422, 8);
  for (const Codec codec : {Codec::Vp8, Codec::Mpeg1, Codec::Vc1}) add(codec, k420, 8);
  return all;
}

}  // namespace gstgpu::nvdec
