// NVENC on a D3D12 device. No GStreamer.
#pragma once

#include "gst/gpu/d3d/device.h"
#include "port.h"

namespace gstgpu::nvenc {

// It reads the plan's NV12 or P010 if it can, and else `rgb`, if that is a format of RGB. Throws
// Cause::Unsupported if it takes neither, and Cause::MissingDevice if the device has no NVENC.
std::unique_ptr<Port> make_d3d12_port(const d3d::Device& device, const encoder::Plan& plan,
                                      DXGI_FORMAT rgb);

}  // namespace gstgpu::nvenc
