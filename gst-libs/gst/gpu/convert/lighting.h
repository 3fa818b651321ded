// What changes between two colorimetries in linear light.
#pragma once

#include <optional>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/convert/options.h"

namespace gstgpu::convert {

// None if R'G'B' stays as it is. Throws Cause::Unsupported.
std::optional<Light> plan_light(const GstVideoColorimetry& from, const GstVideoColorimetry& to,
                                const Options& options);

// In cd/m², from the content light level, else the mastering display. Zero if there is neither.
unsigned peak_luminance_in(const GstCaps* caps);

}  // namespace gstgpu::convert
