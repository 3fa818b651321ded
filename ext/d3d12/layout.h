// The resolved metadata that says how a picture went, and where its bytes lie.
#pragma once

#include "syntax.h"

namespace gstgpu::d3d12 {

struct Outcome : Resolved {
  // -1 if the driver does not tell.
  int average_qp;
};

// Throws with the names of the error flags, and if the numbers do not fit `output`.
Outcome read_layout(ByteSpan layout, size_t most_parts, unsigned most_qp, ByteSpan output);

}  // namespace gstgpu::d3d12
