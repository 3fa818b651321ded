// The functions of gstgpuencodemeta.h.
#include <cmath>

#include "gst/gpu/encoder/statistics.h"

using namespace gstgpu::encoder;

GType gst_gpu_encode_meta_api_get_type(void) {
  return meta_api_type();
}

GstGpuEncodeMeta* gst_buffer_get_gpu_encode_meta(GstBuffer* buffer) {
  return reinterpret_cast<GstGpuEncodeMeta*>(
      gst_buffer_get_meta(buffer, GST_GPU_ENCODE_META_API_TYPE));
}

gboolean gst_gpu_encode_meta_get_map(const GstGpuEncodeMeta* meta, GstGpuEncodeMapKind kind,
                                     GstGpuEncodeMap* map) {
  g_return_val_if_fail(meta && map, FALSE);
  const auto* details = details_of(meta);
  if (!details || static_cast<unsigned>(kind) > GST_GPU_ENCODE_MAP_BITS) return FALSE;
  const auto& found = *std::array{&details->qp, &details->satd, &details->bits}[kind];
  *map = {static_cast<guint>(found.block_size), static_cast<guint>(found.blocks.width),
          static_cast<guint>(found.blocks.height), found.values.data()};
  return !found.values.empty();
}

gboolean gst_gpu_encode_meta_get_psnr(const GstGpuEncodeMeta* meta, gdouble psnr[3]) {
  g_return_val_if_fail(meta && psnr, FALSE);
  const auto* details = details_of(meta);
  if (!details || !details->psnr) return FALSE;
  std::ranges::copy(*details->psnr, psnr);
  return TRUE;
}

gboolean gst_gpu_encode_meta_get_slice_psnr(const GstGpuEncodeMeta* meta, guint slice,
                                            gdouble psnr[3]) {
  g_return_val_if_fail(meta && psnr, FALSE);
  const auto* details = details_of(meta);
  if (!details || slice >= details->slice_psnr.size()) return FALSE;
  std::ranges::copy(details->slice_psnr[slice], psnr);
  return TRUE;
}

gdouble gst_gpu_encode_meta_get_plane_psnr(const GstGpuEncodeMeta* meta, gint slice, guint plane) {
  std::array<gdouble, 3> psnr{};
  const bool known = slice < 0 ? gst_gpu_encode_meta_get_psnr(meta, psnr.data())
                               : gst_gpu_encode_meta_get_slice_psnr(meta, slice, psnr.data());
  return known && plane < psnr.size() ? psnr.at(plane) : NAN;
}

const gint32* gst_gpu_encode_map_get_values(const GstGpuEncodeMap* map, gsize* count) {
  g_return_val_if_fail(map && count, nullptr);
  *count = gsize{map->columns} * map->rows;
  return map->values;
}
