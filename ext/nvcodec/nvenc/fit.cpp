#include "fit.h"

#include <algorithm>
#include <array>
#include <string>

#include "gst/gpu/encoder/fit.h"

namespace gstgpu::nvenc {
namespace {

using encoder::disable_setting;
using encoder::limit_setting;
using encoder::Plan;
using encoder::Settings;
using encoder::Tune;

void fit_split_frame(SplitFrame& split, const Handle& handle, Codec codec,
                     encoder::Warnings& warnings) {
  if (split == SplitFrame::Auto || split == SplitFrame::Off) return;
  const int strips = std::max(static_cast<int>(split), 2);
  const ApiVersion needed = strips > 3 ? ApiVersion::V13_0 : ApiVersion::V12_1;
  std::string why;
  if (codec == Codec::H264) {
    why = "NVENC does not split H.264";
  } else if (const int engines = handle.capability(codec, NV_ENC_CAPS_NUM_ENCODER_ENGINES);
             engines < strips) {
    why = "the number of encoding engines is " + std::to_string(engines);
  } else if (api_version() < needed) {
    why = "it needs " + what_brings(needed);
  }
  if (why.empty()) return;
  constexpr std::array kNicks = {"auto", "on", "two", "three", "four"};
  encoder::warn_of_change(warnings, "split-frame", kNicks.at(static_cast<int>(split)), "auto", why);
  split = SplitFrame::Auto;
}

// During a refresh the driver codes at least three slices, unless it can keep a single one.
bool keeps_single_slice(const Plan& plan, const Handle& handle, encoder::Warnings& warnings) {
  const Settings& settings = plan.settings;
  if (!settings.intra_refresh || plan.codec == Codec::Av1 || settings.slices >= 3) return false;
  if (settings.slices == 1 && handle.capability(plan.codec, NV_ENC_CAPS_SINGLE_SLICE_INTRA_REFRESH))
    return true;
  encoder::warn_of_change(warnings, "slices", std::to_string(settings.slices), "3",
                          "this NVENC refreshes with no fewer");
  return false;
}

}  // namespace

Options fit_options(Options options, const Handle& handle, const Plan& plan,
                    encoder::Warnings& warnings) {
  const Settings& settings = plan.settings;
  const auto lacks = [&](NV_ENC_CAPS which) { return handle.capability(plan.codec, which) == 0; };
  const std::string unsupported = std::string("the device lacks it for ") + name_of(plan.codec);
  if (settings.tune == Tune::LowLatency) {
    limit_setting(warnings, "lookahead", options.lookahead, 0, "tune is low-latency");
  }
  if (options.lookahead > 0 && lacks(NV_ENC_CAPS_SUPPORT_LOOKAHEAD)) {
    limit_setting(warnings, "lookahead", options.lookahead, 0, unsupported);
  }
  limit_setting(warnings, "lookahead", options.lookahead, 31 - settings.b_frames,
                "with b-frames it may come to 31");
  if (settings.tune == Tune::Lossless) {
    disable_setting(warnings, "spatial-aq", options.spatial_aq, "tune is lossless");
    disable_setting(warnings, "temporal-aq", options.temporal_aq, "tune is lossless");
  }
  if (options.temporal_aq && lacks(NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ)) {
    disable_setting(warnings, "temporal-aq", options.temporal_aq, unsupported);
  }
  if (!options.spatial_aq) {
    limit_setting(warnings, "aq-strength", options.aq_strength, 0, "spatial-aq is off");
  }
  fit_split_frame(options.split_frame, handle, plan.codec, warnings);
  options.single_slice_refresh = keeps_single_slice(plan, handle, warnings);
  return options;
}

// The slow presets are reported to leave remnants of earlier frames in runs of three B-frames of
// which none is a reference. Shorter runs are in wide use.
Plan with_safe_preset(Plan plan, encoder::Warnings& warnings) {
  constexpr int kSlowestSafePreset = 4;
  Settings& settings = plan.settings;
  if (settings.b_frames >= 3 && !settings.b_pyramid && settings.preset > kSlowestSafePreset) {
    encoder::warn_of_change(warnings, "preset", "p" + std::to_string(settings.preset), "p4",
                            "slower presets can corrupt three or more B-frames without b-pyramid");
    settings.preset = kSlowestSafePreset;
  }
  return plan;
}

}  // namespace gstgpu::nvenc
