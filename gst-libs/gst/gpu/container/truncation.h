// Tells whether a file ends before its own structure does. Demuxers end such a file silently.
#pragma once

#include "gst/gpu/container/track.h"

namespace gstgpu::container {

// These return false for a file of another kind.
bool is_cut_riff(File& file);
bool is_cut_matroska(File& file);

bool has_samples_past_end(const Track& track, const File& file);

}  // namespace gstgpu::container
