// The boxes and their fields are those of ISO/IEC 14496-12.
#include "gst/gpu/mux/mp4_index.h"

#include <algorithm>

#include "gst/gpu/container/source.h"
#include "gst/gpu/core/error.h"

namespace gstgpu::mux {
namespace {

using container::big_endian;

constexpr size_t kBoxHeaderSize = 8;

[[noreturn]] void throw_unexpected_index() {
  throw Error(Cause::Driver, "The muxer has not written a complete MP4 file.");
}

void append_number(Bytes& bytes, uint64_t value, size_t size) {
  while (size-- > 0) bytes.push_back(static_cast<uint8_t>(value >> (8 * size)));
}

// A box of the index in memory. It has either a payload or children.
struct IndexBox {
  static IndexBox parse(ByteSpan bytes) {
    IndexBox box{{&bytes[4], &bytes[4] + 4}};
    bytes = bytes.subspan(kBoxHeaderSize);
    constexpr const char* kParents[] = {"moov", "trak", "edts", "mdia", "minf", "stbl", nullptr};
    if (!g_strv_contains(kParents, box.type.c_str())) {
      box.payload.assign(bytes.begin(), bytes.end());
      return box;
    }
    while (bytes.size() >= kBoxHeaderSize) {
      const size_t size = big_endian(bytes.first(4));
      if (size < kBoxHeaderSize || size > bytes.size()) throw_unexpected_index();
      box.children.push_back(parse(bytes.first(size)));
      bytes = bytes.subspan(size);
    }
    return box;
  }

  size_t size() const {
    size_t total = kBoxHeaderSize + payload.size();
    for (const IndexBox& child : children) total += child.size();
    return total;
  }

  void append_to(Bytes& bytes) const {
    append_number(bytes, size(), 4);
    bytes.insert(bytes.end(), type.begin(), type.end());
    append(bytes, payload);
    for (const IndexBox& child : children) child.append_to(bytes);
  }

  IndexBox* find(std::string_view wanted) {
    const auto child = std::ranges::find(children, wanted, &IndexBox::type);
    return child == children.end() ? nullptr : &*child;
  }

  IndexBox& operator[](std::string_view wanted) {
    IndexBox* child = find(wanted);
    if (!child) throw_unexpected_index();
    return *child;
  }

  uint64_t get(size_t offset, size_t size) const {
    if (offset + size > payload.size()) throw_unexpected_index();
    return big_endian(ByteSpan(payload).subspan(offset, size));
  }

  void set(size_t offset, size_t size, uint64_t value) {
    if (offset + size > payload.size()) throw_unexpected_index();
    for (; size > 0; value >>= 8) payload[offset + --size] = static_cast<uint8_t>(value);
  }

  // The size of a time or a duration, which the version of a full box sets.
  size_t time_size() const { return get(0, 1) == 1 ? 8 : 4; }
  // In mvhd, tkhd and mdhd, the offset of the field after the times of creation and modification.
  size_t after_dates() const { return 4 + 2 * time_size(); }

  std::string type;
  Bytes payload{};
  std::vector<IndexBox> children{};
};

IndexBox& sample_table_of(IndexBox& track) {
  return track["mdia"]["minf"]["stbl"];
}

// Says that each sample needs the one before it. Without that, Apple's players skip a priming of
// their own choice.
void add_roll_group(IndexBox& table) {
  constexpr uint32_t kRoll = 0x726f6c6c;
  const auto box_of = [](const char* type, std::initializer_list<uint64_t> words) {
    IndexBox box{type};
    for (const uint64_t word : words) append_number(box.payload, word, 4);
    return box;
  };
  const uint64_t samples = table["stsz"].get(8, 4);
  // It has version 1, and one entry of two bytes, which is a distance of -1.
  table.children.push_back(box_of("sgpd", {1 << 24, kRoll, 2, 1}));
  append_number(table.children.back().payload, 0xffff, 2);
  table.children.push_back(box_of("sbgp", {0, kRoll, 1, samples, 1}));
}

// Makes the track's last edit start after the priming. An edit before it is only a delay.
void skip_priming(IndexBox& track, Priming priming, uint64_t movie_timescale) {
  // A track that got no data has no edits.
  if (!track.find("edts")) return;
  IndexBox& edits = track["edts"]["elst"];
  const size_t size = edits.time_size();
  const size_t last = 8 + (edits.get(4, 4) - 1) * (2 * size + 4);
  const auto priming_in = [&](uint64_t timescale) {
    return gst_util_uint64_scale_round(priming.samples, timescale, priming.sample_rate);
  };
  // An edit of no duration would mean the whole track.
  const uint64_t duration = std::max<uint64_t>(edits.get(last, size), 1);
  const uint64_t cut = std::min(priming_in(movie_timescale), duration - 1);
  const IndexBox& media = track["mdia"]["mdhd"];
  edits.set(last, size, duration - cut);
  edits.set(last + size, size,
            edits.get(last + size, size) + priming_in(media.get(media.after_dates(), 4)));
  IndexBox& header = track["tkhd"];
  const size_t place = header.after_dates() + 8;
  header.set(place, header.time_size(), header.get(place, header.time_size()) - cut);
  if (!sample_table_of(track).find("sgpd")) add_roll_group(sample_table_of(track));
}

void skip_primings(IndexBox& movie, const std::map<uint32_t, Priming>& primings) {
  IndexBox& movie_header = movie["mvhd"];
  uint64_t longest = 0;
  for (IndexBox& track : movie.children) {
    if (track.type != "trak") continue;
    const IndexBox& header = track["tkhd"];
    if (const auto found = primings.find(header.get(header.after_dates(), 4));
        found != primings.end()) {
      skip_priming(track, found->second, movie_header.get(movie_header.after_dates(), 4));
    }
    longest = std::max(longest, header.get(header.after_dates() + 8, header.time_size()));
  }
  movie_header.set(movie_header.after_dates() + 4, movie_header.time_size(), longest);
}

// Adds `shift` to a table of chunk offsets, which gets 64 bits if it needs them.
void shift_chunks(IndexBox& table, uint64_t shift) {
  const size_t size = table.type == "co64" ? 8 : 4;
  std::vector<uint64_t> offsets(table.get(4, 4));
  for (size_t index = 0; index < offsets.size(); ++index)
    offsets[index] = table.get(8 + index * size, size) + shift;
  if (!offsets.empty() && std::ranges::max(offsets) > G_MAXUINT32) table.type = "co64";
  table.payload.resize(8);
  for (const uint64_t offset : offsets)
    append_number(table.payload, offset, table.type == "co64" ? 8 : 4);
}

// Makes the offsets allow for the index before the data. A table that grows moves the data again.
void allow_for_own_size(IndexBox& movie) {
  for (size_t shifted = 0; shifted < movie.size();) {
    const size_t more = movie.size() - shifted;
    for (IndexBox& track : movie.children) {
      if (track.type != "trak") continue;
      for (IndexBox& table : sample_table_of(track).children) {
        if (table.type == "stco" || table.type == "co64") shift_chunks(table, more);
      }
    }
    shifted += more;
  }
}

Bytes read_range(Storage& file, uint64_t start, uint64_t end) {
  Bytes bytes(end - start);
  file.read(start, bytes);
  return bytes;
}

struct BoxRange {
  uint64_t start;
  uint64_t end;
};

BoxRange top_level_box(Storage& file, std::string_view type) {
  constexpr size_t kLargeHeaderSize = 16;
  for (uint64_t start = 0; start + kLargeHeaderSize <= file.size();) {
    const Bytes header = read_range(file, start, start + kLargeHeaderSize);
    uint64_t size = big_endian(ByteSpan(header).first(4));
    if (size == 1) size = big_endian(ByteSpan(header).subspan(kBoxHeaderSize));
    if (size < kBoxHeaderSize || size > file.size() - start) break;
    if (std::equal(type.begin(), type.end(), &header[4])) return {start, start + size};
    start += size;
  }
  throw_unexpected_index();
}

}  // namespace

void finish_mp4_index(Storage& file, const std::map<uint32_t, Priming>& primings) {
  const uint64_t front = top_level_box(file, "ftyp").end;
  const BoxRange old = top_level_box(file, "moov");
  IndexBox movie = IndexBox::parse(read_range(file, old.start, old.end));
  if (!primings.empty()) skip_primings(movie, primings);
  allow_for_own_size(movie);
  Bytes index;
  movie.append_to(index);

  // The index has not shrunk, so the file only grows.
  file.write(old.start + index.size(), read_range(file, old.end, file.size()));
  constexpr uint64_t kBlockSize = 1 << 20;
  Bytes block(kBlockSize);
  for (uint64_t end = old.start; end > front;) {
    const std::span part = std::span(block).first(std::min(end - front, kBlockSize));
    end -= part.size();
    file.read(end, part);
    file.write(end + index.size(), part);
  }
  file.write(front, index);
}

}  // namespace gstgpu::mux
