#include "gst/gpu/encoder/sequence_choice.h"

#include <climits>

#include "gst/gpu/encoder/cbr_buffer.h"
#include "gst/gpu/encoder/fit.h"

namespace gstgpu::encoder {

std::vector<CodecCapabilities> planned_capabilities() {
  std::vector<CodecCapabilities> codecs;
  for (const auto& [profile, depth] : kPlannedProfiles) {
    const Codec codec = info_of(profile).codec;
    if (codecs.empty() || codecs.back().codec != codec) {
      codecs.push_back({.codec = codec,
                        .profiles = {},
                        .min_size = {16, 16},
                        .max_size = {16384, 16384},
                        .max_level = INT_MAX,
                        .rate_controls = {},
                        .max_b_frames = 7,
                        .max_ref_frames = UINT_MAX,
                        .pyramid_levels = 1,
                        .intra_refresh = true,
                        .vbv_size = true,
                        .qp_maps = true});
    }
    codecs.back().profiles.add(profile);
    codecs.back().max_depth = depth;
  }
  return codecs;
}

Sequence choose_sequence(const Plan& plan, const CodecCapabilities& device,
                         const SequencePreferences& preferences, Warnings& warnings) {
  Plan fitted = plan;
  Settings& settings = fitted.settings;
  // A refreshed region must not refer to older pictures.
  if (settings.intra_refresh) {
    limit_setting(warnings, "ref-frames", settings.ref_frames, 1, "intra-refresh is on");
    settings.ref_frames = 1;
  }
  LevelRequirements requirements = level_requirements_of(fitted, device);
  requirements.size = round_up(requirements.size, preferences.alignment);
  const Level* level = &level_of(plan.codec, plan.level.value_or(0));
  if (!plan.level) {
    fitted.size = requirements.size;
    const LevelChoice choice = level_choice_of(fitted, device);
    level = choice.level;
    requirements.high_tier = choice.high_tier;
    if (const std::string problem = exceeded_level_limit(*level, requirements); !problem.empty()) {
      warnings.push_back("The stream is beyond the device's highest level, " +
                         std::string(level->name) + ", which " + problem + ".");
    }
  }

  // The output times of an HRD take one more frame buffer with a pyramid (see h264_headers()). If
  // the level has none, the pyramid's deepest references make way.
  const std::optional<Hrd> hrd = hrd_of(plan, device);
  int pyramid_levels = pyramid_levels_of(settings, device);
  if (hrd && pyramid_levels > 0) {
    ++requirements.references;
    if (!exceeded_level_limit(*level, requirements).empty()) {
      --requirements.references;
      --pyramid_levels;
    }
  }

  int references = static_cast<int>(std::max(settings.ref_frames, 1U));
  const int preferred = std::min(preferences.references, static_cast<int>(device.max_ref_frames));
  for (++requirements.references; settings.ref_frames == 0 && references < preferred &&
                                  exceeded_level_limit(*level, requirements).empty();
       ++requirements.references) {
    ++references;
  }
  const bool endless = settings.intra_refresh || settings.gop_size == kInfiniteGop;
  return {plan.profile,
          level->code,
          requirements.high_tier,
          plan.sampling.depth,
          plan.size,
          plan.variable_frame_rate ? Ratio{} : plan.frame_rate,
          plan.pixel_aspect,
          plan.colour,
          {endless ? 0 : settings.gop_size, static_cast<int>(settings.b_frames), pyramid_levels,
           references, std::min(references, preferences.max_b_references)},
          hrd,
          plan.padding};
}

Pacing planned_pacing_of(const Plan& plan) {
  const unsigned b_frames = plan.settings.b_frames;
  const GopStructure gop{.b_frames = static_cast<int>(b_frames),
                         .pyramid_levels = plan.settings.b_pyramid ? 1 : 0};
  // One group is encoded while the next is uploaded.
  return {.delay = b_frames,
          .reorder_depth = plan.codec == Codec::Av1 ? 0U : gop.reorder_depth(),
          .capacity = 2 * (b_frames + 1) + 2};
}

int constant_qp_of(const Rate& rate, PictureType type, bool is_reference) {
  // The more pictures inherit from one, the more its bits are worth.
  int offset = 0;
  if (rate.mode == RateControl::ConstantQuality) {
    if (type == PictureType::Idr) offset = -3;
    if (type == PictureType::B) offset = is_reference ? 1 : 2;
  }
  return std::clamp<int>(static_cast<int>(rate.quality) + offset, static_cast<int>(rate.qp_min),
                         static_cast<int>(rate.qp_max));
}

bool level_allows(const Sequence& sequence, const Rate& rate) {
  return peak_bitrate_of(rate) <=
         max_bitrate_of(level_of(info_of(sequence.profile).codec, sequence.level),
                        {sequence.profile, sequence.high_tier, {}, {}, 0});
}

}  // namespace gstgpu::encoder
