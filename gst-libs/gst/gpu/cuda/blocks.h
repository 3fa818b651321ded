// Blocks of device memory and of page-locked host memory. Work on a block must be finished before
// it is destroyed.
#pragma once

#include "gst/gpu/cuda/context.h"

namespace gstgpu::cuda {

// The caller frees the block. `action` completes the error message, as for check().
CUdeviceptr allocate_on_device(const ContextRef& context, size_t size, const char* action);

// How much of the GPU's free memory a block of `size` takes, among many like it.
size_t footprint_of(size_t size);

// Page-locked host memory, which kernels reach at the same address.
class PinnedBlock {
 public:
  PinnedBlock(ContextRef context, size_t size);
  PinnedBlock(const PinnedBlock&) = delete;
  PinnedBlock& operator=(const PinnedBlock&) = delete;
  ~PinnedBlock();

  uint8_t* data() const { return static_cast<uint8_t*>(data_); }

 private:
  ContextRef context_;
  void* data_ = nullptr;
};

// A block of device memory and one of page-locked memory, which become a spare after their use.
// They may hold what their last user has left.
class Workspace {
 public:
  // `action` completes the error message, as for check().
  Workspace(ContextRef context, size_t device_bytes, size_t host_bytes, const char* action);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  uint8_t* device() const;
  uint8_t* host() const;

 private:
  struct Blocks;

  ContextRef context_;
  std::unique_ptr<Blocks> blocks_;
};

}  // namespace gstgpu::cuda
