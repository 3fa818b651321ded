// The size and pixel aspect ratio of a converter's output.
#pragma once

#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/geometry.h"

namespace gstgpu::converter {

// A frame's size in pixels, and its pixel aspect ratio.
struct FrameShape {
  Size size;
  Ratio par;

  // The display aspect ratio.
  double aspect() const { return 1.0 * size.width * par.numerator / size.height / par.denominator; }
  bool operator==(const FrameShape&) const = default;
};

// Returns the input's shape after the crop and the rotation.
FrameShape natural_shape(const GstVideoInfo& input, const convert::Options& options);

// Returns the nearest shape to `natural` that `choices` allows. It keeps the display aspect ratio
// by adjusting a side if one is open, and else the pixel aspect ratio. An adjusted side is a
// multiple of `unit`.
FrameShape choose_shape(const FrameShape& natural, const GstStructure* choices, int unit);

// Returns `wanted` for square pixels. A side of 0 follows from `natural`, as in choose_shape().
Size completed_size(const FrameShape& natural, Size wanted, int unit);

// Ranks a change of shape: 0 for none, 1 for another size, 2 for another pixel aspect ratio, and 3
// for another display aspect ratio, which needs borders.
int difference(const FrameShape& natural, const FrameShape& chosen);

}  // namespace gstgpu::converter
