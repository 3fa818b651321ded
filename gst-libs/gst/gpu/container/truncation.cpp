#include "gst/gpu/container/truncation.h"

#include <algorithm>
#include <bit>

namespace gstgpu::container {

bool is_cut_riff(File& file) {
  // A file of over 1 GB has several RIFF chunks.
  for (uint64_t at = 0; file.has_text_at(at, "RIFF");) {
    const Bytes field = file.read(at + 4, 4);
    if (field.size() < 4) return true;
    const uint32_t size = GST_READ_UINT32_LE(field.data());
    // One that was written to a pipe has no size.
    if (size == G_MAXUINT32) break;
    at += uint64_t{8} + size;
    if (at > file.size()) return true;
  }
  return false;
}

// The file starts with its header and its segment. This also serves where read_matroska() gives up.
bool is_cut_matroska(File& file) {
  if (!file.has_text_at(0, "\x1a\x45\xdf\xa3")) return false;
  uint64_t at = 0;
  for (int element = 0; element < 2; ++element) {
    const Bytes field = file.read(at + 4, 8);
    if (field.size() < 8 || field[0] == 0) return true;
    const size_t length = std::countl_zero(field[0]) + 1;
    const uint64_t unknown = (uint64_t{1} << 7 * length) - 1;
    const uint64_t size = big_endian(ByteSpan(field).first(length)) & unknown;
    if (size == unknown) return false;
    at += 4 + length + size;
  }
  return at > file.size();
}

bool has_samples_past_end(const Track& track, const File& file) {
  return std::ranges::any_of(track.samples, [&](const Sample& sample) {
    return sample.offset > file.size() || sample.size > file.size() - sample.offset;
  });
}

}  // namespace gstgpu::container
