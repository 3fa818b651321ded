#pragma once

#include "gst/gpu/core/geometry.h"

#include "object.h"
// This header needs D3D12's types first.
#include "back_door.h"

namespace simulator::d3d12 {

struct Metadata;

// Returns the size of one pixel of a plane, or zero for a format that is not simulated.
UINT bytes_of(DXGI_FORMAT format, UINT plane);
UINT planes_of(DXGI_FORMAT format);
Size plane_size(const D3D12_RESOURCE_DESC& desc, UINT plane);
DXGI_FORMAT plane_format(DXGI_FORMAT format, UINT plane);

class Resource final : public Object, public BackDoor {
 public:
  // A reconstructed picture, and the numbers that identify it.
  struct Reference {
    PictureRef picture;
    UINT poc = 0;
    UINT number = 0;
  };

  // Returns false if D3D12 would refuse to create a resource with these arguments.
  static bool can_be(const D3D12_HEAP_PROPERTIES& heap, const D3D12_RESOURCE_DESC& desc,
                     D3D12_RESOURCE_STATES state);
  Resource(Device* device, const D3D12_HEAP_PROPERTIES& heap, const D3D12_RESOURCE_DESC& desc,
           D3D12_RESOURCE_STATES state);

  bool is_buffer() const { return desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER; }
  bool is_reference_only() const {
    return has(desc.Flags, D3D12_RESOURCE_FLAG_VIDEO_ENCODE_REFERENCE_ONLY);
  }
  bool cpu_can_read() const;
  Size size() const { return plane_size(desc, 0); }
  UINT plane_of(UINT subresource) const { return subresource / desc.DepthOrArraySize; }
  // Returns the subresource of each plane of the picture whose first plane is `subresource`.
  std::vector<UINT> planes_from(UINT subresource) const;

  bool is_being_written() override;
  Bytes read() override;
  void write(const Bytes& pixels) override;

  const D3D12_HEAP_PROPERTIES heap;
  const D3D12_RESOURCE_DESC desc;
  // The resource is in this state between command lists.
  const D3D12_RESOURCE_STATES resting_state;
  // There is one entry for each subresource, in rows without padding.
  std::vector<Bytes> contents;
  std::map<UINT, Reference> references;

  // These clocks cover the command lists that were submitted to write the resource, those that have
  // written it, and those that have read it. The world's mutex guards them.
  Clock submitted_writes;
  Clock writes;
  Clock reads;
  // The key is the metadata's offset in the buffer.
  std::map<UINT64, std::shared_ptr<Metadata>> metadata;

 private:
  static const void* methods();
  void* interface_for(REFIID wanted) override;
  HRESULT map(UINT subresource, const D3D12_RANGE* range, void** data);
  D3D12_RESOURCE_DESC get_desc() const { return desc; }
  HRESULT get_heap(D3D12_HEAP_PROPERTIES* properties, D3D12_HEAP_FLAGS* flags) const;
  HRESULT get_protected_session(REFIID wanted, void** out);

  const bool is_protected_ = options().has("protected");
};

}  // namespace simulator::d3d12
