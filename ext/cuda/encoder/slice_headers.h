// The headers of a picture's slices, in either codec.
#pragma once

#include "gst/gpu/headers/bit_writer.h"
#include "gst/gpu/headers/h264_headers.h"
#include "gst/gpu/headers/h265_headers.h"
#include "kernel/layout.h"

namespace gstgpu::cudaenc {

// These return all that comes before the slice data.
BitWriter slice_header(const H264Headers& headers, const PlannedPicture& picture, const Job& job,
                       int slice);
BitWriter slice_header(const H265Headers& headers, const PlannedPicture& picture, const Job& job,
                       int slice);

}  // namespace gstgpu::cudaenc
