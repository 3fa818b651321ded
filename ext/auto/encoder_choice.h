// Which encoder gpuenc uses.
#pragma once

#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu {

struct EncoderCandidate {
  const char* factory;
  const char* media_type;
  bool hardware;
  // The elements from raw video to a parsed stream, as for gst-launch.
  const char* chain;
};

struct EncoderChoice {
  // Null when none opens.
  const EncoderCandidate* chosen = nullptr;
  // Each one that came before it on the list: its name and why it did not work.
  std::vector<std::pair<std::string, std::string>> skipped;
};

// The first encoder that gives a format of `downstream` and really encodes a frame here.
EncoderChoice choose_encoder(const GstCaps* downstream);

// A bin with the candidate's chain, and ghost pads, for frames that come as `upstream` says.
ElementRef make_chain(const EncoderCandidate& candidate, const GstCaps* upstream);

}  // namespace gstgpu
