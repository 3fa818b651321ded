#pragma once

#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/property_table.h"

namespace gstgpu::cuda {

// All of the options but the direction, which is an interface's property.
const PropertyTable<convert::Options>& convert_properties();

}  // namespace gstgpu::cuda
