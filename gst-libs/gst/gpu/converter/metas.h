// Carries a buffer's metas and field flags through a converter.
#pragma once

#include "gst/gpu/convert/geometry.h"

namespace gstgpu::converter {

// Copies the metas of `input` that are still true to `output`, and moves their coordinates with the
// picture. It also updates the field flags.
void carry_metas(GstBuffer* input, const GstVideoInfo& from, GstBuffer* output,
                 const GstVideoInfo& to, const convert::Geometry& geometry);

// Clears the field flags.
void mark_progressive(GstBuffer* buffer);

}  // namespace gstgpu::converter
