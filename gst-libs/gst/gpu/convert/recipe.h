// One conversion as passes over the output's components, whichever kernel and tile make them.
#pragma once

#include "gst/gpu/convert/colours.h"
#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/geometry.h"
#include "gst/gpu/convert/taps.h"

namespace gstgpu::convert {

// A field is 0 for the top one, or 1.
inline constexpr int kWholeFrame = -1;

inline constexpr int kAlpha = GST_VIDEO_COMP_A;

inline bool is_float(Kind kind) {
  return kind == Kind::Half || kind == Kind::Float;
}

// All pairs are along the input's axes.
using Pair = std::array<int, 2>;

struct Recipe {
  struct Source {
    Component component;
    Field field;
    // They start at the first sample of the picture.
    std::array<Line, 2> lines;
    std::array<float, 3> weights;
  };
  struct Step {
    // All of it but what depends on the tile.
    Pass pass;
    std::vector<Component> targets;
    Pair spacing;
    Pair frame;
    std::vector<Source> sources;
  };

  // `field` is the output's.
  Recipe(const GstVideoInfo& from, const GstVideoInfo& to, const Geometry& geometry,
         const Colours& colours, const Options& options, int field);

  Layout input;
  Layout output;
  int input_field;
  Pair frame;
  // Likewise without what depends on the tile.
  Output common{};
  bool lit;
  std::vector<Step> steps;
};

// The output's side of a job, in tiles of `tile` pixels. Its shared memory starts at `bytes`, which
// grows by as much. The passes' pictures tell where their lines start.
Output lay_out_tile(const Recipe& recipe, Pair tile, int& bytes);

Divisor divisor_of(int value);
Sweep sweep_of(int bytes, int rows);

}  // namespace gstgpu::convert
