#include "gst/gpu/deinterlacer/field_metas.h"

#include <vector>

namespace gstgpu::deinterlacer {
namespace {

// CEA-708 has a fixed rate of triplets, so each field gets half of them. Those that carry CEA-608
// go to the field that they name.
std::vector<uint8_t> triplets_of_field(std::span<const uint8_t> all, bool is_second) {
  const auto type_at = [&](size_t at) { return all[at] & 3; };
  size_t packet_triplets = 0;
  for (size_t at = 0; at + 3 <= all.size(); at += 3) packet_triplets += type_at(at) >= 2 ? 1 : 0;
  std::vector<uint8_t> own;
  for (size_t at = 0, seen = 0; at + 3 <= all.size(); at += 3) {
    const bool is_late = type_at(at) >= 2 ? 2 * seen++ >= packet_triplets : type_at(at) == 1;
    if (is_late == is_second) own.insert(own.end(), &all[at], &all[at] + 3);
  }
  return own;
}

std::vector<GstVideoCaptionMeta*> captions_of(GstBuffer* buffer) {
  std::vector<GstVideoCaptionMeta*> captions;
  gpointer place = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(buffer, &place, GST_VIDEO_CAPTION_META_API_TYPE))
    captions.push_back(reinterpret_cast<GstVideoCaptionMeta*>(meta));
  return captions;
}

}  // namespace

// Captions must not be sent twice. The forms that cannot be split stay with the first field.
void split_captions(GstBuffer* output, bool is_second) {
  for (GstVideoCaptionMeta* meta : captions_of(output)) {
    const GstVideoCaptionMeta& caption = *meta;
    const bool splits = caption.caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_RAW;
    const auto own = splits ? triplets_of_field({caption.data, caption.size}, is_second)
                            : std::vector<uint8_t>();
    if (splits || is_second) gst_buffer_remove_meta(output, &meta->meta);
    if (!own.empty())
      gst_buffer_add_video_caption_meta(output, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, own.data(),
                                        own.size());
  }
}

void append_captions(GstBuffer* field, GstBuffer* output) {
  for (const GstVideoCaptionMeta* caption : captions_of(field))
    gst_buffer_add_video_caption_meta(output, caption->caption_type, caption->data, caption->size);
}

void fit_time_code(GstBuffer* output, bool is_second, bool at_field_rate) {
  GstVideoTimeCodeMeta* meta = gst_buffer_get_video_time_code_meta(output);
  if (!meta) return;
  GstVideoTimeCode& code = meta->tc;
  code.config.flags =
      static_cast<GstVideoTimeCodeFlags>(code.config.flags & ~GST_VIDEO_TIME_CODE_FLAGS_INTERLACED);
  code.field_count = 0;
  if (!at_field_rate) return;
  code.config.fps_n *= 2;
  code.frames = 2 * code.frames + (is_second ? 1 : 0);
}

}  // namespace gstgpu::deinterlacer
