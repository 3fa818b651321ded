// Turns the rate that the user has set, and the stream's level, into the terms of the two rate
// controls.
#pragma once

#include "lookahead/rate_ledger.h"
#include "stream_setup.h"

namespace gstgpu::cudaenc {

// Adds a warning if the VBV is too small for CBR, in which case the encoder enlarges it.
void check_vbv_size(const encoder::Rate& rate, Ratio frame_rate, encoder::Warnings& warnings);

// These two are for RateControl.
RateParams rate_params_of(const StreamSetup& setup, bool idr);
LevelParams level_params_of(const StreamSetup& setup, bool is_first);

// This is for RatePlanner.
RateLimits rate_limits_of(const StreamSetup& setup, bool is_first);

}  // namespace gstgpu::cudaenc
