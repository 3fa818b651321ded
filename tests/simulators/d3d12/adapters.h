// The simulated machine's adapters, which libdxcore lists and libd3d12 opens.
#pragma once

#include <wsl/winadapter.h>

#include <vector>

#include "../options.h"

namespace simulator::d3d12 {

// Returns the current value of GST_GPU_SIMULATE_D3D12.
inline Options options() {
  return Options::from_environment("GST_GPU_SIMULATE_D3D12");
}

// Returns the model of each adapter. For example, "gpu=none/full" makes two adapters.
inline std::vector<std::string> adapter_models() {
  std::vector<std::string> models;
  std::istringstream list(options().text("gpu", "full"));
  for (std::string model; std::getline(list, model, '/');) models.push_back(model);
  return models;
}

// Returns the adapters' PCI vendor id, which is Intel's or else Microsoft's.
inline unsigned vendor_id() {
  return options().has("intel") ? 0x8086 : 0x1414;
}

#ifdef _WIN32
LUID luid_of(unsigned adapter);
#else
// The high part is negative, as that of a real LUID may be.
inline LUID luid_of(unsigned adapter) {
  return {0x80000000 + adapter, -2};
}
#endif

}  // namespace simulator::d3d12

// Returns the index of an adapter of DXCore or DXGI.
extern "C" [[gnu::visibility("default")]] unsigned gst_gpu_simulated_adapter_index(void* adapter);
