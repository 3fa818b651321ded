#pragma once

#include "gst/gpu/convert/geometry.h"

namespace gstgpu::cuda {

// Gives `output` the metas of `input` that still hold, moved as the picture is, and the flags of
// its fields.
void carry_metas(GstBuffer* input, const GstVideoInfo& from, GstBuffer* output,
                 const GstVideoInfo& to, const convert::Geometry& geometry);

}  // namespace gstgpu::cuda
