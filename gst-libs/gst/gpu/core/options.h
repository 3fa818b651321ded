// Checks the options of the C API, which are properties of elements with their values as text.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Throws Cause::Settings, with what is allowed, unless the property takes that value.
void check_option_value(GParamSpec* property, const std::string& text);

}  // namespace gstgpu
