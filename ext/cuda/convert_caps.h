// What gpucudaconvert can turn into what, and which of it to prefer.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu::cuda {

CapsRef convertible_caps();

// All that can be on the other side of `caps`, with `caps` first.
CapsRef transform_caps(GstCaps* caps);

// The member of `candidates` that changes the fixed `caps` least.
CapsRef fixate_caps(GstCaps* caps, GstCaps* candidates);

}  // namespace gstgpu::cuda
