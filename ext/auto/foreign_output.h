// Gives the output of a foreign encoder what that of our own encoders has: the colour description,
// the HDR metadata, durations and statistics.
#pragma once

#include "gst/gpu/encoder/totals.h"
#include "input_caps.h"

namespace gstgpu {

// `encoder` must put out whole frames, and H.264 and H.265 as a byte stream. `totals` must outlive
// it.
void complete_foreign_output(GstElement* encoder, Codec codec, const InputFormat& input,
                             encoder::Totals& totals);

// Makes `parser` keep the durations of its input. It would derive them from the frame rate, and
// without one leave them out.
void keep_durations(GstElement* parser);

}  // namespace gstgpu
