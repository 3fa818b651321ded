// Reads the sample tables, fragments and edit list of MP4 and QuickTime files.
#include <algorithm>

#include "gst/gpu/container/mp4_box.h"
#include "gst/gpu/container/track.h"

namespace gstgpu::container {
namespace {

using enum Sample::Start;

// Times are kept below this, so that their sums cannot overflow.
constexpr uint64_t kMaxTime = uint64_t{1} << 60;

// The movie, track and media headers have their id or time scale after two dates.
uint32_t field_after_dates(const Box& header) {
  Fields fields = header.fields();
  fields.read_flags();
  fields.skip(2 * fields.time_size());
  return fields.read(4);
}

// What the samples of a fragment have unless they say otherwise.
struct Defaults {
  uint32_t description = 1;
  uint32_t duration = 0;
  uint32_t size = 0;
  uint32_t flags = 0;
};

class Mp4Reader {
 public:
  Mp4Reader(const Box& moov, const Box& trak)
      : moov_(moov),
        trak_(trak),
        table_(trak.get("mdia/minf/stbl")),
        id_(field_after_dates(trak.get("tkhd"))) {}

  std::optional<Track> read(const std::vector<Box>& top_level) {
    track_.ticks_per_second = field_after_dates(trak_.get("mdia/mdhd"));
    if (track_.ticks_per_second == 0 || !table_.find("stsz") || !read_descriptions())
      return std::nullopt;
    read_sizes();
    read_offsets();
    read_times();
    read_key_frames();
    const size_t listed = track_.samples.size();
    for (const Box& box : top_level) {
      if (box.type == "moof" && box.end <= box.file->size() && !read_fragment(box))
        return std::nullopt;
    }
    // FFmpeg shows every frame of a fragmented file.
    if (track_.samples.size() == listed) {
      read_edits();
    } else if (top_level.back().end > moov_.file->size()) {
      track_.fault = "is cut short";
    }
    return std::move(track_);
  }

 private:
  // Returns false if the format changes in a way that only a demuxer can describe.
  bool read_descriptions() {
    constexpr size_t kSizeOffset = 24;
    constexpr size_t kVisualEntrySize = 78;
    const std::vector<Box> entries = table_.get("stsd").children(8);
    if (entries.size() < 2) return true;
    for (const Box& entry : entries) {
      Fields fields = entry.fields();
      fields.skip(kSizeOffset);
      const Size size{static_cast<int>(fields.read(2)), static_cast<int>(fields.read(2))};
      for (const Box& box : entry.children(kVisualEntrySize)) {
        if ((box.type == "avcC" || box.type == "hvcC") && entry.type == entries[0].type)
          track_.descriptions.push_back({size, box.bytes()});
      }
    }
    return track_.descriptions.size() == entries.size();
  }

  // A few damaged bytes can claim millions of samples of one size.
  void check_sample_count(uint64_t count) const {
    if (count > moov_.file->size()) throw_damaged_index();
    check_frame_count(count);
  }

  uint16_t format_of(uint32_t description) const {
    return description - 1 < track_.descriptions.size() ? description - 1 : 0;
  }

  void read_sizes() {
    Fields sizes = table_.get("stsz").fields();
    sizes.read_flags();
    const uint32_t common_size = sizes.read(4);
    const uint32_t count = sizes.read_count(common_size == 0 ? 4 : 0);
    check_sample_count(count);
    track_.samples.resize(count);
    for (Sample& sample : track_.samples)
      sample.size = common_size != 0 ? common_size : sizes.read(4);
  }

  // Samples lie in chunks, and a run of chunks has the same number of samples in each.
  void read_offsets() {
    if (track_.samples.empty()) return;
    const auto large = table_.find("co64");
    const size_t offset_size = large ? 8 : 4;
    Fields offsets = (large ? *large : table_.get("stco")).fields();
    offsets.read_flags();
    const uint32_t chunks = offsets.read_count(offset_size);
    Fields runs = table_.get("stsc").fields();
    runs.read_flags();
    uint32_t runs_left = runs.read_count(12);
    uint32_t next_run = runs_left > 0 ? runs.read(4) : 0;
    uint32_t per_chunk = 0;
    uint16_t format = 0;
    auto sample = track_.samples.begin();
    for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
      while (runs_left > 0 && next_run <= chunk + 1) {
        per_chunk = runs.read(4);
        format = format_of(runs.read(4));
        if (--runs_left > 0) next_run = runs.read(4);
      }
      uint64_t offset = offsets.read(offset_size);
      for (uint32_t left = per_chunk; left > 0 && sample != track_.samples.end(); --left) {
        sample->offset = std::exchange(offset, offset + sample->size);
        sample++->format = format;
      }
    }
    track_.samples.erase(sample, track_.samples.end());
  }

  // Calls `apply(sample, value)` for a table of pairs of a count and a value.
  void for_each_in_runs(const Box& box, auto apply) {
    Fields runs = box.fields();
    runs.read_flags();
    auto sample = track_.samples.begin();
    for (uint32_t entries = runs.read_count(8); entries > 0; --entries) {
      uint32_t count = runs.read(4);
      // Muxers write negative values whatever the version of the box says.
      const auto value = static_cast<int32_t>(runs.read(4));
      for (; count > 0 && sample != track_.samples.end(); --count) apply(*sample++, value);
    }
  }

  void read_times() {
    size_t timed = 0;
    const auto advance = [&](Sample& sample, int64_t duration) {
      sample.time = std::exchange(decode_time_, decode_time_ + duration);
      track_.last_duration = duration;
      ++timed;
    };
    if (const auto durations = table_.find("stts")) for_each_in_runs(*durations, advance);
    while (timed < track_.samples.size()) advance(track_.samples[timed], track_.last_duration);
    if (const auto offsets = table_.find("ctts"))
      for_each_in_runs(*offsets, [](Sample& sample, int32_t offset) { sample.time += offset; });
  }

  void read_key_frames() {
    if (!table_.find("stss")) {
      for (Sample& sample : track_.samples) sample.start = Marked;
    }
    // QuickTime lists the starts of open GOPs apart, as partial sync samples.
    for (const char* type : {"stss", "stps"}) {
      const auto box = table_.find(type);
      if (!box) continue;
      Fields numbers = box->fields();
      numbers.read_flags();
      for (uint32_t entries = numbers.read_count(4); entries > 0; --entries) {
        if (const uint64_t index = numbers.read(4) - 1; index < track_.samples.size())
          track_.samples[index].start = Marked;
      }
    }
  }

  void read_edits() {
    const auto list = trak_.find("edts/elst");
    const uint32_t movie_scale = field_after_dates(moov_.get("mvhd"));
    if (!list || movie_scale == 0) return;
    Fields edits = list->fields();
    edits.read_flags();
    const size_t size = edits.time_size();
    for (uint32_t entries = edits.read_count(2 * size + 4); entries > 0; --entries) {
      const uint64_t duration =
          gst_util_uint64_scale_round(edits.read(size), track_.ticks_per_second, movie_scale);
      const uint64_t start = edits.read(size);
      edits.skip(4);
      // A negative start marks a pause. A duration of zero means the rest of the track.
      if (start >> (8 * size - 1) != 0 || start > kMaxTime) continue;
      const uint64_t end = start + (duration == 0 ? kMaxTime : std::min(duration, kMaxTime));
      track_.edits.push_back({static_cast<int64_t>(start), static_cast<int64_t>(end)});
    }
  }

  const Defaults& movie_defaults() {
    if (defaults_) return *defaults_;
    Defaults& defaults = defaults_.emplace();
    for (const Box& box : moov_.get("mvex").children()) {
      if (box.type != "trex") continue;
      Fields fields = box.fields();
      fields.read_flags();
      if (fields.read(4) != id_) continue;
      for (uint32_t* field :
           {&defaults.description, &defaults.duration, &defaults.size, &defaults.flags})
        *field = fields.read(4);
    }
    return defaults;
  }

  // Returns false if the place of the samples depends on another track's.
  bool read_fragment(const Box& moof) {
    enum : uint32_t { kHasBase = 1, kBaseIsMoof = 0x20000 };
    bool is_first = true;
    for (const Box& traf : moof.children()) {
      if (traf.type != "traf") continue;
      Fields header = traf.get("tfhd").fields();
      const uint32_t flags = header.read_flags();
      const bool has_base = std::exchange(is_first, false) || (flags & (kHasBase | kBaseIsMoof));
      if (header.read(4) != id_) continue;
      if (!has_base) return false;
      const uint64_t base = flags & kHasBase ? header.read(8) : moof.start;
      Defaults defaults = movie_defaults();
      for (const auto& [flag, field] : {std::pair{0x2U, &defaults.description},
                                        {0x8U, &defaults.duration},
                                        {0x10U, &defaults.size},
                                        {0x20U, &defaults.flags}}) {
        if (flags & flag) *field = header.read(4);
      }
      uint64_t offset = base;
      for (const Box& box : traf.children()) {
        if (box.type == "tfdt") read_decode_time(box.fields());
        if (box.type == "trun") read_run(box.fields(), defaults, base, offset);
      }
    }
    return true;
  }

  void read_decode_time(Fields fields) {
    fields.read_flags();
    const auto time = static_cast<int64_t>(std::min(fields.read(fields.time_size()), kMaxTime));
    // Time starts again where recordings have been joined.
    const bool restarts = !track_.samples.empty() && time <= fragment_time_;
    if (restarts) time_shift_ = decode_time_ - time;
    fragment_time_ = time;
    decode_time_ = std::min<int64_t>(time + time_shift_, kMaxTime);
  }

  void read_run(Fields run, const Defaults& defaults, uint64_t base, uint64_t& offset) {
    enum : uint32_t {
      kHasOffset = 0x1,
      kHasFirstFlags = 0x4,
      kHasDurations = 0x100,
      kHasSizes = 0x200,
      kHasFlags = 0x400,
      kHasTimeOffsets = 0x800,
    };
    constexpr uint32_t kIsNoSyncSample = 0x10000;
    const uint32_t has = run.read_flags();
    const auto field = [&](uint32_t flag, uint32_t otherwise) -> uint32_t {
      return has & flag ? run.read(4) : otherwise;
    };
    const uint32_t count = run.read(4);
    check_sample_count(track_.samples.size() + count);
    if (has & kHasOffset) offset = base + static_cast<int32_t>(run.read(4));
    const uint32_t first_flags = field(kHasFirstFlags, defaults.flags);
    for (uint32_t index = 0; index < count; ++index) {
      Sample& sample = track_.samples.emplace_back();
      track_.last_duration = field(kHasDurations, defaults.duration);
      sample.size = field(kHasSizes, defaults.size);
      const uint32_t flags = field(kHasFlags, index == 0 ? first_flags : defaults.flags);
      sample.start = flags & kIsNoSyncSample ? No : Marked;
      sample.time = decode_time_ + static_cast<int32_t>(field(kHasTimeOffsets, 0));
      sample.offset = std::exchange(offset, offset + sample.size);
      sample.format = format_of(defaults.description);
      decode_time_ += track_.last_duration;
    }
  }

  const Box moov_;
  const Box trak_;
  const Box table_;
  const uint32_t id_;
  Track track_;
  std::optional<Defaults> defaults_;
  int64_t decode_time_ = 0;
  // The decoding time that the latest fragment declared, and what is added to it.
  int64_t fragment_time_ = 0;
  int64_t time_shift_ = 0;
};

}  // namespace

std::optional<Track> read_mp4(File& file) {
  if (!starts_as_mp4(file)) return std::nullopt;
  const std::vector<Box> top_level = Box{.file = &file, .end = file.size()}.children();
  const auto moov = std::ranges::find(top_level, "moov", &Box::type);
  if (moov == top_level.end() || moov->end > file.size()) {
    // A still picture in HEIF has a meta box in its place.
    if (std::ranges::count(top_level, "meta", &Box::type) > 0) return std::nullopt;
    throw Error(Cause::Damaged,
                "The file has no whole index (moov box). It is cut short, or its recording was "
                "not finished.");
  }
  std::vector<Box> tracks = moov->children();
  std::erase_if(tracks,
                [](const Box& box) { return box.type != "trak" || !has_handler(box, "vide"); });
  if (tracks.empty()) return std::nullopt;
  const auto id_of = [](const Box& trak) { return field_after_dates(trak.get("tkhd")); };
  return Mp4Reader(*moov, std::ranges::min(tracks, {}, id_of)).read(top_level);
}

}  // namespace gstgpu::container
