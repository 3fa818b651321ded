// The gpuhost plugin, whose elements run the converter's kernels on the CPU. It is apart from the
// gpucuda plugin because loading that starts the CUDA driver, which does not survive a fork.
#include "gst/gpu/core/plugin.h"

#include "on_host.h"

namespace gstgpu::host {
namespace {

bool register_elements(GstPlugin* plugin) {
  return register_converter(plugin) && register_deinterlacer(plugin);
}

}  // namespace
}  // namespace gstgpu::host

GST_GPU_PLUGIN(gpuhost, "Video conversion without a GPU", gstgpu::host::register_elements)
