#pragma once

#include <gst/gst.h>

namespace gstgpu::cuda {

bool register_converter(GstPlugin* plugin);

}  // namespace gstgpu::cuda
