#pragma once

#include "gst/gpu/d3d/d3d11.h"

namespace gstgpu::test {

inline d3d::Com<ID3D11Device> open_device(UINT flags = 0) {
  d3d::Com<ID3D11Device> device;
  d3d::check(D3D11CreateDevice(nullptr, D3D_DRIVER_TYPE_HARDWARE, nullptr, flags, nullptr, 0,
                               D3D11_SDK_VERSION, &device, nullptr, nullptr),
             "open D3D11");
  return device;
}

// The base of a stand-in that the test owns.
template <typename Interface>
class DxgiPart : public Interface {
 public:
  ULONG WINAPI AddRef() override { return 1; }
  ULONG WINAPI Release() override { return 1; }
  HRESULT WINAPI QueryInterface(REFIID, void**) override { return E_NOINTERFACE; }
  HRESULT WINAPI SetPrivateData(REFGUID, UINT, const void*) override { return E_NOTIMPL; }
  HRESULT WINAPI SetPrivateDataInterface(REFGUID, const IUnknown*) override { return E_NOTIMPL; }
  HRESULT WINAPI GetPrivateData(REFGUID, UINT*, void*) override { return E_NOTIMPL; }
  HRESULT WINAPI GetParent(REFIID, void**) override { return E_NOTIMPL; }
  HRESULT WINAPI GetDevice(REFIID, void**) override { return E_NOTIMPL; }
};

}  // namespace gstgpu::test
