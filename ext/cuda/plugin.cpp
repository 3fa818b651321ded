#include "gst/gpu/core/plugin.h"
#include "gpucudaconvert.h"

GST_GPU_PLUGIN(gpucuda, "Video processing on CUDA cores", gstgpu::cuda::register_converter)
