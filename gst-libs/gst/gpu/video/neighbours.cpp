#include "gst/gpu/video/neighbours.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

namespace gstgpu {
namespace {

enum class Search { Found, GoOn, DeadEnd };

// Returns the source pads by which what enters `sink` goes on. For a ghost pad that is the pad on
// its other side.
std::vector<PadRef> pads_after(GstPad* sink) {
  std::vector<PadRef> pads;
  const auto collect = [](GstPad* pad, gpointer list) -> gboolean {
    static_cast<std::vector<PadRef>*>(list)->push_back(PadRef::share(pad));
    return FALSE;
  };
  gst_pad_forward(sink, collect, &pads);
  return pads;
}

// Calls `judge` for the sink pads that data from `source` reaches, each only once. Given a sink
// pad, it goes upstream in the same way.
bool search_from(GstPad* source, const std::function<Search(GstPad*)>& judge) {
  std::vector<PadRef> sources = {PadRef::share(source)};
  for (size_t next = 0; next < sources.size(); ++next) {
    const PadRef sink(gst_pad_get_peer(sources[next].get()));
    const Search verdict = sink ? judge(sink.get()) : Search::DeadEnd;
    if (verdict == Search::Found) return true;
    if (verdict == Search::DeadEnd) continue;
    for (PadRef& pad : pads_after(sink.get())) {
      if (std::ranges::count(sources, pad.get(), &PadRef::get) == 0)
        sources.push_back(std::move(pad));
    }
  }
  return false;
}

// Whether the pad's element is made for that memory, and does not just let any memory pass.
bool works_on(GstPad* sink, const char* feature) {
  const CapsRef caps(gst_pad_get_pad_template_caps(sink));
  for (guint index = 0; index < gst_caps_get_size(caps.get()); ++index) {
    const GstCapsFeatures* features = gst_caps_get_features(caps.get(), index);
    if (!gst_caps_features_is_any(features) && gst_caps_features_contains(features, feature))
      return true;
  }
  return false;
}

}  // namespace

bool feeds_jpeg_encoder(GstPad* source) {
  const CapsRef jpeg(gst_caps_new_empty_simple("image/jpeg"));
  const CapsRef raw(gst_caps_from_string("video/x-raw(ANY)"));
  return search_from(source, [&](GstPad* sink) {
    for (const PadRef& pad : pads_after(sink)) {
      const CapsRef output(gst_pad_get_pad_template_caps(pad.get()));
      if (!gst_caps_can_intersect(output.get(), raw.get()))
        return gst_caps_can_intersect(output.get(), jpeg.get()) ? Search::Found : Search::DeadEnd;
    }
    return Search::GoOn;
  });
}

bool gets_shaded_text(GstPad* sink) {
  return search_from(sink, [](GstPad* source) {
    const ElementRef element(GST_IS_PROXY_PAD(source) ? nullptr
                                                      : gst_pad_get_parent_element(source));
    if (!element) return Search::GoOn;
    if (works_on(source, "memory:CUDAMemory")) return Search::DeadEnd;
    const GParamSpec* spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(element.get()), "shaded-background");
    gboolean is_shaded = FALSE;
    if (spec && spec->value_type == G_TYPE_BOOLEAN)
      g_object_get(element.get(), spec->name, &is_shaded, nullptr);
    return is_shaded ? Search::Found : Search::GoOn;
  });
}

// Most filters that take any memory, such as videobalance and the overlays, withdraw that offer
// when they have work to do. A deinterlacer does not, and passes combed frames on. Nor does
// videocrop, which fails unless a later element offers to crop for it.
CapsRef caps_needed_after(GstPad* source, const char* feature, bool interlaced) {
  CapsRef needed;
  search_from(source, [&](GstPad* sink) {
    const ElementRef element(GST_IS_PROXY_PAD(sink) ? nullptr : gst_pad_get_parent_element(sink));
    GstElementFactory* factory = element ? gst_element_get_factory(element.get()) : nullptr;
    if (!factory) return Search::GoOn;
    if (works_on(sink, feature)) return Search::DeadEnd;
    const std::string_view klass =
        gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS);
    const bool neglects = (interlaced && klass.find("Deinterlace") != std::string_view::npos) ||
                          std::string_view(GST_OBJECT_NAME(factory)) == "videocrop";
    if (!neglects) return Search::GoOn;
    // Its template lists what it works on first, and then the caps that take anything.
    needed = CapsRef(gst_caps_copy_nth(CapsRef(gst_pad_get_pad_template_caps(sink)).get(), 0));
    return Search::Found;
  });
  return needed;
}

}  // namespace gstgpu
