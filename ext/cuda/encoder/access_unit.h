// Turns the kernels' output for a picture into NAL units and statistics.
#pragma once

#include "gst/gpu/encoder/encoded_picture.h"
#include "kernel/layout.h"
#include "stream_setup.h"

namespace gstgpu::cudaenc {

// Returns whether all slices fitted into the picture's EntropyRoom.
bool had_room(const Job& job);

// Replaces the contents of `units` by the picture's NAL units, in byte-stream format. Throws if the
// kernels failed.
void write_access_unit(const StreamSetup& setup, const PlannedPicture& picture, const Job& job,
                       Bytes& units);

// `statistics` is a mask of encoder::Statistic.
encoder::PictureStatistics details_of(const Job& job, unsigned statistics);

}  // namespace gstgpu::cudaenc
