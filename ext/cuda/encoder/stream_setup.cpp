#include "stream_setup.h"

#include "buffers.h"
#include "gst/gpu/encoder/sequence_choice.h"

namespace gstgpu::cudaenc {
namespace {

// Returns MaxVmvR of table A-1, in quarter samples.
int max_mv_y_of_level(int level) {
  return 4 * (level <= 10 ? 64 : level <= 20 ? 128 : level <= 30 ? 256 : 512);
}

// B-pictures keep one more anchor in the DPB, which the next P-picture can use for free.
int spare_anchors_of(const encoder::Settings& settings) {
  return settings.b_frames > 0 && settings.ref_frames == 0 ? 1 : 0;
}

int default_references_of(const StreamSetup& setup) {
  const GopStructure& gop = setup.sequence.gop;
  return gop.b_frames > 0 ? gop.b_references : setup.p_references;
}

// These two complete the setup's `seq` and `preset`.
H264Headers set_up_h264(StreamSetup& setup) {
  const encoder::Settings& settings = setup.plan.settings;
  H264Headers headers = h264_headers(setup.sequence, {.cabac = setup.preset.cabac});
  headers.num_ref_idx_l0_default_active = default_references_of(setup);
  headers.weighted_pred_flag = setup.looks_ahead() && headers.profile_idc != H264Headers::kBaseline;
  headers.weighted_bipred_idc = setup.sequence.gop.b_frames > 0 ? 2 : 0;
  headers.chroma_qp_index_offset = setup.seq.chroma_qp_offset;

  SequenceParams& seq = setup.seq;
  seq.max_mv_y = max_mv_y_of_level(headers.level_idc);
  seq.cabac = headers.entropy_coding_mode_flag;
  seq.transform_8x8 = headers.transform_8x8_mode_flag;

  // A wavefront is as slow as its slowest macroblock, and Intra 4x4 takes ten serial steps where
  // Intra 8x8 takes four.
  if (settings.tune == encoder::Tune::LowLatency && seq.transform_8x8) {
    Tools& tools = setup.preset.immediate.tools;
    tools.i4x4_when_forced = tools.i4x4;
    tools.avoids_top_right = !tools.i4x4;
  }
  return headers;
}

H265Headers set_up_h265(StreamSetup& setup) {
  H265Headers headers =
      h265_headers(setup.sequence, {.coding_tree_block = h265::kLog2Ctu,
                                    .alignment = {16, 16},

                                    .max_transform_depth = h265::kMaxTransformDepth});
  headers.splits_intra_transforms = false;
  headers.amp_enabled_flag = false;
  headers.sps_temporal_mvp_enabled_flag = !setup.plan.settings.intra_refresh;
  headers.sign_data_hiding_enabled_flag = true;
  headers.num_ref_idx_l0_default_active = default_references_of(setup);
  headers.weighted_pred_flag = setup.looks_ahead();
  headers.chroma_qp_offset = setup.seq.chroma_qp_offset;

  SequenceParams& seq = setup.seq;
  seq.is_h265 = seq.cabac = true;
  seq.max_mv_y = kMaxMvY;
  seq.wide = {headers.coded_size.width, headers.coded_size.height};
  return headers;
}

}  // namespace

encoder::Pacing pacing_of(const encoder::Plan& plan) {
  const encoder::Settings& settings = plan.settings;
  const unsigned delay = settings.b_frames + settings.lookahead;
  if (delay == 0) return {.capacity = 4};
  // A window takes the GPU as long as three do together, so that many must be in flight. Larger
  // pictures fill it sooner. With a small VBV, rate control cannot do without so many sizes.
  unsigned overlap = plan.size.width * plan.size.height > 2560 * 1600 ? 16 : 24;
  if (const encoder::Rate& rate = settings.rate; rate.max_bitrate > 0) {
    const uint64_t mean_rate = rate.bitrate > 0 ? rate.bitrate : rate.max_bitrate;
    const uint64_t vbv_frames = uint64_t{rate.buffer_size()} * plan.frame_rate.numerator /
                                (mean_rate * plan.frame_rate.denominator);
    overlap = std::min<uint64_t>(overlap, vbv_frames * 2 / 5);
  }
  // Only whole windows count as look-ahead. The rest of the delay already overlaps with coding.
  overlap -= std::min(overlap, settings.lookahead % (settings.b_frames + 1));
  return {.delay = delay, .capacity = delay + 1 + overlap};
}

StreamSetup::StreamSetup(const encoder::Plan& plan, const encoder::CodecCapabilities& device,
                         Size input, encoder::Warnings& warnings)
    : plan(plan), preset(preset_of(plan.codec, plan.settings.preset)), pacing(pacing_of(plan)) {
  const encoder::Settings& settings = plan.settings;
  const int wanted = looks_ahead() ? preset.p_references : 1;
  sequence = encoder::choose_sequence(
      plan, device,
      {.references = std::max(wanted - spare_anchors_of(settings), 1), .alignment = {16, 16}},
      warnings);
  GopStructure& gop = sequence.gop;
  pacing.reorder_depth = gop.reorder_depth();
  p_references = gop.p_references + (wanted > 1 ? spare_anchors_of(settings) : 0);
  gop.b_references = std::min(preset.b_references, p_references);

  seq.mb_width = divide_up(sequence.size.width, 16);
  seq.mb_height = divide_up(sequence.size.height, 16);
  seq.width = input.width;
  seq.height = input.height;
  seq.bit_depth = sequence.depth;
  seq.slices = static_cast<int>(settings.slices);
  // Chroma is cheap, and its errors show as patches of colour. A constant QP means all planes.
  seq.chroma_qp_offset = settings.rate.mode == encoder::RateControl::ConstantQp ? 0 : -2;
  seq.layout = picture_layout_of(seq);
  if (plan.codec == Codec::H265) {
    headers = set_up_h265(*this);
  } else {
    headers = set_up_h264(*this);
  }
}

}  // namespace gstgpu::cudaenc
