// Asks the drivers.
#pragma once

#include "gst/gpu/info/report.h"

namespace gstgpu::va {

inline constexpr const char* kDmaBuf = "memory:DMABuf";

// One node, or all if `path` is empty. Each pair of profile and entrypoint is an ability.
void probe(info::Report& report, const std::string& path);

}  // namespace gstgpu::va
