// Translates a Plan into the structs that NVENC takes. This header needs no GStreamer.
#pragma once

#include "api.h"
#include "gst/gpu/encoder/plan.h"

namespace gstgpu::nvenc {

enum class Multipass { Auto, Off, Quarter, Full };
// The values are those of NV_ENC_SPLIT_ENCODE_MODE, which headers before 12.1 lack.
enum class SplitFrame { Auto = 0, On = 1, Two = 2, Three = 3, Four = 4, Off = 15 };

// The properties that only gpunvenc has.
struct Options {
  unsigned lookahead = 0;
  bool spatial_aq = false;
  unsigned aq_strength = 0;
  bool temporal_aq = false;
  Multipass multipass = Multipass::Auto;
  SplitFrame split_frame = SplitFrame::Auto;
  // This is no property: fit_options() sets it.
  bool single_slice_refresh = false;
  bool operator==(const Options&) const = default;
};

// Returns the format with interleaved chroma, or for 4:4:4 the planar one.
NV_ENC_BUFFER_FORMAT buffer_format_of(Sampling sampling);

// Returns the preset's own configuration with the plan written over it. set_rate() completes it.
NV_ENC_CONFIG make_config(const Handle& handle, const encoder::Plan& plan, const Options& options);
void set_rate(NV_ENC_RC_PARAMS& params, Codec codec, const encoder::Rate& rate,
              encoder::Warnings& warnings);
// The result points to `config`.
Padded<NV_ENC_INITIALIZE_PARAMS> make_initialize_params(const encoder::Plan& plan,
                                                        const Options& options,
                                                        NV_ENC_CONFIG& config);

}  // namespace gstgpu::nvenc
