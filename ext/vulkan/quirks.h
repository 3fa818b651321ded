// Where Mesa's drivers do not do what their capabilities say.
#pragma once

#include "profile_limits.h"

namespace gstgpu::vulkan {

// Returns why a profile that the driver offers would give a broken stream, or null.
const char* flaw_in(const Gpu& gpu, const VideoProfile& profile);

// Corrects the limits that the driver reported, and notes each correction in Limits::quirks.
void apply_quirks(Limits& limits, const Gpu& gpu, Codec codec);

}  // namespace gstgpu::vulkan
