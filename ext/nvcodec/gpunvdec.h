#pragma once

#include <gst/gst.h>

namespace gstgpu::nvdec {

bool register_decoder(GstPlugin* plugin);

}  // namespace gstgpu::nvdec
