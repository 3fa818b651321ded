#include "gst/gpu/cuda/blocks.h"

#include "gst/gpu/core/error.h"

namespace gstgpu::cuda {

size_t footprint_of(size_t size) {
  // The driver hands out whole pages, and only small blocks share one.
  constexpr size_t kPage = 2 << 20;
  if (size == 0 || size > kPage) return GST_ROUND_UP_N(size, kPage);
  return kPage / (kPage / size);
}

DeviceBlock::DeviceBlock(ContextRef context, size_t size, const char* action)
    : context_(std::move(context)) {
  const ContextScope scope(context_);
  check(driver().cuMemAlloc(&address_, size), action);
}

DeviceBlock::~DeviceBlock() {
  const ContextScope scope(context_);
  driver().cuMemFree(address_);
}

PinnedBlock::PinnedBlock(ContextRef context, size_t size) : context_(std::move(context)) {
  const ContextScope scope(context_);
  const CUresult result = driver().cuMemAllocHost(&data_, size);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw Error(Cause::OutOfMemory,
                "Out of page-locked host memory. Hold fewer frames in queues downstream.");
  }
  check(result, "allocate page-locked host memory");
}

PinnedBlock::~PinnedBlock() {
  const ContextScope scope(context_);
  driver().cuMemFreeHost(data_);
}

}  // namespace gstgpu::cuda
