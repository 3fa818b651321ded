#include "gst/gpu/core/options.h"

#include "gst/gpu/core/error.h"

namespace gstgpu {
namespace {

std::string nicks_of(const auto& type) {
  std::string nicks;
  for (const auto& each : std::span(type.values, type.n_values))
    nicks += std::string(nicks.empty() ? "" : ", ") + each.value_nick;
  return nicks;
}

std::string range_of(const auto& number) {
  return ". It is a whole number from " + std::to_string(number.minimum) + " to " +
         std::to_string(number.maximum);
}

std::string advice_for(GParamSpec* property) {
  if (G_IS_PARAM_SPEC_ENUM(property))
    return "Its values are " + nicks_of(*G_PARAM_SPEC_ENUM(property)->enum_class);
  if (G_IS_PARAM_SPEC_FLAGS(property))
    return "Its values, joined by +, are " + nicks_of(*G_PARAM_SPEC_FLAGS(property)->flags_class);
  if (G_IS_PARAM_SPEC_BOOLEAN(property)) return "Its values are true, false";
  const std::string blurb = g_param_spec_get_blurb(property);
  if (G_IS_PARAM_SPEC_INT(property)) return blurb + range_of(*G_PARAM_SPEC_INT(property));
  return blurb + (G_IS_PARAM_SPEC_UINT(property) ? range_of(*G_PARAM_SPEC_UINT(property)) : "");
}

}  // namespace

void check_option_value(GParamSpec* property, const std::string& text) {
  Value value(property->value_type);
  // GStreamer would read an empty text as the number 0.
  if (!text.empty() && gst_value_deserialize_with_pspec(value.get(), text.c_str(), property) &&
      !g_param_value_validate(property, value.get())) {
    return;
  }
  throw Error(Cause::Settings, std::string("The option ") + property->name + " cannot be '" + text +
                                   "'. " + advice_for(property) + ".");
}

}  // namespace gstgpu
