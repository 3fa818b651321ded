#pragma once

#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::cuda {

// The member of `candidates` that changes the fixed `input` least, beyond what `options` ask for.
// Throws Cause::Settings.
CapsRef choose_output(GstCaps* input, GstCaps* candidates, const convert::Options& options,
                      bool prefers_cuda);

}  // namespace gstgpu::cuda
