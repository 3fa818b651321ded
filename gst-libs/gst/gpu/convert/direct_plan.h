// Fits a recipe to the direct kernels.
#pragma once

#include "gst/gpu/convert/launch.h"
#include "gst/gpu/convert/recipe.h"

namespace gstgpu::convert {

// Where a channel starts in a frame.
struct Binding {
  int plane = 0;
  int byte = 0;
  int row = 0;
  int alignment = 1;
  // 1, or -1 to run upwards from the last row, or 0 for a channel with no weight.
  int direction = 0;
};
using Bindings = std::array<Binding, 4>;

struct DirectPlan {
  // Completes a copy of `launch`. False if the planes are not aligned.
  bool bind(const Planes& from, const Planes& to, Launch& copy) const;

  Launch launch;
  Bindings input;
  Bindings output;
};

// Each gives none if those kernels cannot do it.
std::optional<DirectPlan> plan_patches(const Recipe& recipe);
std::optional<DirectPlan> plan_bilinear(const Recipe& recipe, const Options& options);

}  // namespace gstgpu::convert
