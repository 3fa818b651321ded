// Decodes one track.
#pragma once

#include "pipeline.h"

namespace gstgpu::transcode {

// Adds a queue and a decodebin, and returns the queue. `on_decoder` gets each decoder that is
// tried, and `on_output` the pad of the decoded track, which has caps.
GstElement* add_decoder(Pipeline& pipeline, std::function<void(GstElement*)> on_decoder,
                        std::function<void(GstPad*)> on_output);

// Makes a packet that does not decode an error. Decoders otherwise drop it without a word.
void refuse_errors(GstElement* decoder);

// Whether the message is from an element that add_decoder() has added.
bool is_from_decoder(GstMessage* message);

// Returns the decoder behind a decoded pad, or null if the track was raw.
ElementRef decoder_behind(GstPad* output);

}  // namespace gstgpu::transcode
