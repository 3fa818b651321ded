#include "level.h"

#include <cmath>

#include "gst/gpu/encoder/fit.h"

namespace gstgpu::nvenc {

encoder::Plan with_level(encoder::Plan plan, const encoder::CodecCapabilities& device) {
  if (plan.level || plan.settings.rate.mode == encoder::RateControl::ConstantQp) return plan;
  // The driver checks a level against the coded size, and against the frame rate that it is given,
  // even if that is a guess.
  encoder::Plan coded = plan;
  coded.size = round_up(plan.size, {device.block_size, device.block_size});
  coded.variable_frame_rate = false;
  const LevelChoice choice = encoder::level_choice_of(coded, device);
  coded.high_tier = choice.high_tier;
  if (exceeded_level_limit(*choice.level, encoder::level_requirements_of(coded, device)).empty()) {
    plan.level = choice.level->code;
    plan.high_tier = choice.high_tier;
  }
  return plan;
}

unsigned usable_bitrate_of(const encoder::Plan& plan) {
  if (!plan.level) return encoder::kMaxRate;
  const LevelRequirements requirements{
      plan.profile, plan.high_tier, {}, {}, 0, 0, usable_bitrate_fraction(plan.codec)};
  return std::min(max_bitrate_of(level_of(plan.codec, *plan.level), requirements),
                  encoder::kMaxRate);
}

encoder::Rate driver_rate_of(encoder::Rate rate, const encoder::Plan& plan) {
  const unsigned usable = usable_bitrate_of(plan);
  if (rate.is_open_ended() && plan.level) rate.max_bitrate = usable;
  if (rate.frame_rate.numerator != 0) {
    const double factor = 1.0 * plan.frame_rate.numerator / plan.frame_rate.denominator *
                          rate.frame_rate.denominator / rate.frame_rate.numerator;
    for (unsigned* kbits : {&rate.bitrate, &rate.max_bitrate})
      *kbits = static_cast<unsigned>(std::min<double>(std::ceil(*kbits * factor), usable));
    // The base class widens the VBV to hold one of the slower frames.
    rate.vbv_size = std::min(rate.vbv_size, std::max(usable, plan.settings.rate.vbv_size));
    rate.frame_rate = {};
  }
  // With a higher peak, the driver is reported to ignore the quality of AV1.
  constexpr unsigned kMaxAv1Peak = 624'000;
  if (plan.codec == Codec::Av1 && rate.mode == encoder::RateControl::ConstantQuality)
    rate.max_bitrate = std::min(rate.max_bitrate, kMaxAv1Peak);
  return rate;
}

}  // namespace gstgpu::nvenc
