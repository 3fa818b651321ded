// Builds the caps of gpunvdec's source pad.
#pragma once

#include "gst/gpu/decoder/session.h"

namespace gstgpu::nvdec {

// Returns caps for a picture in system memory. What the input caps say comes first, since a
// container's tags override the stream's; the stream fills the gaps.
CapsRef output_caps(const GstCaps* input, const Picture& picture, const SequenceInfo& sequence);

}  // namespace gstgpu::nvdec
