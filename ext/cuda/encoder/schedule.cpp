#include "schedule.h"

#include <cinttypes>

#include "gst/gpu/encoder/sequence_choice.h"
#include "gst/gpu/gop/intra_refresh.h"
#include "presets.h"

namespace gstgpu::cudaenc {
namespace {

using encoder::RateControl;

// Returns MaxVmvR of table A-1, in quarter samples.
int max_mv_y_of_level(int level) {
  return 4 * (level <= 10 ? 64 : level <= 20 ? 128 : level <= 30 ? 256 : 512);
}

int64_t bits_per_frame(unsigned kbits, Ratio frame_rate) {
  const int64_t bits = int64_t{1000} * kbits * frame_rate.denominator / frame_rate.numerator;
  return kbits > 0 ? std::clamp<int64_t>(bits, 1, int64_t{1} << 36) : 0;
}

// Hands out consecutive arrays from a block of memory. With a null block, it only adds up their
// size.
class Arena {
 public:
  explicit Arena(uint8_t* block) : block_(block) {}

  template <typename T>
  void allocate(T*& array, size_t count) {
    constexpr size_t kAlignment = 256;
    array = block_ ? reinterpret_cast<T*>(block_ + size_) : nullptr;
    size_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
  }
  size_t size() const { return size_; }

 private:
  uint8_t* block_;
  size_t size_ = 0;
};

void allocate_ref(Arena& device, Job& job) {
  RefPicture& ref = job.ref;
  // The extra 8 bytes put the rows that a warp reads together into different banks of the cache.
  ref.pitch = divide_up(16 * job.seq.mb_width + 2 * kPadding, 32) * 32 + 8;
  ref.luma = kPadding * ref.pitch + kPadding;
  ref.luma_plane_size = (16 * job.seq.mb_height + 2 * kPadding) * ref.pitch;
  ref.chroma = ref.luma + 4 * ref.luma_plane_size;
  ref.chroma_plane_size = (8 * job.seq.mb_height + 2 * kPadding) * ref.pitch;
  device.allocate(ref.samples, 4 * ref.luma_plane_size + 2 * ref.chroma_plane_size);
}

void allocate_entropy(Arena& device, Job& job) {
  EntropyBuffers& entropy = job.scratch.entropy;
  const SliceStart end = start_of(job, job.seq.slices);
  device.allocate(entropy.slices, end.slice);
  device.allocate(entropy.part_sizes, end.macroblock * kWarpSize);
  device.allocate(entropy.macroblock_sizes, end.macroblock);
  device.allocate(entropy.word_sums, end.word());
  if (!job.seq.cabac) return;
  device.allocate(entropy.bins, end.bin());
  device.allocate(entropy.context_offsets, end.chunk() * kContexts);
  device.allocate(entropy.context_segments, end.slice * kContexts);
  device.allocate(entropy.sorted_bins, end.segment() * kSegmentBins);
  device.allocate(entropy.segment_lengths, end.segment());
  device.allocate(entropy.state_maps, end.segment() * kStates);
  device.allocate(entropy.first_states, end.segment());
  device.allocate(entropy.chunk_maps, end.chunk() * kRanges);
  device.allocate(entropy.group_maps, end.group() * kRanges);
}

Launch launch(Kernel kernel, Job job, int units) {
  job.pass.units = units;
  return {kernel, job};
}

std::vector<Launch> entropy_launches(const Job& job) {
  const int macroblocks = job.seq.mb_width * job.seq.mb_height;
  // The warps for kernels whose amount of work only the GPU knows. Each slice gets the same number.
  const int warps = divide_up(std::min(macroblocks / 4 + 1, 2048), job.seq.slices) * job.seq.slices;
  if (!job.seq.cabac) {
    return {launch(Kernel::measure_cavlc, job, macroblocks),
            launch(Kernel::write_cavlc, job, macroblocks),
            launch(Kernel::export_slices, job, warps)};
  }
  return {launch(Kernel::measure_bins, job, macroblocks),
          launch(Kernel::write_bins, job, macroblocks),
          launch(Kernel::count_contexts, job, warps),
          launch(Kernel::allocate_segments, job, job.seq.slices * kContexts),
          launch(Kernel::sort_bins, job, warps),
          launch(Kernel::map_states, job, warps),
          launch(Kernel::scan_states, job, job.seq.slices * kContexts / kWarpSize),
          launch(Kernel::apply_states, job, warps),
          launch(Kernel::map_ranges, job, warps),
          launch(Kernel::join_ranges, job, warps),
          launch(Kernel::sum_lows, job, warps),
          launch(Kernel::export_slices, job, warps)};
}

}  // namespace

void check_vbv_size(const encoder::Rate& rate, Ratio frame_rate, encoder::Warnings& warnings) {
  const int64_t kbits_per_frame =
      int64_t{rate.bitrate} * frame_rate.denominator / frame_rate.numerator;
  if (rate.mode != RateControl::Cbr || rate.vbv_size >= kbits_per_frame) return;
  encoder::warn_of_change(warnings, "vbv-buffer-size", std::to_string(rate.vbv_size),
                          std::to_string(kbits_per_frame),
                          "at a constant rate, that much arrives with each frame");
}

Schedule::Schedule(const encoder::Plan& plan, const Sequence& sequence, Log log)
    : log_(log),
      plan_(plan),
      level_(level_of(Codec::H264, sequence.level)),
      headers_(h264_headers(sequence, {.cabac = preset_of(plan.settings.preset).cabac})) {
  common_.seq.mb_width = headers_.size_in_mbs.width;
  common_.seq.mb_height = headers_.size_in_mbs.height;
  common_.seq.slices = static_cast<int>(plan.settings.slices);
  common_.seq.max_mv_y = max_mv_y_of_level(headers_.level_idc);
  common_.seq.cabac = headers_.entropy_coding_mode_flag;
  common_.seq.transform_8x8 = headers_.transform_8x8_mode_flag;
  common_.seq.tools = preset_of(plan.settings.preset).tools;
  // A wavefront is as slow as its slowest macroblock, and Intra 4x4 takes ten serial steps where
  // Intra 8x8 takes four.
  if (plan.settings.tune == encoder::Tune::LowLatency && common_.seq.transform_8x8)
    common_.seq.tools.i4x4_when_forced = common_.seq.tools.i4x4;
  sizes_ = lay_out(nullptr, nullptr);
  log_setup();
  log_rate();
}

void Schedule::set_rate(const encoder::Rate& rate) {
  plan_.settings.rate = rate;
  log_rate();
}

void Schedule::log_setup() const {
  const SequenceParams& seq = common_.seq;
  const Tools& tools = seq.tools;
  const Preset& preset = preset_of(plan_.settings.preset);
  const auto on = [](bool enabled) { return enabled ? "on" : "off"; };
  GPU_INFO(log_,
           "Preset p%d: %s, 8x8 transform %s, transform decision %s, partitions %s, Intra 4x4 %s "
           "(%s where intra is forced)",
           plan_.settings.preset, seq.cabac ? "CABAC" : "CAVLC", on(seq.transform_8x8),
           on(seq.transform_8x8 && tools.transform_decision), on(tools.partitions), on(tools.i4x4),
           on(tools.i4x4_when_forced));
  GPU_DEBUG(log_,
            "Search rounds %d, refinement passes %d, mode decision passes %d, intra grid %dx%d, "
            "intra tried from %d bits, vertical mv limit %d samples",
            tools.search_rounds, preset.refine_passes, preset.decision_passes,
            tools.intra_grid_width, tools.intra_grid_height, tools.min_bits_to_try_intra,
            seq.max_mv_y / 4);
  GPU_INFO(log_,
           "Memory for %dx%d macroblocks and %u pictures in flight: %zu KiB on the device, %zu KiB "
           "page-locked",
           seq.mb_width, seq.mb_height, kPicturesInFlight, sizes_.device / 1024,
           sizes_.host / 1024);
  GPU_DEBUG(log_,
            "Device memory: reference picture %zu KiB (pitch %d), entropy coding %zu KiB, each "
            "in-flight slot %zu KiB",
            sizes_.ref / 1024, common_.ref.pitch, sizes_.entropy / 1024, sizes_.slot / 1024);
}

void Schedule::log_rate() const {
  const RateParams rate = rate_of(false);
  GPU_DEBUG(log_,
            "Rate control: %s %d for P and %d for I, QP limits %d to %d, target %" PRId64
            " and peak %" PRId64 " bits a frame, VBV %" PRId64 " bits (0 = no limit), filler %s",
            rate.target_bits > 0 ? "QP offset" : "QP", rate.qp[0], rate.qp[1], rate.qp_min,
            rate.qp_max, rate.target_bits, rate.peak_bits, rate.vbv_size, rate.cbr ? "on" : "off");
}

void Schedule::use_memory(uint8_t* device, uint8_t* host) {
  lay_out(device, host);
}

Schedule::Sizes Schedule::lay_out(uint8_t* device_block, uint8_t* host_block) {
  Arena device(device_block);
  Arena host(host_block);
  const SliceStart end = start_of(common_, common_.seq.slices);
  const size_t macroblocks = end.macroblock;
  for (MbMotion*& field : motion_fields_) device.allocate(field, macroblocks);
  common_.prev_motion = motion_fields_[2];
  device.allocate(common_.rate_state, 1);
  device.allocate(common_.scratch.analyses, macroblocks);
  device.allocate(common_.scratch.unfiltered, macroblocks * kMbSamples);
  device.allocate(common_.scratch.mb_done, macroblocks);
  device.allocate(common_.scratch.mb_flags, macroblocks);
  const size_t ref_start = device.size();
  allocate_ref(device, common_);
  const size_t entropy_start = device.size();
  allocate_entropy(device, common_);
  const size_t slots_start = device.size();

  for (Slot& slot : slots_) {
    InFlightSlot& buffers = slot.buffers;
    device.allocate(buffers.state, 1);
    device.allocate(buffers.source, macroblocks * kMbSamples);
    device.allocate(buffers.qp_offsets, macroblocks);
    device.allocate(buffers.gradients, macroblocks);
    device.allocate(buffers.lowres, 4 * macroblocks);
    device.allocate(buffers.lowres_mvs, macroblocks);
    device.allocate(buffers.macroblocks, macroblocks);
    device.allocate(buffers.levels, macroblocks);
    device.allocate(buffers.derived, macroblocks);
    device.allocate(buffers.row_sizes, common_.seq.mb_height);
    host.allocate(slot.qp_offsets, macroblocks);
    host.allocate(buffers.host.result, 1);
    host.allocate(buffers.host.slices, end.slice);
    host.allocate(buffers.host.words, end.word());
    host.allocate(buffers.host.statistics, macroblocks);
  }
  return {.device = device.size(),
          .host = host.size(),
          .ref = entropy_start - ref_start,
          .entropy = slots_start - entropy_start,
          .slot = (device.size() - slots_start) / kPicturesInFlight};
}

RateParams Schedule::rate_of(bool idr) const {
  const encoder::Rate& rate = plan_.settings.rate;
  const Ratio frame_rate = plan_.real_frame_rate();
  RateParams params{.qp = {0, -3},
                    .qp_min = static_cast<int>(rate.qp_min),
                    .qp_max = static_cast<int>(rate.qp_max),
                    .target_bits = bits_per_frame(rate.bitrate, frame_rate),
                    .peak_bits = bits_per_frame(rate.max_bitrate, frame_rate),
                    .vbv_size = int64_t{1000} * rate.buffer_size(),
                    .bitrate = static_cast<int>(rate.bitrate),
                    .max_bitrate = static_cast<int>(rate.max_bitrate),
                    .gop_size = plan_.settings.intra_refresh ? 0 : plan_.settings.gop_size,
                    .fps = std::clamp(frame_rate.numerator / frame_rate.denominator, 1, 1000),
                    // The host adds an access unit delimiter, slice headers, and parameter sets
                    // before an IDR picture.
                    .header_bits = 8 * (6 + 9 * common_.seq.slices + (idr ? 40 : 0) +
                                        (headers_.nal_hrd ? (idr ? 45 : 15) : 0)),
                    .cbr = rate.mode == RateControl::Cbr};
  if (params.cbr) params.vbv_size = std::max(params.vbv_size, params.peak_bits);
  if (rate.bitrate == 0) {
    params.qp[0] = encoder::constant_qp_of(rate, PictureType::P, true);
    params.qp[1] = encoder::constant_qp_of(rate, PictureType::Idr, true);
  }
  return params;
}

LevelParams Schedule::level_params_of(const Slot& slot) const {
  if (plan_.settings.rate.mode == RateControl::ConstantQp) return {};
  const Ratio frame_rate = plan_.real_frame_rate();
  const unsigned kbits = max_bitrate_of(level_, {plan_.profile, false, {}, {}, 0});
  // Every level's CPB holds at least a second at its maximum bit rate.
  const int64_t size = int64_t{1000} * kbits;
  // This is the limit that MinCR sets (A.3.1 and table A-1).
  const int min_cr = level_.code >= 31 && level_.code <= 40 ? 4 : 2;
  const int64_t macroblocks = std::max(
      int64_t{common_.seq.mb_width} * common_.seq.mb_height,
      pictures_ == 0 ? level_.max_sample_rate / 172
                     : level_.max_sample_rate * frame_rate.denominator / frame_rate.numerator);
  // The slot's last picture has been collected, so reading its result waits for nothing.
  return {.buffer = {size, bits_per_frame(kbits, frame_rate)},
          .max_picture_bits = std::min(macroblocks * kMbSamples * 8 / min_cr, size / 2),
          .estimate_error =
              pictures_ < kPicturesInFlight ? 0 : slot.buffers.host.result->estimate_error};
}

// The band moves down the picture. It repeats the last row of the previous band, because deblocking
// has mixed samples from below into that row.
RefreshBand Schedule::refresh_of(const PlannedPicture& picture) const {
  const int period = plan_.settings.gop_size;
  const int frames = plan_.settings.intra_refresh ? std::min(period, common_.seq.mb_height) : 0;
  const int step = IntraRefresh{period, frames}.index_in_cycle(picture).value_or(-1);
  if (step < 0) return {};
  return {std::max(step * common_.seq.mb_height / frames - 1, 0),
          (step + 1) * common_.seq.mb_height / frames, step == 0 ? frames : 0};
}

std::vector<Launch> Schedule::coding_launches(Job job) const {
  const Preset& preset = preset_of(plan_.settings.preset);
  const int macroblocks = job.seq.mb_width * job.seq.mb_height;
  std::vector<Launch> launches = {launch(Kernel::plan_picture, job, 1)};
  const auto add_passes = [&](Kernel kernel, int count) {
    for (int pass = 1; pass <= count; ++pass) {
      job.pass.number = pass;
      job.pass.is_last = pass == count;
      const bool is_final = kernel == Kernel::decide_modes && job.pass.is_last;
      const int other = job.pass.motion_in == motion_fields_[0] ? 1 : 0;
      job.pass.motion_out = motion_fields_[is_final ? 2 : other];
      const bool in_pairs = kernel == Kernel::decide_modes && pass > 1;
      launches.push_back(
          launch(kernel, job,
                 in_pairs ? divide_up(job.seq.mb_width, 2) * job.seq.mb_height : macroblocks));
      job.pass.motion_in = job.pass.motion_out;
    }
  };
  if (!job.pic.idr) {
    add_passes(Kernel::search_16x16, 1);
    add_passes(Kernel::refine_motion, preset.refine_passes);
  }
  launches.push_back(launch(Kernel::analyse_intra, job, macroblocks));
  add_passes(Kernel::decide_modes, job.pic.idr ? 1 : preset.decision_passes);

  // With a VBV, an IDR picture gets up to three trial encodes, and any picture up to two more
  // attempts. All are launched, and return at once if rate control has accepted the picture.
  const int retries = job.pic.rate.vbv_size > 0 ? 2 : 0;
  const int intra_units = wavefronts_per_slice(job) * job.seq.slices * wavefront_length(job);
  job.pass.is_last = false;
  for (job.pass.trials_left = job.pic.idr && retries > 0 ? 3 : 0; job.pass.trials_left > 0;
       --job.pass.trials_left) {
    launches.push_back(launch(Kernel::encode_intra, job, intra_units));
    launches.push_back(launch(Kernel::check_size, job, 1));
  }
  for (int attempt = 0; attempt <= retries; ++attempt) {
    job.pass.is_last = attempt == retries;
    if (attempt > 0) launches.push_back(launch(Kernel::check_size, job, 1));
    launches.push_back(launch(Kernel::encode_inter, job, macroblocks));
    launches.push_back(launch(Kernel::encode_intra, job, intra_units));
  }
  launches.push_back(launch(Kernel::derive_info, job, divide_up(macroblocks, kWarpSize)));
  return launches;
}

Stages Schedule::next(const PlannedPicture& picture, InputFrame input,
                      std::span<const int8_t> qp_offsets) {
  const Slot& slot = slots_[pictures_ % kPicturesInFlight];
  Job job = common_;
  job.slot = slot.buffers;
  job.pic.is_first = pictures_ == 0;
  job.pic.idr = picture.type == PictureType::Idr;
  job.pic.rate = rate_of(job.pic.idr);
  job.pic.level = level_params_of(slot);
  job.pic.refresh = refresh_of(picture);
  job.pic.input = input;
  job.pic.input.qp_offsets = qp_offsets.empty() ? nullptr : slot.qp_offsets;
  std::ranges::copy(qp_offsets, slot.qp_offsets);
  job.prev_lowres = slots_[(pictures_ + kPicturesInFlight - 1) % kPicturesInFlight].buffers.lowres;
  ++pictures_;

  const int columns = job.seq.mb_width;
  const int rows = job.seq.mb_height;
  const int macroblocks = columns * rows;
  const int lowres_units = divide_up(columns, 2) * divide_up(rows, 2);
  const int deblock_units = (columns + 1) * divide_up(rows, kDeblockRows);
  const int hpel_units = hpel_columns(job) * (16 * rows + 2 * kPadding) / kHpelRows;
  Stages stages{.analysis = {launch(Kernel::import_frame, job, macroblocks),
                             launch(Kernel::search_lowres, job, lowres_units)},
                .coding = coding_launches(job),
                .filtering = {launch(Kernel::deblock, job, deblock_units),
                              launch(Kernel::filter_hpel, job, hpel_units)},
                .entropy = entropy_launches(job),
                .needs_prev_size = job.pic.rate.vbv_size > 0};
  if (plan_.settings.statistics != 0)
    stages.filtering.push_back(launch(Kernel::measure_error, job, macroblocks));
  return stages;
}

}  // namespace gstgpu::cudaenc
