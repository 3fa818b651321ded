// Whether a node can decode or encode a stream.
#pragma once

#include "gst/gpu/info/report.h"

namespace gstgpu::va {

struct Question {
  std::string task;
  // Empty for any.
  std::string codec;
};

struct Verdict {
  // The first that fails, and a sentence about it. Both are empty if it can.
  std::string limit;
  std::string reason;
  // Those with which it can.
  info::Words codecs{};

  bool can() const { return limit.empty(); }
};

// Why a node has no ability for the question.
info::Problem obstacle_of(const info::Device& device, const Question& question);

// What the fixed `caps` do not say counts as no obstacle.
Verdict judge(const info::Device& device, const Question& question, const GstCaps* caps);

// The codecs, profiles, formats and sizes for which judge() may say yes.
CapsRef possible_caps(const info::Report& report, const Question& question);

}  // namespace gstgpu::va
