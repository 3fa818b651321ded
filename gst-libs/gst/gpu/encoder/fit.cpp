#include "gst/gpu/encoder/fit.h"

#include <bit>
#include <cmath>
#include <utility>

#include "gst/gpu/core/error.h"

namespace gstgpu::encoder {
namespace {

using enum RateControl;

std::string device_limit_reason(const Plan& plan) {
  return std::string("the device allows no more for ") + name_of(plan.codec);
}

std::string unsupported_reason(const Plan& plan) {
  return std::string("the device lacks it for ") + name_of(plan.codec);
}

// Returns kbit/s.
double bitrate_at(double bits_per_pixel, const Plan& plan) {
  const double pixels_per_second = 1.0 * plan.size.width * plan.size.height *
                                   plan.frame_rate.numerator / plan.frame_rate.denominator;
  return bits_per_pixel * pixels_per_second / 1000;
}

// Returns the bit rate in kbit/s for CBR or VBR when the user sets none.
unsigned default_bitrate(const Plan& plan) {
  return static_cast<unsigned>(std::clamp(bitrate_at(0.1, plan), 100.0, 2e5));
}

// Returns the bit rate in kbit/s that detailed footage takes at `quality`, or zero unless the plan
// is for a constant quality without a peak rate.
unsigned expected_bitrate(const Plan& plan, unsigned quality) {
  if (!plan.settings.rate.is_open_ended()) return 0;
  // Without B-frames, x265's fastest preset takes up to 0.27 bits per pixel for camera footage at
  // QP 23. Six steps of QP halve the quantiser's step, which about doubles the rate.
  const double bits_per_pixel =
      0.3 * std::exp2((23.0 - quality) / 6) * info_of(plan.profile).bitrate_factor;
  return static_cast<unsigned>(std::min<double>(bitrate_at(bits_per_pixel, plan), kMaxRate));
}

void limit_to_device(Plan& plan, const CodecCapabilities& device, Warnings& warnings) {
  Rate& rate = plan.settings.rate;
  limit_setting(warnings, "bitrate", rate.bitrate, device.max_bitrate, device_limit_reason(plan));
  limit_setting(warnings, "max-bitrate", rate.max_bitrate, device.max_bitrate,
                device_limit_reason(plan));
  if (rate.mode == ConstantQuality && !device.rate_controls.has(Vbr)) {
    limit_setting(warnings, "max-bitrate", rate.max_bitrate, 0, unsupported_reason(plan));
  }
  const auto limit_qp = [&](const char* property, unsigned& qp) {
    const unsigned nearest = std::clamp(qp, device.min_qp, device.max_qp);
    if (nearest == qp) return;
    warn_of_change(warnings, property, std::to_string(std::exchange(qp, nearest)),
                   std::to_string(nearest),
                   std::string("the device has no nearer QP for ") + name_of(plan.codec));
  };
  if (rate.mode == ConstantQp || rate.mode == ConstantQuality) limit_qp("quality", rate.quality);
  if (rate.qp_min > device.max_qp) limit_qp("qp-min", rate.qp_min);
  if (rate.qp_max < device.min_qp) limit_qp("qp-max", rate.qp_max);
}

void fit_rate(Plan& plan, const CodecCapabilities& device, Warnings& warnings) {
  Rate& rate = plan.settings.rate;
  const bool lossless = plan.settings.tune == Tune::Lossless;
  if (lossless && rate.mode != Auto && rate.mode != ConstantQp) {
    warn_of_change(warnings, "rate-control", nick_of(rate.mode), "cqp", "tune is lossless");
  }
  rate.mode = rate_control_of(plan.settings);
  if (lossless) rate.quality = 0;
  const std::string mode = std::string("rate-control=") + nick_of(rate.mode);
  if (!device.rate_controls.has(rate.mode)) {
    throw Error(Cause::Settings, "Cannot use " + mode + ": " + unsupported_reason(plan) + ".");
  }
  if (rate.qp_min > rate.qp_max) {
    throw Error(Cause::Settings, "qp-min=" + std::to_string(rate.qp_min) +
                                     " is above qp-max=" + std::to_string(rate.qp_max) + ".");
  }

  limit_to_device(plan, device, warnings);

  const std::string unused = (lossless ? "tune=lossless" : mode) + " has no use for it";
  if (rate.mode == ConstantQp || rate.mode == ConstantQuality) {
    limit_setting(warnings, "bitrate", rate.bitrate, 0, unused);
  } else if (rate.bitrate == 0) {
    const unsigned by_default = std::min(default_bitrate(plan), device.max_bitrate);
    const bool at_limit = rate.mode == Cbr || rate.max_bitrate < by_default;
    rate.bitrate = rate.max_bitrate > 0 && at_limit ? rate.max_bitrate : by_default;
  }
  if (rate.mode == ConstantQp) {
    limit_setting(warnings, "max-bitrate", rate.max_bitrate, 0, unused);
    limit_setting(warnings, "qp-min", rate.qp_min, 0, unused);
    if (rate.qp_max < kMaxQp) {
      warn_of_change(warnings, "qp-max", std::to_string(rate.qp_max), std::to_string(kMaxQp),
                     unused);
      rate.qp_max = kMaxQp;
    }
  }
  if (rate.max_bitrate > 0) {
    limit_setting(warnings, "bitrate", rate.bitrate, rate.max_bitrate, "that is max-bitrate");
  }
  if (rate.bitrate == 0 && rate.max_bitrate == 0) {
    limit_setting(warnings, "vbv-buffer-size", rate.vbv_size, 0, "there is no bit rate to keep");
  }
  if (!device.vbv_size)
    limit_setting(warnings, "vbv-buffer-size", rate.vbv_size, 0, unsupported_reason(plan));
  if (rate.mode == Cbr) rate.max_bitrate = rate.bitrate;
}

void fit_gop(Plan& plan, const CodecCapabilities& device, Warnings& warnings) {
  Settings& settings = plan.settings;
  if (settings.gop_size == 0) settings.gop_size = 1;
  if (device.max_ref_frames == 0 && settings.gop_size != 1) {
    warn_of_change(warnings, "gop-size", std::to_string(std::exchange(settings.gop_size, 1)), "1",
                   std::string("the device has only key frames for ") + name_of(plan.codec));
  }
  if (!device.intra_refresh) {
    disable_setting(warnings, "intra-refresh", settings.intra_refresh, unsupported_reason(plan));
  }
  if (settings.gop_size < 2) {
    disable_setting(warnings, "intra-refresh", settings.intra_refresh,
                    "its period is gop-size, which must be 2 or more");
  }

  const auto limit_b_frames = [&](bool applies, unsigned limit, const std::string& reason) {
    if (applies) limit_setting(warnings, "b-frames", settings.b_frames, limit, reason);
  };
  const ProfileInfo& profile = info_of(plan.profile);
  limit_b_frames(settings.tune == Tune::LowLatency, 0, "tune is low-latency");
  limit_b_frames(settings.intra_refresh, 0, "intra-refresh is on");
  limit_b_frames(!profile.b_frames, 0, std::string("the ") + profile.name + " profile has none");
  limit_b_frames(true, device.max_b_frames, device_limit_reason(plan));
  limit_b_frames(settings.gop_size > 0, std::max(settings.gop_size - 2, 0),
                 "a GOP needs two other frames");
  // b-pyramid is on by default and means "where possible", so this change gets no warning.
  settings.b_pyramid = settings.b_pyramid && device.pyramid_levels > 0 && settings.b_frames >= 2;

  if (settings.tune == Tune::LowLatency)
    limit_setting(warnings, "lookahead", settings.lookahead, 0, "tune is low-latency");
  limit_setting(warnings, "lookahead", settings.lookahead, device.max_lookahead,
                device_limit_reason(plan));
}

}  // namespace

const char* nick_of(RateControl mode) {
  constexpr const char* kNicks[] = {"auto", "cqp", "cq", "cbr", "vbr"};
  return kNicks[static_cast<int>(mode)];
}

unsigned peak_bitrate_of(const Rate& rate) {
  // A level's CPB holds at least one second at its maximum bit rate, so the size counts as a rate.
  return std::max({rate.bitrate, rate.max_bitrate, rate.vbv_size});
}

int pyramid_levels_of(const Settings& settings, const CodecCapabilities& device) {
  return settings.b_pyramid ? std::min(device.pyramid_levels, settings.b_frames >= 4 ? 2 : 1) : 0;
}

LevelRequirements level_requirements_of(const Plan& plan, const CodecCapabilities& device) {
  const Settings& settings = plan.settings;
  const unsigned backward_references =
      (settings.b_frames > 0 ? 1 : 0) + pyramid_levels_of(settings, device);
  return {plan.profile,
          plan.high_tier,
          plan.size,
          plan.variable_frame_rate ? Ratio{} : plan.frame_rate,
          peak_bitrate_of(settings.rate),
          static_cast<int>(std::max(settings.ref_frames, 1U) + backward_references),
          device.usable_bitrate_fraction,
          plan.may_use_high_tier,
          expected_bitrate(plan, settings.rate.quality),
          settings.slices};
}

LevelChoice level_choice_of(const Plan& plan, const CodecCapabilities& device) {
  if (plan.level) return {&level_of(plan.codec, *plan.level), plan.high_tier};
  LevelRequirements requirements = level_requirements_of(plan, device);
  // A guess is better than no frame rate, unless it leads to an exotic level.
  constexpr int kMaxGuess = 120;
  if (plan.frame_rate.numerator / plan.frame_rate.denominator <= kMaxGuess)
    requirements.frame_rate = plan.frame_rate;
  return choose_level(requirements, device.max_level);
}

RateControl rate_control_of(const Settings& settings) {
  if (settings.tune == Tune::Lossless) return ConstantQp;
  if (settings.rate.mode != Auto) return settings.rate.mode;
  if (settings.rate.bitrate == 0) return ConstantQuality;
  return settings.tune == Tune::LowLatency ? Cbr : Vbr;
}

void fit_settings(Plan& plan, const CodecCapabilities& device, Warnings& warnings) {
  fit_rate(plan, device, warnings);
  fit_gop(plan, device, warnings);

  Settings& settings = plan.settings;
  limit_setting(warnings, "ref-frames", settings.ref_frames, device.max_ref_frames,
                device_limit_reason(plan));
  limit_setting(warnings, "slices", settings.slices, divide_up(plan.size.height, device.block_size),
                "the picture has no more rows of blocks");
  limit_setting(warnings, "slices", settings.slices, device.max_slices, device_limit_reason(plan));
  if (plan.codec == Codec::Av1) {
    constexpr unsigned kMaxTileRows = 64;
    limit_setting(warnings, "slices", settings.slices,
                  std::min(std::bit_floor(settings.slices), kMaxTileRows),
                  "AV1 has rows of tiles, in powers of two");
  }
  for (const auto& [statistic, nick] : {std::pair{kQpMap, "qp-map"},
                                        {kSatdMap, "satd-map"},
                                        {kBitsMap, "bits-map"},
                                        {kPsnr, "psnr"},
                                        {kSlicePsnr, "slice-psnr"}}) {
    if ((settings.statistics & ~device.statistics & statistic) != 0) {
      warnings.push_back(std::string("statistics=") + nick +
                         " is left out: " + unsupported_reason(plan) + ".");
    }
  }
  settings.statistics &= device.statistics;
}

void fit_level(Plan& plan, const CodecCapabilities& device, std::span<const Level> levels) {
  if (levels.empty()) {
    throw Error(Cause::Settings, std::string("Downstream asks for no known level of ") +
                                     name_of(plan.codec) +
                                     ". A level is a string, as in level=(string)4.1.");
  }
  const std::span within(levels.begin(),
                         std::ranges::upper_bound(levels, device.max_level, {}, &Level::code));
  LevelRequirements requirements = level_requirements_of(plan, device);
  // The level must not follow the quality, because a new level would need a key frame.
  requirements.expected_bitrate = expected_bitrate(plan, Rate().quality);
  // A caller who names levels has certain players in mind, so room alone is no reason for the high
  // tier.
  requirements.may_use_high_tier = false;
  std::optional<LevelChoice> choice = choose_among(within, requirements);
  if (plan.may_use_high_tier) {
    requirements.may_use_high_tier = true;
    requirements.expected_bitrate = 0;
    if (const auto either = choose_among(within, requirements); either && either->high_tier)
      choice = either;
  }
  if (choice) {
    plan.level = choice->level->code;
    plan.high_tier = choice->high_tier;
    return;
  }
  const Level& last = levels.back();
  requirements.high_tier |= plan.may_use_high_tier && last.high_tier_rate > 0;
  throw Error(Cause::Settings,
              std::string("Downstream asks for ") + name_of(plan.codec) + " level " + last.name +
                  ", which " +
                  (last.code > device.max_level ? "is beyond the device"
                                                : exceeded_level_limit(last, requirements)) +
                  ".");
}

void complete_rate(Plan& plan, const CodecCapabilities& device) {
  Rate& rate = plan.settings.rate;
  if (rate.bitrate == 0) return;
  if (rate.max_bitrate == 0) {
    const Level& level = level_of(plan.codec, plan.level.value_or(device.max_level));
    const unsigned allowed =
        std::min(max_bitrate_of(level, level_requirements_of(plan, device)), device.max_bitrate);
    rate.max_bitrate = std::max(rate.bitrate, std::min(2 * rate.bitrate, allowed));
  }
  if (rate.vbv_size == 0 && device.vbv_size) {
    const unsigned buffers_per_second = plan.settings.tune == Tune::LowLatency ? 4 : 1;
    rate.vbv_size = (rate.max_bitrate + buffers_per_second - 1) / buffers_per_second;
    widen_vbv(rate, plan.frame_rate);
  }
}

void widen_vbv(Rate& rate, Ratio frame_rate) {
  const auto frame = uint64_t{rate.bitrate} * frame_rate.denominator / frame_rate.numerator;
  rate.vbv_size = std::clamp<uint64_t>(frame, rate.vbv_size, kMaxRate);
}

}  // namespace gstgpu::encoder
