// Divides the encoder's blocks of memory into arrays.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gstgpu::cudaenc {

// Hands out consecutive arrays from a block of memory. With a null block, it only adds up their
// size.
class Arena {
 public:
  explicit Arena(uint8_t* block) : block_(block) {}

  template <typename T>
  void allocate(T*& array, size_t count) {
    constexpr size_t kAlignment = 256;
    array = block_ ? reinterpret_cast<T*>(block_ + size_) : nullptr;
    size_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
  }
  size_t size() const { return size_; }

 private:
  uint8_t* block_;
  size_t size_ = 0;
};

// Device memory, and page-locked host memory that kernels can reach.
struct Arenas {
  Arena device;
  Arena host;
};

}  // namespace gstgpu::cudaenc
