// Initialisation parameters, checked against the header's rules and the GPU's capabilities.
#pragma once

#include "gpu.h"

namespace nvenc_simulator {

struct Setup {
  Codec codec{};
  std::string profile;  // of H.264, as x264 names it
  int width = 0;
  int height = 0;
  int chroma = 1;
  int input_depth = 8;
  int depth = 8;
  uint32_t level = 0;
  bool high_tier = false;
  uint32_t rate_numerator = 30;
  uint32_t rate_denominator = 1;
  uint32_t display_width = 0;
  uint32_t display_height = 0;
  NV_ENC_CONFIG_H264_VUI_PARAMETERS vui{};

  uint32_t idr_period = 0;
  int b_frames = 0;
  bool b_pyramid = false;
  int lookahead = 0;
  int intra_refresh_period = 0;
  int references = 0;
  int slices = 1;
  bool lossless = false;
  bool delimiters = false;
  bool headers = true;
  bool repeat_headers = false;
  bool block_statistics = false;
  bool filler = false;
  // The slow presets leave remnants of earlier frames in long runs of B-frames without a reference.
  bool spoils_b_frames = false;
  NV_ENC_RC_PARAMS rate{};

  int block_size() const { return codec == Codec::H264 ? 16 : codec == Codec::H265 ? 32 : 64; }
  int block_columns() const { return (width + block_size() - 1) / block_size(); }
  int blocks() const { return block_columns() * ((height + block_size() - 1) / block_size()); }
  int chroma_width() const { return chroma == 3 ? width : width / 2; }
  int chroma_height() const { return chroma == 1 ? height / 2 : height; }
};

Setup read_setup(const NV_ENC_INITIALIZE_PARAMS& params, const Gpu& gpu, ApiVersion version);

// Returns the parameters as "name=value" words, for comparing clients.
std::string describe(const NV_ENC_INITIALIZE_PARAMS& params, Codec codec);

}  // namespace nvenc_simulator
