#pragma once

#include "d3d11_support.h"

namespace gstgpu::test {

// Lets Wine's D3D11 open the textures and fences of the simulated D3D12, for the rest of the
// process's life. It takes effect for all devices.
void simulate_d3d12_interop(ID3D11Device* device);

}  // namespace gstgpu::test
