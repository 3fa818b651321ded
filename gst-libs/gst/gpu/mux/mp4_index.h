// Finishes the index of an MP4 or QuickTime file that GStreamer's muxer has written.
#pragma once

#include <map>

#include "gst/gpu/mux/audio_encoder.h"
#include "gst/gpu/mux/storage.h"

namespace gstgpu::mux {

// Moves the index from the end of the file to its start, so that a player can begin before it has
// the whole file. The muxer's own way needs a second file, and it cannot skip an encoder's priming,
// which this does by the edit lists. The keys of `primings` are track IDs.
void finish_mp4_index(Storage& file, const std::map<uint32_t, Priming>& primings);

}  // namespace gstgpu::mux
