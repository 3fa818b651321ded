// Chooses the size, pixel format and colours of the frames that are encoded.
#pragma once

#include "gst/gpu/core/handles.h"
#include "options.h"

namespace gstgpu::transcode {

// Returns caps of any memory. They follow from the first decoded frame, and later frames are
// converted to them, since a track of MP4 or Matroska has one format. `direction` is applied first.
CapsRef picture_format(const GstVideoInfo& first, GstVideoOrientationMethod direction,
                       const Options& options, bool prefers_planar);

}  // namespace gstgpu::transcode
