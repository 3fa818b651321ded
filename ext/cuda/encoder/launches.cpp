#include "launches.h"

#include "gst/gpu/core/geometry.h"
#include "kernel/layout.h"

namespace gstgpu::cudaenc {

BatchLauncher::BatchLauncher(Queues& queues, Queue queue, const Common& common,
                             std::span<const Picture> pictures)
    : queues_(queues), queue_(queue), count_(static_cast<int>(pictures.size())) {
  batch_.common = common;
  std::ranges::copy(pictures, batch_.pictures);
}

void BatchLauncher::launch(Kernel kernel, int units) {
  batch_.units = units;
  queues_.launch(queue_, {kernel, &batch_, units, count_});
}

void BatchLauncher::launch_passes(Kernel kernel, int count) {
  const SequenceParams& seq = batch_.common.seq;
  PassParams& pass = batch_.common.pass;
  for (pass.number = 1; pass.number <= count; ++pass.number) {
    pass.is_last = pass.number == count;
    const bool decides = kernel == Kernel::decide_modes;
    pass.field_out = decides && pass.is_last ? kFinalField : 1 - pass.field_in;
    const bool in_pairs = decides && pass.number > 1;
    launch(kernel, in_pairs ? divide_up(seq.mb_width, 2) * seq.mb_height : seq.macroblocks());
    pass.field_in = pass.field_out;
  }
}

void BatchLauncher::filter_half_samples() {
  const Job job = batch_.job(0);
  launch(Kernel::filter_hpel, hpel_columns(job) * (16 * job.seq.mb_height + 2 * kPadding) / kHpelRows);
}

void BatchLauncher::load_references() {
  launch(Kernel::load_reference, batch_.common.seq.macroblocks());
  filter_half_samples();
}

void BatchLauncher::start() {
  launch(Kernel::start_picture, 1);
}

void BatchLauncher::search_motion(const Effort& effort) {
  batch_.common.tools = effort.tools;
  launch_passes(Kernel::search_16x16, 1);
  launch_passes(batch_.job(0).is_b_picture() ? Kernel::refine_b : Kernel::refine_p,
                effort.refine_passes);
}

void BatchLauncher::encode(const Effort& effort, int trials, int retries) {
  batch_.common.tools = effort.tools;
  const Job job = batch_.job(0);
  const int macroblocks = job.seq.macroblocks();
  const bool is_intra = job.refs.lists == 0;
  const bool has_intra = is_intra || effort.intra;
  if (has_intra) launch(Kernel::analyse_intra, macroblocks);
  launch_passes(Kernel::decide_modes, is_intra ? 1 : effort.decision_passes);

  PassParams& pass = batch_.common.pass;
  const int intra_units = wavefronts_per_slice(job) * job.seq.slices * wavefront_length(job);
  pass.is_last = false;
  for (pass.trials_left = trials; pass.trials_left > 0; --pass.trials_left) {
    launch(Kernel::encode_intra, intra_units);
    launch(Kernel::check_size, 1);
  }
  for (int attempt = 0; attempt <= retries; ++attempt) {
    pass.is_last = attempt == retries;
    if (attempt > 0) launch(Kernel::check_size, 1);
    launch(Kernel::encode_inter, macroblocks);
    if (has_intra) launch(Kernel::encode_intra, intra_units);
  }
  launch(Kernel::derive_info, divide_up(macroblocks, kWarpSize));
}

void BatchLauncher::filter(bool is_reference, bool measures) {
  const SequenceParams& seq = batch_.common.seq;
  if (is_reference || measures)
    launch(Kernel::deblock, (seq.mb_width + 1) * divide_up(seq.mb_height, kDeblockRows));
  if (is_reference) filter_half_samples();
  if (measures) launch(Kernel::measure_error, seq.macroblocks());
}

void BatchLauncher::code_entropy() {
  const SequenceParams& seq = batch_.common.seq;
  const int macroblocks = seq.macroblocks();
  // The warps for kernels whose amount of work only the GPU knows. Each slice gets the same number.
  const int warps = divide_up(std::min(macroblocks / 4 + 1, 2048 / count_), seq.slices) * seq.slices;
  if (seq.cabac) {
    launch(Kernel::measure_bins, macroblocks);
    launch(Kernel::write_bins, macroblocks);
    launch(Kernel::count_contexts, warps);
    launch(Kernel::allocate_segments, seq.slices * kContexts);
    launch(Kernel::sort_bins, warps);
    launch(Kernel::map_states, warps);
    launch(Kernel::scan_states, seq.slices * kContexts / kWarpSize);
    launch(Kernel::apply_states, warps);
    launch(Kernel::map_ranges, warps);
    launch(Kernel::join_ranges, warps);
    launch(Kernel::sum_lows, warps);
  } else {
    launch(Kernel::measure_cavlc, macroblocks);
    launch(Kernel::write_cavlc, macroblocks);
  }
  launch(Kernel::export_slices, warps);
}

}  // namespace gstgpu::cudaenc
