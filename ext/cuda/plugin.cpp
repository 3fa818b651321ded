#include "gst/gpu/core/plugin.h"

#include "elements.h"
#include "encoder/gpucudaenc.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/cuda/kernels.h"

namespace gstgpu::cuda {
namespace {

// Where the converter's kernels do not load, the encoder's do not either.
void describe(info::Device& device) {
  Kernels::targets().require(device.index);
  for (const auto& [task, element] : {std::pair{info::kConvert, "gpucudaconvert"},
                                      {info::kDeinterlace, "gpucudadeinterlace"},
                                      {info::kBatch, "gpucudabatch"}}) {
    device.abilities.push_back({.task = task, .element = element});
    device.abilities.back().add_formats_of(converter::convertible_video().get());
  }
  cudaenc::describe_encoder(device);
}

bool register_elements(GstPlugin* plugin) {
  info::register_api("cuda", [](info::Report& report) { describe_gpus(report, describe); });
  return register_converter(plugin) && register_deinterlacer(plugin) && register_batcher(plugin) &&
         cudaenc::register_encoder(plugin, watch_for_gpu(plugin));
}

}  // namespace
}  // namespace gstgpu::cuda

GST_GPU_PLUGIN(gpucuda, "Video processing on CUDA cores", gstgpu::cuda::register_elements)
