#include "output_size.h"

#include <cmath>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/geometry.h"

namespace gstgpu::cuda {
namespace {

constexpr const char* kPixel = "pixel-aspect-ratio";

int nearest_side(const GstStructure* choices, const char* field, int wanted) {
  if (!gst_structure_has_field(choices, field)) return wanted;
  const StructurePtr copy(gst_structure_copy(choices));
  gst_structure_fixate_field_nearest_int(copy.get(), field, wanted);
  gst_structure_get_int(copy.get(), field, &wanted);
  return wanted;
}

Ratio nearest_pixel(const GstStructure* choices, Ratio wanted) {
  if (!gst_structure_has_field(choices, kPixel)) return wanted;
  const StructurePtr copy(gst_structure_copy(choices));
  gst_structure_fixate_field_nearest_fraction(copy.get(), kPixel, wanted.numerator,
                                              wanted.denominator);
  Ratio found;
  gst_structure_get_fraction(copy.get(), kPixel, &found.numerator, &found.denominator);
  return found.numerator > 0 ? found : wanted;
}

bool has_aspect(const Shape& shape, double aspect) {
  const double error = std::abs(shape.aspect() / aspect - 1);
  return error * std::min(shape.size.width, shape.size.height) < 1.01;
}

}  // namespace

Shape natural_shape(const GstVideoInfo& input, const convert::Options& options) {
  const Rect area = convert::cropped({0, 0, input.width, input.height}, options);
  if (convert::transposes(options.direction))
    return {{area.height, area.width}, {input.par_d, input.par_n}};
  return {{area.width, area.height}, {input.par_n, input.par_d}};
}

Shape choose_shape(const Shape& natural, const GstStructure* choices, int unit) {
  Shape shape{natural.size, nearest_pixel(choices, natural.pixel)};
  const double width_by_height = natural.aspect() * shape.pixel.denominator / shape.pixel.numerator;
  const auto rounded = [&](double side, int own) {
    if (std::abs(side - own) < 1e-6) return own;
    return unit * static_cast<int>(std::clamp<double>(std::round(side / unit), 1,
                                                      1.0 * convert::kLongestSide / unit));
  };
  auto& [width, height] = shape.size;
  height = nearest_side(choices, "height", natural.size.height);
  const int fitting = rounded(height * width_by_height, natural.size.width);
  width = nearest_side(choices, "width", fitting);
  if (width != fitting)
    height = nearest_side(choices, "height", rounded(width / width_by_height, natural.size.height));
  if (has_aspect(shape, natural.aspect())) return shape;

  Ratio pixel = natural.pixel;
  for (const Ratio factor : {Ratio{natural.size.width, natural.size.height}, {height, width}}) {
    if (!gst_util_fraction_multiply(pixel.numerator, pixel.denominator, factor.numerator,
                                    factor.denominator, &pixel.numerator, &pixel.denominator)) {
      return shape;
    }
  }
  shape.pixel = nearest_pixel(choices, pixel);
  return shape;
}

int difference(const Shape& natural, const Shape& chosen) {
  if (!has_aspect(chosen, natural.aspect())) return 3;
  return chosen == natural ? 0 : chosen.pixel == natural.pixel ? 1 : 2;
}

}  // namespace gstgpu::cuda
