// Measures an H.264 or H.265 encoder's compression, speed and latency on footage.
#pragma once

#include "bd_rate.h"
#include "distortion.h"
#include "footage.h"

namespace gstgpu::bench {

struct EncoderSetup {
  std::string name;
  // The element and its properties.
  std::string description;
  // The name of the property that sets the quality.
  const char* quality;
  bool takes_device_memory;
  std::string caps = "video/x-h264,profile=high";

  EncoderSetup with(const std::string& properties) const {
    return {name, description + " " + properties, quality, takes_device_memory, caps};
  }
};

// Encodes each clip at qualities 22, 27, 32 and 37, all at once. A process computes each curve only
// once, so that benchmarks share them.
std::vector<RateCurve> rate_curves(const cuda::ContextRef& context, const EncoderSetup& setup,
                                   const std::vector<Footage>& clips, Metric metric);

struct Speed {
  double fps;
  double cores;
  double megabits_per_second;
};

// Returns the steady pace at quality 23. A process measures each case only once.
Speed speed_of(const cuda::ContextRef& context, const EncoderSetup& setup, const Footage& clip);

// The milliseconds from pushing each frame to receiving its bytes, sorted.
struct Latencies {
  std::vector<double> of_key_frames;
  std::vector<double> of_other_frames;
};

// No frame of `setup` may wait for a later one.
Latencies latencies_of(const cuda::ContextRef& context, const EncoderSetup& setup,
                       const Footage& clip);

}  // namespace gstgpu::bench
