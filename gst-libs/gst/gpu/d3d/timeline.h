// D3D12 fences behind the library's Fence. No GStreamer.
#pragma once

#include <atomic>

#include "gst/gpu/d3d/api.h"
#include "gst/gpu/sync/fence.h"

namespace gstgpu::d3d {

class Timeline final : public gstgpu::Timeline {
 public:
  explicit Timeline(Com<ID3D12Fence> fence) : fence_(std::move(fence)) {}

  ID3D12Fence* get() const { return fence_.Get(); }
  // On a removed device, every value is.
  bool reached(uint64_t value) override { return fence_->GetCompletedValue() >= value; }
  // Also throws after ten seconds, as an application's fence may never be signalled.
  void wait(uint64_t value) override;

 private:
  const Com<ID3D12Fence> fence_;
  std::atomic<bool> timed_out_ = false;
};

// Reached if `fence` is null.
Fence point_of(ID3D12Fence* fence, uint64_t value);
// Null for the default fence.
ID3D12Fence* native_of(const Fence& fence);

// For an owner of things that the GPU uses. If that never finishes with them, they are left alone.
struct DeleteWhenFinished {
  void operator()(auto* owner) const {
    if (owner->finish()) delete owner;
  }
};
template <typename Owner>
using InUse = std::unique_ptr<Owner, DeleteWhenFinished>;

}  // namespace gstgpu::d3d
