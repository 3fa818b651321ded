// What a plan leaves open, for back ends that plan references and write parameter sets themselves.
#pragma once

#include "gst/gpu/encoder/plan.h"

namespace gstgpu::encoder {

struct SequenceWishes {
  // For when ref-frames is 0. They are used as far as they take no higher level.
  int references = 1;
  int max_b_references = 1;
  // Of the coded size.
  Size alignment{1, 1};
};

Sequence choose_sequence(const Plan& plan, const CodecCapabilities& device,
                         const SequenceWishes& wishes, Notices& notices);

// Whether the sequence can go on at `rate`.
bool level_allows(const Sequence& sequence, const Rate& rate);

}  // namespace gstgpu::encoder
