#include "gst/gpu/encoder/delay.h"

namespace gstgpu::encoder {

unsigned max_automatic_delay(Ratio frame_rate) {
  // More frames gain little, and each takes memory.
  constexpr int64_t kMaxFrames = 23;
  return std::min(kMaxFrames,
                  int64_t{2} * frame_rate.numerator / (int64_t{3} * frame_rate.denominator));
}

void resolve_delay(Plan& plan, const CodecCapabilities& device, bool is_live,
                   unsigned max_b_frames) {
  Settings& settings = plan.settings;
  const bool only_key_frames = settings.gop_size == 0 || settings.gop_size == 1;
  const bool may_wait = !is_live && settings.tune != Tune::LowLatency && !settings.intra_refresh &&
                        !only_key_frames && settings.b_frames != 0;
  const unsigned delay = may_wait ? max_automatic_delay(plan.frame_rate) : 0;

  unsigned possible = info_of(plan.profile).b_frames ? device.max_b_frames : 0;
  if (settings.gop_size >= 2) possible = std::min<unsigned>(possible, settings.gop_size - 2);
  if (settings.b_frames == kAutomatic) {
    // These fill a pyramid, and leave the lookahead at least a whole group.
    const unsigned wanted = delay >= 15 ? 7 : delay >= 7 ? 3 : delay >= 3 ? 1 : 0;
    settings.b_frames = std::min({wanted, possible, max_b_frames});
  }
  if (settings.lookahead == kAutomatic) {
    const unsigned rest = delay - std::min({settings.b_frames, possible, delay});
    settings.lookahead = delay < 2 ? 0 : std::min(rest, device.max_lookahead);
  }
}

Settings without_automatic_delay(Settings settings) {
  if (settings.b_frames == kAutomatic) settings.b_frames = 0;
  if (settings.lookahead == kAutomatic) settings.lookahead = 0;
  return settings;
}

}  // namespace gstgpu::encoder
