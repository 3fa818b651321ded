// All that follows from a plan before the first frame: parameter sets, pacing and tools.
#pragma once

#include <variant>

#include "gst/gpu/encoder/encoded_picture.h"
#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/headers/h264_headers.h"
#include "gst/gpu/headers/h265_headers.h"
#include "presets.h"

namespace gstgpu::cudaenc {

// Returns how far the output lags behind. Its `reorder_depth` is left for the Sequence to say.
encoder::Pacing pacing_of(const encoder::Plan& plan);

struct StreamSetup {
  StreamSetup(const encoder::Plan& plan, const encoder::CodecCapabilities& device, Size input,
              encoder::Warnings& warnings);

  // Without a delay, there is no look-ahead and no B-picture.
  bool looks_ahead() const { return pacing.delay > 0; }
  // Whether QPs follow what later frames inherit.
  bool propagates() const {
    const encoder::Settings& settings = plan.settings;
    return settings.lookahead > 0 && settings.temporal_aq &&
           settings.rate.mode != encoder::RateControl::ConstantQp;
  }
  // Whether P-pictures can have the explicit weights of a fade.
  bool has_weights() const {
    return std::visit([](const auto& own) { return own.weighted_pred_flag; }, headers);
  }
  // The side of the block that has one QP, and of which a slice has whole rows.
  int macroblocks_per_side() const { return seq.is_h265 ? 2 : 1; }

  encoder::Plan plan;
  Preset preset;
  Sequence sequence;
  encoder::Pacing pacing;
  // The maximum length of a P-picture's list 0.
  int p_references;
  std::variant<H264Headers, H265Headers> headers;
  SequenceParams seq{};
  // Those of the frame that is being submitted.
  encoder::MetadataSizes metadata;
};

}  // namespace gstgpu::cudaenc
