#include "gst/gpu/encoder/upstream.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu::encoder {
namespace {

// Returns the pads on the other side of the same element, to or from which data flows.
std::vector<PadRef> internal_links_of(GstPad* pad) {
  std::vector<PadRef> links;
  const Owned<GstIterator, gst_iterator_free> iterator(gst_pad_iterate_internal_links(pad));
  if (!iterator) return links;
  gst_iterator_foreach(
      iterator.get(),
      [](const GValue* link, gpointer all) {
        static_cast<std::vector<PadRef>*>(all)->emplace_back(GST_PAD(g_value_dup_object(link)));
      },
      &links);
  return links;
}

bool has_raw_video(GstPad* pad) {
  const CapsRef caps(gst_pad_get_current_caps(pad));
  return caps && gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw");
}

bool is_new(GstPad* pad, std::vector<PadRef>& visited) {
  if (std::ranges::count(visited, pad, &PadRef::get) > 0) return false;
  visited.push_back(PadRef::share(pad));
  return true;
}

bool is_branched(GstPad* sink, std::vector<PadRef>& visited) {
  if (!is_new(sink, visited) || (gst_pad_has_current_caps(sink) && !has_raw_video(sink)))
    return false;
  if (internal_links_of(sink).size() > 1) return true;
  const PadRef source(gst_pad_get_peer(sink));
  return source && std::ranges::any_of(internal_links_of(source.get()), [&](const PadRef& earlier) {
           return is_branched(earlier.get(), visited);
         });
}

// The count ends at a muxer or a branch. It also ends at a bin, which may still be linking itself.
bool has_short_queue(const PadRef& source) {
  guint64 total = 0;
  for (PadRef sink(gst_pad_get_peer(source.get())); sink;) {
    const ElementRef element(gst_pad_get_parent_element(sink.get()));
    const std::string_view type = element ? G_OBJECT_TYPE_NAME(element.get()) : "";
    // A multiqueue grows when another of its tracks runs empty.
    if (type == "GstMultiQueue") return false;
    if (type == "GstQueue") {
      guint64 time = 0;
      g_object_get(element.get(), "max-size-time", &time, nullptr);
      if (time == 0 || time > GST_SECOND - total) return false;
      total += time;
    }
    const std::vector<PadRef> links = internal_links_of(sink.get());
    if (links.size() != 1 || GST_IS_BIN(element.get()) ||
        internal_links_of(links[0].get()).size() > 1)
      break;
    sink = PadRef(gst_pad_get_peer(links[0].get()));
  }
  return total > 0;
}

std::optional<GstClockTime> find_short_queue(GstPad* sink, std::vector<PadRef>& visited) {
  const PadRef source(gst_pad_get_peer(sink));
  if (!source || !is_new(sink, visited)) return std::nullopt;
  const auto limits = [&](const PadRef& track) {
    return track.get() != source.get() && has_short_queue(track);
  };
  for (const PadRef& earlier : internal_links_of(source.get())) {
    if (!has_raw_video(earlier.get()) &&
        std::ranges::any_of(internal_links_of(earlier.get()), limits))
      return 0;
    if (const auto before = find_short_queue(earlier.get(), visited)) {
      // Most elements do not pass on a latency that is not live, so each is asked.
      const QueryRef query(gst_query_new_latency());
      GstClockTime min = 0;
      if (gst_pad_query(source.get(), query.get()))
        gst_query_parse_latency(query.get(), nullptr, &min, nullptr);
      return std::max(*before, min);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<bool> query_is_live(GstPad* sink) {
  const MiniRef<GstQuery> query(gst_query_new_latency());
  if (!gst_pad_peer_query(sink, query.get())) return std::nullopt;
  gboolean is_live = FALSE;
  gst_query_parse_latency(query.get(), &is_live, nullptr, nullptr);
  return is_live != FALSE;
}

std::optional<GstClockTime> latency_beside_short_queue(GstPad* sink) {
  std::vector<PadRef> visited;
  return find_short_queue(sink, visited);
}

bool has_branch_upstream(GstPad* sink) {
  std::vector<PadRef> visited;
  return is_branched(sink, visited);
}

}  // namespace gstgpu::encoder
