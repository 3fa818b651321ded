#include "resource.h"

namespace simulator::d3d12 {

UINT planes_of(DXGI_FORMAT format) {
  return format == DXGI_FORMAT_NV12 || format == DXGI_FORMAT_P010 ? 2 : 1;
}

DXGI_FORMAT plane_format(DXGI_FORMAT format, UINT plane) {
  switch (format) {
    case DXGI_FORMAT_NV12: return plane == 0 ? DXGI_FORMAT_R8_TYPELESS : DXGI_FORMAT_R8G8_TYPELESS;
    case DXGI_FORMAT_P010:
      return plane == 0 ? DXGI_FORMAT_R16_TYPELESS : DXGI_FORMAT_R16G16_TYPELESS;
    // sRGB formats are copied as the matching UNORM formats.
    case DXGI_FORMAT_R8G8B8A8_UNORM_SRGB: return DXGI_FORMAT_R8G8B8A8_UNORM;
    case DXGI_FORMAT_B8G8R8A8_UNORM_SRGB: return DXGI_FORMAT_B8G8R8A8_UNORM;
    default: return format;
  }
}

// DXGI numbers its formats by falling size.
UINT bytes_of(DXGI_FORMAT format, UINT plane) {
  format = plane_format(format, plane);
  if (format == DXGI_FORMAT_B8G8R8A8_UNORM) return 4;
  for (const auto& [last, bytes] : {std::pair{DXGI_FORMAT_UNKNOWN, 0U},
                                    {DXGI_FORMAT_R32G32B32A32_SINT, 16U},
                                    {DXGI_FORMAT_R32G32B32_SINT, 12U},
                                    {DXGI_FORMAT_X32_TYPELESS_G8X24_UINT, 8U},
                                    {DXGI_FORMAT_X24_TYPELESS_G8_UINT, 4U},
                                    {DXGI_FORMAT_R16_SINT, 2U},
                                    {DXGI_FORMAT_A8_UNORM, 1U}}) {
    if (format <= last) return bytes;
  }
  return 0;
}

Size plane_size(const D3D12_RESOURCE_DESC& desc, UINT plane) {
  return {static_cast<int>(desc.Width >> plane), static_cast<int>(desc.Height >> plane)};
}

bool Resource::can_be(const D3D12_HEAP_PROPERTIES& heap, const D3D12_RESOURCE_DESC& desc,
                      D3D12_RESOURCE_STATES state) {
  const bool custom = heap.Type == D3D12_HEAP_TYPE_CUSTOM;
  if (custom != (heap.CPUPageProperty != 0) || custom != (heap.MemoryPoolPreference != 0) ||
      desc.Width == 0 || desc.Height == 0 || desc.DepthOrArraySize == 0 || desc.MipLevels != 1 ||
      state != (heap.Type == D3D12_HEAP_TYPE_READBACK ? D3D12_RESOURCE_STATE_COPY_DEST
                : heap.Type == D3D12_HEAP_TYPE_UPLOAD ? D3D12_RESOURCE_STATE_GENERIC_READ
                                                      : D3D12_RESOURCE_STATE_COMMON)) {
    return false;
  }
  if (desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER) {
    return desc.Height == 1 && desc.Format == DXGI_FORMAT_UNKNOWN &&
           desc.Layout == D3D12_TEXTURE_LAYOUT_ROW_MAJOR;
  }
  return heap.Type == D3D12_HEAP_TYPE_DEFAULT && bytes_of(desc.Format, 0) > 0 &&
         (desc.Width | desc.Height) % planes_of(desc.Format) == 0 &&
         (!has(desc.Flags, D3D12_RESOURCE_FLAG_VIDEO_ENCODE_REFERENCE_ONLY) ||
          has(desc.Flags, D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE));
}

Resource::Resource(Device* device, const D3D12_HEAP_PROPERTIES& heap,
                   const D3D12_RESOURCE_DESC& desc, D3D12_RESOURCE_STATES state)
    : Object(device, methods()), heap(heap), desc(desc), resting_state(state) {
  constexpr uint8_t kUnwritten = 0xCD;
  for (UINT subresource = 0; subresource < planes_of(desc.Format) * desc.DepthOrArraySize;
       ++subresource) {
    const UINT plane = plane_of(subresource);
    const auto [width, height] = plane_size(desc, plane);
    const size_t size =
        is_buffer() ? desc.Width : size_t{bytes_of(desc.Format, plane)} * width * height;
    contents.emplace_back(is_reference_only() ? 0 : size, kUnwritten);
  }
}

const void* Resource::methods() {
  static const auto table = [] {
    auto methods = basic_methods<ID3D12Resource1Vtbl>();
    METHOD(Resource, Map, map);
    METHOD(Resource, GetDesc, get_desc);
    METHOD(Resource, GetHeapProperties, get_heap);
    METHOD(Resource, GetProtectedResourceSession, get_protected_session);
    return methods;
  }();
  return &table;
}

void* Resource::interface_for(REFIID wanted) {
  if (wanted == kBackDoor) return static_cast<BackDoor*>(this);
  return face_if<ID3D12Resource, ID3D12Resource1>(wanted);
}

bool Resource::cpu_can_read() const {
  return heap.Type == D3D12_HEAP_TYPE_READBACK ||
         (heap.CPUPageProperty == D3D12_CPU_PAGE_PROPERTY_WRITE_BACK &&
          heap.MemoryPoolPreference == D3D12_MEMORY_POOL_L0);
}

std::vector<UINT> Resource::planes_from(UINT subresource) const {
  require(subresource < desc.DepthOrArraySize, "a picture is named by its first plane");
  if (planes_of(desc.Format) == 1) return {subresource};
  return {subresource, subresource + desc.DepthOrArraySize};
}

HRESULT Resource::map(UINT subresource, const D3D12_RANGE* /*range*/, void** data) {
  if (!is_buffer() || subresource != 0 || heap.Type == D3D12_HEAP_TYPE_DEFAULT) return E_INVALIDARG;
  *data = contents[0].data();
  return S_OK;
}

HRESULT Resource::get_heap(D3D12_HEAP_PROPERTIES* properties, D3D12_HEAP_FLAGS* /*flags*/) const {
  *properties = heap;
  return S_OK;
}

// The resource stands in for its protected session, because clients only ask whether there is one.
HRESULT Resource::get_protected_session(REFIID /*wanted*/, void** out) {
  return is_protected_ ? query(kUnknown, out) : DXGI_ERROR_NOT_FOUND;
}

bool Resource::is_being_written() {
  const std::scoped_lock lock(world().mutex);
  return !Clock::of_host().covers(submitted_writes);
}

Bytes Resource::read() {
  Bytes all;
  for (const UINT subresource : planes_from(0)) append(all, contents[subresource]);
  return all;
}

void Resource::write(const Bytes& pixels) {
  const std::scoped_lock lock(world().mutex);
  require(Clock::of_host().covers(reads),
          "D3D11 writes a texture only when D3D12 has finished reading it");
  contents.at(0) = pixels;
}

}  // namespace simulator::d3d12
