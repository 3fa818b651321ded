// Removes the columns that FFmpeg's decoders leave at the left of a cropped picture, in order to
// keep its rows aligned.
#pragma once

#include "gst/gpu/core/geometry.h"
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

// Removes those columns from the caps and the frames of one decoder.
class LeftCrop {
 public:
  // Takes note of the picture's size from the decoder's input caps.
  void set_input(const GstCaps* coded) {
    const GstStructure* fields = gst_caps_get_structure(coded, 0);
    if (!gst_structure_has_name(fields, "video/x-h264") &&
        !gst_structure_has_name(fields, "video/x-h265"))
      return;
    gst_structure_get_int(fields, "width", &parsed_.width);
    gst_structure_get_int(fields, "height", &parsed_.height);
  }

  // Returns a writable copy of the decoder's output caps, with the picture's width.
  CapsRef output_caps(const GstCaps* decoded) {
    CapsRef changed(gst_caps_copy(decoded));
    columns_ = gst_video_info_from_caps(&decoded_, decoded)
                   ? surplus_columns(decoded_, parsed_.width, parsed_.height)
                   : 0;
    if (columns_ > 0)
      gst_caps_set_simple(changed.get(), "width", G_TYPE_INT, parsed_.width, nullptr);
    return changed;
  }

  BufferRef output(BufferRef frame) const {
    return columns_ > 0 ? without_left_columns(frame.get(), decoded_, columns_) : std::move(frame);
  }

 private:
  Size parsed_;
  GstVideoInfo decoded_{};
  int columns_ = 0;
};

}  // namespace gstgpu
