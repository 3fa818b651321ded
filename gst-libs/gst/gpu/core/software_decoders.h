// Finds the decoders that need no hardware.
#pragma once

#include <string_view>
#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Returns those that take `caps`, in order of rank.
inline std::vector<ObjectRef<GstElementFactory>> software_decoders_for(const GstCaps* caps) {
  const Owned<GList, gst_plugin_feature_list_free> decoders(g_list_sort(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL),
      gst_plugin_feature_rank_compare_func));
  std::vector<ObjectRef<GstElementFactory>> found;
  for (const GList* item = decoders.get(); item; item = item->next) {
    auto* factory = GST_ELEMENT_FACTORY(item->data);
    if (!gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_HARDWARE) &&
        gst_element_factory_can_sink_any_caps(factory, caps)) {
      found.push_back(ObjectRef<GstElementFactory>::share(factory));
    }
  }
  return found;
}

// When decoding starts at an open GOP, gst-libav can discard a frame that one of its threads has
// not yet begun.
inline void avoid_frame_threads(GstElement* decoder) {
  if (!g_object_class_find_property(G_OBJECT_GET_CLASS(decoder), "thread-type")) return;
  gst_util_set_object_arg(G_OBJECT(decoder), "thread-type", "slice");
  const std::string_view name = GST_OBJECT_NAME(gst_element_get_factory(decoder));
  // FFmpeg's slice threads for VP9 overrun a table when the picture grows.
  if (name == "avdec_vp9") g_object_set(decoder, "max-threads", 1, nullptr);
  // It would now guess the reorder depth, as it does for live input, and lose the first B-frames.
  if (name == "avdec_h264") gst_util_set_object_arg(G_OBJECT(decoder), "std-compliance", "strict");
}

}  // namespace gstgpu
