#include "gst/gpu/core/plugin.h"
#include "gpunvdec.h"

GST_GPU_PLUGIN(gpunvcodec, "Video codecs on NVIDIA's fixed-function engines",
               gstgpu::nvdec::register_decoder)
