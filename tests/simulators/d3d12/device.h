#pragma once

#include <atomic>

#include "hardware.h"
#include "queue.h"

namespace simulator::d3d12 {

class Device final : public Object {
 public:
  // As with D3D12CreateDevice(), an adapter has only one device at a time.
  static HRESULT open(unsigned adapter, REFIID wanted, void** out);
  explicit Device(unsigned adapter);

  // Returns the adapter's capabilities under the current options.
  Hardware hardware() const { return Hardware(adapter_models().at(adapter_)); }
  bool is_removed() const { return removed_; }
  // Removes the device, as a GPU hang does: every fence jumps to its max, and no more work is done.
  void remove();

 private:
  static const void* methods();
  static const void* video_methods();
  void* interface_for(REFIID wanted) override;

  LUID luid() const { return luid_; }
  HRESULT removed_reason() const { return removed_ ? DXGI_ERROR_DEVICE_HUNG : S_OK; }
  HRESULT create_queue(const D3D12_COMMAND_QUEUE_DESC* desc, REFIID wanted, void** out);
  HRESULT create_allocator(D3D12_COMMAND_LIST_TYPE type, REFIID wanted, void** out);
  HRESULT create_list(UINT nodes, D3D12_COMMAND_LIST_TYPE type, ID3D12CommandAllocator* allocator,
                      ID3D12PipelineState* pipeline, REFIID wanted, void** out);
  HRESULT create_fence(UINT64 value, D3D12_FENCE_FLAGS flags, REFIID wanted, void** out);
  HRESULT create_resource(const D3D12_HEAP_PROPERTIES* heap, D3D12_HEAP_FLAGS flags,
                          const D3D12_RESOURCE_DESC* desc, D3D12_RESOURCE_STATES state,
                          const D3D12_CLEAR_VALUE* clear, REFIID wanted, void** out);
  void get_footprints(const D3D12_RESOURCE_DESC* desc, UINT first, UINT count, UINT64 offset,
                      D3D12_PLACED_SUBRESOURCE_FOOTPRINT* footprints, UINT* rows, UINT64* row_bytes,
                      UINT64* total);

  HRESULT check_support(D3D12_FEATURE_VIDEO feature, void* data, UINT size) const;
  HRESULT create_processor(UINT nodes, const D3D12_VIDEO_PROCESS_OUTPUT_STREAM_DESC* output,
                           UINT count, const D3D12_VIDEO_PROCESS_INPUT_STREAM_DESC* inputs,
                           REFIID wanted, void** out);
  HRESULT create_encoder(const D3D12_VIDEO_ENCODER_DESC* desc, REFIID wanted, void** out);
  HRESULT create_heap(const D3D12_VIDEO_ENCODER_HEAP_DESC* desc, REFIID wanted, void** out);
  HRESULT create_newer_heap(const D3D12_VIDEO_ENCODER_HEAP_DESC1* desc, REFIID wanted, void** out);

  const unsigned adapter_;
  const LUID luid_ = luid_of(adapter_);
  Face video_face_{video_methods(), this};
  std::atomic<bool> removed_ = false;
  std::vector<std::weak_ptr<Fence>> fences_;
};

}  // namespace simulator::d3d12
