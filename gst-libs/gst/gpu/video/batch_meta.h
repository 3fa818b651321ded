// The private side of GstGpuBatchMeta.
#pragma once

#include <span>
#include <vector>

#include "gst/gpu/gstgpubatchmeta.h"

namespace gstgpu {

GType batch_meta_api_type();
void add_batch_meta(GstBuffer* buffer, std::vector<GstGpuBatchSlot> slots);
std::span<const GstGpuBatchSlot> slots_of(const GstGpuBatchMeta* meta);

}  // namespace gstgpu
