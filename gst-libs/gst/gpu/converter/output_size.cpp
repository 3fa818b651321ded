#include "gst/gpu/converter/output_size.h"

#include <cmath>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/geometry.h"

namespace gstgpu::converter {
namespace {

constexpr const char* kParField = "pixel-aspect-ratio";

int nearest_side(const GstStructure* choices, const char* field, int wanted) {
  if (!gst_structure_has_field(choices, field)) return wanted;
  const StructurePtr copy(gst_structure_copy(choices));
  gst_structure_fixate_field_nearest_int(copy.get(), field, wanted);
  gst_structure_get_int(copy.get(), field, &wanted);
  return wanted;
}

Ratio nearest_par(const GstStructure* choices, Ratio wanted) {
  if (!gst_structure_has_field(choices, kParField)) return wanted;
  const StructurePtr copy(gst_structure_copy(choices));
  gst_structure_fixate_field_nearest_fraction(copy.get(), kParField, wanted.numerator,
                                              wanted.denominator);
  Ratio found;
  gst_structure_get_fraction(copy.get(), kParField, &found.numerator, &found.denominator);
  return found.numerator > 0 ? found : wanted;
}

bool has_aspect(const FrameShape& shape, double aspect) {
  const double error = std::abs(shape.aspect() / aspect - 1);
  return error * std::min(shape.size.width, shape.size.height) < 1.01;
}

}  // namespace

FrameShape natural_shape(const GstVideoInfo& input, const convert::Options& options) {
  const Rect area = convert::cropped({0, 0, input.width, input.height}, options);
  if (convert::transposes(options.direction))
    return {{area.height, area.width}, {input.par_d, input.par_n}};
  return {{area.width, area.height}, {input.par_n, input.par_d}};
}

FrameShape choose_shape(const FrameShape& natural, const GstStructure* choices, int unit) {
  FrameShape shape{natural.size, nearest_par(choices, natural.par)};
  const double width_by_height = natural.aspect() * shape.par.denominator / shape.par.numerator;
  const auto rounded = [&](double side, int own) {
    if (std::abs(side - own) < 1e-6) return own;
    return unit * static_cast<int>(std::clamp<double>(std::round(side / unit), 1,
                                                      1.0 * convert::kMaxSide / unit));
  };
  auto& [width, height] = shape.size;
  height = nearest_side(choices, "height", natural.size.height);
  const int fitting = rounded(height * width_by_height, natural.size.width);
  width = nearest_side(choices, "width", fitting);
  if (width != fitting)
    height = nearest_side(choices, "height", rounded(width / width_by_height, natural.size.height));
  if (has_aspect(shape, natural.aspect())) return shape;

  Ratio par = natural.par;
  for (const Ratio factor : {Ratio{natural.size.width, natural.size.height}, {height, width}}) {
    if (!gst_util_fraction_multiply(par.numerator, par.denominator, factor.numerator,
                                    factor.denominator, &par.numerator, &par.denominator)) {
      return shape;
    }
  }
  shape.par = nearest_par(choices, par);
  return shape;
}

Size completed_size(const FrameShape& natural, Size wanted, int unit) {
  const StructurePtr given(
      gst_structure_new("video/x-raw", kParField, GST_TYPE_FRACTION, 1, 1, nullptr));
  for (const auto& [name, side] : {std::pair("width", wanted.width), {"height", wanted.height}}) {
    if (side > 0) gst_structure_set(given.get(), name, G_TYPE_INT, side, nullptr);
  }
  return choose_shape(natural, given.get(), unit).size;
}

int difference(const FrameShape& natural, const FrameShape& chosen) {
  if (!has_aspect(chosen, natural.aspect())) return 3;
  return chosen == natural ? 0 : chosen.par == natural.par ? 1 : 2;
}

}  // namespace gstgpu::converter
