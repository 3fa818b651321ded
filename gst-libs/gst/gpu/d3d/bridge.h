// From D3D11 to D3D12 on one adapter: a copy into a texture that both have, behind a fence that
// both have. A keyed mutex would not order a video queue or NVENC. No GStreamer.
#pragma once

#include "gst/gpu/d3d/d3d11.h"

namespace gstgpu::d3d {

class Bridge {
 public:
  // It is free again once the bridge alone holds it.
  struct Shared {
    Texture texture;
    Com<ID3D11Texture2D> view;
  };

  Bridge(const Device& device, ID3D11Device* source, DXGI_FORMAT format, Size size);

  bool starts_at(ID3D11Device* device) const { return as<ID3D11Device5>(device) == source_; }
  // Does not wait for the GPU.
  std::shared_ptr<Shared> carry(const Texture11& texture);

 private:
  std::shared_ptr<Shared> take_free();

  const Device device_;
  const Com<ID3D11Device5> source_;
  const DXGI_FORMAT format_;
  const Size size_;
  const Com<ID3D12Fence> fence_;
  Com<ID3D11Fence> source_fence_;
  UINT64 carried_ = 0;
  std::vector<std::shared_ptr<Shared>> pool_;
};

}  // namespace gstgpu::d3d
