// Fits the user's settings to a device, a profile, a level and each other. This header needs no
// GStreamer.
#pragma once

#include "gst/gpu/codec/levels.h"
#include "gst/gpu/encoder/plan.h"

namespace gstgpu::encoder {

// Returns the mode as the rate-control property spells it, such as "cbr".
const char* nick_of(RateControl mode);

// Returns the bit rate in kbit/s that a level must allow for `rate`, its VBV size included.
unsigned peak_bitrate_of(const Rate& rate);
// Returns GopStructure::pyramid_levels for fitted settings.
int pyramid_levels_of(const Settings& settings, const CodecCapabilities& device);
LevelRequirements level_requirements_of(const Plan& plan, const CodecCapabilities& device);

// Changes each of `plan.settings` to the nearest value that works, and adds a warning where that
// overrides the user. Throws Cause::Settings if there is no such value.
void fit_settings(Plan& plan, const CodecCapabilities& device, Warnings& warnings);

// Returns the rate control mode that the settings amount to, which is never Auto.
RateControl rate_control_of(const Settings& settings);

// Returns the plan's level and tier if it has them, and otherwise chooses. A constant quality
// without a peak rate gets room for detailed footage, as the stream is held to its level's rate.
LevelChoice level_choice_of(const Plan& plan, const CodecCapabilities& device);

// Sets the plan's level and tier to a choice among `levels`, or throws Cause::Settings.
void fit_level(Plan& plan, const CodecCapabilities& device, std::span<const Level> levels);

// Fills in the default peak rate and VBV size, within the limits of the plan's level.
void complete_rate(Plan& plan, const CodecCapabilities& device);
// Makes the VBV hold at least one average frame, which matters at a low frame rate.
void widen_vbv(Rate& rate, Ratio frame_rate);

}  // namespace gstgpu::encoder
