// Checks and repairs the parameter sets that a driver wrote.
//
// A driver may override the coding tools and the coded size, and its slices then depend on what it
// wrote. Those fields are kept bit for bit. The rest only describes the stream: level, tier,
// cropping, reordering and the VUI. Drivers get such fields wrong, so they are written anew.
#pragma once

#include "gst/gpu/headers/av1_headers.h"
#include "gst/gpu/headers/h264_headers.h"
#include "gst/gpu/headers/h265_headers.h"

namespace gstgpu {

// Each takes what the driver made of `headers`, and returns the parameter sets for the stream. It
// enters the driver's overrides in `headers`, as far as that has members for them. It throws
// Cause::Driver if the result would not be the stream that was asked for, or would break a rule.
Bytes repair_parameter_sets(ByteSpan written, H264Headers& headers);
Bytes repair_parameter_sets(ByteSpan written, Av1Headers& headers);
// Without `has_qp_deltas`, the slices have none whatever the driver's PPS says.
Bytes repair_parameter_sets(ByteSpan written, H265Headers& headers, bool has_qp_deltas = true);

}  // namespace gstgpu
