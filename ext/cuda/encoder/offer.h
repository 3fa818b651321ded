#pragma once

#include "gst/gpu/encoder/negotiation.h"

namespace gstgpu::cudaenc {

// It is the same on every GPU.
const encoder::Offer& constant_offer();

}  // namespace gstgpu::cudaenc
