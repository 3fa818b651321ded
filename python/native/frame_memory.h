// The memory of the frames that the package gives out.
#pragma once

#include <unistd.h>

#include "binding.h"
#include "gst/gpu/cuda/context.h"

namespace gstgpu::python {

class Memory {
 public:
  // A negative device is the host. This needs a LibraryCall.
  Memory(int device, size_t size);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  // It waits for the work that is queued on the GPU, since any stream may still use the memory.
  ~Memory();

  int device() const { return device_; }
  uint8_t* data() const { return data_; }

 private:
  const int device_;
  const cuda::ContextRef context_;
  const pid_t process_ = getpid();
  uint8_t* data_ = nullptr;
};

// Returns the tuple of a capsule and the address.
Object to_object(const std::shared_ptr<Memory>& memory);

}  // namespace gstgpu::python
