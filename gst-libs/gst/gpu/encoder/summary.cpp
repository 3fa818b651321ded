#include "gst/gpu/encoder/summary.h"

#include <sstream>

#include "gst/gpu/encoder/fit.h"

namespace gstgpu::encoder {
namespace {

std::string ratio_text(Ratio ratio) {
  return std::to_string(ratio.numerator) + "/" + std::to_string(ratio.denominator);
}

std::string capabilities_text(const CodecCapabilities& device) {
  using enum RateControl;
  std::ostringstream text;
  text << name_of(device.codec) << ", profiles";
  for (const ProfileInfo& profile : all_profiles()) {
    if (device.profiles.has(profile.profile)) text << " " << profile.name;
  }
  text << ", up to level " << level_of(device.codec, device.max_level).name << " and "
       << device.max_depth << " bits, " << to_string(device.min_size) << " to "
       << to_string(device.max_size) << ", rate control";
  for (const RateControl mode : {ConstantQp, ConstantQuality, Cbr, Vbr}) {
    if (device.rate_controls.has(mode)) text << " " << nick_of(mode);
  }
  text << ", QP " << device.min_qp << " to " << device.max_qp << std::boolalpha
       << "; max_bitrate=" << device.max_bitrate << " max_b_frames=" << device.max_b_frames
       << " max_ref_frames=" << device.max_ref_frames << " max_slices=" << device.max_slices
       << " block_size=" << device.block_size << " odd_sizes=" << device.odd_sizes
       << " size_multiple=" << to_string(device.size_multiple)
       << " max_lookahead=" << device.max_lookahead << " pyramid_levels=" << device.pyramid_levels
       << " lossless=" << device.lossless << " intra_refresh=" << device.intra_refresh
       << " vbv_size=" << device.vbv_size << " qp_maps=" << device.qp_maps
       << " statistics=" << device.statistics << " keeps_level=" << device.keeps_level
       << " engines=" << device.engines;
  return text.str();
}

}  // namespace

std::string summary_of(const Rate& rate) {
  std::ostringstream text;
  text << "rate-control=" << nick_of(rate.mode) << " bitrate=" << rate.bitrate
       << " max-bitrate=" << rate.max_bitrate << " vbv-buffer-size=" << rate.vbv_size
       << " quality=" << rate.quality << " qp-min=" << rate.qp_min << " qp-max=" << rate.qp_max;
  if (rate.frame_rate.numerator > 0) text << " at " << ratio_text(rate.frame_rate) << " fps";
  return text.str();
}

std::string summary_of(const Settings& settings) {
  constexpr const char* kTuneNicks[] = {"quality", "low-latency", "lossless"};
  const auto number = [](unsigned value) {
    return value == kAutomatic ? "auto" : std::to_string(value);
  };
  std::ostringstream text;
  text << std::boolalpha << "preset=p" << settings.preset
       << " tune=" << kTuneNicks[static_cast<int>(settings.tune)] << " "
       << summary_of(settings.rate) << " gop-size=" << settings.gop_size
       << " b-frames=" << number(settings.b_frames) << " b-pyramid=" << settings.b_pyramid
       << " ref-frames=" << settings.ref_frames << " slices=" << settings.slices
       << " intra-refresh=" << settings.intra_refresh
       << " repeat-headers=" << settings.repeat_headers << " aud=" << settings.aud
       << " roi-delta-qp=" << settings.roi_delta_qp << " statistics=" << settings.statistics;
  if (settings.lookahead > 0)
    text << " lookahead=" << number(settings.lookahead) << " temporal-aq=" << settings.temporal_aq;
  if (settings.spatial_aq) text << " spatial-aq=true";
  return text.str();
}

std::string summary_of(const Configuration& configuration) {
  const Plan& plan = configuration.plan;
  const Colour& colour = plan.colour;
  std::ostringstream text;
  text << name_of(plan.codec) << " " << info_of(plan.profile).name << ", level "
       << (plan.level ? level_of(plan.codec, *plan.level).name : "auto")
       << (plan.high_tier ? ", high tier, " : ", ") << configuration.format->name << "/"
       << configuration.format->alignment << ", " << to_string(plan.size) << " "
       << name_of(plan.sampling.chroma) << " " << plan.sampling.depth << "-bit, "
       << ratio_text(plan.frame_rate) << (plan.variable_frame_rate ? " fps (variable)" : " fps")
       << ", pixel aspect " << ratio_text(plan.pixel_aspect) << ", primaries " << colour.primaries
       << ", transfer " << colour.transfer << ", matrix " << colour.matrix
       << (colour.full_range ? ", full range" : ", limited range");
  if (colour.chroma_location) text << ", chroma location " << *colour.chroma_location;
  text << "; " << summary_of(plan.settings);
  return text.str();
}

void log_capabilities(Log log, const Backend& backend) {
  if (!log.is_enabled(Log::Level::Debug)) return;
  for (const CodecCapabilities& codec : backend.offer().codecs) {
    GPU_DEBUG(log, "the device encodes %s", capabilities_text(codec).c_str());
  }
}

}  // namespace gstgpu::encoder
