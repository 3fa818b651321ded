// The headers and the errors of Direct3D 12, on Windows and in WSL2. It needs no GStreamer.
#pragma once

// The order matters: DirectX-Headers must come before any graphics header of the system's.
// clang-format off
#include <wsl/winadapter.h>
#include <directx/d3d12.h>
#include <directx/d3d12video.h>
#ifndef _WIN32
#include <directx/dxcore_interface.h>
#endif
#include <dxguids/dxguids.h>
#include <wrl/client.h>
// clang-format on

#include <string>

#include "gst/gpu/core/geometry.h"

namespace Microsoft::WRL {
// The ComPtr of Linux and that of MinGW lack this operator, so any two objects would compare equal
// as bools.
template <typename Interface>
bool operator==(const ComPtr<Interface>& a, const ComPtr<Interface>& b) {
  return a.Get() == b.Get();
}
}  // namespace Microsoft::WRL

namespace gstgpu::d3d {

template <typename Interface>
using Com = Microsoft::WRL::ComPtr<Interface>;

// Returns null if the object lacks the interface.
template <typename Interface>
Com<Interface> as(IUnknown* object) {
  Com<Interface> other;
  object->QueryInterface(IID_PPV_ARGS(&other));
  return other;
}

// Returns whether `set` has all the flags of `wanted`.
template <typename Flags>
bool has(Flags set, Flags wanted) {
  return (set & wanted) == wanted;
}

std::string name_of(HRESULT result);
// Throws on failure. `action` completes the sentence "Cannot ...". If `device` is given and was
// removed, the error gives the reason for that.
void check(HRESULT result, const char* action, ID3D12Device* device = nullptr);

D3D12_RESOURCE_DESC desc_of(ID3D12Resource* resource);
inline Size size_of(const D3D12_RESOURCE_DESC& desc) {
  return {static_cast<int>(desc.Width), static_cast<int>(desc.Height)};
}

// Packs a LUID as the adapter-luid property of GStreamer's D3D elements does.
inline int64_t number_of(LUID luid) {
  return int64_t{luid.HighPart} << 32 | luid.LowPart;
}

}  // namespace gstgpu::d3d
