// What is known of a picture, from our reading of the stream and from the driver's.
#pragma once

#include "decoder.h"
#include "gst/gpu/decoder/session.h"

namespace gstgpu::nvdec {

// Throws Cause::Unsupported, naming the limit.
const Capability& capability_for(const Capabilities& capabilities, Codec codec,
                                 const CUVIDEOFORMAT& format);

// For MPEG-1, MPEG-2 and VP8 the driver's size can fall short of the last macroblock.
Size coded_size_of(Codec codec, const CUVIDEOFORMAT& format, const SequenceFacts& sequence);

// The driver's display area has no left or top edge and is rounded to even, so it is the last
// resort.
Rect visible_area(Codec codec, const SequenceFacts& sequence, const CUVIDEOFORMAT& format,
                  const CUVIDPICPARAMS& picture);

Presentation presentation_of(Codec codec, const SequenceFacts& sequence,
                             const CUVIDEOFORMAT& format);

// GstVideoBufferFlags for a picture of an interlaced sequence.
unsigned field_flags(const CUVIDPARSERDISPINFO& display);

}  // namespace gstgpu::nvdec
