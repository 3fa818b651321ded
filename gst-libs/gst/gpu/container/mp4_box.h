// The boxes of MP4 and QuickTime files (ISO/IEC 14496-12).
#pragma once

#include <optional>
#include <string_view>

#include "gst/gpu/container/source.h"

namespace gstgpu::container {

[[noreturn]] void throw_damaged_index();

// Reads the fields of a box one after another. It throws Cause::Damaged past their end.
class Fields {
 public:
  explicit Fields(Bytes bytes) : bytes_(std::move(bytes)) {}

  uint64_t read(size_t size);
  void skip(size_t size);
  // Reads a count, and checks that so many entries of `entry_size` bytes follow.
  uint32_t read_count(size_t entry_size);

  // Reads the version and the flags that start a full box, and returns the flags.
  uint32_t read_flags();
  // The size of a time or a duration, which the version sets.
  size_t time_size() const { return version_ == 1 ? 8 : 4; }

 private:
  Bytes bytes_;
  size_t position_ = 0;
  unsigned version_ = 0;
};

// A box's place in a file. Its contents are read only on request.
struct Box {
  File* file = nullptr;
  std::string type{};
  // The offsets of its header, of its payload, and of the byte after it.
  uint64_t start = 0;
  uint64_t payload = 0;
  // This lies past the end of a file that is cut short.
  uint64_t end = 0;

  // `skip` is the size of the fields before the first child.
  std::vector<Box> children(size_t skip = 0) const;
  // Returns the first box on a path such as "mdia/hdlr".
  std::optional<Box> find(std::string_view path) const;
  // This is like find(), but throws Cause::Damaged.
  Box get(std::string_view path) const;
  Bytes bytes() const;
  Fields fields() const { return Fields(bytes()); }
};

bool starts_as_mp4(File& file);
// `type` is "vide" for video, "soun" for audio, and so on.
bool has_handler(const Box& trak, const char* type);

}  // namespace gstgpu::container
