// An encoder's capabilities, for gst_gpu_query_capabilities().
#pragma once

#include "gst/gpu/encoder/negotiation.h"
#include "gst/gpu/info/report.h"

namespace gstgpu::encoder {

// One for each profile, and a problem with `cure` for the codecs that it lacks.
void add_abilities(info::Device& device, const char* element, const Offer& offer,
                   const std::string& cure);

}  // namespace gstgpu::encoder
