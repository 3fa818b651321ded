#include "downstream_offer.h"

#include <algorithm>

#include "decoder_caps.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/video/neighbours.h"

namespace gstgpu::nvdec {
namespace {

CapsRef with_format(const CapsRef& caps, GstVideoFormat format) {
  CapsRef changed(gst_caps_copy(caps.get()));
  GstStructure* video = gst_caps_get_structure(changed.get(), 0);
  gst_structure_set(video, "format", G_TYPE_STRING, gst_video_format_to_string(format), nullptr);
  if (GST_VIDEO_FORMAT_INFO_IS_GRAY(gst_video_format_get_info(format)))
    gst_structure_remove_fields(video, "colorimetry", "chroma-site", nullptr);
  return changed;
}

CapsRef fitting_form(const CapsRef& caps, GstVideoFormat decoded, const CapsRef& offered) {
  if (gst_caps_can_intersect(caps.get(), offered.get())) return caps;
  const GstVideoFormat ours = gst_video_format_from_string(
      gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "format"));
  for (const GstVideoFormat format : {planar_form_of(ours), decoded}) {
    if (std::ranges::count(kSoftwareFormats, format) == 0) continue;
    CapsRef other = with_format(caps, format);
    if (gst_caps_can_intersect(other.get(), offered.get())) return other;
  }
  return {};
}

}  // namespace

bool DownstreamOffer::asks_for_cuda(const CapsRef& caps) const {
  for (guint index = 0; index < gst_caps_get_size(offered_.get()); ++index) {
    if (cuda::names_cuda_memory(offered_.get(), index) &&
        gst_structure_can_intersect(gst_caps_get_structure(offered_.get(), index),
                                    gst_caps_get_structure(caps.get(), 0))) {
      return true;
    }
  }
  return false;
}

CapsRef DownstreamOffer::for_filter(const CapsRef& caps, GstVideoFormat decoded) const {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps.get());
  const CapsRef needed = caps_needed_after(source_, GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY,
                                           GST_VIDEO_INFO_IS_INTERLACED(&info));
  if (!needed) return {};
  return fitting_form(caps, decoded, CapsRef(gst_caps_intersect(offered_.get(), needed.get())));
}

CapsRef DownstreamOffer::in_system_memory(const CapsRef& caps, GstVideoFormat decoded) const {
  return fitting_form(caps, decoded, offered_);
}

CapsRef DownstreamOffer::as_single_fields(const CapsRef& caps, bool may_use_cuda) const {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps.get());
  const CapsRef fields(gst_caps_copy(caps.get()));
  // Such caps give the height of a frame.
  gst_caps_set_simple(fields.get(), "interlace-mode", G_TYPE_STRING, "alternate", "height",
                      G_TYPE_INT, 2 * info.height, nullptr);
  CapsRef on_gpu = cuda::in_cuda_memory(fields);
  gst_caps_features_add(gst_caps_get_features(on_gpu.get(), 0), GST_CAPS_FEATURE_FORMAT_INTERLACED);
  if (may_use_cuda && asks_for_cuda(fields) && gst_caps_can_intersect(on_gpu.get(), offered_.get()))
    return on_gpu;
  gst_caps_set_features_simple(fields.get(),
                               gst_caps_features_new_single(GST_CAPS_FEATURE_FORMAT_INTERLACED));
  return in_system_memory(fields, GST_VIDEO_FORMAT_UNKNOWN);
}

}  // namespace gstgpu::nvdec
