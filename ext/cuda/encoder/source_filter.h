// Launches the temporal filter for an anchor (see kernel/temporal_filter.h).
#pragma once

#include "coder.h"
#include "lookahead/lookahead.h"

namespace gstgpu::cudaenc {

// The filter takes no frame that is further than this from its anchor.
inline constexpr int kMaxFilterDistance = 4;

// Points the picture's source at the filter's output, unless too few frames inherit from it. The
// launches go to the anchors' queue.
void filter_source(CoderContext& context, const Lookahead& lookahead, const AnalysedPicture& anchor,
                   LaunchedPicture& launched);

}  // namespace gstgpu::cudaenc
