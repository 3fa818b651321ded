#include "gst/gpu/encoder/upstream.h"

#include <algorithm>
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

bool is_branched(GstPad* sink, std::vector<PadRef>& visited) {
  if (std::ranges::count(visited, sink, &PadRef::get) > 0) return false;
  visited.push_back(PadRef::share(sink));
  const CapsRef caps(gst_pad_get_current_caps(sink));
  if (caps && !gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw"))
    return false;
  if (internal_links_of(sink).size() > 1) return true;
  const PadRef source(gst_pad_get_peer(sink));
  return source && std::ranges::any_of(internal_links_of(source.get()), [&](const PadRef& earlier) {
           return is_branched(earlier.get(), visited);
         });
}

}  // namespace

std::optional<bool> query_is_live(GstPad* sink) {
  const MiniRef<GstQuery> query(gst_query_new_latency());
  if (!gst_pad_peer_query(sink, query.get())) return std::nullopt;
  gboolean is_live = FALSE;
  gst_query_parse_latency(query.get(), &is_live, nullptr, nullptr);
  return is_live != FALSE;
}

bool has_branch_upstream(GstPad* sink) {
  std::vector<PadRef> visited;
  return is_branched(sink, visited);
}

}  // namespace gstgpu::encoder
