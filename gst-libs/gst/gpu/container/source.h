// A video file on disk or in memory.
#pragma once

#include <fstream>

#include "gst/gpu/core/bytes.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::container {

using BytesRef = Ref<GBytes, g_bytes_ref, g_bytes_unref>;

// It holds no file descriptor, so a program can have millions.
struct Source {
  // This is the file's path if there are no `bytes`.
  std::string name;
  BytesRef bytes{};
};

// An open Source, for one thread.
class File {
 public:
  // Throws Cause::MissingFile or Cause::Permission.
  explicit File(const Source& source);

  uint64_t size() const { return size_; }
  // Returns fewer bytes where the file ends.
  Bytes read(uint64_t offset, size_t size);
  bool has_text_at(uint64_t offset, std::string_view text);

 private:
  BytesRef bytes_;
  std::filebuf file_;
  uint64_t size_ = 0;
};

BufferRef buffer_of(Bytes bytes);

// Returns the unsigned number that has these bytes, with the most significant one first.
inline uint64_t big_endian(ByteSpan bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

}  // namespace gstgpu::container
