// Reads from an input's own structure what GStreamer's demuxers do not tell.
#pragma once

#include <map>
#include <optional>

#include "gst/gpu/core/handles.h"

namespace gstgpu::transcode {

struct ContainerFacts {
  // It completes "The file ...", and is empty for a whole file. Demuxers end a cut file silently.
  std::string fault;
  // It is set where the demuxer does not pass it on.
  std::optional<GstVideoOrientationMethod> direction;
  // Matroska's CodecDelay in nanoseconds, by track number. Its demuxer applies only that of Opus.
  std::map<uint64_t, uint64_t> codec_delays;
  // The number of tracks of an MP4 file, whose demuxer hides some kinds. It is 0 for other files.
  size_t tracks = 0;
};

// Throws Status::BadInput, or Status::Damaged if nothing of the file can be read.
ContainerFacts check_container(const std::string& path);

}  // namespace gstgpu::transcode
