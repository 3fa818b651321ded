// The argument of the kernels that make a frame from a field.
#pragma once

#include "gst/gpu/convert/kernel/job.h"

namespace gstgpu::convert {

// A thread interpolates this many rows, each of this many 32-bit words. A warp's threads lie side
// by side, and the warps of a block below each other.
inline constexpr int kFieldRows = 4;
inline constexpr int kFieldWords = 1;

// The fields that make a frame, in the order of time.
enum FieldInWindow { kTwoBefore, kBefore, kCurrent, kAfter, kTwoAfter, kFieldsInWindow };

struct DeinterlacePlane {
  Plane fields[kFieldsInWindow];
  Plane output;
  // The first row of the grid of blocks that works on this plane.
  int first_tile;
  // Whether the rows of all six can be accessed in runs of kFieldWords.
  bool is_aligned;
};

struct DeinterlaceJob {
  DeinterlacePlane planes[4];
  int plane_count;
  // The current field is the top one if this is 0, and the bottom one if it is 1.
  int parity;
  // This is added to all motion. A large value makes the kernel use the current field alone.
  float min_motion;
  // A large value makes it take no detail from the fields before and after, if one stands in for
  // the other and so hides their change.
  float min_distrust;
  // The largest code, and the factor by which codes are stored.
  float max_code;
  uint32_t multiplier;
  // The bits of a word that hold codes, where samples take 16 bits.
  uint32_t mask;
};

}  // namespace gstgpu::convert
