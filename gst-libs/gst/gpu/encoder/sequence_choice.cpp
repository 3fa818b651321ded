#include "gst/gpu/encoder/sequence_choice.h"

#include "gst/gpu/encoder/fit.h"

namespace gstgpu::encoder {

Sequence choose_sequence(const Plan& plan, const CodecCapabilities& device,
                         const SequenceWishes& wishes, Notices& notices) {
  const Settings& settings = plan.settings;
  LevelDemand demand = demand_of(plan, device);
  demand.size = round_up(demand.size, wishes.alignment);
  const Level* level = &level_of(plan.codec, plan.level.value_or(0));
  if (!plan.level) {
    const LevelChoice choice = choose_level(demand, device.max_level);
    level = choice.level;
    demand.high_tier = choice.high_tier;
    if (const std::string problem = shortfall(*level, demand); !problem.empty()) {
      notices.push_back("The stream is beyond the device's highest level, " +
                        std::string(level->name) + ", which " + problem + ".");
    }
  }

  int references = static_cast<int>(std::max(settings.ref_frames, 1U));
  const int wished = std::min(wishes.references, static_cast<int>(device.max_ref_frames));
  for (++demand.references;
       settings.ref_frames == 0 && references < wished && shortfall(*level, demand).empty();
       ++demand.references) {
    ++references;
  }
  const bool endless = settings.intra_refresh || settings.gop_size == kInfiniteGop;
  return {plan.profile,
          level->code,
          demand.high_tier,
          plan.sampling.depth,
          plan.size,
          plan.variable_frame_rate ? Ratio{} : plan.frame_rate,
          plan.pixel_aspect,
          plan.colour,
          {endless ? 0 : settings.gop_size, static_cast<int>(settings.b_frames), settings.b_pyramid,
           references, std::min(references, wishes.max_b_references)}};
}

bool level_allows(const Sequence& sequence, const Rate& rate) {
  return peak_of(rate) <= max_bit_rate(level_of(info_of(sequence.profile).codec, sequence.level),
                                       {sequence.profile, sequence.high_tier, {}, {}, 0});
}

}  // namespace gstgpu::encoder
