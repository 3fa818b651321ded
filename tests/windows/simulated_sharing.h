#pragma once

#include <list>
#include <map>

#include "d3d11_support.h"

namespace gstgpu::test {

// Adds named textures and keyed mutexes to Wine's D3D11, which has neither. All "processes" use one
// device, and each opening of a texture has a mutex object of its own. What Microsoft's reference
// forbids fails the call, or else the test.
class SimulatedSharing {
 public:
  explicit SimulatedSharing(ID3D11Device* device);
  SimulatedSharing(const SimulatedSharing&) = delete;
  SimulatedSharing& operator=(const SimulatedSharing&) = delete;
  ~SimulatedSharing();

  // As if a process ended while it held the texture's mutex.
  void abandon(ID3D11Resource* texture);

 private:
  struct Shared;
  class Mutex;
  class Resource;
  struct Hooks;

  std::map<void**, void*> replaced_;
  std::map<ID3D11Resource*, std::shared_ptr<Shared>> textures_;
  std::list<std::shared_ptr<void>> parts_;
};

}  // namespace gstgpu::test
