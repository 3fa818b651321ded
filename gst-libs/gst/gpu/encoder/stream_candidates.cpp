#include "gst/gpu/encoder/stream_candidates.h"

namespace gstgpu::encoder {
namespace {

Chroma chroma_of(const GstVideoFormatInfo& format) {
  if (format.w_sub[1] == 0) return Chroma::C444;
  return format.h_sub[1] == 0 ? Chroma::C422 : Chroma::C420;
}

std::vector<Sampling> samplings_of(const ProfileInfo& profile, const CodecCapabilities& device,
                                   bool lossless) {
  if (!device.profiles.has(profile.profile) || (lossless && !device.lossless)) return {};
  std::vector<Chroma> chromas = {profile.chroma};
  // Only High 4:4:4 Predictive has lossless coding in H.264, so it is used for 4:2:0 too.
  if (lossless && profile.codec == Codec::H264) {
    if (profile.profile != Profile::H264High444) return {};
    chromas.push_back(Chroma::C420);
  }
  std::vector<Sampling> samplings;
  for (const Chroma chroma : chromas) {
    const int max_depth = std::min(profile.max_depth, device.max_depth);
    for (int depth = profile.min_depth; depth <= max_depth; depth += 2) {
      samplings.push_back({chroma, depth});
    }
  }
  return samplings;
}

// Sets `field` to a list of the distinct strings, or to the string itself if there is only one.
void set_strings(GstStructure* structure, const char* field,
                 const std::vector<const char*>& strings) {
  Value list(GST_TYPE_LIST);
  for (auto string = strings.begin(); string != strings.end(); ++string) {
    if (std::find(strings.begin(), string, std::string_view(*string)) != string) continue;
    Value item(G_TYPE_STRING);
    g_value_set_string(item.get(), *string);
    gst_value_list_append_value(list.get(), item.get());
  }
  const bool single = gst_value_list_get_size(list.get()) == 1;
  gst_structure_set_value(structure, field,
                          single ? gst_value_list_get_value(list.get(), 0) : list.get());
}

void set_sizes(GstStructure* structure, const CodecCapabilities& device) {
  gst_structure_set(structure, "width", GST_TYPE_INT_RANGE, device.min_size.width,
                    device.max_size.width, "height", GST_TYPE_INT_RANGE, device.min_size.height,
                    device.max_size.height, nullptr);
}

void copy_fields(const GstStructure* from, GstStructure* to,
                 std::initializer_list<const char*> fields) {
  for (const char* field : fields) {
    if (const GValue* value = gst_structure_get_value(from, field)) {
      gst_structure_set_value(to, field, value);
    }
  }
}

// The sink caps list each group of formats in a structure of its own, in this order. A source picks
// its preferred format from the first structure that fits. With all formats in one, videotestsrc
// would pick 10-bit 4:4:4, which few players decode.
enum class FormatGroup { Yuv420With8Bits, OtherYuv, PackedRgb };

FormatGroup group_of(const GstVideoFormatInfo& format) {
  if (is_packed_rgb(format)) return FormatGroup::PackedRgb;
  return chroma_of(format) == Chroma::C420 && format.depth[0] == 8 ? FormatGroup::Yuv420With8Bits
                                                                   : FormatGroup::OtherYuv;
}

// Returns the raw caps with the formats of the group that a candidate takes, or null if there are
// none.
StructurePtr raw_structure(const Offer::Input& input, FormatGroup format_group,
                           std::span<const StreamCandidate* const> candidates,
                           const Settings& settings) {
  std::vector<const char*> formats;
  for (const GstVideoFormat format : input.formats) {
    const GstVideoFormatInfo& info = *gst_video_format_get_info(format);
    const auto takes = [&](const StreamCandidate* candidate) {
      return candidate->takes(info, settings);
    };
    if (group_of(info) == format_group && std::ranges::any_of(candidates, takes)) {
      formats.push_back(info.name);
    }
  }
  if (formats.empty()) return nullptr;
  StructurePtr raw(gst_structure_new("video/x-raw", "framerate", GST_TYPE_FRACTION_RANGE, 0, 1,
                                     G_MAXINT, 1, nullptr));
  set_strings(raw.get(), "format", formats);
  const GstStructure* allowed = candidates[0]->allowed.get();
  copy_fields(allowed, raw.get(), {"width", "height", "framerate", "pixel-aspect-ratio"});
  // Packed RGB is converted to the colorimetry that downstream names, so that does not restrict it.
  if (format_group != FormatGroup::PackedRgb)
    copy_fields(allowed, raw.get(), {"colorimetry", "chroma-site"});
  return raw;
}

}  // namespace

bool is_packed_rgb(const GstVideoFormatInfo& format) {
  return GST_VIDEO_FORMAT_INFO_IS_RGB(&format) && format.n_planes == 1;
}

bool StreamCandidate::takes(const GstVideoFormatInfo& input, const Settings& settings) const {
  if (!device->converts_depth && (input.depth[0] > 8) != (sampling.depth > 8)) return false;
  if (settings.tune == Tune::Lossless) {
    return sampling.chroma == chroma_of(input) &&
           std::cmp_greater_equal(sampling.depth, input.depth[0]);
  }
  return sampling.chroma == chroma_of(input) ||
         (is_packed_rgb(input) && sampling.chroma == Chroma::C420);
}

StructurePtr describe_stream(Profile profile, Sampling sampling, const StreamFormat& format) {
  return StructurePtr(gst_structure_new(
      media_type_of(format.codec), "stream-format", G_TYPE_STRING, format.name, "alignment",
      G_TYPE_STRING, format.alignment, "profile", G_TYPE_STRING, info_of(profile).name,
      "chroma-format", G_TYPE_STRING, name_of(sampling.chroma), "bit-depth-luma", G_TYPE_UINT,
      sampling.depth, "bit-depth-chroma", G_TYPE_UINT, sampling.depth, "parsed", G_TYPE_BOOLEAN,
      TRUE, nullptr));
}

std::vector<StreamCandidate> stream_candidates_for(const Offer& offer, const Settings& settings,
                                                   const GstCaps* downstream) {
  std::vector<StreamCandidate> candidates;
  const auto add_if_allowed = [&](const CodecCapabilities& device, Profile profile,
                                  Sampling sampling, const StreamFormat& format) {
    StructurePtr stream = describe_stream(profile, sampling, format);
    set_sizes(stream.get(), device);
    for (unsigned downstream_index = 0; downstream_index < gst_caps_get_size(downstream);
         ++downstream_index) {
      StructurePtr allowed(gst_structure_intersect(
          gst_caps_get_structure(downstream, downstream_index), stream.get()));
      if (allowed)
        candidates.push_back(
            {&device, profile, sampling, &format, std::move(allowed), downstream_index});
    }
    if (gst_caps_is_any(downstream)) {
      candidates.push_back({&device, profile, sampling, &format, std::move(stream), 0});
    }
  };
  for (const CodecCapabilities& device : offer.codecs) {
    for (const ProfileInfo& profile : all_profiles()) {
      for (const Sampling sampling :
           samplings_of(profile, device, settings.tune == Tune::Lossless)) {
        for (const StreamFormat& format : all_stream_formats()) {
          if (format.codec == device.codec)
            add_if_allowed(device, profile.profile, sampling, format);
        }
      }
    }
  }
  return candidates;
}

CapsRef source_caps(const Offer& offer) {
  CapsRef caps(gst_caps_new_empty());
  for (const CodecCapabilities& device : offer.codecs) {
    std::vector<const char*> profiles;
    std::vector<const char*> names;
    std::vector<const char*> alignments;
    for (const ProfileInfo& profile : all_profiles()) {
      if (device.profiles.has(profile.profile)) profiles.push_back(profile.name);
    }
    for (const StreamFormat& format : all_stream_formats()) {
      if (format.codec != device.codec) continue;
      names.push_back(format.name);
      alignments.push_back(format.alignment);
    }
    GstStructure* structure = gst_structure_new_empty(media_type_of(device.codec));
    set_sizes(structure, device);
    set_strings(structure, "profile", profiles);
    set_strings(structure, "stream-format", names);
    set_strings(structure, "alignment", alignments);
    caps = CapsRef(gst_caps_merge_structure(caps.release(), structure));
  }
  return caps;
}

CapsRef sink_caps(const Offer& offer, const Settings& settings, const GstCaps* downstream) {
  const std::vector<StreamCandidate> candidates =
      stream_candidates_for(offer, settings, downstream);
  // Candidates with the same device and downstream structure differ only in the formats that they
  // take, so they share their raw caps.
  std::vector<std::vector<const StreamCandidate*>> groups;
  for (const StreamCandidate& candidate : candidates) {
    const auto group = std::ranges::find_if(groups, [&](const auto& members) {
      return members[0]->device == candidate.device &&
             members[0]->downstream_index == candidate.downstream_index;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&candidate);
  }
  CapsRef caps(gst_caps_new_empty());
  for (const Offer::Input& input : offer.inputs) {
    for (const FormatGroup format_group :
         {FormatGroup::Yuv420With8Bits, FormatGroup::OtherYuv, FormatGroup::PackedRgb}) {
      for (const auto& group : groups) {
        if (StructurePtr raw = raw_structure(input, format_group, group, settings)) {
          caps = CapsRef(gst_caps_merge_structure_full(caps.release(), raw.release(),
                                                       gst_caps_features_new_single(input.memory)));
        }
      }
    }
  }
  return caps;
}

}  // namespace gstgpu::encoder
