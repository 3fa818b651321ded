// Capabilities for people to read.
#pragma once

#include "gst/gpu/info/fields.h"

namespace gstgpu::info {

// Rows of cells in aligned columns. A row with one cell is a line across them all.
std::string aligned(const std::vector<Words>& rows);

// As "vaapi 1" with its name and driver.
std::string title_of(const GstStructure* api, const GstStructure* device);

// Of answers of gst_gpu_query_capabilities(). What differs only in profile or depth shares a row.
std::string table_of(const std::vector<StructurePtr>& apis);

}  // namespace gstgpu::info
