// Lists the video blocks of Matroska and WebM files (RFC 9559). Their cues name only some key
// frames and do not count frames, so this reads the header of every block and skips its payload.
#include <array>
#include <bit>
#include <cmath>

#include "gst/gpu/container/track.h"

namespace gstgpu::container {
namespace {

enum Id : uint32_t {
  kEbml = 0x1A45DFA3,
  kSegment = 0x18538067,
  kInfo = 0x1549A966,
  kTimestampScale = 0x2AD7B1,
  kTracks = 0x1654AE6B,
  kTrackEntry = 0xAE,
  kTrackNumber = 0xD7,
  kTrackType = 0x83,
  kDefaultDuration = 0x23E383,
  kCodecDelay = 0x56AA,
  kContentEncodings = 0x6D80,
  kVideo = 0xE0,
  kProjection = 0x7670,
  kProjectionPoseYaw = 0x7673,
  kProjectionPoseRoll = 0x7675,
  kCluster = 0x1F43B675,
  kTimestamp = 0xE7,
  kSimpleBlock = 0xA3,
  kBlockGroup = 0xA0,
  kBlock = 0xA1,
  kReferenceBlock = 0xFB,
};

// An integer whose length is in the number of zeros that lead its first byte.
struct VarInt {
  // This is zero if the integer is invalid or cut.
  size_t length = 0;
  uint64_t with_marker = 0;

  explicit VarInt(ByteSpan bytes) {
    if (bytes.empty() || bytes[0] == 0) return;
    const size_t needed = std::countl_zero(bytes[0]) + 1;
    if (needed > bytes.size()) return;
    length = needed;
    with_marker = big_endian(bytes.first(length));
  }
  uint64_t all_ones() const { return (uint64_t{1} << 7 * length) - 1; }
  uint64_t value() const { return with_marker & all_ones(); }
};

double float_of(ByteSpan bytes) {
  const uint64_t bits = big_endian(bytes);
  return bytes.size() == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                           : std::bit_cast<double>(bits);
}

// A yaw of 180 degrees mirrors the picture, and the roll turns it counterclockwise.
std::optional<GstVideoOrientationMethod> direction_of(double yaw, double roll) {
  constexpr std::array kPlain = {GST_VIDEO_ORIENTATION_IDENTITY, GST_VIDEO_ORIENTATION_90L,
                                 GST_VIDEO_ORIENTATION_180, GST_VIDEO_ORIENTATION_90R};
  constexpr std::array kMirrored = {GST_VIDEO_ORIENTATION_HORIZ, GST_VIDEO_ORIENTATION_UL_LR,
                                    GST_VIDEO_ORIENTATION_VERT, GST_VIDEO_ORIENTATION_UR_LL};
  if ((yaw == 0 && roll == 0) || !(std::abs(roll) <= 360)) return std::nullopt;
  const size_t turns = (std::lround(roll / 90) + 4) % 4;
  return (std::abs(yaw) == 180 ? kMirrored : kPlain).at(turns);
}

class MatroskaReader {
 public:
  explicit MatroskaReader(File& file) : file_(file), end_(file.size()) {}

  // The walk is flat: it steps into the elements that it needs the children of, and over all
  // others. So it needs no sizes of segments and clusters, which live recordings lack.
  std::optional<Track> read() {
    constexpr size_t kLongestHeaders = 32;
    for (uint64_t at = 0; at < end_ && is_plain_ && track_.fault.empty();) {
      const Bytes bytes = file_.read(at, kLongestHeaders);
      const VarInt id(bytes);
      const VarInt size(ByteSpan(bytes).subspan(id.length));
      if (id.length == 0 || id.length > 4 || size.length == 0) {
        track_.fault = bytes.size() < kLongestHeaders ? "is cut short"
                                                      : "is damaged at byte " + std::to_string(at);
        break;
      }
      const size_t header = id.length + size.length;
      at += header;
      if (enters(id.with_marker, at, size)) continue;
      if (size.value() > file_.size() - at) {
        track_.fault = end_ == file_.size() && has_size_ ? "is damaged" : "is cut short";
        break;
      }
      const ByteSpan rest = ByteSpan(bytes).subspan(header);
      read_leaf(id.with_marker, rest.first(std::min<uint64_t>(rest.size(), size.value())), at,
                size.value());
      at += size.value();
    }
    // The damage may lie before the first cluster.
    if (!video_ && !track_.fault.empty()) choose_track();
    if (!is_plain_ || !video_) return std::nullopt;
    if (big_endian(file_.read(end_, 4)) == kEbml) track_.fault = "has another file joined to it";
    track_.direction = direction_of(video_->yaw, video_->roll);
    track_.last_duration =
        static_cast<int64_t>(std::min<uint64_t>(video_->duration, G_MAXINT64 / 4));
    return std::move(track_);
  }

 private:
  struct Entry {
    uint64_t number = 0;
    bool is_video = false;
    bool is_encoded = false;
    uint64_t duration = 0;
    uint64_t codec_delay = 0;
    // These are in degrees.
    double yaw = 0;
    double roll = 0;
  };

  bool enters(uint32_t id, uint64_t payload, const VarInt& size) {
    switch (id) {
      case kSegment:
        // A demuxer follows a chain of segments.
        is_plain_ = !std::exchange(has_segment_, true);
        has_size_ = size.value() != size.all_ones() && size.value() != 0;
        if (has_size_) end_ = payload + size.value();
        return true;
      case kTrackEntry: entries_.emplace_back(); return true;
      case kCluster:
        if (!video_) choose_track();
        return true;
      case kBlockGroup: group_ = {}; return true;
      default: return id == kInfo || id == kTracks || id == kVideo || id == kProjection;
    }
  }

  void choose_track() {
    for (const Entry& entry : entries_) {
      if (entry.is_video && (!video_ || entry.number < video_->number)) video_ = entry;
      if (entry.codec_delay > 0) track_.codec_delays[entry.number] = entry.codec_delay;
    }
    is_plain_ = video_ && !video_->is_encoded;
  }

  // `start` has the first bytes of the payload.
  void read_leaf(uint32_t id, ByteSpan start, uint64_t offset, uint64_t size) {
    constexpr uint64_t kVideoType = 1;
    const uint64_t value = big_endian(start);
    Entry unused;
    Entry& entry = entries_.empty() ? unused : entries_.back();
    switch (id) {
      case kTimestampScale: scale_ = value; break;
      case kTrackNumber: entry.number = value; break;
      case kTrackType: entry.is_video = value == kVideoType; break;
      case kDefaultDuration: entry.duration = value; break;
      case kCodecDelay: entry.codec_delay = value; break;
      case kContentEncodings: entry.is_encoded = true; break;
      case kProjectionPoseYaw: entry.yaw = float_of(start); break;
      case kProjectionPoseRoll: entry.roll = float_of(start); break;
      case kTimestamp: cluster_time_ = value; break;
      case kSimpleBlock:
      case kBlock: read_block(id == kSimpleBlock, start, offset, size); break;
      case kReferenceBlock:
        group_.has_references = true;
        if (group_.has_sample) track_.samples.back().start = Sample::Start::No;
        break;
      default: break;
    }
  }

  void read_block(bool is_simple, ByteSpan start, uint64_t offset, uint64_t size) {
    constexpr uint8_t kKeyFrame = 0x80;
    constexpr uint8_t kLacing = 0x06;
    const VarInt track(start);
    const size_t header = track.length + 3;
    if (!video_ || track.value() != video_->number || start.size() < header) return;
    const uint8_t flags = start[header - 1];
    const auto time = static_cast<int16_t>(big_endian(start.subspan(track.length, 2)));
    if ((flags & kLacing) != 0 || size > G_MAXUINT32) is_plain_ = false;
    const bool is_key = is_simple ? (flags & kKeyFrame) != 0 : !group_.has_references;
    check_frame_count(track_.samples.size() + 1);
    // The product may wrap in a damaged file. Its top bits are dropped, so that sums cannot.
    const int64_t nanoseconds = static_cast<int64_t>((cluster_time_ + time) * scale_ << 3) >> 3;
    track_.samples.push_back({.offset = offset + header,
                              .time = nanoseconds,
                              .size = static_cast<uint32_t>(size - header),
                              .start = is_key ? Sample::Start::Marked : Sample::Start::No});
    group_.has_sample = !is_simple;
  }

  File& file_;
  // Where the segment ends. This lies past the end of a file that is cut short.
  uint64_t end_;
  bool has_segment_ = false;
  bool has_size_ = false;
  // Each block of the video track is one packet, as the decoder takes it.
  bool is_plain_ = true;
  uint64_t scale_ = GST_MSECOND;
  uint64_t cluster_time_ = 0;
  std::vector<Entry> entries_;
  std::optional<Entry> video_;
  struct {
    bool has_references = false;
    bool has_sample = false;
  } group_;
  Track track_;
};

}  // namespace

std::optional<Track> read_matroska(File& file) {
  if (big_endian(file.read(0, 4)) != kEbml) return std::nullopt;
  return MatroskaReader(file).read();
}

}  // namespace gstgpu::container
