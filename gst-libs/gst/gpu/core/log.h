// Sends GST_DEBUG() and its kin to the "gpu" category. Include it in source files only.
#pragma once

#include <gst/gst.h>

namespace gstgpu {

GstDebugCategory* log_category();

}  // namespace gstgpu

#define GST_CAT_DEFAULT ::gstgpu::log_category()
