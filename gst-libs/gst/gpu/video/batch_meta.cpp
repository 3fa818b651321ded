#include "gst/gpu/video/batch_meta.h"

#include <memory>

namespace gstgpu {
namespace {

struct FullBatchMeta {
  GstGpuBatchMeta published;
  std::vector<GstGpuBatchSlot> slots;
};

std::vector<GstGpuBatchSlot>& slots_in(GstMeta* meta) {
  return reinterpret_cast<FullBatchMeta*>(meta)->slots;
}

const GstMetaInfo* batch_meta_info() {
  static const GstMetaInfo* const info = gst_meta_register(
      batch_meta_api_type(), "GstGpuBatchMeta", sizeof(FullBatchMeta),
      [](GstMeta* meta, gpointer, GstBuffer*) -> gboolean {
        std::construct_at(&slots_in(meta));
        return TRUE;
      },
      [](GstMeta* meta, GstBuffer*) { std::destroy_at(&slots_in(meta)); },
      [](GstBuffer* target, GstMeta* meta, GstBuffer*, GQuark type, gpointer) -> gboolean {
        if (!GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
        add_batch_meta(target, slots_in(meta));
        return TRUE;
      });
  return info;
}

}  // namespace

// Without tags, the meta reaches the output of an element that runs a model.
GType batch_meta_api_type() {
  static const gchar* no_tags[] = {nullptr};
  static const GType type = gst_meta_api_type_register("GstGpuBatchMetaAPI", no_tags);
  return type;
}

void add_batch_meta(GstBuffer* buffer, std::vector<GstGpuBatchSlot> slots) {
  auto* meta =
      reinterpret_cast<FullBatchMeta*>(gst_buffer_add_meta(buffer, batch_meta_info(), nullptr));
  meta->published.n_slots = slots.size();
  meta->slots = std::move(slots);
}

std::span<const GstGpuBatchSlot> slots_of(const GstGpuBatchMeta* meta) {
  return reinterpret_cast<const FullBatchMeta*>(meta)->slots;
}

}  // namespace gstgpu
