// GStreamer's MP4 demuxer takes a track for a preview, and leaves it out, if it lasts less than a
// fifth of the movie. One picture with a song is such a file.
#pragma once

#include "gst/gpu/container/source.h"

namespace gstgpu::container {

// Keeps the movie's duration from the demuxer, if the file is MP4 and would lose audio, subtitles
// or all its video.
class DurationMask {
 public:
  explicit DurationMask(File& file);

  // `bytes` are those of the file from `offset` on.
  void apply(uint64_t offset, Bytes& bytes) const;
  bool changes(uint64_t offset, size_t size) const {
    return offset < end_ && offset + size > start_;
  }

 private:
  uint64_t start_ = 0;
  uint64_t end_ = 0;
};

}  // namespace gstgpu::container
