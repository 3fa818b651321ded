// Chooses a converter's output caps among those that downstream allows.
#pragma once

#include <gst/video/video.h>

#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::converter {

// Returns the member of `candidates` that is closest to the fixed `input`, apart from the changes
// that `options` ask for. Throws Cause::Settings.
CapsRef choose_output(GstCaps* input, GstCaps* candidates, const convert::Options& options,
                      bool prefers_cuda);

// Restricts `candidates` to the colour space of JPEG, unless they rule that out.
CapsRef in_jpeg_colours(GstCaps* candidates);

// Returns those of `candidates` that a later filter, which works on `needed`, can use, or else all.
CapsRef narrowed_for_filter(GstCaps* candidates, GstCaps* needed, const GstVideoFormatInfo& input);

}  // namespace gstgpu::converter
