// The GObject properties that every encoder and gpuenc have.
#pragma once

#include "gst/gpu/core/property_table.h"
#include "gst/gpu/encoder/settings.h"

namespace gstgpu::encoder {

// Returns the table that maps those properties to the members of Settings.
const PropertyTable<Settings>& shared_properties();
// Returns the same table with `lookahead` added. That and `b-frames` default to kAutomatic.
const PropertyTable<Settings>& automatic_properties();
// Returns a table of only those two.
PropertyTable<Settings> delay_properties();

// Makes the read-only `stats` property, whose value is Totals::describe().
GParamSpec* stats_property();

}  // namespace gstgpu::encoder
