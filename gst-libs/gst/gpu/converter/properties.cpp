#include "gst/gpu/converter/properties.h"

#include "gst/gpu/convert/formats.h"

namespace gstgpu::converter {
namespace {

using convert::Options;

PropertyTable<Options> make_table() {
  PropertyTable<Options> table;
  add_picture_properties(table);
  add_crop_properties(table);
  table.add_bool("dither", "Dither", "Dither when the output has fewer bits than the input",
                 &Options::dither);
  table.add_string("logo", "Logo", "A PNG file that is blended into the output", &Options::logo);
  table.add_number("logo-x", "Logo x",
                   "The logo's distance from the left edge, or if negative from the right edge",
                   &Options::logo_x, -convert::kMaxSide, convert::kMaxSide);
  table.add_number("logo-y", "Logo y",
                   "The logo's distance from the top edge, or if negative from the bottom edge",
                   &Options::logo_y, -convert::kMaxSide, convert::kMaxSide);
  table.add_number("logo-alpha", "Logo alpha", "The logo's opacity", &Options::logo_alpha, 0, 1);
  return table;
}

}  // namespace

GType method_type() {
  static constexpr GEnumValue kValues[] = {{0, "The nearest sample", "nearest"},
                                           {1, "Linear along each axis", "bilinear"},
                                           {2, "Catmull-Rom", "bicubic"},
                                           {3, "Lanczos with three lobes", "lanczos"},
                                           {4, "The mean of the area that a pixel covers", "area"},
                                           {}};
  static const GType type = g_enum_register_static("GstGpuScaleMethod", kValues);
  return type;
}

GType colour_mode_type() {
  static constexpr GEnumValue kValues[] = {
      {0, "Convert to and from HDR, wide gamuts and linear light", "auto"},
      {1, "Convert every difference of primaries or transfer function", "exact"},
      {2, "Convert only matrix and range", "matrix"},
      {}};
  static const GType type = g_enum_register_static("GstGpuColorMode", kValues);
  return type;
}

void add_crop_properties(PropertyTable<Options>& table) {
  for (const auto& [name, nick, member] :
       {std::tuple{"crop-left", "Crop left", &Options::crop_left},
        {"crop-right", "Crop right", &Options::crop_right},
        {"crop-top", "Crop top", &Options::crop_top},
        {"crop-bottom", "Crop bottom", &Options::crop_bottom}}) {
    table.add_number(name, nick,
                     "Pixels to crop from that side of the input, before any rotation or flip",
                     member, 0, convert::kMaxSide);
  }
}

const PropertyTable<Options>& convert_properties() {
  static const PropertyTable<Options> table = make_table();
  return table;
}

}  // namespace gstgpu::converter
