#include "gst/gpu/cuda/blocks.h"

#include "gst/gpu/cuda/spares.h"

namespace gstgpu::cuda {
namespace {

void* allocate_page_locked(const ContextRef& context, size_t size) {
  const ContextScope scope(context);
  void* data = nullptr;
  const CUresult result = driver().cuMemAllocHost(&data, size);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw Error(Cause::OutOfMemory,
                "Out of page-locked host memory. Hold fewer frames in queues downstream.");
  }
  check(result, "allocate page-locked host memory");
  return data;
}

}  // namespace

CUdeviceptr allocate_on_device(const ContextRef& context, size_t size, const char* action) {
  const ContextScope scope(context);
  CUdeviceptr address = 0;
  with_room(context, [&] { check(driver().cuMemAlloc(&address, size), action); });
  return address;
}

size_t footprint_of(size_t size) {
  // The driver hands out whole pages, and only small blocks share one.
  constexpr size_t kPage = 2 << 20;
  if (size == 0 || size > kPage) return GST_ROUND_UP_N(size, kPage);
  return kPage / (kPage / size);
}

PinnedBlock::PinnedBlock(ContextRef context, size_t size)
    : context_(std::move(context)), data_(allocate_page_locked(context_, size)) {}

PinnedBlock::~PinnedBlock() {
  const ContextScope scope(context_);
  driver().cuMemFreeHost(data_);
}

struct Workspace::Blocks final : Spare {
  Blocks(size_t device_bytes, size_t host_bytes)
      : device_bytes(device_bytes), host_bytes(host_bytes) {}
  ~Blocks() override {
    if (device) driver().cuMemFree(device);
    if (host) driver().cuMemFreeHost(host);
  }
  size_t bytes() const override { return device_bytes + host_bytes; }
  // With B-frames and a look-ahead, one encoder of 1080p needs over a gigabyte.
  size_t budget() const override { return size_t{4} << 30; }

  size_t device_bytes;
  size_t host_bytes;
  CUdeviceptr device = 0;
  void* host = nullptr;
};

Workspace::Workspace(ContextRef context, size_t device_bytes, size_t host_bytes, const char* action)
    : context_(std::move(context)), blocks_(take_spare<Blocks>(context_, [&](const Blocks& idle) {
        const bool suits = idle.device_bytes >= device_bytes && idle.host_bytes >= host_bytes &&
                           idle.bytes() <= 3 * (device_bytes + host_bytes);
        return suits ? std::optional(idle.bytes()) : std::nullopt;
      })) {
  if (blocks_) return;
  // If the second allocation fails, the first is freed within this scope.
  const ContextScope scope(context_);
  auto blocks = std::make_unique<Blocks>(device_bytes, host_bytes);
  blocks->device = allocate_on_device(context_, device_bytes, action);
  blocks->host = allocate_page_locked(context_, host_bytes);
  blocks_ = std::move(blocks);
}

Workspace::~Workspace() {
  keep_spare(context_, std::move(blocks_));
}

uint8_t* Workspace::device() const {
  return reinterpret_cast<uint8_t*>(blocks_->device);
}

uint8_t* Workspace::host() const {
  return static_cast<uint8_t*>(blocks_->host);
}

}  // namespace gstgpu::cuda
