#include "launches.h"

#include "gst/gpu/core/geometry.h"
#include "h265/geometry.h"

namespace gstgpu::cudaenc {
namespace {

// The warps of one wavefront work, while a few more load what they need.
int sweeping_warps(const SlicedGrid& grid) {
  return 5 * grid.wavefront_length() * grid.slices / 4 + 1;
}

}  // namespace

BatchLauncher::BatchLauncher(Queues& queues, Queue queue, const Common& common,
                             std::span<const Picture> pictures)
    : queues_(queues), queue_(queue), count_(static_cast<int>(pictures.size())) {
  batch_.common = common;
  std::ranges::copy(pictures, batch_.pictures);
}

void BatchLauncher::launch(Kernel kernel, int units, int max_warps) {
  batch_.units = units;
  queues_.launch(queue_, {kernel, &batch_, std::min(units, max_warps), count_});
}

void BatchLauncher::launch_pass(Kernel kernel, int units, bool is_final, int max_warps) {
  PassParams& pass = batch_.common.pass;
  pass.field_out = is_final ? kFinalField : pass.field_in == 0 ? 1 : 0;
  launch(kernel, units, max_warps);
  pass.field_in = pass.field_out;
}

void BatchLauncher::launch_decision_passes(int count, bool precede_sweep, bool are_final) {
  const SequenceParams& seq = batch_.common.seq;
  PassParams& pass = batch_.common.pass;
  for (int rest = count; rest > 0; --rest) {
    ++pass.number;
    pass.precedes_sweep = precede_sweep && rest == 1;
    launch_pass(Kernel::decide_modes,
                pass.number > 1 ? divide_up(seq.mb_width, 2) * seq.mb_height : seq.macroblocks(),
                are_final && rest == 1);
  }
}

void BatchLauncher::decide_modes(const Effort& effort) {
  const Job job = batch_.job(0);
  PassParams& pass = batch_.common.pass;
  pass.number = 0;
  if (effort.sweeps == 0) return launch_decision_passes(effort.decision_passes, false, true);

  constexpr int kPassesBetweenSweeps = 8;
  const SlicedGrid grid = coding_grid_of(job);
  pass.precedes_sweep = true;
  launch_pass(Kernel::evaluate_candidates, job.seq.macroblocks());
  pass.number = 1;
  for (pass.sweeps_done = 0; pass.sweeps_done < effort.sweeps; ++pass.sweeps_done) {
    const bool is_last = pass.sweeps_done + 1 == effort.sweeps;
    const int passes = is_last ? effort.decision_passes : kPassesBetweenSweeps;
    pass.precedes_sweep = false;
    pass.is_last = passes == 0;
    launch_pass(Kernel::sweep_modes, grid.wavefront_units(), true, sweeping_warps(grid));
    launch_decision_passes(passes, !is_last, false);
  }
}

void BatchLauncher::filter_half_samples() {
  const Job job = batch_.job(0);
  launch(Kernel::filter_hpel,
         hpel_columns(job) * (16 * job.seq.mb_height + 2 * kPadding) / kHpelRows);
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
  const Job job = batch_.job(0);
  if (effort.tools.full_search) {
    launch_pass(Kernel::search_16x16, job.seq.macroblocks());
  } else {
    launch_pass(Kernel::take_seeds, divide_up(job.seq.macroblocks(), kWarpSize));
  }
  for (int rest = effort.refine_passes; rest > 0; --rest) {
    batch_.common.pass.is_last = rest == 1;
    launch_pass(job.is_b_picture() ? Kernel::refine_b : Kernel::refine_p, job.seq.macroblocks());
  }
}

void BatchLauncher::decide_macroblocks(const Effort& effort, bool has_intra) {
  if (has_intra) launch(Kernel::analyse_intra, batch_.common.seq.macroblocks());
  if (batch_.pictures[0].refs.lists == 0) return launch_decision_passes(1, false, true);
  decide_modes(effort);
}

void BatchLauncher::decide_trees(bool has_intra) {
  const SlicedGrid grid = ctu_grid_of(batch_.common.seq);
  for (Picture& picture : batch_.pictures) picture.params.has_intra = has_intra;
  const bool is_intra = batch_.pictures[0].refs.lists == 0;
  if (!is_intra) launch(Kernel::gather_motion, grid.size());
  if (has_intra) launch(Kernel::analyse_intra_cus, grid.size());
  // The CTUs of an I-picture do not wait for each other.
  const auto [strips, strip] = h265::Regions(grid, batch_.common.tools.tree);
  launch(Kernel::decide_tree, strips * strip.wavefront_units(),
         is_intra ? grid.size() : strips * sweeping_warps(strip));
}

void BatchLauncher::encode_once(bool has_intra) {
  const SequenceParams& seq = batch_.common.seq;
  const SlicedGrid grid = coding_grid_of(batch_.job(0));
  const bool is_trial = batch_.common.pass.trials_left > 0;
  if (!seq.is_h265) {
    if (!is_trial) launch(Kernel::encode_inter, grid.size());
    if (has_intra) launch(Kernel::encode_intra, grid.wavefront_units());
    return;
  }
  launch(Kernel::encode_inter_cus, grid.size());
  // Where few CTUs have intra CUs, those of many wavefronts can be encoded at once.
  if (has_intra)
    launch(Kernel::encode_intra_cus, 2 * grid.wavefront_units(),
           is_trial ? INT_MAX : 4 * sweeping_warps(grid));
}

void BatchLauncher::encode(const Effort& effort, int trials, int retries) {
  batch_.common.tools = effort.tools;
  const SequenceParams& seq = batch_.common.seq;
  const bool has_intra = batch_.pictures[0].refs.lists == 0 || effort.intra;
  if (seq.is_h265) {
    decide_trees(has_intra);
  } else {
    decide_macroblocks(effort, has_intra);
  }

  PassParams& pass = batch_.common.pass;
  pass.is_last = false;
  for (pass.trials_left = trials; pass.trials_left > 0; --pass.trials_left) {
    encode_once(has_intra);
    launch(Kernel::check_size, 1);
  }
  for (int attempt = 0; attempt <= retries; ++attempt) {
    pass.is_last = attempt == retries;
    pass.is_eager = attempt == 0 && retries > 0;
    if (attempt > 0) launch(Kernel::check_size, 1);
    encode_once(has_intra);
  }
  if (seq.is_h265) return launch(Kernel::derive_qps, ctu_grid_of(seq).height);
  launch(Kernel::derive_info, divide_up(seq.macroblocks(), kWarpSize));
}

void BatchLauncher::deblock() {
  const SequenceParams& seq = batch_.common.seq;
  if (!seq.is_h265)
    return launch(Kernel::deblock, (seq.mb_width + 1) * divide_up(seq.mb_height, kDeblockRows));
  launch(Kernel::deblock_cells,
         divide_up((2 * seq.mb_width + 1) * (2 * seq.mb_height + 1), kWarpSize));
  if (batch_.pictures[0].params.has_sao)
    launch(Kernel::choose_sao, 2 * divide_up(seq.mb_width, 4) * divide_up(seq.mb_height, 4));
}

void BatchLauncher::finish_picture(bool is_reference, bool measures) {
  const SequenceParams& seq = batch_.common.seq;
  if (seq.is_h265)
    launch(Kernel::store_picture, divide_up(seq.wide.rows() * seq.wide.pitch(), 8 * kWarpSize));
  if (is_reference) filter_half_samples();
  if (measures) launch(Kernel::measure_error, seq.macroblocks());
}

void BatchLauncher::code_entropy() {
  const SequenceParams& seq = batch_.common.seq;
  const int macroblocks = seq.macroblocks();
  // The warps for kernels whose amount of work only the GPU knows. Each slice gets the same number.
  const int warps =
      divide_up(std::min(macroblocks / 4 + 1, 2048 / count_), seq.slices) * seq.slices;
  if (seq.cabac) {
    launch(seq.is_h265 ? Kernel::measure_ctu_bins : Kernel::measure_bins, entropy_units_of(seq));
    launch(seq.is_h265 ? Kernel::write_ctu_bins : Kernel::write_bins, entropy_units_of(seq));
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
