#include "side_tracks.h"

#include <algorithm>

#include "decoder.h"
#include "gst/gpu/container/source.h"
#include "gst/gpu/core/error.h"

namespace gstgpu::transcode {
namespace {

using Family = mux::Container::Family;

bool can_hold(const mux::Container& container, const CapsRef& caps) {
  const ObjectRef<GstElementFactory> muxer(gst_element_factory_find(container.muxer));
  return muxer && gst_element_factory_can_sink_all_caps(muxer.get(), caps.get());
}

int number_in(const CapsRef& caps, const char* field, int otherwise) {
  gst_structure_get_int(gst_caps_get_structure(caps.get(), 0), field, &otherwise);
  return otherwise;
}

int rate_of(const Track& track) {
  return std::max(number_in(track.caps, "rate", 48000), 1);
}

bool matches(const CapsRef& caps, const char* pattern) {
  return gst_caps_can_intersect(caps.get(), CapsRef(gst_caps_from_string(pattern)).get());
}

bool is_aac(const CapsRef& caps) {
  return matches(caps, "audio/mpeg, mpegversion={2,4}");
}

// Returns the caps with the fields of `changes`, which is a structure as text.
CapsRef with_fields(const GstCaps* caps, const char* changes) {
  const StructurePtr fields(gst_structure_from_string(changes, nullptr));
  CapsRef result(gst_caps_copy(caps));
  for (int index = 0; index < gst_structure_n_fields(fields.get()); ++index) {
    const char* name = gst_structure_nth_field_name(fields.get(), index);
    gst_caps_set_value(result.get(), name, gst_structure_get_value(fields.get(), name));
  }
  return result;
}

// Adds an element that takes the caps `taken`, whatever the muxer takes, and passes them on as
// `edit` returns them.
GstElement* add_caps_editor(Pipeline& pipeline, const char* taken,
                            std::function<CapsRef(GstCaps*)> edit) {
  GstElement* element = pipeline.add("identity");
  add_probe(pad_of(element, "sink").get(),
            GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
            [taken = CapsRef(gst_caps_from_string(taken)),
             edit = std::move(edit)](GstPadProbeInfo* info) {
              if (GstCaps* caps = caps_in(info))
                replace_event(info, gst_event_new_caps(edit(caps).get()));
              if (!GST_IS_QUERY(info->data)) return GST_PAD_PROBE_OK;
              GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
              GstCaps* asked = nullptr;
              if (query->type == GST_QUERY_ACCEPT_CAPS) {
                gst_query_set_accept_caps_result(query, TRUE);
              } else if (query->type == GST_QUERY_CAPS) {
                gst_query_parse_caps(query, &asked);
                const CapsRef result(asked ? gst_caps_intersect(asked, taken.get()) : taken.copy());
                gst_query_set_caps_result(query, result.get());
              } else {
                return GST_PAD_PROBE_OK;
              }
              return GST_PAD_PROBE_HANDLED;
            });
  return element;
}

// A muxer drops the packets before the start of the segment, but the first one that is played may
// need them. This moves them into the segment, and the muxer is told to skip them as priming.
void keep_lead_in(GstElement* element, GstClockTime lead_in) {
  edit_segments(pad_of(element, "sink").get(), [lead_in](GstSegment& segment) {
    if (segment.base == 0 && segment.start >= lead_in) {
      segment.start -= lead_in;
    } else {
      segment.base += lead_in;
    }
  });
}

mux::Priming extended(mux::Priming priming, GstClockTime more) {
  priming.samples +=
      static_cast<int>(gst_util_uint64_scale_round(more, priming.sample_rate, GST_SECOND));
  return priming;
}

// Returns a branch without elements if the container cannot hold the track as it is.
Branch add_copy(Pipeline& pipeline, const Track& track, const mux::Container& container) {
  // A parser can frame these two codecs anew. AAC of MPEG-2 is also AAC of MPEG-4.
  const char* parser = nullptr;
  const char* taken = "ANY";
  const char* changes = "none";
  if (container.family != Family::TransportStream) {
    if (is_aac(track.caps) && matches(track.caps, "audio/mpeg, stream-format=adts")) {
      parser = "aacparse";
      taken = "audio/mpeg, stream-format=raw";
      changes = "aac, mpegversion=4, stream-format=raw";
    } else if (track.media_type() == "audio/x-eac3" && container.family == Family::Mp4) {
      parser = "ac3parse";
      taken = "audio/x-eac3, alignment=iec61937";
      changes = "eac3, alignment=iec61937, parsed=true";
    }
  }
  if (!can_hold(container, with_fields(track.caps.get(), changes))) return {};

  // Broadcasts switch between stereo and surround, and muxers refuse new caps. Each frame of these
  // codecs has its own header, so the first caps will do.
  const bool keeps_caps =
      matches(track.caps, "audio/x-ac3; audio/x-eac3; audio/x-dts; audio/mpeg, mpegversion=1");
  Branch branch{.treatment = "copied"};
  branch.last = add_caps_editor(pipeline, taken, [=, kept = CapsRef()](GstCaps* caps) mutable {
    if (!kept || !keeps_caps) kept = with_fields(caps, changes);
    return kept;
  });
  branch.first = parser ? pipeline.add(parser) : branch.last;
  if (parser) link({branch.first, branch.last});

  // The muxers follow the priming that Opus has in its header.
  if (track.media_type() == "audio/x-opus") return branch;
  keep_lead_in(branch.first, track.lead_in);
  branch.priming = extended({0, rate_of(track)}, track.lead_in + track.codec_delay);
  return branch;
}

mux::AudioEncoder make_encoder_for(const Track& track, const mux::Container& container) {
  try {
    return mux::make_audio_encoder(container, rate_of(track), number_in(track.caps, "channels", 2));
  } catch (const Error& error) {
    throw Failure(Status::Failed, "Cannot encode " + track.name + ". " + error.what() +
                                      " --audio none leaves the audio out.");
  }
}

// Matroska's demuxer gives plain subtitles as Pango markup. Matroska can hold its tags for italics
// and the like, and MP4 cannot.
std::string without_markup(std::string_view markup, bool keeps_tags) {
  constexpr std::pair<std::string_view, char> kEntities[] = {
      {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}};
  std::string text;
  while (!markup.empty()) {
    const auto* entity = std::ranges::find_if(
        kEntities, [&](const auto& known) { return markup.starts_with(known.first); });
    const bool is_tag = markup.size() > 2 && markup[0] == '<' &&
                        (g_ascii_isalpha(markup[1]) || markup[1] == '/') &&
                        markup.find('>') != std::string_view::npos;
    if (entity != std::end(kEntities)) {
      text += entity->second;
      markup.remove_prefix(entity->first.size());
    } else if (is_tag && !keeps_tags) {
      markup.remove_prefix(markup.find('>') + 1);
    } else {
      text += markup[0];
      markup.remove_prefix(1);
    }
  }
  return text;
}

void remove_markup(GstElement* element, bool keeps_tags) {
  add_probe(pad_of(element, "sink").get(), GST_PAD_PROBE_TYPE_BUFFER,
            [keeps_tags](GstPadProbeInfo* info) {
              const BufferRef given(GST_PAD_PROBE_INFO_BUFFER(info));
              const MappedBuffer mapped(given.get());
              const std::string text = without_markup(
                  std::string(mapped.bytes().begin(), mapped.bytes().end()), keeps_tags);
              BufferRef plain = container::buffer_of({text.begin(), text.end()});
              gst_buffer_copy_into(plain.get(), given.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
              info->data = plain.release();
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace

Branch add_audio_branch(Pipeline& pipeline, const Track& track, const mux::Container& container,
                        const Options& options) {
  if (options.audio == AudioMode::Keep) {
    if (Branch copy = add_copy(pipeline, track, container); copy.first) return copy;
  }
  if (!can_decode(track)) {
    return {.treatment = options.audio == AudioMode::Keep
                             ? std::string(container.title) +
                                   " cannot hold it, and no installed element decodes it"
                             : "no installed element decodes it"};
  }
  const mux::AudioEncoder encoder = make_encoder_for(track, container);
  GstElement* last = pipeline.add(encoder.bin);
  const auto on_decoder = [&options](GstElement* decoder) {
    if (options.salvage) return;
    // A recording may start with a part of a packet.
    add_probe(pad_of(decoder, "src").get(), GST_PAD_PROBE_TYPE_BUFFER, [decoder](GstPadProbeInfo*) {
      refuse_errors(decoder);
      return GST_PAD_PROBE_REMOVE;
    });
  };
  return {add_decoder(pipeline, on_decoder, [last](GstPad* pad) { link(pad, last); }), last,
          extended(encoder.priming.samples > 0 ? encoder.priming : mux::Priming{0, 48000},
                   track.codec_delay),
          container.uses_opus ? "encoded as Opus" : "encoded as AAC"};
}

Branch add_subtitle_branch(Pipeline& pipeline, const Track& track,
                           const mux::Container& container) {
  const bool is_matroska = container.name == std::string_view("mkv");
  const bool is_text = track.media_type() == "text/x-raw";
  const bool is_styled = matches(track.caps, "application/x-ssa; application/x-ass");
  if (!is_text && !is_styled) return {.treatment = "only subtitles that are text are kept"};
  if (!is_matroska && (is_styled || container.family != Family::Mp4))
    return {.treatment = std::string(container.title) + " cannot hold it, but Matroska (.mkv) can"};
  GstElement* editor = add_caps_editor(pipeline, "ANY", [is_text](GstCaps* caps) {
    return with_fields(caps, is_text ? "text, format=utf8" : "none");
  });
  if (matches(track.caps, "text/x-raw, format=pango-markup")) remove_markup(editor, is_matroska);
  return {.first = editor, .last = editor, .treatment = "copied"};
}

void mark_language_unknown(const Branch& branch) {
  const PadRef source = pad_of(branch.last, "src");
  // Tags must follow the segment.
  add_probe(source.get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
            [pad = source.get()](GstPadProbeInfo* info) {
              if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) != GST_EVENT_GAP)
                return GST_PAD_PROBE_OK;
              if (const PadRef next{gst_pad_get_peer(pad)})
                gst_pad_send_event(next.get(), gst_event_new_tag(gst_tag_list_new(
                                                   GST_TAG_LANGUAGE_CODE, "und", nullptr)));
              return GST_PAD_PROBE_REMOVE;
            });
}

}  // namespace gstgpu::transcode
