// The code of the kernels, as steps. All threads of a block finish one before any starts the next.
#pragma once

#include "gst/gpu/convert/kernel/bilinear.h"
#include "gst/gpu/convert/kernel/list.h"
#include "gst/gpu/convert/kernel/patch.h"
#include "gst/gpu/convert/kernel/same_size.h"
#include "gst/gpu/convert/kernel/scale.h"

namespace gstgpu::convert {

template <bool kLight>
struct Tiled {
  static constexpr int kSteps = 3;

  template <typename Job>
  static GST_GPU_DEVICE void run(int step, const Job& job, const Thread& thread) {
    if (step == 0) load_tile(job, thread);
    if (step == 1) compute_tile<kLight>(job, thread);
    if (step == 2) flush_tile(job.output, thread);
  }
};

template <auto kMakePatch>
struct Direct {
  static constexpr int kSteps = 1;

  template <typename Job>
  static GST_GPU_DEVICE void run(int /*step*/, const Job& job, const Thread& thread) {
    kMakePatch(job, thread);
  }
};

}  // namespace gstgpu::convert
