#include "gst/gpu/reader/index.h"

#include <algorithm>
#include <numeric>

#include "gst/gpu/container/demuxer.h"
#include "gst/gpu/container/source_element.h"
#include "gst/gpu/container/truncation.h"
#include "gst/gpu/decoder/selection.h"
#include "gst/gpu/reader/header_scan.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::reader {
namespace {

using container::DemuxedPacket;
using container::File;
using container::Track;

// Returns the places of the samples that are not hidden, sorted by `key(place)`.
std::vector<uint32_t> pictures_by(const std::vector<Sample>& samples, auto key) {
  std::vector<uint32_t> pictures;
  for (uint32_t place = 0; place < samples.size(); ++place) {
    if (!samples[place].hidden) pictures.push_back(place);
  }
  std::ranges::sort(pictures, {}, [&](uint32_t place) { return std::pair(key(place), place); });
  return pictures;
}

// FFmpeg, too, gives 25 frames a second to a stream that declares no rate.
Ratio declared_rate(const CapsRef& caps) {
  const Ratio rate = frame_rate_in(caps.get());
  return rate.numerator > 0 ? rate : Ratio{25, 1};
}

GstClockTime time_of_frames(uint64_t count, const CapsRef& caps) {
  const Ratio rate = declared_rate(caps);
  return gst_util_uint64_scale(count * GST_SECOND, rate.denominator, rate.numerator);
}

CapsRef with_description(const CapsRef& caps, const container::Description& description) {
  CapsRef changed(gst_caps_copy(caps.get()));
  gst_caps_set_simple(changed.get(), "width", G_TYPE_INT, description.size.width, "height",
                      G_TYPE_INT, description.size.height, "codec_data", GST_TYPE_BUFFER,
                      container::buffer_of(description.codec_data).get(), nullptr);
  // A parser has read these from the first description.
  gst_structure_remove_fields(gst_caps_get_structure(changed.get(), 0), "profile", "level", "tier",
                              "chroma-format", "bit-depth-luma", "bit-depth-chroma", "colorimetry",
                              "chroma-site", nullptr);
  return changed;
}

std::string seconds_text(GstClockTime time) {
  return take_string(g_strdup_printf("%.3f s", static_cast<double>(time) / GST_SECOND));
}

// Returns the times in rising order, or none if one is missing or comes twice.
std::vector<GstClockTime> distinct_times(const std::vector<uint32_t>& pictures,
                                         const std::vector<GstClockTime>& of_samples) {
  std::vector<GstClockTime> times;
  times.reserve(pictures.size());
  for (const uint32_t place : pictures) times.push_back(of_samples[place]);
  std::ranges::sort(times);
  if (times.empty() || times.back() > G_MAXINT64 / 4 ||
      std::ranges::adjacent_find(times) != times.end()) {
    return {};
  }
  return times;
}

}  // namespace

Index::Index(File& file) {
  std::optional<Track> track = container::read_mp4(file);
  if (!track) track = container::read_matroska(file);
  if (track) fault = track->fault;
  const bool is_cut = track ? container::has_samples_past_end(*track, file)
                            : container::is_cut_riff(file) || container::is_cut_matroska(file);
  if (fault.empty() && is_cut) fault = "is cut short";
  if (!track) track.emplace();
  const auto own_direction = track->direction;
  if (!take_container_index(file, *track)) track = scan(file);
  direction = own_direction.value_or(direction);
  samples = std::move(track->samples);
  list_frames(*track);
  if (frames.empty()) throw Error(Cause::Damaged, "The file has no frame that can be decoded.");
  // Caps come second, as they may give a container's wrong size, or MPEG-2's size for display.
  if (size != Size{}) return;
  gst_structure_get_int(first_format(), "width", &size.width);
  gst_structure_get_int(first_format(), "height", &size.height);
}

const GstStructure* Index::first_format() const {
  return gst_caps_get_structure(formats[samples[frames[0].sample].format].get(), 0);
}

bool Index::take_container_index(File& file, Track& track) {
  if (track.samples.empty()) return false;
  // The demuxer and the parser know how to describe the format.
  DemuxedPacket first;
  container::demux(file, [&](const DemuxedPacket& packet) {
    first = packet;
    return false;
  });
  const auto codec = codec_of(gst_caps_get_structure(first.caps.get(), 0));
  if (!codec && gst_buffer_get_size(first.buffer.get()) != track.samples[0].size) return false;
  for (Sample& sample : track.samples) {
    sample.hidden = sample.size == 0 || ((codec == Codec::Vp8 || codec == Codec::Vp9) &&
                                         is_hidden_vpx_frame(*codec, file, sample));
  }
  std::vector<CapsRef> described;
  described.reserve(track.descriptions.size());
  for (const container::Description& description : track.descriptions)
    described.push_back(with_description(first.caps, description));
  if (described.empty()) described.push_back(first.caps);
  if (!check_first_samples(file, track, described[track.samples[0].format])) return false;
  formats = std::move(described);
  direction = first.direction;
  const auto time_of = [&](uint32_t place) { return track.samples[place].time; };
  for (uint32_t rank = 0; const uint32_t place : pictures_by(track.samples, time_of))
    track.samples[place].rank = rank++;
  return true;
}

// Hides the samples at the start that cannot be decoded. Returns false if the first samples are not
// a frame each, in the order of their times, which careless muxers and field pictures cause.
bool Index::check_first_samples(File& file, Track& track, const CapsRef& caps) {
  constexpr size_t kChecked = 32;
  HeaderScan scan;
  scan.configure(caps.get());
  std::multimap<int64_t, int64_t> orders_by_time;
  for (Sample& sample : track.samples) {
    if (orders_by_time.size() == kChecked || sample.offset + sample.size > file.size() ||
        sample.format != track.samples[0].format) {
      break;
    }
    if (sample.hidden) continue;
    const auto facts =
        scan.read(file.read(sample.offset, std::min<size_t>(sample.size, HeaderScan::kHeaderBytes)),
                  sample.start != Sample::Start::No);
    // Damage must not renumber the frames, and large SEI messages can hide the slices.
    if (facts.is_blank && (!facts.lacks_references || sample.start != Sample::Start::No)) break;
    if (facts.hidden && facts.order) return false;
    sample.hidden = facts.lacks_references;
    names_matrix = names_matrix || facts.names_matrix;
    headers_allow_fields_ = headers_allow_fields_ || facts.may_have_fields;
    if (!sample.hidden && size == Size{}) size = facts.size.value_or(size);
    if (!sample.hidden) orders_by_time.emplace(sample.time, facts.order.value_or(0));
  }
  return std::ranges::is_sorted(orders_by_time, {}, [](const auto& entry) { return entry.second; });
}

Track Index::scan(File& file) {
  Track track;
  HeaderScan headers_of;
  std::vector<int64_t> orders;
  std::vector<GstClockTime> pts;
  std::vector<GstClockTime> dts;
  bool has_orders = true;
  constexpr size_t kMaxReordering = 16;
  std::vector<size_t> recovering;
  container::demux(file, [&](const DemuxedPacket& packet) {
    if (formats.empty() || !gst_caps_is_strictly_equal(formats.back().get(), packet.caps.get())) {
      if (formats.size() > G_MAXUINT16)
        throw Error(Cause::Unsupported, "The file's format changes more than 65535 times.");
      formats.push_back(packet.caps);
      headers_of.configure(packet.caps.get());
    }
    direction = packet.direction;
    container::check_frame_count(track.samples.size() + 1);
    GstBuffer* buffer = packet.buffer.get();
    const auto facts = headers_of.read(MappedBuffer(buffer).bytes(),
                                       !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT));
    if (facts.start != Sample::Start::No && facts.headers &&
        (headers.empty() || *headers.rbegin()->second != *facts.headers)) {
      headers.emplace(track.samples.size(), facts.headers);
    }
    const auto offset = container::offset_in_file(buffer);
    has_offsets = has_offsets && offset;
    has_orders = has_orders && facts.order;
    names_matrix = names_matrix || facts.names_matrix;
    headers_allow_fields_ = headers_allow_fields_ || facts.may_have_fields;
    track.samples.push_back({.offset = offset.value_or(0),
                             .size = static_cast<uint32_t>(gst_buffer_get_size(buffer)),
                             .format = static_cast<uint16_t>(formats.size() - 1),
                             .start = facts.start,
                             .hidden = facts.is_blank || facts.hidden || facts.lacks_references,
                             .follows_loss = facts.follows_loss});
    if (!track.samples.back().hidden && size == Size{}) size = facts.size.value_or(size);
    if (facts.is_recovering) recovering.push_back(orders.size());
    // FFmpeg shows every frame that comes after the first whole one in output order.
    if (!track.samples.back().hidden) {
      for (const size_t place : recovering)
        track.samples[place].hidden = track.samples[place].hidden && orders[place] < facts.order;
      if (orders.size() > (recovering.empty() ? 0 : recovering.back()) + kMaxReordering)
        recovering.clear();
    }
    orders.push_back(facts.order.value_or(0));
    pts.push_back(GST_BUFFER_PTS(buffer));
    dts.push_back(GST_BUFFER_DTS(buffer));
    return true;
  });

  if (headers_of.awaits_placeholder()) track.samples.back().hidden = true;
  std::vector<uint32_t> pictures = pictures_by(
      track.samples, [&](uint32_t place) { return has_orders ? orders[place] : int64_t{place}; });
  std::vector<GstClockTime> times = distinct_times(pictures, pts);
  if (!times.empty() && !has_orders)
    std::ranges::sort(pictures, {}, [&](uint32_t place) { return pts[place]; });
  // AVI has only decoding times.
  if (times.empty()) times = distinct_times(pictures, dts);
  for (uint32_t rank = 0; const uint32_t place : pictures) {
    const GstClockTime time = times.empty() ? time_of_frames(rank, formats[0]) : times[rank];
    track.samples[place].time = static_cast<int64_t>(time);
    track.samples[place].rank = rank++;
  }
  return track;
}

bool Index::is_interlaced() const {
  return headers_allow_fields_ || std::ranges::any_of(formats, [](const CapsRef& caps) {
           const GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
           const char* mode = gst_structure_get_string(fields, "interlace-mode");
           // DV says so only in its frames.
           return mode ? !g_str_equal(mode, "progressive")
                       : gst_structure_has_name(fields, "video/x-dv");
         });
}

void Index::list_frames(const Track& track) {
  const auto pictures = pictures_by(samples, [&](uint32_t place) { return samples[place].rank; });
  const auto time_of = [&](uint32_t place) { return samples[place].time; };
  const auto nanoseconds = [&](int64_t ticks) {
    return gst_util_uint64_scale(ticks, GST_SECOND, track.ticks_per_second);
  };
  const std::vector<container::Edit> all = {{G_MININT64, G_MAXINT64}};
  for (const container::Edit& edit : track.edits.empty() ? all : track.edits) {
    const auto begin = std::ranges::lower_bound(pictures, edit.start, {}, time_of);
    const auto end = std::ranges::lower_bound(pictures, edit.end, {}, time_of);
    if (begin >= end) continue;
    container::check_frame_count(frames.size() + (end - begin));
    for (const uint32_t place : std::span(begin, end))
      frames.push_back({place, duration + nanoseconds(time_of(place) - time_of(*begin))});
    const int64_t last =
        end != pictures.end() ? time_of(*end) - time_of(end[-1]) : track.last_duration;
    if (last > 0) {
      duration += nanoseconds(time_of(end[-1]) - time_of(*begin) + last);
    } else if (frames.size() > 1 && !keeps_declared_rate()) {
      duration = frames.back().time + frames.back().time / (frames.size() - 1);
    } else {
      duration = frames.back().time + time_of_frames(1, formats[0]);
    }
  }
}

void Index::throw_past_end(const std::string& what) const {
  const std::string length =
      std::to_string(frames.size()) + " frames, which last " + seconds_text(duration);
  if (fault.empty())
    throw Error(Cause::Settings, what + " is past the end. There are " + length + ".");
  throw Error(Cause::Damaged, what + " is missing. The file " + fault + " after " + length + ".");
}

const Index::Frame& Index::frame(uint64_t number) const {
  if (number >= frames.size()) throw_past_end("Frame " + std::to_string(number));
  return frames[number];
}

size_t Index::frame_at(GstClockTime time) const {
  if (time >= duration) throw_past_end("The time " + seconds_text(time));
  return std::ranges::upper_bound(frames, time + kTimeTolerance, {}, &Frame::time) -
         frames.begin() - 1;
}

bool Index::keeps_declared_rate() const {
  return std::abs(GST_CLOCK_DIFF(time_of_frames(frames.size() - 1, formats[0]),
                                 frames.back().time)) <= 2 * GST_MSECOND;
}

Ratio Index::frame_rate() const {
  if (keeps_declared_rate()) return declared_rate(formats[0]);
  Ratio mean;
  gst_video_guess_framerate(duration / frames.size(), &mean.numerator, &mean.denominator);
  return mean;
}

}  // namespace gstgpu::reader
