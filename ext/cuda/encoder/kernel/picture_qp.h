// The kernels that set a picture's type and QP, and raise the QP if the picture is too large. They
// follow the look-ahead's plan if there is one, and else ask RateControl.
#pragma once

#include "rate_control.h"

namespace gstgpu::cudaenc {

// It runs before motion search, with a single unit.
struct StartPicture {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int /*unit*/, Shared& /*shared*/) {
    in_one_lane([&] {
      PictureState& state = *job.slot.state = {};
      state.needs_coding = true;
      if (!job.pic.is_planned) return RateControl(job).plan();
      state.intra = job.pic.plan.intra;
      set_qp(state, job.pic.plan.qp);
    });
  }
};

// Decides, after an encode or a trial encode, whether the picture is encoded again. It has a single
// unit.
struct CheckSize {
  using Shared = NoShared;

  // Returns whether it has raised the QP.
  static GST_GPU_DEVICE bool keep_to_plan(const Job& job) {
    const PicturePlan& plan = job.pic.plan;
    PictureState& state = *job.slot.state;
    const int64_t bits = with_zero_words(job, estimated_bits_of(job) * plan.calibration / 256,
                                         static_cast<int64_t>(state.level_bins));
    if (plan.max_bits == 0 || bits <= plan.max_bits || state.qp + state.excess_qp >= plan.max_qp)
      return false;
    set_qp(state, min(qp_to_fit(job, bits, plan.max_bits), plan.max_qp));
    return true;
  }

  static GST_GPU_DEVICE void run(const Job& job, int /*unit*/, Shared& /*shared*/) {
    in_one_lane([&] {
      PictureState& state = *job.slot.state;
      if (state.needs_coding && !state.is_invalid)
        state.needs_coding = job.pic.is_planned ? keep_to_plan(job) : RateControl(job).correct_qp();
      state.needs_coding |= job.pass.trials_left == 1;
      if (!state.needs_coding) return;
      state.estimated_bits = state.level_bins = 0;
      state.qp_increase_sum = 0;
      state.is_invalid = false;
    });
  }
};

// Takes the size of the slice data, and returns what the host needs to know. Only one lane may call
// it.
GST_GPU_DEVICE PictureResult finish_picture(const Job& job, int64_t coded_bits, int64_t bins) {
  const PictureState& state = *job.slot.state;
  const int64_t bits =
      with_zero_words(job, coded_bits, bins - kFreeBinsPerMb * job.seq.macroblocks());
  return {
      .qp = state.qp,
      .bits = coded_bits,
      .estimated_bits = estimated_bits_of(job),
      .effective_qp = effective_qp_of(job),
      .estimate_error = bits + job.rate.header_bits - static_cast<int64_t>(state.estimated_bits),
      .overshoots = !job.pic.is_planned && RateControl(job).finish(bits, coded_bits),
      .intra = state.intra,
      .stalled = state.stalled};
}

}  // namespace gstgpu::cudaenc
