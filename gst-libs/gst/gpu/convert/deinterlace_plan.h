// Plans the launch that makes a frame from a field.
#pragma once

#include <optional>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/launch.h"

namespace gstgpu::convert {

// It is indexed by FieldInWindow. Any field but the current one may be missing.
using FieldWindow = std::array<std::optional<Planes>, kFieldsInWindow>;

// `parity` is that of the current field.
Launch plan_deinterlacing(const GstVideoFormatInfo& format, FieldWindow window, int parity,
                          const Planes& output);

}  // namespace gstgpu::convert
