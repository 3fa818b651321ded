// Filters along one axis.
#pragma once

#include <vector>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/convert/options.h"

namespace gstgpu::convert {

// Where a row of output samples lies among those of an input component.
struct Line {
  double first;
  double ratio;
  // Those that may be read.
  Range samples;
  // Else only the chroma grids differ.
  bool scaled;

  double at(int index) const { return first + index * ratio; }
};

struct Taps {
  int first;
  std::vector<double> weights;
};

// For a line that is not scaled. They may reach beyond its samples, where the edge repeats.
Taps chroma_taps(const Line& line, int index);

// These stay within its samples.
Taps taps_within(const Line& line, int index, const Options& options);

}  // namespace gstgpu::convert
