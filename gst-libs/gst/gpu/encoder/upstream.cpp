#include "gst/gpu/encoder/upstream.h"

#include <algorithm>
#include <vector>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/video/caps_info.h"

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

// Returns the size in bytes of the largest frame that is branched on its way to `sink`, or zero.
size_t largest_branched_frame(GstPad* sink, std::vector<PadRef>& visited) {
  if (std::ranges::count(visited, sink, &PadRef::get) > 0) return 0;
  visited.push_back(PadRef::share(sink));
  const CapsRef caps(gst_pad_get_current_caps(sink));
  GstVideoInfo info;
  if (!caps || !read_video_info(info, caps.get()) || info.size == 0) return 0;
  size_t largest = internal_links_of(sink).size() > 1 ? info.size : 0;
  const PadRef source(gst_pad_get_peer(sink));
  if (!source) return largest;
  for (const PadRef& earlier : internal_links_of(source.get()))
    largest = std::max(largest, largest_branched_frame(earlier.get(), visited));
  return largest;
}

}  // namespace

std::optional<bool> query_is_live(GstPad* sink) {
  const MiniRef<GstQuery> query(gst_query_new_latency());
  if (!gst_pad_peer_query(sink, query.get())) return std::nullopt;
  gboolean is_live = FALSE;
  gst_query_parse_latency(query.get(), &is_live, nullptr, nullptr);
  return is_live != FALSE;
}

std::optional<unsigned> frames_queued_beside(GstPad* sink) {
  constexpr size_t kDefaultQueueBytes = size_t{10} << 20;
  std::vector<PadRef> visited;
  const size_t bytes = largest_branched_frame(sink, visited);
  if (bytes == 0) return std::nullopt;
  return (kDefaultQueueBytes + bytes - 1) / bytes;
}

}  // namespace gstgpu::encoder
