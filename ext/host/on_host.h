// Runs the converter's kernels on the CPU's cores, for frames in system memory.
#pragma once

#include "gst/gpu/convert/launch.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::host {

void run_on_cores(const convert::Launch& launch);

// Leaves a pool in an allocation query, in place of any others. The direct kernels need its
// aligned planes.
void offer_aligned_pool(GstQuery* query);

bool register_converter(GstPlugin* plugin);
bool register_deinterlacer(GstPlugin* plugin);

}  // namespace gstgpu::host
