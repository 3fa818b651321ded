#include "gst/gpu/encoder/negotiation.h"

#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "gst/gpu/core/error.h"
#include "gst/gpu/encoder/fit.h"
#include "gst/gpu/encoder/stream_candidates.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::encoder {
namespace {

// H.264 and H.265 crop in whole chroma samples, so subsampled sizes are rounded up to even. AV1
// crops only within its last 8x8 block.
Size coded_size(const GstVideoInfo& input, const StreamCandidate& candidate) {
  const CodecCapabilities& device = *candidate.device;
  const Size size{input.width, input.height};
  if (!device.odd_sizes) {
    const Chroma chroma = candidate.sampling.chroma;
    const Size chroma_sample{chroma == Chroma::C444 ? 1 : 2, chroma == Chroma::C420 ? 2 : 1};
    return round_up(round_up(size, chroma_sample), device.size_multiple);
  }
  const Size in_blocks = round_up(size, {8, 8});
  const Size aligned = round_up(in_blocks, device.size_multiple);
  return {aligned.width == in_blocks.width ? size.width : aligned.width,
          aligned.height == in_blocks.height ? size.height : aligned.height};
}

std::string padding_warning(Size input, const Plan& plan, const CodecCapabilities& device) {
  const std::string change =
      to_string(input) + " becomes " + to_string(plan.size) + " by repeating the edge: ";
  if (device.size_multiple == Size{1, 1}) {
    return change + name_of(plan.sampling.chroma) + " streams have no odd sizes.";
  }
  return change + "the device codes AV1 in units of " + to_string(device.size_multiple) +
         ". The stream's render size leaves the padding out, but most players show it. To avoid "
         "it, scale to a multiple of the unit, or use H.265.";
}

bool allows(const GstStructure* allowed, const char* field, const char* value) {
  const StructurePtr one(
      gst_structure_new(gst_structure_get_name(allowed), field, G_TYPE_STRING, value, nullptr));
  return gst_structure_can_intersect(allowed, one.get());
}

bool takes_size(const StreamCandidate& candidate, Size size) {
  const StructurePtr one(gst_structure_new(gst_structure_get_name(candidate.allowed.get()), "width",
                                           G_TYPE_INT, size.width, "height", G_TYPE_INT,
                                           size.height, nullptr));
  return gst_structure_can_intersect(candidate.allowed.get(), one.get());
}

// AV1 with alignment=frame rules out B-frames, whose temporal units also hold hidden frames.
bool needs_single_frames(const StreamFormat& format) {
  return std::string_view(format.alignment) == "frame";
}

// Returns a tuple by which candidates are sorted. Lower is better, and each element outweighs all
// after it.
auto cost_of(const StreamCandidate& candidate, const GstVideoInfo& input, const Settings& settings,
             std::optional<Codec> current_codec) {
  const Codec codec = candidate.device->codec;
  const int depth = static_cast<int>(input.finfo->depth[0]);
  const bool loses_b_frames =
      settings.b_frames > 0 && settings.b_frames != kAutomatic &&
      (!info_of(candidate.profile).b_frames || needs_single_frames(*candidate.format));
  // Few decoders take H.264 beyond 8-bit 4:2:0, or streams of RGB.
  const bool unusual_h264 = codec == Codec::H264 && candidate.sampling != Sampling{};
  const bool stays_rgb = is_packed_rgb(*input.finfo) && candidate.sampling.chroma == Chroma::C444;
  // Our order of codecs outweighs downstream's, which is usually just that of a muxer's template.
  // A byte stream outweighs it too: RTP payloaders list avc first, which repeats no headers.
  return std::tuple(current_codec && codec != *current_codec, stays_rgb,
                    std::max(depth - candidate.sampling.depth, 0), unusual_h264, codec,
                    loses_b_frames, candidate.format->has_codec_data, candidate.downstream_index,
                    candidate.sampling.depth);
}

// Returns `preferred` if downstream allows it for `field`, and otherwise downstream's first value.
std::string first_allowed(const GstStructure* allowed, const char* field, std::string preferred) {
  if (!gst_structure_has_field(allowed, field)) return preferred;
  const StructurePtr fixed(gst_structure_copy(allowed));
  gst_structure_fixate_field_string(fixed.get(), field, preferred.c_str());
  const char* value = gst_structure_get_string(fixed.get(), field);
  return value ? value : preferred;
}

void choose_rgb_conversion(Configuration& result, const GstStructure* allowed) {
  // Players that ignore colour tags guess the matrix from the size, so GStreamer's guess for the
  // size is the default.
  GstVideoInfo usual;
  gst_video_info_set_format(&usual, GST_VIDEO_FORMAT_NV12, result.input.width, result.input.height);
  GstVideoColorimetry& colour = result.colorimetry;
  const GstVideoColorMatrix matrix = colour.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020
                                         ? GST_VIDEO_COLOR_MATRIX_BT2020
                                         : usual.colorimetry.matrix;
  colour.range = GST_VIDEO_COLOR_RANGE_16_235;
  colour.matrix = matrix;
  const std::string preferred = take_string(gst_video_colorimetry_to_string(&colour));
  gst_video_colorimetry_from_string(&colour,
                                    first_allowed(allowed, "colorimetry", preferred).c_str());
  if (colour.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN) colour.matrix = matrix;
  result.chroma_site =
      gst_video_chroma_site_from_string(first_allowed(allowed, "chroma-site", "mpeg2").c_str());
}

// Returns chroma_sample_loc_type (Annex E of H.264 and H.265).
std::optional<int> chroma_location_of(GstVideoChromaSite site) {
  switch (site) {
    case GST_VIDEO_CHROMA_SITE_MPEG2: return 0;
    case GST_VIDEO_CHROMA_SITE_JPEG: return 1;
    case GST_VIDEO_CHROMA_SITE_COSITED: return 2;
    case GST_VIDEO_CHROMA_SITE_V_COSITED: return 3;
    default: return std::nullopt;
  }
}

void choose_colour(Configuration& result, const GstCaps* input, const GstStructure* allowed) {
  result.colorimetry = result.input.colorimetry;
  const bool subsampled = result.plan.sampling.chroma == Chroma::C420;
  const bool rgb = GST_VIDEO_INFO_IS_RGB(&result.input);
  if (rgb && subsampled) {
    choose_rgb_conversion(result, allowed);
  } else if (rgb) {
    result.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_RGB;
    if (result.colorimetry.range == GST_VIDEO_COLOR_RANGE_UNKNOWN) {
      result.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    }
  } else if (gst_structure_has_field(gst_caps_get_structure(input, 0), "chroma-site")) {
    // Only a chroma site that the caps name is signalled. GStreamer's guess often differs from the
    // codecs' default.
    result.chroma_site = result.input.chroma_site;
  }
  const GstVideoColorimetry& colour = result.colorimetry;
  result.plan.colour = {static_cast<int>(gst_video_color_primaries_to_iso(colour.primaries)),
                        static_cast<int>(gst_video_transfer_function_to_iso(colour.transfer)),
                        static_cast<int>(gst_video_color_matrix_to_iso(colour.matrix)),
                        colour.range == GST_VIDEO_COLOR_RANGE_0_255,
                        subsampled ? chroma_location_of(result.chroma_site) : std::nullopt};

  if (GstVideoMasteringDisplayInfo display;
      gst_video_mastering_display_info_from_caps(&display, input)) {
    result.mastering_display = display;
  }
  if (GstVideoContentLightLevel level; gst_video_content_light_level_from_caps(&level, input)) {
    result.light_level = level;
  }
}

// Leaves the level to the back end unless downstream restricts it, or asks for the high tier.
void choose_tier_and_level(Plan& plan, const CodecCapabilities& device,
                           const GstStructure* allowed) {
  const bool has_tiers = plan.codec != Codec::H264;
  plan.high_tier = has_tiers && !allows(allowed, "tier", "main");
  if (plan.high_tier && !allows(allowed, "tier", "high")) {
    throw Error(Cause::Settings, "Downstream asks for a tier that is neither main nor high.");
  }
  plan.may_use_high_tier = has_tiers && device.high_tier && allows(allowed, "tier", "high");
  if (!plan.high_tier && !gst_structure_has_field(allowed, "level")) return;
  std::vector<Level> levels;
  std::ranges::copy_if(levels_of(plan.codec), std::back_inserter(levels),
                       [&](const Level& level) { return allows(allowed, "level", level.name); });
  fit_level(plan, device, levels);
}

// Fits the plan's settings and chooses its level. Automatic B-frames give way to a level whose DPB
// has no room for their references.
void fit_plan(Plan& plan, const StreamCandidate& candidate, const InputTiming& timing,
              Warnings& warnings) {
  const CodecCapabilities& device = *candidate.device;
  const bool has_single_frames = needs_single_frames(*candidate.format);
  for (unsigned max_b_frames = has_single_frames ? 0 : device.max_b_frames;; max_b_frames /= 2) {
    Plan fitted = plan;
    Warnings own;
    fitted.frame_rate = timing.guessed_frame_rate.value_or(plan.frame_rate);
    resolve_delay(fitted, device, timing, max_b_frames);
    fitted.frame_rate = plan.frame_rate;
    if (has_single_frames) {
      limit_setting(own, "b-frames", fitted.settings.b_frames, 0,
                    "downstream takes AV1 one frame at a time");
    }
    fit_settings(fitted, device, own);
    try {
      choose_tier_and_level(fitted, device, candidate.allowed.get());
    } catch (const Error&) {
      if (plan.settings.b_frames != kAutomatic || fitted.settings.b_frames == 0) throw;
      continue;
    }
    complete_rate(fitted, device);
    plan = fitted;
    warnings.insert(warnings.end(), own.begin(), own.end());
    return;
  }
}

Configuration configure(const StreamCandidate& candidate, const Settings& settings,
                        const GstCaps* caps, const GstVideoInfo& input, InputTiming timing,
                        Warnings& warnings) {
  Configuration result{.plan = {},
                       .device = *candidate.device,
                       .format = candidate.format,
                       .input = input,
                       .mastering_display = {},
                       .light_level = {}};
  Plan& plan = result.plan;
  plan.codec = candidate.device->codec;
  plan.profile = candidate.profile;
  plan.sampling = candidate.sampling;
  plan.size = coded_size(input, candidate);
  plan.padding = {plan.size.width - input.width, plan.size.height - input.height};
  plan.variable_frame_rate = input.fps_n == 0 || (input.flags & GST_VIDEO_FLAG_VARIABLE_FPS) != 0;
  plan.frame_rate = input.fps_n > 0 ? Ratio{input.fps_n, input.fps_d} : Ratio{30, 1};
  plan.pixel_aspect = input.par_n > 0 ? Ratio{input.par_n, input.par_d} : Ratio{1, 1};
  plan.settings = settings;
  choose_colour(result, caps, candidate.allowed.get());

  if (const Size size{input.width, input.height}; size != plan.size) {
    warnings.push_back(padding_warning(size, plan, *candidate.device));
  }
  // GStreamer also uses its 16-bit formats for MSB-aligned 10-bit samples, so those get no warning.
  if (const int depth = static_cast<int>(input.finfo->depth[0]);
      depth > plan.sampling.depth && (depth != 16 || plan.sampling.depth != 10)) {
    warnings.push_back("Input of " + std::to_string(depth) + " bits is coded with " +
                       std::to_string(plan.sampling.depth) + ": no " + name_of(plan.codec) +
                       " profile with more suits both the device and downstream.");
  }
  if (input.fps_n != 0) timing.guessed_frame_rate.reset();
  fit_plan(plan, candidate, timing, warnings);
  return result;
}

// Returns sentences with the device's size limits, or an empty string if `size` is within them.
std::string size_limits(const std::vector<StreamCandidate>& candidates, Size size) {
  std::set<std::string> limits;
  for (const StreamCandidate& candidate : candidates) {
    const CodecCapabilities& device = *candidate.device;
    if (size.contains(device.min_size) && device.max_size.contains(size)) return "";
    limits.insert(std::string(" Its ") + name_of(device.codec) + " takes " +
                  to_string(device.min_size) + " to " + to_string(device.max_size) + ".");
  }
  return std::accumulate(limits.begin(), limits.end(), std::string());
}

// `candidates` take the input's format, but none takes its size. There may be none at all.
[[noreturn]] void throw_no_candidate(const Offer& offer, const Settings& settings,
                                     const GstVideoInfo& input, const GstCaps* downstream,
                                     const std::vector<StreamCandidate>& candidates) {
  if (settings.tune == Tune::Lossless &&
      std::ranges::none_of(offer.codecs, &CodecCapabilities::lossless))
    throw Error(Cause::Settings, "The device cannot encode with tune=lossless, in any codec.");
  const Size size{input.width, input.height};
  std::string detail = size_limits(candidates, size);
  if (detail.empty()) {
    detail = " It offers " + gstgpu::to_string(source_caps(offer).get()) +
             ", and downstream takes " + gstgpu::to_string(downstream) + ".";
  }
  throw Error(Cause::Settings, "The device cannot encode " + to_string(size) + " " +
                                   GST_VIDEO_INFO_NAME(&input) +
                                   (settings.tune == Tune::Lossless ? " with tune=lossless" : "") +
                                   " to anything that downstream takes." + detail);
}

}  // namespace

CapsRef Configuration::caps() const {
  return CapsRef(
      gst_caps_new_full(describe_stream(plan.profile, plan.sampling, *format).release(), nullptr));
}

GstVideoInfo Configuration::semi_planar_input() const {
  GstVideoInfo info;
  gst_video_info_set_format(
      &info, plan.sampling.depth > 8 ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12,
      input.width, input.height);
  info.interlace_mode = input.interlace_mode;
  info.colorimetry = colorimetry;
  info.chroma_site = GST_VIDEO_INFO_IS_RGB(&input) ? chroma_site : input.chroma_site;
  return info;
}

std::vector<Metadata> Configuration::hdr_metadata() const {
  std::vector<Metadata> metadata;
  if (mastering_display)
    metadata.push_back(mastering_display_metadata(plan.codec, *mastering_display));
  if (light_level) metadata.push_back(light_level_metadata(plan.codec, *light_level));
  return metadata;
}

const char* Configuration::reason_to_restart(const Configuration& next) const {
  if (!gst_video_info_is_equal(&input, &next.input)) return "the input caps changed";
  if (hdr_metadata() != next.hdr_metadata()) return "the HDR metadata changed";
  if (format != next.format) return "the codec or the stream format changed";
  if (plan.settings.rate.mode != next.plan.settings.rate.mode)
    return "the rate control mode changed";
  Plan at_next_rate = plan;
  at_next_rate.settings.rate = next.plan.settings.rate;
  at_next_rate.settings.roi_delta_qp = next.plan.settings.roi_delta_qp;
  return at_next_rate == next.plan ? nullptr : "the plan changed in more than its rate";
}

Configuration negotiate(const Offer& offer, const Settings& settings, const GstCaps* input,
                        const GstCaps* downstream, std::optional<Codec> current_codec,
                        Warnings& warnings, const InputTiming& timing) {
  GstVideoInfo info;
  if (!read_video_info(info, input)) {
    throw Error(Cause::Unsupported, gstgpu::to_string(input) + " describes no raw video.");
  }
  if (std::ranges::none_of(offer.inputs, [&](const Offer::Input& kind) {
        return std::ranges::count(kind.formats, GST_VIDEO_INFO_FORMAT(&info)) > 0;
      })) {
    throw Error(Cause::Unsupported, std::string("The encoder does not take ") +
                                        GST_VIDEO_INFO_NAME(&info) +
                                        ". Put videoconvert before it.");
  }
  std::vector<StreamCandidate> candidates = stream_candidates_for(offer, settings, downstream);
  std::erase_if(candidates, [&](const StreamCandidate& candidate) {
    return !candidate.takes(*info.finfo, settings);
  });
  const auto has_wrong_size = [&](const StreamCandidate& candidate) {
    return !takes_size(candidate, coded_size(info, candidate));
  };
  if (std::ranges::all_of(candidates, has_wrong_size))
    throw_no_candidate(offer, settings, info, downstream, candidates);
  std::erase_if(candidates, has_wrong_size);
  // A multimap keeps candidates of equal cost in their order.
  std::multimap<decltype(cost_of(candidates[0], info, settings, current_codec)),
                const StreamCandidate*>
      ranked;
  for (const StreamCandidate& candidate : candidates)
    ranked.emplace(cost_of(candidate, info, settings, current_codec), &candidate);

  // A later candidate may have the level or rate control that the best one lacks. It is tried only
  // if it has the same chroma format and bit depth.
  std::exception_ptr first_error;
  for (const auto& [cost, candidate] : ranked) {
    if (candidate->sampling != ranked.begin()->second->sampling) continue;
    try {
      Warnings own;
      Configuration result = configure(*candidate, settings, input, info, timing, own);
      warnings.insert(warnings.end(), own.begin(), own.end());
      return result;
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

}  // namespace gstgpu::encoder
