#pragma once

#include <map>
#include <mutex>

#include "d3d11_support.h"
#include "patch.h"

namespace gstgpu::test {

// Adds named textures and keyed mutexes to Wine's D3D11, which has neither. Each opening of a name
// is a texture of its own, and stands for a device of its own. The pixels pass from one to the next
// with the mutex. What Microsoft's reference forbids fails the call, or else ends the process.
class SimulatedSharing {
 public:
  // GStreamer's D3D11 memory waits for a mutex without a timeout. Our own code must not.
  enum class EndlessWaits { Forbidden, Allowed };

  // It takes effect for all devices of the process.
  explicit SimulatedSharing(ID3D11Device* device, EndlessWaits waits = EndlessWaits::Forbidden);
  SimulatedSharing(const SimulatedSharing&) = delete;
  SimulatedSharing& operator=(const SimulatedSharing&) = delete;
  ~SimulatedSharing();

  // As if a process ended while it held the texture's mutex.
  void abandon(ID3D11Resource* texture);

 private:
  struct Shared;
  class Opening;
  class Resource;
  struct Hooks;

  // Returns null for a texture that is not shared.
  Opening* opening_of(ID3D11Resource* texture);

  const EndlessWaits waits_;
  MethodPatches patches_;
  std::mutex mutex_;
  std::map<ID3D11Resource*, std::unique_ptr<Opening>> openings_;
};

}  // namespace gstgpu::test
