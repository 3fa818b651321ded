// Decodes one track.
#pragma once

#include "pipeline.h"

namespace gstgpu::transcode {

// Adds a queue and a decodebin, and returns the queue. `on_output` gets the pad of the decoded
// track, which has caps. Unless `tolerates_damage`, a packet that does not decode is an error.
GstElement* add_decoder(Pipeline& pipeline, bool tolerates_damage,
                        std::function<void(GstPad*)> on_output);

// Whether the message is from an element that add_decoder() has added.
bool is_from_decoder(GstMessage* message);

// Returns the factory name of the decoder behind a decoded pad, or "" if the track was raw.
std::string decoder_behind(GstPad* output);

}  // namespace gstgpu::transcode
