// Colour conversion in double precision, straight from the equations of ITU-T H.273.
#pragma once

#include <random>

#include "gst/gpu/codec/coded_frame.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::test {

// Random samples, in a buffer whose rows have `padding` more bytes and start `padding` bytes in.
BufferRef random_frame(GstVideoInfo info, int padding, std::mt19937& random);

// The greatest distance, in codes, of a sample of `output` from its unrounded true value.
double conversion_error(const GstVideoInfo& from, GstBuffer* input, const GstVideoInfo& to,
                        GstBuffer* output);

struct ConversionCase {
  CapsRef from;
  CapsRef to;
  int padding;
};

// Formats, sizes, matrices, ranges, chroma sites and interlacing, drawn at random.
ConversionCase random_conversion(std::mt19937& random);
GstVideoInfo info_of(const CapsRef& caps);

}  // namespace gstgpu::test
