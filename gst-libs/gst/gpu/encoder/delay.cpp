#include "gst/gpu/encoder/delay.h"

#include "gst/gpu/encoder/fit.h"

namespace gstgpu::encoder {
namespace {

// Returns the frames of delay for which another track's queue has room.
unsigned room_in_queue(int time_used, Ratio frame_rate, unsigned reorder_depth) {
  // qtdemux gives out a frame only after the audio up to its PTS. That is a whole group of pictures
  // ahead, which in our own files has 8.
  constexpr int64_t kDemuxerLead = 8;
  const int64_t frames =
      int64_t{1000 - time_used} * frame_rate.numerator / (int64_t{1000} * frame_rate.denominator);
  return std::max<int64_t>(frames - kDemuxerLead - kFramesInMuxer - reorder_depth, 0);
}

}  // namespace

unsigned max_automatic_delay(Ratio frame_rate, unsigned reorder_depth) {
  const auto frames_in = [&](int64_t numerator, int64_t denominator) {
    return numerator * frame_rate.numerator / (denominator * frame_rate.denominator);
  };
  // More frames gain little, and each takes memory.
  constexpr int64_t kMaxFrames = 23;
  // A muxer goes by the DTS, which reordering sets further back. The rest of the second is for the
  // delays of other elements.
  const int64_t muxable = frames_in(85, 100) - kFramesInMuxer - reorder_depth;
  return std::max<int64_t>(std::min({kMaxFrames, frames_in(2, 3), muxable}), 0);
}

void resolve_delay(Plan& plan, const CodecCapabilities& device, const InputTiming& timing,
                   unsigned max_b_frames) {
  Settings& settings = plan.settings;
  const bool only_key_frames = settings.gop_size == 0 || settings.gop_size == 1;
  const bool may_wait = !timing.is_live && settings.tune != Tune::LowLatency &&
                        !settings.intra_refresh && !only_key_frames && settings.b_frames != 0;
  const auto depth_with = [&](unsigned b_frames) -> unsigned {
    Settings with = settings;
    with.b_frames = b_frames;
    return b_frames < 2 ? b_frames : 1 + pyramid_levels_of(with, device);
  };
  const auto delay_with = [&](unsigned b_frames) {
    return may_wait ? max_automatic_delay(plan.frame_rate, depth_with(b_frames)) : 0;
  };
  const auto room_with = [&](unsigned b_frames) {
    return timing.queue_time_used
               ? room_in_queue(*timing.queue_time_used, plan.frame_rate, depth_with(b_frames))
               : kAutomatic;
  };

  unsigned possible = info_of(plan.profile).b_frames ? device.max_b_frames : 0;
  if (settings.gop_size >= 2) possible = std::min<unsigned>(possible, settings.gop_size - 2);
  if (settings.b_frames == kAutomatic) {
    // 7, 3 and 1 fill a pyramid. Each must leave the lookahead a whole group. B-frames gain
    // more than the lookahead does, so a short queue cuts that first.
    unsigned wanted = 7;
    while (wanted > 0 && (delay_with(wanted) < 2 * wanted + 1 || room_with(wanted) <= wanted))
      wanted /= 2;
    settings.b_frames = std::min({wanted, possible, max_b_frames});
  }
  if (settings.lookahead == kAutomatic) {
    const unsigned b_frames = std::min(settings.b_frames, possible);
    const unsigned delay = std::min(delay_with(b_frames), room_with(b_frames));
    settings.lookahead =
        delay < 2 ? 0 : std::min(delay - std::min(b_frames, delay), device.max_lookahead);
  }
}

Settings without_automatic_delay(Settings settings) {
  if (settings.b_frames == kAutomatic) settings.b_frames = 0;
  if (settings.lookahead == kAutomatic) settings.lookahead = 0;
  return settings;
}

}  // namespace gstgpu::encoder
