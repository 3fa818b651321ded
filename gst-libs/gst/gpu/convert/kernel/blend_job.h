// The argument of the kernel that blends overlays into a frame.
#pragma once

#include "gst/gpu/convert/kernel/job.h"

namespace gstgpu::convert {

// The part of an overlay that lies within the frame. Each pixel has four bytes.
struct BlendLayer {
  const uint8_t* pixels;
  int stride;
  int x, y, width, height;
  float opacity;
  bool is_premultiplied;
};

// A component of the frame. `data` is its first sample, and is null if the frame lacks it.
struct BlendTarget {
  uint8_t* data;
  int stride, step, rows;
  // The log2 of the distance between samples, in pixels.
  int log_spacing[2];
  int shift;
  uint32_t mask;
  // A value in [0, 1] is stored as value * scale + bias.
  float scale, bias;
};

inline constexpr int kMaxLayers = 32;

// Each row of the grid blends one layer, so the layers must not overlap.
struct BlendJob {
  SampleType type;
  bool has_fields;
  BlendTarget targets[4];
  // Which byte of an overlay's pixel holds each of its components. The last is alpha.
  int offsets[4];
  // These take an overlay's codes to the frame's values, as the members of ColourPlan do.
  float transform[3][4];
  bool linearises;
  LinearLight linear_light;
  float after_linear_light[3][4];
  BlendLayer layers[kMaxLayers];
};

}  // namespace gstgpu::convert
