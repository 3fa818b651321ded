#include "gst/gpu/core/plugin.h"
#include "gpuenc.h"

GST_GPU_PLUGIN(gpuauto, "Bins that choose the best element for this machine",
               gstgpu::register_encoder_bin)
