#include "gst/gpu/container/source.h"

#include <filesystem>

#include "gst/gpu/core/error.h"

namespace gstgpu::container {
namespace {

[[noreturn]] void throw_unreadable(std::error_code code) {
  throw Error(code == std::errc::permission_denied ? Cause::Permission : Cause::MissingFile,
              "Cannot read the file: " + code.message() + ".");
}

}  // namespace

File::File(const Source& source) : bytes_(source.bytes) {
  if (bytes_) {
    size_ = g_bytes_get_size(bytes_.get());
    return;
  }
  const std::filesystem::path path(std::u8string(source.name.begin(), source.name.end()));
  // This also refuses folders and pipes, and opening a pipe could block.
  std::error_code code;
  size_ = std::filesystem::file_size(path, code);
  if (code) throw_unreadable(code);
  // A buffer would turn each small read of a header into a large one.
  file_.pubsetbuf(nullptr, 0);
  if (!file_.open(path, std::ios::in | std::ios::binary))
    throw_unreadable({errno, std::generic_category()});
}

Bytes File::read(uint64_t offset, size_t size) {
  if (offset >= size_) return {};
  size = std::min<uint64_t>(size, size_ - offset);
  if (bytes_) {
    const auto* data = static_cast<const uint8_t*>(g_bytes_get_data(bytes_.get(), nullptr));
    return {data + offset, data + offset + size};
  }
  Bytes bytes(size);
  file_.pubseekpos(static_cast<std::streamoff>(offset));
  bytes.resize(file_.sgetn(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)));
  return bytes;
}

bool File::has_text_at(uint64_t offset, std::string_view text) {
  const Bytes bytes = read(offset, text.size());
  return std::string(bytes.begin(), bytes.end()) == text;
}

BufferRef buffer_of(Bytes bytes) {
  if (bytes.empty()) return BufferRef(gst_buffer_new());
  auto* owned = new Bytes(std::move(bytes));
  return BufferRef(
      gst_buffer_new_wrapped_full(GstMemoryFlags{}, owned->data(), owned->size(), 0, owned->size(),
                                  owned, [](gpointer data) { delete static_cast<Bytes*>(data); }));
}

}  // namespace gstgpu::container
