// What the elements around a pad do with raw video, where their caps do not say so.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Whether the raw video that leaves `source` reaches a JPEG encoder, directly or through elements
// such as queue and tee. JPEG has one colour space, but its encoders take any samples, and write
// them as they are.
bool feeds_jpeg_encoder(GstPad* source);

// Whether a text overlay with a shaded background comes before `sink`, and after the last element
// that works on CUDA memory.
bool gets_shaded_text(GstPad* sink);

// Looks for an element after `source` that lets frames with the memory `feature` pass, but can do
// its job only on some formats in system memory. Returns caps for those, or null if there is none.
CapsRef caps_needed_after(GstPad* source, const char* feature, bool interlaced);

}  // namespace gstgpu
