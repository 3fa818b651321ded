#pragma once

#include <optional>

#include "gst/gpu/cuda/context.h"

namespace gstgpu::cuda {

// Device memory that several processes map. It lasts until the last has let go, however the others
// ended, which memory from cuIpcGetMemHandle() does not. Work on it must be finished before it is
// destroyed.
class SharedBlock {
 public:
  SharedBlock(const ContextRef& context, size_t size);
  // Another process's block of that size. The descriptor stays the caller's.
  SharedBlock(const ContextRef& context, size_t size, int descriptor);
  SharedBlock(const SharedBlock&) = delete;
  SharedBlock& operator=(const SharedBlock&) = delete;
  ~SharedBlock();

  uint8_t* data() const { return reinterpret_cast<uint8_t*>(address_); }
  // The caller closes it.
  int new_descriptor() const;

 private:
  // The others start with this, so that the destructor undoes as much as they did.
  explicit SharedBlock(ContextRef context);
  void map(CUmemGenericAllocationHandle allocation, size_t size);
  size_t in_whole_pages(size_t size) const;

  const ContextRef context_;
  CUmemAllocationProp properties_{};
  std::optional<CUmemGenericAllocationHandle> allocation_;
  size_t size_ = 0;
  CUdeviceptr address_ = 0;
  bool is_mapped_ = false;
};

}  // namespace gstgpu::cuda
