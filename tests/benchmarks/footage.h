// Clips as raw frames, for measuring encoders.
#pragma once

#include "benchmark.h"
#include "gst/gpu/core/geometry.h"

namespace gstgpu::bench {

struct Frames {
  CapsRef caps;
  std::vector<BufferRef> buffers;

  GstVideoInfo info() const;
  // Plays the frames forwards and backwards in turn, so that looping makes no scene change.
  const BufferRef& looped(size_t number) const;
};

// The first 60 frames of a clip as NV12 at 30 frames a second, in both system and device memory.
struct Footage {
  std::string name;
  bool is_screen = false;
  bool has_fine_detail = false;
  Frames on_host;
  Frames on_device;
};

// Loads the clips of the footage folder, and then the camera clips among the real streams.
std::vector<Footage> load_footage(const cuda::ContextRef& context);

// Repeats a clip side by side to fill a larger size.
Footage tiled(const cuda::ContextRef& context, const Footage& clip, Size size);
// Widens the frames in device memory.
Footage with_10_bits(const cuda::ContextRef& context, Footage clip);

// Returns the clips on which speed is measured. They are those of 1080p, and then those with fine
// detail, repeated side by side to fill 1080p.
std::vector<Footage> timed_footage(const cuda::ContextRef& context,
                                   const std::vector<Footage>& clips);

}  // namespace gstgpu::bench
