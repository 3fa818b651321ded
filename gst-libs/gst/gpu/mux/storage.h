// Bytes on disk or in memory that can be written and read at any offset.
#pragma once

#include "gst/gpu/core/bytes.h"

namespace gstgpu::mux {

// One thread may use it at a time. Failures throw an Error that names the file.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  virtual uint64_t size() const = 0;
  // The range has to lie within size().
  virtual void read(uint64_t offset, std::span<uint8_t> bytes) = 0;
  virtual void write(uint64_t offset, ByteSpan bytes) = 0;
};

class MemoryStorage final : public Storage {
 public:
  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, std::span<uint8_t> bytes) override;
  void write(uint64_t offset, ByteSpan bytes) override;

  Bytes take() { return std::move(bytes_); }

 private:
  Bytes bytes_;
};

}  // namespace gstgpu::mux
