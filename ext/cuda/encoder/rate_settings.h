// Turns the rate that the user has set, and the stream's level, into the terms of the two rate
// controls.
#pragma once

#include "gst/gpu/codec/levels.h"
#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/headers/h264_headers.h"
#include "kernel/job.h"
#include "lookahead/rate_ledger.h"

namespace gstgpu::cudaenc {

// Adds a warning if the VBV is too small for CBR, in which case the encoder enlarges it.
void check_vbv_size(const encoder::Rate& rate, Ratio frame_rate, encoder::Warnings& warnings);

// These two are for RateControl.
RateParams rate_params_of(const encoder::Plan& plan, const H264Headers& headers, bool idr);
LevelParams level_params_of(const encoder::Plan& plan, const H264Headers& headers, bool is_first);

// This is for RatePlanner.
RateLimits rate_limits_of(const encoder::Plan& plan, const H264Headers& headers, bool is_first);

}  // namespace gstgpu::cudaenc
