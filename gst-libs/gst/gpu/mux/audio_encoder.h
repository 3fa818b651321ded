// Encodes raw audio for a container.
#pragma once

#include "gst/gpu/mux/containers.h"

namespace gstgpu::mux {

// The samples that an encoder puts before its input without allowing for them in its timestamps.
struct Priming {
  int samples = 0;
  int sample_rate = 1;
};

struct AudioEncoder {
  // A bin with the pads "sink" and "src". It takes raw audio of any format.
  ElementRef bin;
  // Pass this to Muxer::add_audio(), or the sound is late.
  Priming priming;
};

// The rate and the channels are those of the input. A rate that the codec lacks becomes 48 kHz.
// Throws Cause::MissingPlugin.
AudioEncoder make_audio_encoder(const Container& container, int sample_rate, int channels);

// Returns the speakers that a WAV or FLAC file with 1 to 8 channels has, as a channel-mask for
// caps.
guint64 default_channel_mask(int channels);

}  // namespace gstgpu::mux
