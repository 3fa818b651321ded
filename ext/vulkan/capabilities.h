// A GPU's video profiles, as the base class wants to know them.
#pragma once

#include "profile_limits.h"

namespace gstgpu::vulkan {

using Codecs = std::vector<encoder::CodecCapabilities>;

// Returns for each codec what holds in all of its profiles.
Codecs capabilities_of(const Gpu& gpu, Log log);

// Vulkan's tuning mode is part of the video profile, so it has limits of its own. Plans are made
// for those of the default mode.
struct Tuning {
  encoder::Tune tune;
  encoder::CodecCapabilities capabilities;

  bool allows(const encoder::Plan& plan) const;
};

// Returns the plan's tuning if that allows the plan, and otherwise the default with a warning.
// `device` is from capabilities_of().
Tuning tuning_for(const Gpu& gpu, const encoder::Plan& plan,
                  const encoder::CodecCapabilities& device, encoder::Warnings& warnings, Log log);

// Returns what the pad templates offer on a machine with no encoder.
Codecs every_capability();

}  // namespace gstgpu::vulkan
