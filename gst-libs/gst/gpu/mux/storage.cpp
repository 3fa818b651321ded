#include "gst/gpu/mux/storage.h"

#include <algorithm>

namespace gstgpu::mux {

void MemoryStorage::read(uint64_t offset, std::span<uint8_t> bytes) {
  std::copy_n(bytes_.data() + offset, bytes.size(), bytes.data());
}

void MemoryStorage::write(uint64_t offset, ByteSpan bytes) {
  bytes_.resize(std::max<uint64_t>(bytes_.size(), offset + bytes.size()));
  std::ranges::copy(bytes, bytes_.data() + offset);
}

}  // namespace gstgpu::mux
