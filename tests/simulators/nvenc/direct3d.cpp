#include "direct3d.h"

#include "gst/gpu/d3d/api.h"
// This header needs D3D12's types first.
#include "../d3d12/back_door.h"

namespace nvenc_simulator::direct3d {
namespace {

ID3D12Resource* resource_at(void* resource) {
  return static_cast<ID3D12Resource*>(resource);
}

simulator::d3d12::BackDoor& back_door_of(void* texture) {
  void* door = nullptr;
  resource_at(texture)->QueryInterface(simulator::d3d12::kBackDoor, &door);
  return *static_cast<simulator::d3d12::BackDoor*>(door);
}

}  // namespace

bool is_device(void* object) {
  return gstgpu::d3d::as<ID3D12Device>(static_cast<IUnknown*>(object)).Get() != nullptr;
}

ResourceInfo info_of(void* resource) {
  const D3D12_RESOURCE_DESC desc = gstgpu::d3d::desc_of(resource_at(resource));
  D3D12_HEAP_PROPERTIES heap{};
  resource_at(resource)->GetHeapProperties(&heap, nullptr);
  return {desc.Format == DXGI_FORMAT_NV12             ? ResourceInfo::Nv12
          : desc.Format == DXGI_FORMAT_P010           ? ResourceInfo::P010
          : desc.Format == DXGI_FORMAT_B8G8R8A8_UNORM ? ResourceInfo::Bgra
          : desc.Format == DXGI_FORMAT_R8G8B8A8_UNORM ? ResourceInfo::Rgba
                                                      : ResourceInfo::Other,
          desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER,
          heap.Type == D3D12_HEAP_TYPE_DEFAULT,
          heap.Type == D3D12_HEAP_TYPE_READBACK,
          desc.Width,
          desc.Height};
}

std::shared_ptr<void> hold(void* resource) {
  resource_at(resource)->AddRef();
  return {resource, [](void* held) { resource_at(held)->Release(); }};
}

bool is_only_held_by_us(void* resource) {
  resource_at(resource)->AddRef();
  return resource_at(resource)->Release() == 1;
}

bool is_being_written(void* texture) {
  return back_door_of(texture).is_being_written();
}

std::vector<uint8_t> read(void* texture) {
  return back_door_of(texture).read();
}

uint8_t* map(void* buffer) {
  void* data = nullptr;
  resource_at(buffer)->Map(0, nullptr, &data);
  return static_cast<uint8_t*>(data);
}

void wait(void* fence, uint64_t value) {
  static_cast<ID3D12Fence*>(fence)->SetEventOnCompletion(value, nullptr);
}

bool has_reached(void* fence, uint64_t value) {
  return static_cast<ID3D12Fence*>(fence)->GetCompletedValue() >= value;
}

void signal(void* fence, uint64_t value) {
  static_cast<ID3D12Fence*>(fence)->Signal(value);
}

}  // namespace nvenc_simulator::direct3d
