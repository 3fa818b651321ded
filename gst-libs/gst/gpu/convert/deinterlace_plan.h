// Plans the launch that makes a frame from a field.
#pragma once

#include <optional>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/launch.h"

namespace gstgpu::convert {

// Returns the rows of a frame's top field (0) or bottom field (1).
Planes field_of(Planes frame, int parity);

// It is indexed by FieldInWindow. Any field but the current one may be missing.
using FieldWindow = std::array<std::optional<Planes>, kFieldsInWindow>;

// `parity` is that of the current field.
Launch plan_deinterlacing(const GstVideoFormatInfo& format, FieldWindow window, int parity,
                          const Planes& output);

}  // namespace gstgpu::convert
