// Registers the elements that run the converter's kernels.
#pragma once

#include <gst/gst.h>

namespace gstgpu::cuda {

bool register_converter(GstPlugin* plugin);
bool register_deinterlacer(GstPlugin* plugin);
bool register_batcher(GstPlugin* plugin);

}  // namespace gstgpu::cuda
