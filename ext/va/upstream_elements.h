// The elements of GStreamer's va plugin, which do the work that the probe finds.
#pragma once

#include "gst/gpu/info/report.h"

namespace gstgpu::va {

// Sets each ability's element, and says why if a working node has none.
void name_elements(info::Device& device);

}  // namespace gstgpu::va
