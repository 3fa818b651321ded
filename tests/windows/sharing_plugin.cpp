// A plugin without elements. With --gst-plugin-load, it gives a process what Wine lacks
// for sharing textures with other processes and with D3D12.
#include "gst/gpu/core/plugin.h"
#include "simulated_d3d12_interop.h"
#include "simulated_sharing.h"
#include "simulated_unix_sockets.h"

namespace {

bool simulate(GstPlugin* /*plugin*/) {
  using namespace gstgpu::test;
  const auto device = open_device();
  // It is never destroyed, as other threads use it until the process ends.
  [[maybe_unused]] static const auto* const sharing =
      new SimulatedSharing(device.Get(), SimulatedSharing::EndlessWaits::Allowed);
  simulate_d3d12_interop(device.Get());
  simulate_unix_sockets();
  return true;
}

}  // namespace

GST_GPU_PLUGIN(simulatedsharing, "Shared textures and AF_UNIX sockets for Wine", simulate)
