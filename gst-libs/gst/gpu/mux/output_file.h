// A file that appears under its name only when it is complete.
#pragma once

#include <filesystem>
#include <string>

#include "gst/gpu/mux/storage.h"

namespace gstgpu::mux {

// It is written under a hidden name in the same folder, and the destructor removes that file.
// Errors start with the name: Cause::Permission, Cause::MissingFile, or Cause::OutOfMemory for a
// full disk.
class OutputFile final : public Storage {
 public:
  // This throws unless the file can be created, or is a regular file that may be written. A
  // symbolic link is followed.
  explicit OutputFile(const std::string& path);
  ~OutputFile() override;

  // The absolute path, which a change of the working directory does not affect.
  std::string path() const;

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<uint8_t> bytes) override;
  void write(uint64_t offset, ByteSpan bytes) override;

  // Gives the file its name, in place of any earlier file, whose permissions it takes.
  void commit();
  // Makes it scratch space, which is never committed. Where an open file can lose its name, even a
  // process that is killed then leaves nothing behind.
  void make_anonymous();

 private:
  [[noreturn]] void fail(std::error_code code) const;
  [[noreturn]] void fail_with_errno() const;
  void seek(uint64_t offset) const;

  std::string name_;
  std::filesystem::path target_;
  std::string temporary_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

}  // namespace gstgpu::mux
