// What the simulated Vulkan exports to the simulated CUDA, within one process.
#pragma once

#ifndef _WIN32
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdint>
#include <functional>
#include <memory>

namespace simulator {

struct SharedMemory {
  char* address;
  size_t size;
};

struct SharedSemaphore {
  // Vulkan sets this, and CUDA calls it to signal a value.
  std::function<void(uint64_t)> signal;
  // CUDA sets this, and Vulkan calls it before it waits for a value: the simulated CUDA does its
  // work only when someone waits for it.
  std::function<void(uint64_t)> demand;
};

#ifdef _WIN32
// Windows has no simulated Vulkan, so there is nothing to import.
template <typename Object>
std::shared_ptr<Object> import_object(int /*descriptor*/) {
  return nullptr;
}
#else
// Returns a file descriptor that stands for `object`, or -1.
inline int export_object(std::shared_ptr<void> object) {
  const int descriptor = memfd_create("simulated", MFD_CLOEXEC);
  const void* box = new std::shared_ptr<void>(std::move(object));
  return write(descriptor, static_cast<const void*>(&box), sizeof(box)) > 0 ? descriptor : -1;
}

// Takes the object and closes the descriptor. Returns null if the descriptor holds no object.
template <typename Object>
std::shared_ptr<Object> import_object(int descriptor) {
  void* box = nullptr;
  if (pread(descriptor, static_cast<void*>(&box), sizeof(box), 0) <= 0) return nullptr;
  close(descriptor);
  return std::static_pointer_cast<Object>(
      *std::unique_ptr<std::shared_ptr<void> >(static_cast<std::shared_ptr<void>*>(box)));
}
#endif

// The UUID of the first GPU, in both APIs. Others have their number in the last byte.
inline constexpr char kGpuUuid[16] = "Simulated GPU";

}  // namespace simulator
