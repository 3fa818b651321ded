// The code of the kernels, in phases. All threads of a block finish one phase before any starts the
// next.
#pragma once

#include "gst/gpu/convert/kernel/bilinear.h"
#include "gst/gpu/convert/kernel/blend.h"
#include "gst/gpu/convert/kernel/deinterlace.h"
#include "gst/gpu/convert/kernel/list.h"
#include "gst/gpu/convert/kernel/patch.h"
#include "gst/gpu/convert/kernel/same_size.h"
#include "gst/gpu/convert/kernel/scale.h"

namespace gstgpu::convert {

template <bool kLinearLight>
struct Tiled {
  static constexpr int kPhases = 3;

  template <typename Job>
  static GST_GPU_DEVICE void run(int phase, const Job& job, const Thread& thread) {
    if (phase == 0) load_tile(job, thread);
    if (phase == 1) compute_tile<kLinearLight>(job, thread);
    if (phase == 2) flush_tile(job.output, thread);
  }
};

template <auto kMakePatch>
struct Direct {
  static constexpr int kPhases = 1;

  template <typename Job>
  static GST_GPU_DEVICE void run(int /*phase*/, const Job& job, const Thread& thread) {
    kMakePatch(job, thread);
  }
};

}  // namespace gstgpu::convert
