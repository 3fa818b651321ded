// When intra refresh passes over the picture.
#pragma once

#include <optional>

#include "gst/gpu/codec/gop_planner.h"

namespace gstgpu {

// One starts with each period, but for the first, which has the key picture.
struct RefreshWave {
  // H.264 counts the frames to a recovery point as it does frame_num.
  static constexpr unsigned kMostFrames = 256;

  int period = 0;
  // Zero without intra refresh.
  int frames = 0;

  // None outside a wave.
  std::optional<int> step_of(const StoredPicture& picture) const {
    if (frames == 0 || picture.order < period || picture.order % period >= frames)
      return std::nullopt;
    return picture.order % period;
  }
};

}  // namespace gstgpu
