#include "gst/gpu/converter/caps.h"

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::converter {
namespace {

using convert::kTensors;
using convert::video_formats;

}  // namespace

std::span<const GstVideoFormat> common_formats() {
  return video_formats().first(7);
}

CapsRef convertible_video() {
  return cuda::in_both_memories(convert::video_caps());
}

CapsRef convertible_caps() {
  CapsRef tensors = cuda::in_both_memories(convert::tensor_caps());
  return CapsRef(gst_caps_merge(convertible_video().release(), tensors.release()));
}

CapsRef with_overlays(const CapsRef& caps) {
  CapsRef all(gst_caps_copy(caps.get()));
  for (guint index = 0; index < gst_caps_get_size(caps.get()); ++index) {
    const GstStructure* structure = gst_caps_get_structure(caps.get(), index);
    if (gst_structure_has_name(structure, kTensors)) continue;
    GstCapsFeatures* features = gst_caps_features_copy(gst_caps_get_features(caps.get(), index));
    gst_caps_features_add(features, GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION);
    gst_caps_append_structure_full(all.get(), gst_structure_copy(structure), features);
  }
  return all;
}

bool announces_overlays(const GstCaps* fixed) {
  return gst_caps_features_contains(gst_caps_get_features(fixed, 0),
                                    GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION);
}

CapsRef other_side_of(GstCaps* caps, bool transposes) {
  CapsRef same_size(gst_caps_new_empty());
  CapsRef any_size(gst_caps_new_empty());
  CapsRef tensors(gst_caps_new_empty());
  const auto add = [](CapsRef& list, const StructurePtr& structure) {
    list = CapsRef(gst_caps_merge_structure(list.release(), gst_structure_copy(structure.get())));
  };
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GstStructure* given = gst_caps_get_structure(caps, index);
    const auto with_rate = [&](const char* name) {
      StructurePtr structure(gst_structure_new_empty(name));
      if (const GValue* rate = gst_structure_get_value(given, "framerate"))
        gst_structure_set_value(structure.get(), "framerate", rate);
      return structure;
    };
    add(tensors, with_rate(kTensors));
    if (gst_structure_has_name(given, kTensors)) {
      add(any_size, with_rate("video/x-raw"));
      continue;
    }
    const StructurePtr video(gst_structure_copy(given));
    gst_structure_remove_fields(video.get(), "format", "colorimetry", "chroma-site", kHdrFields[0],
                                kHdrFields[1], nullptr);
    add(same_size, video);
    gst_structure_remove_fields(video.get(), "width", "height", "pixel-aspect-ratio", "field-order",
                                nullptr);
    if (transposes) gst_structure_remove_field(video.get(), "interlace-mode");
    add(any_size, video);
  }
  const CapsRef common = cuda::in_both_memories(
      CapsRef(gst_video_make_raw_caps(common_formats().data(), common_formats().size())));
  CapsRef all(gst_caps_merge(gst_caps_intersect_full(caps, common.get(), GST_CAPS_INTERSECT_FIRST),
                             gst_caps_ref(caps)));
  for (const CapsRef& more : {same_size, any_size, tensors})
    all = CapsRef(gst_caps_merge(all.release(), cuda::in_both_memories(more).release()));
  return CapsRef(
      gst_caps_intersect_full(all.get(), convertible_caps().get(), GST_CAPS_INTERSECT_FIRST));
}

}  // namespace gstgpu::converter
