#include "gst/gpu/converter/metas.h"

#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::converter {
namespace {

using convert::Geometry;

// What a meta depends on, according to its tags. `Other` covers memory and colour, which a
// conversion makes untrue.
enum class Dependency { None, Geometry, Other };

Dependency dependency_of(const GstMeta& meta) {
  Dependency dependency = Dependency::None;
  for (const gchar* const* tag = gst_meta_api_type_get_tags(meta.info->api); tag && *tag; ++tag) {
    const std::string_view name = *tag;
    if (name == GST_META_TAG_VIDEO_SIZE_STR || name == GST_META_TAG_VIDEO_ORIENTATION_STR) {
      dependency = Dependency::Geometry;
    } else if (name != GST_META_TAG_VIDEO_STR) {
      return Dependency::Other;
    }
  }
  return dependency;
}

// GStreamer's own transforms lose a region's parameters, and drop a region that touches the edge.
void carry_region(const GstVideoRegionOfInterestMeta& region, GstBuffer* output,
                  const Geometry& geometry) {
  const auto side = [](guint value) { return static_cast<int>(std::min<guint>(value, G_MAXINT)); };
  const auto area =
      geometry.map_rect({side(region.x), side(region.y), side(region.w), side(region.h)});
  if (!area) return;
  GstVideoRegionOfInterestMeta* moved = gst_buffer_add_video_region_of_interest_meta_id(
      output, region.roi_type, area->x, area->y, area->width, area->height);
  moved->id = region.id;
  moved->parent_id = region.parent_id;
  for (const GList* item = region.params; item; item = item->next)
    gst_video_region_of_interest_meta_add_param(
        moved, gst_structure_copy(static_cast<GstStructure*>(item->data)));
}

#if GST_CHECK_VERSION(1, 28, 0)
GstVideoMetaTransformMatrix transform_of(const Geometry& geometry, const GstVideoInfo& from,
                                         const GstVideoInfo& to) {
  const Rect source = geometry.source();
  const Rect picture = geometry.picture();
  GstVideoMetaTransformMatrix transform{&from,
                                        {source.x, source.y, source.width, source.height},
                                        &to,
                                        {picture.x, picture.y, picture.width, picture.height},
                                        {{}, {}, {0, 0, 1}}};
  for (int index = 0; index < 2; ++index) {
    const Geometry::Axis& axis = geometry.axis(index);
    const auto length = static_cast<float>(axis.picture_length);
    float* row = transform.matrix[geometry.is_transposed() ? 1 - index : index];
    row[index] = (axis.mirrored ? -length : length) / static_cast<float>(axis.length);
    row[2] = axis.mirrored ? length : 0;
  }
  return transform;
}
#endif

void move_meta(GstMeta* meta, GstBuffer* input, GstVideoInfo from, GstBuffer* output,
               GstVideoInfo to, const Geometry& geometry) {
  const GstMetaTransformFunction transform = meta->info->transform_func;
#if GST_CHECK_VERSION(1, 28, 0)
  GstVideoMetaTransformMatrix matrix = transform_of(geometry, from, to);
  if (transform(output, meta, input, gst_video_meta_transform_matrix_get_quark(), &matrix)) return;
#endif
  const bool only_scales = !geometry.is_transposed() && !geometry.axis(0).mirrored &&
                           !geometry.axis(1).mirrored &&
                           geometry.source() == Rect{0, 0, from.width, from.height} &&
                           geometry.picture() == Rect{0, 0, to.width, to.height};
  GstVideoMetaTransform sizes{&from, &to};
  if (only_scales)
    transform(output, meta, input, gst_video_meta_transform_scale_get_quark(), &sizes);
}

}  // namespace

void mark_progressive(GstBuffer* buffer) {
  GST_BUFFER_FLAG_UNSET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF |
                                    GST_VIDEO_BUFFER_FLAG_RFF | GST_VIDEO_BUFFER_FLAG_ONEFIELD);
}

void carry_metas(GstBuffer* input, const GstVideoInfo& from, GstBuffer* output,
                 const GstVideoInfo& to, const Geometry& geometry) {
  const bool moves = !geometry.is_identity({from.width, from.height});
  gpointer place = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(input, &place)) {
    const Dependency dependency = dependency_of(*meta);
    if (dependency == Dependency::Other || !meta->info->transform_func ||
        meta->info->api == GST_VIDEO_CROP_META_API_TYPE)
      continue;
    if (moves && meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      carry_region(*reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta), output, geometry);
    } else if (moves && dependency == Dependency::Geometry) {
      move_meta(meta, input, from, output, to, geometry);
    } else {
      GstMetaTransformCopy whole{FALSE, 0, G_MAXSIZE};
      meta->info->transform_func(output, meta, input, _gst_meta_transform_copy, &whole);
    }
  }
  if (GST_VIDEO_INFO_IS_INTERLACED(&from) && !GST_VIDEO_INFO_IS_INTERLACED(&to)) {
    return mark_progressive(output);
  }
  if (!has_fields(from, input) || !geometry.swaps_fields()) return;
  if (GST_BUFFER_FLAG_IS_SET(input, GST_VIDEO_BUFFER_FLAG_TFF) ||
      GST_VIDEO_INFO_FIELD_ORDER(&from) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST) {
    GST_BUFFER_FLAG_UNSET(output, GST_VIDEO_BUFFER_FLAG_TFF);
  } else {
    GST_BUFFER_FLAG_SET(output, GST_VIDEO_BUFFER_FLAG_TFF);
  }
}

}  // namespace gstgpu::converter
