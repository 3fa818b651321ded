// The functions of gstgpubatchmeta.h.
#include "gst/gpu/video/batch_meta.h"

#include <algorithm>
#include <tuple>

GType gst_gpu_batch_meta_api_get_type(void) {
  return gstgpu::batch_meta_api_type();
}

GstGpuBatchMeta* gst_buffer_get_gpu_batch_meta(GstBuffer* buffer) {
  return reinterpret_cast<GstGpuBatchMeta*>(
      gst_buffer_get_meta(buffer, GST_GPU_BATCH_META_API_TYPE));
}

gboolean gst_gpu_batch_meta_get_slot(const GstGpuBatchMeta* meta, guint index,
                                     GstGpuBatchSlot* slot) {
  g_return_val_if_fail(meta && slot, FALSE);
  const auto slots = gstgpu::slots_of(meta);
  *slot = index < slots.size() ? slots[index] : GstGpuBatchSlot{};
  return index < slots.size();
}

void gst_gpu_batch_slot_map_box(const GstGpuBatchSlot* slot, gdouble* left, gdouble* top,
                                gdouble* right, gdouble* bottom) {
  g_return_if_fail(slot && left && top && right && bottom);
  const auto along = [&](ptrdiff_t axis, double x, double y) {
    const double* row = slot->to_source + 3 * axis;
    return row[0] * std::clamp<double>(x - slot->x, 0, slot->width) +
           row[1] * std::clamp<double>(y - slot->y, 0, slot->height) + row[2];
  };
  const auto across = std::minmax({along(0, *left, *top), along(0, *right, *bottom)});
  const auto down = std::minmax({along(1, *left, *top), along(1, *right, *bottom)});
  std::tie(*left, *right) = across;
  std::tie(*top, *bottom) = down;
}
