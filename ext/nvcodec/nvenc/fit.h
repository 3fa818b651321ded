// Fits a plan and gpunvenc's own properties to what NVENC can do. This header needs no GStreamer.
#pragma once

#include "api.h"
#include "gst/gpu/encoder/plan.h"
#include "parameters.h"

namespace gstgpu::nvenc {

// These two return the nearest values that work, with a warning for each change.
Options fit_options(Options options, const Handle& handle, const encoder::Plan& plan,
                    encoder::Warnings& warnings);
encoder::Plan with_safe_preset(encoder::Plan plan, encoder::Warnings& warnings);

}  // namespace gstgpu::nvenc
