// Tells the user why a GPU does not encode, and what to do about it.
#pragma once

#include "gpu.h"

namespace gstgpu::vulkan {

// The environment variables with which any release of Mesa switches its encoders on or off.
inline constexpr const char* kMesaSwitches =
    "RADV_PERFTEST:RADV_EXPERIMENTAL:RADV_DEBUG:ANV_VIDEO_ENCODE:ANV_DEBUG";

// Returns whole sentences, for a GPU in which no profile can be used.
std::string obstacle_of(const Gpu& gpu);

}  // namespace gstgpu::vulkan
