// Chooses the B-frames and the lookahead that the user has left automatic. This header needs no
// GStreamer.
#pragma once

#include "gst/gpu/encoder/plan.h"

namespace gstgpu::encoder {

// mp4mux writes a frame only when it has this many more.
inline constexpr int kFramesInMuxer = 2;

// What the input's caps do not say about its timing. The automatic delay depends on it.
struct InputTiming {
  bool is_live = false;
  // This stands in if the caps have no frame rate.
  std::optional<Ratio> guessed_frame_rate{};
  // If another track's queue holds only a second, upstream's latency has used this many
  // milliseconds of it.
  std::optional<int> queue_time_used{};
};

// Returns the most later frames that a frame may wait for by default. A default queue holds one
// second, and a muxer stalls if the queue of another track fills while it waits for video.
unsigned max_automatic_delay(Ratio frame_rate, unsigned reorder_depth);

// Replaces each kAutomatic in the plan's settings by a number that fit_settings() does not change.
// The automatic number of B-frames is at most `max_b_frames`.
void resolve_delay(Plan& plan, const CodecCapabilities& device, const InputTiming& timing,
                   unsigned max_b_frames);

// Returns the settings for an encoder that has no automatic choice, where kAutomatic means none.
Settings without_automatic_delay(Settings settings);

}  // namespace gstgpu::encoder
