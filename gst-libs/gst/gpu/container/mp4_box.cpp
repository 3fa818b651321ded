#include "gst/gpu/container/mp4_box.h"

#include <algorithm>
#include <array>

#include "gst/gpu/container/track.h"

namespace gstgpu::container {

void throw_damaged_index() {
  throw Error(Cause::Damaged, "The file's index is damaged or cut short.");
}

void Fields::skip(size_t size) {
  if (size > bytes_.size() - position_) throw_damaged_index();
  position_ += size;
}

uint64_t Fields::read(size_t size) {
  skip(size);
  return big_endian(ByteSpan(bytes_).subspan(position_ - size, size));
}

uint32_t Fields::read_count(size_t entry_size) {
  const uint64_t count = read(4);
  if (count * entry_size > bytes_.size() - position_) throw_damaged_index();
  return count;
}

uint32_t Fields::read_flags() {
  version_ = read(1);
  return read(3);
}

std::vector<Box> Box::children(size_t skip) const {
  constexpr size_t kHeaderSize = 8;
  constexpr size_t kLargeHeaderSize = 16;
  std::vector<Box> boxes;
  for (uint64_t at = payload + skip; at < end && end - at >= kHeaderSize; at = boxes.back().end) {
    const Bytes header = file->read(at, kLargeHeaderSize);
    if (header.size() < kHeaderSize) break;
    uint64_t size = big_endian(ByteSpan(header).first(4));
    const size_t header_size = size == 1 ? kLargeHeaderSize : kHeaderSize;
    if (size == 1) size = big_endian(ByteSpan(header).subspan(kHeaderSize));
    if (size == 0) size = end - at;
    if (size < header_size || size > G_MAXINT64) break;
    check_frame_count(boxes.size());
    boxes.push_back({file, {&header[4], &header[4] + 4}, at, at + header_size, at + size});
  }
  return boxes;
}

std::optional<Box> Box::find(std::string_view path) const {
  for (const Box& child : children()) {
    if (path.starts_with(child.type)) return path.size() > 4 ? child.find(path.substr(5)) : child;
  }
  return std::nullopt;
}

Box Box::get(std::string_view path) const {
  const auto box = find(path);
  if (!box) throw_damaged_index();
  return *box;
}

Bytes Box::bytes() const {
  // No table of kMaxFrames entries is larger.
  return file->read(payload, std::min<uint64_t>(end - payload, 17 * kMaxFrames));
}

bool starts_as_mp4(File& file) {
  const Bytes bytes = file.read(4, 4);
  const std::string type(bytes.begin(), bytes.end());
  return std::ranges::count(std::array{"ftyp", "moov", "mdat", "free", "skip", "wide"}, type) > 0;
}

bool has_handler(const Box& trak, const char* type) {
  Fields handler = trak.get("mdia/hdlr").fields();
  handler.skip(8);
  return handler.read(4) == GUINT32_FROM_BE(GST_STR_FOURCC(type));
}

}  // namespace gstgpu::container
