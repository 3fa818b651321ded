#include "gst/gpu/converter/properties.h"

#include "gst/gpu/convert/formats.h"

namespace gstgpu::converter {
namespace {

using convert::Options;

GType method_type() {
  static constexpr GEnumValue kValues[] = {{0, "The nearest sample", "nearest"},
                                           {1, "Linear along each axis", "bilinear"},
                                           {2, "Catmull-Rom", "bicubic"},
                                           {3, "Lanczos with three lobes", "lanczos"},
                                           {4, "The mean of the area that a pixel covers", "area"},
                                           {}};
  return g_enum_register_static("GstGpuScaleMethod", kValues);
}

GType colour_mode_type() {
  static constexpr GEnumValue kValues[] = {
      {0, "Convert to and from HDR, wide gamuts and linear light", "auto"},
      {1, "Convert every difference of primaries or transfer function", "exact"},
      {2, "Convert only matrix and range", "matrix"},
      {}};
  return g_enum_register_static("GstGpuColorMode", kValues);
}

PropertyTable<Options> make_table() {
  PropertyTable<Options> table;
  table.add_enum("method", "Method", "The filter for scaling", &Options::method, method_type());
  table.add_bool("antialias", "Anti-alias",
                 "Widen the filter when shrinking, so that every pixel counts",
                 &Options::antialias);
  for (const auto& [name, nick, member] :
       {std::tuple{"crop-left", "Crop left", &Options::crop_left},
        {"crop-right", "Crop right", &Options::crop_right},
        {"crop-top", "Crop top", &Options::crop_top},
        {"crop-bottom", "Crop bottom", &Options::crop_bottom}}) {
    table.add_number(name, nick,
                     "Pixels to crop from that side of the input, before any rotation or flip",
                     member, 0, convert::kMaxSide);
  }
  table.add_bool("add-borders", "Add borders",
                 "Add borders to keep the display aspect ratio, instead of stretching the picture",
                 &Options::add_borders);
  table.add_number("border-color", "Border color", "The color of the borders, as 0xAARRGGBB",
                   &Options::border_colour, 0, G_MAXUINT32);
  table.add_enum("color-mode", "Color mode", "Which differences of colorimetry to convert",
                 &Options::colour_mode, colour_mode_type());
  table.add_number(
      "peak-luminance", "Peak luminance",
      "The brightest level of PQ input for tone mapping, in cd/m2 (0 = from the caps, else 1000)",
      &Options::peak_luminance, 0, 10000);
  table.add_bool("dither", "Dither", "Dither when the output has fewer bits than the input",
                 &Options::dither);
  table.add_double_array(
      "mean", "Mean",
      "The mean that is subtracted from RGB in [0, 1] to make a tensor: one number or three, "
      "as in <0.485,0.456,0.406>",
      &Options::mean, -1e6, 1e6);
  table.add_double_array(
      "deviation", "Deviation",
      "The standard deviation that a tensor is divided by, after the mean is subtracted: one "
      "number or three, as in <0.229,0.224,0.225>",
      &Options::deviation, 1e-6, 1e6);
  return table;
}

}  // namespace

const PropertyTable<Options>& convert_properties() {
  static const PropertyTable<Options> table = make_table();
  return table;
}

}  // namespace gstgpu::converter
