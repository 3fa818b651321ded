// The converter's settings. docs/gpucudaconvert.md says what each means.
#pragma once

#include <gst/video/video.h>

#include <string>
#include <vector>

namespace gstgpu::convert {

enum class Method { Nearest, Bilinear, Bicubic, Lanczos, Area };
enum class ColourMode { Auto, Exact, Matrix };

struct Options {
  Method method = Method::Bilinear;
  bool antialias = true;
  // This is never "auto" or "custom" by the time it reaches a plan.
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
  unsigned crop_left = 0;
  unsigned crop_right = 0;
  unsigned crop_top = 0;
  unsigned crop_bottom = 0;
  bool add_borders = true;
  unsigned border_colour = 0xFF000000;
  ColourMode colour_mode = ColourMode::Auto;
  bool dither = true;
  // The peak of PQ input in cd/m². Zero means unknown.
  unsigned peak_luminance = 0;
  // The normalisation of tensors. Each has no number, one for all components, or one for each.
  std::vector<double> mean{};
  std::vector<double> deviation{};
  // The elements blend this PNG file into their output. Plans take no notice of it.
  std::string logo{};
  int logo_x = 0;
  int logo_y = 0;
  double logo_alpha = 1;
  bool operator==(const Options&) const = default;
};

}  // namespace gstgpu::convert
