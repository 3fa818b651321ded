// The properties of the converters.
#pragma once

#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/property_table.h"

namespace gstgpu::converter {

// The table has every option except the direction, which is a property of GstVideoDirection.
const PropertyTable<convert::Options>& convert_properties();

}  // namespace gstgpu::converter
