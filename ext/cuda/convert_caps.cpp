#include "convert_caps.h"

#include <algorithm>
#include <array>

#include "gst/gpu/cuda/frame_pools.h"

namespace gstgpu::cuda {
namespace {

constexpr std::array kFormats = {
    GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_RGBA,
    GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_RGBx, GST_VIDEO_FORMAT_BGRx};

CapsRef in_both_memories(CapsRef system) {
  CapsRef device = in_cuda_memory(system);
  return CapsRef(gst_caps_merge(device.release(), system.release()));
}

// A change of format costs more than a change of memory, which only copies.
int cost_of(const GstVideoFormatInfo& from, const GstVideoFormatInfo& to) {
  if (from.format == to.format) return 0;
  int cost = 2;
  if (to.depth[0] > from.depth[0]) cost += 2;
  if (GST_VIDEO_FORMAT_INFO_IS_RGB(&from) != GST_VIDEO_FORMAT_INFO_IS_RGB(&to)) cost += 8;
  if (to.depth[0] < from.depth[0]) cost += 4;
  if (to.n_components < from.n_components) cost += 2;
  return cost;
}

void prefer(GstStructure* structure, const char* field, const std::string& value) {
  if (value.empty()) return;
  if (gst_structure_has_field(structure, field)) {
    gst_structure_fixate_field_string(structure, field, value.c_str());
  } else {
    gst_structure_set(structure, field, G_TYPE_STRING, value.c_str(), nullptr);
  }
}

// Primaries and transfer stay. So do range, matrix and siting, unless one side is RGB and one is
// not.
void carry_colour(const GstVideoInfo& from, GstVideoFormat format, GstStructure* structure) {
  GstVideoInfo to;
  gst_video_info_set_format(&to, format, from.width, from.height);
  if (GST_VIDEO_INFO_IS_RGB(&from) == GST_VIDEO_INFO_IS_RGB(&to)) {
    to.colorimetry = from.colorimetry;
    to.chroma_site = from.chroma_site;
  }
  to.colorimetry.primaries = from.colorimetry.primaries;
  to.colorimetry.transfer = from.colorimetry.transfer;
  prefer(structure, "colorimetry", take_string(gst_video_colorimetry_to_string(&to.colorimetry)));
  if (GST_VIDEO_INFO_IS_YUV(&to)) {
    prefer(structure, "chroma-site", take_string(gst_video_chroma_site_to_string(to.chroma_site)));
  }
}

}  // namespace

CapsRef convertible_caps() {
  return in_both_memories(CapsRef(gst_video_make_raw_caps(kFormats.data(), kFormats.size())));
}

CapsRef transform_caps(GstCaps* caps) {
  CapsRef others(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    GstStructure* structure = gst_structure_copy(gst_caps_get_structure(caps, index));
    gst_structure_remove_fields(structure, "format", "colorimetry", "chroma-site", nullptr);
    others = CapsRef(gst_caps_merge_structure(others.release(), structure));
  }
  const CapsRef all(gst_caps_merge(gst_caps_ref(caps), in_both_memories(others).release()));
  return CapsRef(
      gst_caps_intersect_full(all.get(), convertible_caps().get(), GST_CAPS_INTERSECT_FIRST));
}

CapsRef fixate_caps(GstCaps* caps, GstCaps* candidates) {
  GstVideoInfo from;
  if (gst_caps_can_intersect(caps, candidates) || !gst_video_info_from_caps(&from, caps)) {
    return CapsRef(gst_caps_fixate(gst_caps_intersect(caps, candidates)));
  }
  CapsRef best(gst_caps_new_empty());
  int best_cost = G_MAXINT;
  for (const GstVideoFormat format : kFormats) {
    const CapsRef one_format = in_both_memories(CapsRef(gst_video_make_raw_caps(&format, 1)));
    // CUDA memory comes first, so that a frame leaves the GPU only when it has to.
    CapsRef choice(gst_caps_intersect_full(one_format.get(), candidates, GST_CAPS_INTERSECT_FIRST));
    const int cost = cost_of(*from.finfo, *gst_video_format_get_info(format));
    if (gst_caps_is_empty(choice.get()) || cost >= best_cost) continue;
    best = CapsRef(gst_caps_make_writable(gst_caps_truncate(choice.release())));
    best_cost = cost;
    carry_colour(from, format, gst_caps_get_structure(best.get(), 0));
  }
  return CapsRef(gst_caps_fixate(best.release()));
}

}  // namespace gstgpu::cuda
