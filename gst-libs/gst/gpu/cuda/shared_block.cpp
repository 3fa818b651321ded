#include "gst/gpu/cuda/shared_block.h"

namespace gstgpu::cuda {
namespace {

constexpr auto kHandleType = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

}  // namespace

SharedBlock::SharedBlock(ContextRef context) : context_(std::move(context)) {
  properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties_.requestedHandleTypes = kHandleType;
  properties_.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties_.location.id = device_of(context_);
}

SharedBlock::SharedBlock(const ContextRef& context, size_t size) : SharedBlock(context) {
  const ContextScope scope(context_);
  size = in_whole_pages(size);
  CUmemGenericAllocationHandle allocation = 0;
  check(driver().cuMemCreate(&allocation, size, &properties_, 0), "allocate a frame to share");
  allocation_ = allocation;
  map(allocation, size);
}

SharedBlock::SharedBlock(const ContextRef& context, size_t size, int descriptor)
    : SharedBlock(context) {
  const ContextScope scope(context_);
  CUmemGenericAllocationHandle allocation = 0;
  check(driver().cuMemImportFromShareableHandle(&allocation, GINT_TO_POINTER(descriptor),
                                                kHandleType),
        "open a shared frame");
  allocation_ = allocation;
  map(allocation, in_whole_pages(size));
}

SharedBlock::~SharedBlock() {
  const ContextScope scope(context_);
  if (is_mapped_) driver().cuMemUnmap(address_, size_);
  if (address_ != 0) driver().cuMemAddressFree(address_, size_);
  if (allocation_) driver().cuMemRelease(*allocation_);
}

size_t SharedBlock::in_whole_pages(size_t size) const {
  size_t page = 1;
  check(
      driver().cuMemGetAllocationGranularity(&page, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
      "share this GPU's memory");
  return (size + page - 1) / page * page;
}

void SharedBlock::map(CUmemGenericAllocationHandle allocation, size_t size) {
  constexpr const char* kAction = "map a shared frame";
  CUdeviceptr address = 0;
  check(driver().cuMemAddressReserve(&address, size, 0, 0, 0), kAction);
  address_ = address;
  size_ = size;
  check(driver().cuMemMap(address_, size_, 0, allocation, 0), kAction);
  is_mapped_ = true;
  const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check(driver().cuMemSetAccess(address_, size_, &access, 1), kAction);
}

int SharedBlock::new_descriptor() const {
  const ContextScope scope(context_);
  int descriptor = -1;
  check(driver().cuMemExportToShareableHandle(&descriptor, allocation_.value_or(0), kHandleType, 0),
        "make a handle for a shared frame");
  return descriptor;
}

}  // namespace gstgpu::cuda
