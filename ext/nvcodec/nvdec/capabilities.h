// What each GPU's decoder can do.
#pragma once

#include "cuvid.h"
#include "gst/gpu/cuda/context.h"

namespace gstgpu::nvdec {

// For each cudaVideoChromaFormat.
inline constexpr std::array<std::string_view, 4> kChromaNames = {"4:0:0", "4:2:0", "4:2:2",
                                                                 "4:4:4"};

struct Capability {
  Codec codec{};
  cudaVideoChromaFormat chroma{};
  int depth = 8;
  int engines = 1;
  int min_width = 0;
  int min_height = 0;
  int max_width = 0;
  int max_height = 0;
  int max_macroblocks = 0;
  // False when the driver only gives this chroma format reduced to 4:2:0.
  bool keeps_chroma = true;

  bool takes_area(int width, int height) const {
    return int64_t{width} * height / 256 <= max_macroblocks;
  }
};

using Capabilities = std::vector<Capability>;

// Null when the format is not supported.
const Capability* find(const Capabilities& capabilities, Codec codec, cudaVideoChromaFormat chroma,
                       int depth);

// Those of the context's GPU: from load_capabilities(), or else asked now.
const Capabilities& capabilities_of(const cuda::ContextRef& context);
Capabilities capabilities_of(int device);

// Those of all GPUs, one after another; none without a driver. Each question to the driver takes
// about 10 ms, so the answers are kept in GStreamer's registry.
Capabilities load_capabilities(GstPlugin* plugin);

}  // namespace gstgpu::nvdec
