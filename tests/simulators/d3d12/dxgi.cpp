// On Windows the simulated device stands on the one adapter that Wine's DXGI lists.
#include "object.h"
// This header must come after DirectX-Headers.
#include <dxgi.h>

namespace simulator::d3d12 {

LUID luid_of(unsigned adapter) {
  IDXGIFactory1* factory = nullptr;
  IDXGIAdapter1* found = nullptr;
  DXGI_ADAPTER_DESC1 desc{};
  require(SUCCEEDED(CreateDXGIFactory1(IID_IDXGIFactory1, reinterpret_cast<void**>(&factory))) &&
              SUCCEEDED(factory->lpVtbl->EnumAdapters1(factory, adapter, &found)),
          "Wine has a display");
  found->lpVtbl->GetDesc1(found, &desc);
  found->lpVtbl->Release(found);
  factory->lpVtbl->Release(factory);
  return desc.AdapterLuid;
}

}  // namespace simulator::d3d12

unsigned gst_gpu_simulated_adapter_index(void* /*adapter*/) {
  return 0;
}
