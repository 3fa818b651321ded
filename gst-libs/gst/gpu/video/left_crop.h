// Removes the columns that FFmpeg's decoders leave at the left of a cropped picture, in order to
// keep its rows aligned.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Returns how many columns of a decoded frame lie to the left of a picture of that size.
inline int surplus_columns(const GstVideoInfo& decoded, int width, int height) {
  constexpr int kAlignment = 128;
  const int surplus = decoded.width - width;
  return decoded.height == height && surplus > 0 && surplus < kAlignment ? surplus : 0;
}

// Returns the frame with a video meta that leaves those columns out. It shares the memory.
inline BufferRef without_left_columns(GstBuffer* frame, const GstVideoInfo& info, int columns) {
  BufferRef cropped(gst_buffer_copy(frame));
  GstVideoMeta* meta = gst_buffer_get_video_meta(cropped.get());
  if (!meta) {
    GstVideoInfo layout = info;
    meta = gst_buffer_add_video_meta_full(cropped.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                          info.finfo->format, info.width, info.height,
                                          info.finfo->n_planes, layout.offset, layout.stride);
  }
  meta->width -= columns;
  // The planes of these decoders hold one component each.
  for (unsigned component = 0; component < info.finfo->n_components; ++component) {
    meta->offset[info.finfo->plane[component]] +=
        static_cast<gsize>(columns >> info.finfo->w_sub[component]) *
        info.finfo->pixel_stride[component];
  }
  return cropped;
}

}  // namespace gstgpu
