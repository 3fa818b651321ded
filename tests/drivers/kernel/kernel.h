// A stand-in for the kernel's video engines, on which the real drivers of Mesa and Intel run.
//
// It is preloaded before Mesa's libamdgpu_noop_drm_shim.so, which supplies /dev/dri, sysfs and the
// description of an AMD GPU. Work is done as it is submitted, so a fence never has to wait.
#pragma once

#include <drm.h>

#include <cstdint>
#include <span>
#include <string>

#include "simulators/options.h"

namespace stand_in {

// Returns GST_GPU_SIMULATE_KERNEL, which docs/real-drivers.md describes.
const simulator::Options& options();

// Ends the process, for what would hang or fault a real GPU.
[[noreturn]] void fault(const std::string& what);

// Passes an ioctl to Mesa's shim.
int shim_ioctl(int node, unsigned long request, void* argument);

void signal_timeline(uint32_t syncobj, uint64_t point);

// These two handle the ioctls of one kernel driver. They return zero, or -1 with errno set.
int amdgpu_ioctl(int node, unsigned long request, void* argument);
int i915_ioctl(unsigned long request, void* argument);

// Returns a DRM_AMDGPU_ or DRM_I915_ number.
inline unsigned driver_command_of(unsigned long request) {
  return _IOC_NR(request) - DRM_COMMAND_BASE;
}

// The kernel's interface passes pointers as integers.
template <typename Item>
Item& item_at(uint64_t pointer) {
  return *reinterpret_cast<Item*>(pointer);
}

template <typename Item>
std::span<Item> items_at(uint64_t pointer, size_t count) {
  return {reinterpret_cast<Item*>(pointer), count};
}

}  // namespace stand_in
