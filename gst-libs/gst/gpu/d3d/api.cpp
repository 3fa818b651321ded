#include "gst/gpu/d3d/api.h"

#include <cstdio>

#include "gst/gpu/core/error.h"

namespace gstgpu::d3d {

std::string name_of(HRESULT result) {
#define GST_GPU_NAME(name) \
  case name: return #name
  switch (result) {
    GST_GPU_NAME(E_ACCESSDENIED);
    GST_GPU_NAME(E_FAIL);
    GST_GPU_NAME(E_HANDLE);
    GST_GPU_NAME(E_INVALIDARG);
    GST_GPU_NAME(E_NOINTERFACE);
    GST_GPU_NAME(E_NOTIMPL);
    GST_GPU_NAME(E_OUTOFMEMORY);
    GST_GPU_NAME(DXGI_ERROR_DEVICE_HUNG);
    GST_GPU_NAME(DXGI_ERROR_DEVICE_REMOVED);
    GST_GPU_NAME(DXGI_ERROR_DEVICE_RESET);
    GST_GPU_NAME(DXGI_ERROR_DRIVER_INTERNAL_ERROR);
    GST_GPU_NAME(DXGI_ERROR_INVALID_CALL);
    GST_GPU_NAME(DXGI_ERROR_NOT_FOUND);
    GST_GPU_NAME(DXGI_ERROR_UNSUPPORTED);
    default: break;
  }
#undef GST_GPU_NAME
  char text[32];
  std::snprintf(text, sizeof(text), "HRESULT 0x%08X", static_cast<unsigned>(result));
  return text;
}

void check(HRESULT result, const char* action, ID3D12Device* device) {
  if (SUCCEEDED(result)) return;
  const std::string failure = std::string("Cannot ") + action;
  if (const HRESULT reason = device ? device->GetDeviceRemovedReason() : S_OK; FAILED(reason)) {
    throw Error(Cause::Driver, failure + ": the D3D12 device was removed (" + name_of(reason) +
                                   "), as after a reset of the GPU or a driver update. Stop all "
                                   "that uses it, and start again.");
  }
  const std::string message = failure + " (" + name_of(result) + ").";
  if (result != E_OUTOFMEMORY) throw Error(Cause::Driver, message);
  throw Error(Cause::OutOfMemory, message + " Stop other work on this GPU, or lower b-frames.");
}

D3D12_RESOURCE_DESC desc_of(ID3D12Resource* resource) {
#ifdef __MINGW32__
  D3D12_RESOURCE_DESC desc;
  return *resource->GetDesc(&desc);
#else
  return resource->GetDesc();
#endif
}

}  // namespace gstgpu::d3d
