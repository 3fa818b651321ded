#include "frame_tally.h"

#include <algorithm>

#include "decoder.h"

namespace gstgpu::transcode {
namespace {

constexpr int kBuffersAndEvents = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;

// Returns the probe's buffer, or else null after taking note of a segment.
const GstBuffer* follow(GstPadProbeInfo* info, GstSegment& segment) {
  if (GST_IS_BUFFER(info->data)) return GST_PAD_PROBE_INFO_BUFFER(info);
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT)
    gst_event_copy_segment(GST_PAD_PROBE_INFO_EVENT(info), &segment);
  return nullptr;
}

GstClockTime running_time(const GstSegment& segment, GstClockTime time) {
  return segment.format == GST_FORMAT_TIME
             ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, time)
             : GST_CLOCK_TIME_NONE;
}

}  // namespace

void FrameTally::watch(const Track& track, GstPad* packets, GstPad* frames) {
  if (track.has_frame_per_packet) {
    add_probe(packets, kBuffersAndEvents, [this](GstPadProbeInfo* info) {
      const std::scoped_lock lock(mutex_);
      if (const GstBuffer* packet = follow(info, packet_segment_)) count_packet(packet);
      return GST_PAD_PROBE_OK;
    });
  }
  add_probe(frames, kBuffersAndEvents, [this](GstPadProbeInfo* info) {
    const std::scoped_lock lock(mutex_);
    if (const GstBuffer* frame = follow(info, frame_segment_))
      return count_frame(frame) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
    if (GstVideoInfo format; caps_in(info) && gst_video_info_from_caps(&format, caps_in(info)))
      is_interlaced_ = is_interlaced_ || GST_VIDEO_INFO_IS_INTERLACED(&format);
    return GST_PAD_PROBE_OK;
  });
}

void FrameTally::watch_decoder(GstElement* decoder, bool is_strict) {
  const std::scoped_lock lock(mutex_);
  if (is_strict) strict_decoder_ = ElementRef::share(decoder);
  add_probe(pad_of(decoder, "sink").get(), GST_PAD_PROBE_TYPE_BUFFER,
            [this](GstPadProbeInfo* info) {
              constexpr size_t kLongestGop = 1000;
              const std::scoped_lock early(mutex_);
              early_packets_.push_back(GST_BUFFER_PTS(info->data));
              return early_packets_.size() < kLongestGop ? GST_PAD_PROBE_OK : GST_PAD_PROBE_REMOVE;
            });
}

bool FrameTally::take_warning(GstMessage* message) {
  const GstStructure* details = nullptr;
  gst_message_parse_warning_details(message, &details);
  guint lost = 0;
  if (!details || !gst_structure_get_uint(details, "lost-frames", &lost)) return false;
  const std::scoped_lock lock(mutex_);
  lost_ += lost;
  return true;
}

uint64_t FrameTally::frames() const {
  const std::scoped_lock lock(mutex_);
  return frames_;
}

GstClockTime FrameTally::position() const {
  const std::scoped_lock lock(mutex_);
  return position_;
}

void FrameTally::count_packet(const GstBuffer* packet) {
  if (!first_key_frame_ && !GST_BUFFER_FLAG_IS_SET(packet, GST_BUFFER_FLAG_DELTA_UNIT))
    first_key_frame_ = packet->pts;
  // What comes before the first key frame cannot be decoded, and an edit list hides other frames.
  if (first_key_frame_ && packet->pts >= *first_key_frame_ && packet->pts < packet_segment_.stop &&
      GST_CLOCK_TIME_IS_VALID(running_time(packet_segment_, packet->pts))) {
    ++packets_;
  }
}

bool FrameTally::count_frame(const GstBuffer* frame) {
  const bool is_corrupted = GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED);
  if (frames_ == 0) {
    dropped_first_frames_ = dropped_first_frames_ || is_corrupted;
    if (is_corrupted) return false;
    if (GST_CLOCK_TIME_IS_VALID(frame->pts)) first_frame_ = frame->pts;
  }
  // A decoder with several threads reports the errors of leading packets some frames later.
  constexpr uint64_t kMaxErrorDelay = 32;
  if (strict_decoder_ && (frames_ >= kMaxErrorDelay || leading_packets() == 0))
    refuse_errors(std::exchange(strict_decoder_, {}).get());
  ++frames_;
  corrupted_ += is_corrupted ? 1 : 0;
  position_ = running_time(frame_segment_, frame->pts);
  return true;
}

uint64_t FrameTally::leading_packets() const {
  return std::ranges::count_if(early_packets_,
                               [&](GstClockTime time) { return time < first_frame_; });
}

std::string FrameTally::describe_damage(bool has_ended) const {
  const std::scoped_lock lock(mutex_);
  if (frames_ == 0) return "";
  uint64_t missing = lost_ - std::min(lost_, leading_packets());
  // Each field may have a packet of its own.
  const uint64_t expected = is_interlaced_ ? packets_ / 2 : packets_;
  if (has_ended && expected > frames_) missing = std::max(missing, expected - frames_);
  if (missing + corrupted_ == 0) return "";
  return (has_ended ? std::to_string(missing + corrupted_) : "some") +
         " of its frames could not be decoded correctly";
}

}  // namespace gstgpu::transcode
