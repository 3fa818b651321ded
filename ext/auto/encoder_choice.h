// Which encoder gpuenc uses.
#pragma once

#include <functional>
#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu {

enum class EncoderKind { Ours, OtherHardware, Software };

struct EncoderCandidate {
  std::string factory;
  // As caps.
  std::string codecs;
  EncoderKind kind;
  // Caps that its input has to fit, if any.
  const char* input = nullptr;
  // Of another plugin's hardware encoder, which has an element for each.
  int device = 0;
  // Of a VA-API encoder.
  std::string driver{};
  // It gives way to software for input that it does not take as it is.
  bool is_narrow = false;
};

struct EncoderChoice {
  // Null when none opens.
  std::shared_ptr<const EncoderCandidate> chosen;
  // Each one that came before it on the list: its name and why it did not work.
  std::vector<std::pair<std::string, std::string>> skipped;
};

// Gives an encoder the user's settings. It may throw.
using ConfigureEncoder = std::function<void(const EncoderCandidate&, GstElement*)>;

// The first encoder that gives a format of `downstream` and really encodes a frame here.
EncoderChoice choose_encoder(const GstCaps* downstream, const ConfigureEncoder& configure);

// What a narrow encoder would lose of the input although downstream takes it, or nothing.
std::string what_software_keeps(const GstVideoInfo& input, const GstCaps* downstream);

// A bin with ghost pads, from frames that come as `upstream` says to a parsed stream.
ElementRef make_chain(const EncoderCandidate& candidate, const GstCaps* upstream,
                      const GstCaps* downstream);
// Within a chain, or a bin that holds one.
ElementRef encoder_in(GstElement* bin);

}  // namespace gstgpu
