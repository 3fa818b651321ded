// Packages H.264 and H.265. The configuration records are those of ISO/IEC 14496-15.
#include <gst/pbutils/codec-utils.h>

#include <array>

#include "gst/gpu/headers/units.h"
#include "gst/gpu/packaging/nal_units.h"
#include "gst/gpu/packaging/packager.h"
#include "gst/gpu/parse/start_codes.h"

namespace gstgpu {
namespace {

std::string text_or_empty(const char* text) {
  return text ? text : "";
}

class NalPackager final : public Packager {
 public:
  NalPackager(const StreamFormat& format, Sampling sampling, bool delimiters)
      : format_(format), sampling_(sampling), delimiters_(delimiters) {}

  BufferRef package(const Frame& frame) override {
    split(frame.data);
    // A decoder must see parameter sets that change between key frames, whatever the format.
    const bool changed = take_parameter_sets() && !frame.key;
    if (frame.key) update_headers();

    pieces_.clear();
    if (delimiters_) pieces_.push_back(delimiter());
    if (changed || frame.forces_headers || (frame.with_headers && format_.headers_in_band)) {
      for (const auto& sets : sets_) pieces_.insert(pieces_.end(), sets.begin(), sets.end());
    }
    if (!frame.timing_sei.empty()) pieces_.push_back(frame.timing_sei.subspan(kPrefixSize));
    // Metadata goes just before the first slice, after the encoder's own SEI, because a buffering
    // period has to come first.
    const auto slice = std::ranges::find(units_, kSlice, &Unit::kind);
    if (slice == units_.end()) throw_malformed("a slice");
    std::vector<Bytes> messages;
    for (const Metadata& metadata : frame.metadata)
      messages.push_back(metadata_unit(format_.codec, metadata));
    for (auto unit = units_.begin(); unit != units_.end(); ++unit) {
      if (unit == slice) pieces_.insert(pieces_.end(), messages.begin(), messages.end());
      if (unit->kind > kDelimiter) pieces_.push_back(unit->bytes);
    }
    add_filler(frame.min_size);
    if (format_.has_codec_data) {
      return join(pieces_, [](size_t size) { return static_cast<uint32_t>(size); });
    }
    return join(pieces_, [](size_t) { return 1U; });
  }

 private:
  // The size of the start code or the length before each piece.
  static constexpr size_t kPrefixSize = 4;

  struct Unit {
    NalKind kind;
    ByteSpan bytes;
  };

  bool h264() const { return format_.codec == Codec::H264; }

  void split(ByteSpan data) {
    units_.clear();
    size_t begin = find_start_code(data, 0) + kStartCodeSize;
    while (begin < data.size()) {
      const NalKind kind = nal_kind_of(format_.codec, data[begin]);
      // A byte stream keeps its start codes, so everything from the first slice on is copied as one
      // piece, without a search.
      const bool takes_the_rest = kind == kSlice && !format_.has_codec_data;
      const size_t next = takes_the_rest ? data.size() : find_start_code(data, begin);
      size_t end = next;
      while (end > begin && data[end - 1] == 0) --end;
      if (end > begin) units_.push_back({kind, data.subspan(begin, end - begin)});
      begin = next + kStartCodeSize;
    }
  }

  // Stores the frame's parameter sets, and returns whether they differ from the stored ones.
  bool take_parameter_sets() {
    bool changed = false;
    for (const NalKind kind : {kVps, kSps, kPps}) {
      std::vector<Bytes> found;
      for (const Unit& unit : units_) {
        if (unit.kind != kind) continue;
        Bytes set(unit.bytes.begin(), unit.bytes.end());
        if (std::ranges::count(found, set) == 0) found.push_back(std::move(set));
      }
      if (found.empty() || found == sets_[kind]) continue;
      sets_[kind] = std::move(found);
      changed = true;
    }
    return changed;
  }

  void add_filler(size_t min_size) {
    size_t size = 0;
    for (const ByteSpan piece : pieces_) size += kPrefixSize + piece.size();
    if (size >= min_size) return;
    const Bytes header = h264() ? Bytes{12} : Bytes{38 << 1, 1};
    // The shortest unit of filler data has only its header and its trailing bits.
    filler_.assign(std::max(min_size - size, kPrefixSize + header.size() + 1) - kPrefixSize, 0xFF);
    std::ranges::copy(header, filler_.begin());
    filler_.back() = 0x80;
    pieces_.emplace_back(filler_);
  }

  ByteSpan delimiter() const {
    // Both delimiters allow every slice type.
    static constexpr std::array<uint8_t, 2> kH264 = {0x09, 0xF0};
    static constexpr std::array<uint8_t, 3> kH265 = {0x46, 0x01, 0x50};
    return h264() ? ByteSpan(kH264) : ByteSpan(kH265);
  }

  void update_headers() {
    const Bytes sps = sets_[kSps].empty() ? Bytes() : without_emulation_prevention(sets_[kSps][0]);
    if (sps.size() < (h264() ? 4 : 15) || sets_[kPps].empty() || (!h264() && sets_[kVps].empty())) {
      throw_malformed("its parameter sets");
    }
    headers_ = h264() ? describe_h264(sps) : describe_h265(sps);
    if (!format_.has_codec_data) headers_.codec_data.clear();
  }

  void append_sets(Bytes& record, NalKind kind) const {
    for (const Bytes& set : sets_[kind]) {
      append(record,
             Bytes{static_cast<uint8_t>(set.size() >> 8), static_cast<uint8_t>(set.size())});
      append(record, set);
    }
  }

  void append_sampling(Bytes& record) const {
    record.push_back(0xFC | static_cast<int>(sampling_.chroma));
    record.insert(record.end(), 2, 0xF8 | (sampling_.depth - 8));
  }

  // Builds an AVCDecoderConfigurationRecord.
  StreamHeaders describe_h264(const Bytes& sps) const {
    Bytes record = {1, sps[1], sps[2], sps[3], 0xFF};
    record.push_back(0xE0 | sets_[kSps].size());
    append_sets(record, kSps);
    record.push_back(sets_[kPps].size());
    append_sets(record, kPps);
    constexpr int kHighProfile = 100;
    if (sps[1] >= kHighProfile) {
      append_sampling(record);
      record.push_back(0);
    }
    return {text_or_empty(gst_codec_utils_h264_get_level(&sps[1], 3)), "", record};
  }

  // Builds an HEVCDecoderConfigurationRecord.
  StreamHeaders describe_h265(const Bytes& sps) const {
    const ByteSpan profile_tier_level = ByteSpan(sps).subspan(3, 12);
    const int temporal_layers = (sps[2] >> 1 & 7) + 1;
    Bytes record = {1};
    append(record, profile_tier_level);
    append(record, Bytes{0xF0, 0, 0xFC});  // segmentation and parallelism are unspecified
    append_sampling(record);
    append(record, Bytes{0, 0});  // so is the frame rate
    record.push_back(temporal_layers << 3 | (sps[2] & 1) << 2 | 3);
    record.push_back(sets_.size());
    for (const NalKind kind : {kVps, kSps, kPps}) {
      record.push_back((format_.headers_in_band ? 0 : 0x80) | (32 + kind));
      append(record, Bytes{0, static_cast<uint8_t>(sets_[kind].size())});
      append_sets(record, kind);
    }
    return {text_or_empty(gst_codec_utils_h265_get_level(profile_tier_level.data(), 12)),
            text_or_empty(gst_codec_utils_h265_get_tier(profile_tier_level.data(), 12)), record};
  }

  const StreamFormat format_;
  const Sampling sampling_;
  const bool delimiters_;
  // The current parameter sets, indexed by NalKind.
  std::array<std::vector<Bytes>, 3> sets_;
  // These are scratch space for package(), kept to avoid allocations.
  std::vector<Unit> units_;
  std::vector<ByteSpan> pieces_;
  Bytes filler_;
};

}  // namespace

std::unique_ptr<Packager> make_nal_packager(const StreamFormat& format, Sampling sampling,
                                            bool delimiters) {
  return std::make_unique<NalPackager>(format, sampling, delimiters);
}

}  // namespace gstgpu
