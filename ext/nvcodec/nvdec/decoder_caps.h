// Capabilities as GStreamer caps.
#pragma once

#include "capabilities.h"
#include "gst/gpu/decoder/session.h"

namespace gstgpu::nvdec {

// The streams that decode with nothing lost, which is what autoplugging should see.
CapsRef sink_caps(const Capabilities& capabilities);
CapsRef source_caps(const Capabilities& capabilities);

// For gst_gpu_query_capabilities().
void describe(info::Report& report);

// Stands in for a GPU in the pad templates when there is none.
Capabilities every_capability();

// Why a stream with these caps cannot be decoded, or nothing if it may be. Beyond sink_caps() it
// lets in JPEG whose chroma the driver reduces.
std::optional<std::string> refusal(const Capabilities& capabilities, GstCaps* caps);

// The format of the frames. `rgb` says that the three planes are green, blue and red.
GstVideoFormat output_format(const Capability& capability, bool rgb);

}  // namespace gstgpu::nvdec
