// The properties of the converters.
#pragma once

#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/property_table.h"

namespace gstgpu::converter {

// The table has every option except the direction, which is a property of GstVideoDirection.
const PropertyTable<convert::Options>& convert_properties();

void add_crop_properties(PropertyTable<convert::Options>& table);

GType method_type();
GType colour_mode_type();

// Adds the properties that say how a picture becomes a tensor. `Settings` is or extends Options.
template <typename Settings>
void add_picture_properties(PropertyTable<Settings>& table) {
  using convert::Options;
  table.add_enum("method", "Method", "The filter for scaling", &Options::method, method_type());
  table.add_bool("antialias", "Anti-alias",
                 "Widen the filter when shrinking, so that every pixel counts",
                 &Options::antialias);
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
}

}  // namespace gstgpu::converter
