#include "tracks.h"

#include <gst/pbutils/pbutils.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>

#include "gst/gpu/video/orientation_tags.h"
#include "pipeline.h"

namespace gstgpu::transcode {
namespace {

using Kind = Track::Kind;

// A parser has no caps before its first frame.
CapsRef caps_of(GstPad* pad) {
  const CapsRef current(gst_pad_get_current_caps(pad));
  return current ? current : CapsRef(gst_pad_query_caps(pad, nullptr));
}

std::string_view media_type_in(const CapsRef& caps) {
  if (gst_caps_get_size(caps.get()) == 0) return "unknown";
  return gst_structure_get_name(gst_caps_get_structure(caps.get(), 0));
}

std::string codec_name(const CapsRef& caps) {
  gst_pb_utils_init();
  const std::string name = gst_caps_is_fixed(caps.get())
                               ? take_string(gst_pb_utils_get_codec_description(caps.get()))
                               : "";
  return name.empty() ? std::string(media_type_in(caps)) : name;
}

GstClockTime lead_in_of(GstPad* pad, const GstBuffer* first) {
  const EventRef event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  const bool is_early =
      segment && segment->format == GST_FORMAT_TIME && first->pts < segment->start;
  return is_early ? segment->start - first->pts : 0;
}

class TrackFinder {
 public:
  explicit TrackFinder(const std::string& path)
      : pipeline_(path, [this](GstPad* pad, size_t index) { add_track(pad, index); }) {}

  Contents run(const ContainerFacts& facts) {
    pipeline_.start();
    while (true) {
      const MessageRef message = pipeline_.next_message();
      if (message ? message->type == GST_MESSAGE_APPLICATION : pipeline_.has_stopped_reading())
        break;
      if (message && message->type == GST_MESSAGE_ERROR) throw input_failure(message.get());
    }
    pipeline_.stop();

    // Leading B-frames may come before the first packet, so an early origin stays at zero.
    if (pipeline_.has_used("matroskademux") || pipeline_.has_used("flvdemux"))
      contents_.origin =
          GST_CLOCK_TIME_IS_VALID(earliest_) && earliest_ > GST_SECOND ? earliest_ : 0;
    // A stream's id goes on with the number of its track after the last slash.
    std::ranges::sort(found_, {}, &Found::stream_id);
    for (const Found& one : found_) contents_.tracks.push_back(completed(one, facts));
    contents_.hidden_tracks = facts.tracks - std::min(facts.tracks, found_.size());
    return contents_;
  }

 private:
  struct Found {
    Track track;
    std::string stream_id;
    OrientationTags orientation;
    bool has_ended = false;
  };

  Track completed(const Found& one, const ContainerFacts& facts) const {
    constexpr std::array kKinds = {"video", "audio", "subtitle", "data"};
    Track track = one.track;
    const bool has_language = !track.language.empty() && track.language != "und";
    track.name =
        std::string(kKinds.at(static_cast<size_t>(track.kind))) + " track " +
        std::to_string(1 + std::ranges::count(contents_.tracks, track.kind, &Track::kind)) + " (" +
        codec_name(track.caps) + (has_language ? ", " + track.language : "") + ")";
    track.direction = facts.direction.value_or(one.orientation.direction());
    if (contents_.origin) track.lead_in = 0;
    // Other codecs have packets that show nothing, and other containers cut packets anywhere.
    track.has_frame_per_packet =
        (pipeline_.has_used("qtdemux") || pipeline_.has_used("matroskademux")) &&
        std::ranges::count(std::array{"video/x-h264", "video/x-h265", "video/x-av1"},
                           track.media_type()) > 0;
    const auto delay = facts.codec_delays.find(
        g_ascii_strtoull(one.stream_id.c_str() + (one.stream_id.rfind('/') + 1), nullptr, 10));
    if (delay != facts.codec_delays.end() && track.media_type() != "audio/x-opus")
      track.codec_delay = std::min<GstClockTime>(delay->second, GST_SECOND);
    return track;
  }

  // The pad stays unlinked, and a probe drops its packets.
  void add_track(GstPad* pad, size_t index) {
    const std::scoped_lock lock(mutex_);
    if (is_finished_) return;
    Found& one = found_.emplace_back();
    one.track.index = index;
    one.track.kind = kind_of(pad);
    one.track.caps = caps_of(pad);
    one.track.is_empty = one.track.kind == Kind::Video || one.track.kind == Kind::Audio;
    read_sticky_events(pad, one);
    add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
              [this, pad, &one](GstPadProbeInfo* info) { return on_data(pad, one, info); });
  }

  GstPadProbeReturn on_data(GstPad* pad, Found& one, GstPadProbeInfo* info) {
    const std::scoped_lock lock(mutex_);
    const bool is_event = GST_IS_EVENT(info->data);
    if (is_finished_) return is_event ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
    if (is_event) {
      read_event(GST_PAD_PROBE_INFO_EVENT(info), one);
    } else if (std::exchange(one.track.is_empty, false)) {
      one.track.caps = caps_of(pad);
      if (GST_IS_BUFFER(info->data)) {
        one.track.lead_in = lead_in_of(pad, GST_BUFFER(info->data));
        earliest_ = std::min(earliest_, GST_BUFFER_PTS(info->data));
      }
      read_sticky_events(pad, one);
    }
    const bool has_all = !is_event && pipeline_.has_all_tracks() &&
                         std::ranges::none_of(found_, &Track::is_empty, &Found::track);
    is_finished_ = has_all || std::ranges::all_of(found_, &Found::has_ended);
    if (is_finished_) pipeline_.wake();
    return is_event ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  }

  void read_sticky_events(GstPad* pad, Found& one) {
    for (const GstEventType type : {GST_EVENT_STREAM_START, GST_EVENT_TAG, GST_EVENT_TOC}) {
      for (guint index = 0; const EventRef event{gst_pad_get_sticky_event(pad, type, index)};
           ++index)
        read_event(event.get(), one);
    }
  }

  void read_event(GstEvent* event, Found& one) {
    one.orientation.watch(event);
    if (event->type == GST_EVENT_EOS) one.has_ended = true;
    if (event->type == GST_EVENT_TOC) contents_.has_chapters = true;
    if (event->type == GST_EVENT_STREAM_START) {
      const gchar* id = nullptr;
      gst_event_parse_stream_start(event, &id);
      one.stream_id = id;
    }
    if (event->type != GST_EVENT_TAG) return;
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    const auto has = [&](const char* tag) { return gst_tag_list_get_tag_size(tags, tag) > 0; };
    if (has(GST_TAG_IMAGE) || has(GST_TAG_PREVIEW_IMAGE)) contents_.has_cover = true;
    if (has(GST_TAG_ATTACHMENT)) contents_.has_attachments = true;
    if (gchar* code = nullptr; gst_tag_list_get_string(tags, GST_TAG_LANGUAGE_CODE, &code))
      one.track.language = take_string(code);
  }

  std::mutex mutex_;
  std::deque<Found> found_;
  Contents contents_;
  GstClockTime earliest_ = GST_CLOCK_TIME_NONE;
  bool is_finished_ = false;
  Pipeline pipeline_;
};

}  // namespace

std::string_view Track::media_type() const {
  return media_type_in(caps);
}

Kind kind_of(GstPad* pad) {
  const CapsRef caps = caps_of(pad);
  const std::string_view type = media_type_in(caps);
  if (type.starts_with("video/") || type.starts_with("image/")) return Kind::Video;
  if (type.starts_with("audio/")) return Kind::Audio;
  for (const char* start : {"text/", "subpicture/", "subtitle/", "closedcaption/",
                            "application/x-ssa", "application/x-ass", "application/x-subtitle"}) {
    if (type.starts_with(start)) return Kind::Subtitle;
  }
  return Kind::Data;
}

Contents find_tracks(const std::string& path, const ContainerFacts& facts) {
  return TrackFinder(path).run(facts);
}

bool can_decode(const Track& track) {
  if (track.media_type().ends_with("/x-raw")) return true;
  // A parser can change how the stream is framed.
  const CapsRef caps(gst_caps_copy(track.caps.get()));
  for (guint index = 0; index < gst_caps_get_size(caps.get()); ++index) {
    gst_structure_remove_fields(gst_caps_get_structure(caps.get(), index), "stream-format",
                                "alignment", "parsed", "framed", nullptr);
  }
  using Factories = Owned<GList, gst_plugin_feature_list_free>;
  const Factories decoders(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL));
  return Factories(gst_element_factory_list_filter(decoders.get(), caps.get(), GST_PAD_SINK,
                                                   FALSE)) != nullptr;
}

}  // namespace gstgpu::transcode
