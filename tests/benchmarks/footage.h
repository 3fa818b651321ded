// Clips as raw frames, and how well an encoder compresses them.
#pragma once

#include "benchmark.h"

namespace gstgpu::bench {

struct Frames {
  CapsRef caps;
  std::vector<BufferRef> buffers;

  // To and fro, so that a loop has no cut.
  const BufferRef& looped(size_t number) const;
};

// The same frames, as NV12 at 30 a second.
struct Footage {
  std::string name;
  bool is_1080p = false;
  Frames on_host;
  Frames on_device;
};

// The first two seconds of the collection's camera footage, and of a synthetic clip.
std::vector<Footage> load_footage(const cuda::ContextRef& context);

struct Contender {
  std::string name;
  // Up to the number that sets its quality.
  std::string description;
  bool on_device;
  std::string profile = "high";

  std::string with_quality(int quality, const std::string& properties = "") const;
  const Frames& input_of(const Footage& footage) const {
    return on_device ? footage.on_device : footage.on_host;
  }
};

struct RatePoint {
  double log_size;
  double psnr;
};
using RateCurve = std::array<RatePoint, 4>;

RateCurve rate_curve(const cuda::ContextRef& context, const Contender& contender,
                     const Footage& footage);
// Bjontegaard's: how many percent larger the streams of `curve` are at equal PSNR.
double bd_rate(const RateCurve& curve, const RateCurve& anchor);

}  // namespace gstgpu::bench
