// Capabilities for people to read.
#pragma once

#include "gst/gpu/info/fields.h"

namespace gstgpu::info {

// Of answers of gst_gpu_query_capabilities(). What differs only in profile or depth shares a row.
std::string table_of(const std::vector<StructurePtr>& apis);

}  // namespace gstgpu::info
