#pragma once

#include "gst/gpu/encoder/plan.h"
#include "video_profile.h"

namespace gstgpu::d3d12 {

using Codecs = std::vector<encoder::CodecCapabilities>;

// Empty for a device that does not encode.
Codecs capabilities_of(const Device& device);

}  // namespace gstgpu::d3d12
