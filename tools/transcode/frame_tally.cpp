#include "frame_tally.h"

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
      if (const GstBuffer* packet = follow(info, packet_segment_)) count_packet(packet);
      return GST_PAD_PROBE_OK;
    });
  }
  add_probe(frames, kBuffersAndEvents, [this](GstPadProbeInfo* info) {
    if (const GstBuffer* frame = follow(info, frame_segment_)) count_frame(frame);
    if (GstVideoInfo format; caps_in(info) && gst_video_info_from_caps(&format, caps_in(info)))
      is_interlaced_ = is_interlaced_ || GST_VIDEO_INFO_IS_INTERLACED(&format);
    return GST_PAD_PROBE_OK;
  });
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

void FrameTally::count_frame(const GstBuffer* frame) {
  ++frames_;
  if (GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED)) ++corrupted_;
  position_ = running_time(frame_segment_, frame->pts);
}

std::string FrameTally::describe_damage() const {
  // Each field may have a packet of its own.
  const uint64_t expected = is_interlaced_ ? packets_ / 2 : packets_;
  if (frames_ < expected)
    return std::to_string(expected - frames_) + " of its frames cannot be decoded";
  return corrupted_ > 0 ? std::to_string(corrupted_) + " of its frames had errors" : "";
}

}  // namespace gstgpu::transcode
