// The command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gst/gpu/core/geometry.h"

namespace gstgpu::transcode {

enum class AudioMode { Keep, Encode, None };

struct Options {
  // The inputs, and then the output or its folder. They are bytes in no known encoding.
  std::vector<std::string> paths;
  // An empty string leaves the choice to gpuenc, or for `format` to the output's name.
  std::string codec;
  std::string preset;
  std::string format;
  std::optional<int> quality;
  std::optional<int> kbit_per_second;
  // A side of 0 follows from the other one, or from the input.
  Size size;
  // "frame", "field" or "off".
  std::string deinterlace = "frame";
  bool sdr = false;
  AudioMode audio = AudioMode::Keep;
  int jobs = 1;
  bool overwrite = false;
  bool salvage = false;
  bool quiet = false;
  bool verbose = false;
  bool help = false;
  bool version = false;
};

// Throws Status::Usage.
Options parse_options(int argc, char** argv);

const char* help_text();

}  // namespace gstgpu::transcode
