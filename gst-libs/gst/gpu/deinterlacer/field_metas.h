// Fits the captions and the time code of an interlaced frame to the frames that are made from it.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu::deinterlacer {

// In these functions, `output` has the metas of its input, and is made from its frame's first or
// second field.

// Leaves the field's share of a frame's captions.
void split_captions(GstBuffer* output, bool is_second);
// Adds the captions of a field that gives no frame of its own.
void append_captions(GstBuffer* field, GstBuffer* output);
// Makes the time code progressive. `at_field_rate` makes it count fields as frames.
void fit_time_code(GstBuffer* output, bool is_second, bool at_field_rate);

}  // namespace gstgpu::deinterlacer
