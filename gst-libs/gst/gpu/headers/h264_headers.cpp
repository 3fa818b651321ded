#include "gst/gpu/headers/h264_headers.h"

#include "gst/gpu/headers/hrd.h"
#include "gst/gpu/headers/units.h"

namespace gstgpu {
namespace {

int constraint_flags_of(Profile profile) {
  switch (profile) {
    case Profile::H264Baseline:
    case Profile::H264ConstrainedBaseline: return 0b1100'0000;
    case Profile::H264Main: return 0b0100'0000;
    case Profile::H264ProgressiveHigh: return 0b0000'1000;
    case Profile::H264ConstrainedHigh: return 0b0000'1100;
    default: return 0;
  }
}

void check_profile(const H264Headers& h, const Rules& rules) {
  const bool high = h.profile_idc == H264Headers::kHigh;
  rules.require(
      high || h.profile_idc == H264Headers::kMain || h.profile_idc == H264Headers::kBaseline,
      "profile_idc", h.profile_idc, "these parameter sets are for Baseline, Main and High");
  rules.require(
      !h.transform_8x8_mode_flag || (high && !h.has_constraint(0) && !h.has_constraint(1)),
      "transform_8x8_mode_flag", 1, "only the High profiles have it (A.2.1 to A.2.4)");
  const bool baseline = h.profile_idc == H264Headers::kBaseline || h.has_constraint(0);
  const auto not_in_baseline = [&](const char* field, int value, const std::string& what) {
    rules.require(!baseline || value == 0, field, value, "Baseline has no " + what + " (A.2.1)");
  };
  not_in_baseline("entropy_coding_mode_flag", h.entropy_coding_mode_flag, "CABAC");
  not_in_baseline("weighted_pred_flag", h.weighted_pred_flag, "weighted prediction");
  not_in_baseline("weighted_bipred_idc", h.weighted_bipred_idc, "weighted prediction");
  not_in_baseline("max_num_reorder_frames", h.max_num_reorder_frames, "B slices");
  rules.require(!h.has_constraint(5) || h.max_num_reorder_frames == 0, "max_num_reorder_frames",
                h.max_num_reorder_frames, "constraint_set5_flag rules out B slices (7.4.2.1.1)");
  rules.require(h.direct_8x8_inference_flag || baseline || h.level_idc < 30,
                "direct_8x8_inference_flag", 0, "it must be set from level 3 (table A-4)");
}

}  // namespace

int h264_profile_idc(Profile profile) {
  if (profile == Profile::H264Baseline || profile == Profile::H264ConstrainedBaseline) {
    return H264Headers::kBaseline;
  }
  return profile == Profile::H264Main ? H264Headers::kMain : H264Headers::kHigh;
}

H264Headers h264_headers(const Sequence& sequence, const H264Tools& tools) {
  Rules(Codec::H264)
      .require(sequence.depth == 8, "bit_depth_luma_minus8", sequence.depth - 8,
               "Baseline, Main and High have 8 bits");
  const GopStructure& gop = sequence.gop;
  H264Headers h;
  h.profile_idc = h264_profile_idc(sequence.profile);
  h.constraint_flags = constraint_flags_of(sequence.profile);
  h.level_idc = sequence.level;
  // POC type 2 costs no bits, and tells a decoder that nothing is reordered.
  h.pic_order_cnt_type = gop.b_frames > 0 ? 0 : 2;
  // An IDR picture is a reference even if nothing refers to it.
  h.max_num_ref_frames = h.max_dec_frame_buffering = std::max(gop.max_num_ref_frames(), 1);
  // In a pyramid, a picture that is no reference may have to wait for its output time (C.2.4.2).
  if (sequence.hrd && gop.pyramid_levels > 0) ++h.max_dec_frame_buffering;
  h.max_num_reorder_frames = gop.reorder_depth();
  h.size_in_mbs = {divide_up(sequence.size.width, 16), divide_up(sequence.size.height, 16)};
  h.crop = {h.coded_size().width - sequence.size.width,
            h.coded_size().height - sequence.size.height};
  h.vui = vui_of(sequence, ticks_per_frame(Codec::H264));
  h.nal_hrd = sequence.hrd;

  h.entropy_coding_mode_flag = tools.cabac && h.profile_idc != H264Headers::kBaseline;
  h.transform_8x8_mode_flag = tools.transform_8x8 && h.profile_idc == H264Headers::kHigh;
  h.num_ref_idx_l0_default_active = gop.p_references;
  check(h);
  return h;
}

void check(const H264Headers& h) {
  const Rules rules(Codec::H264);
  check_profile(h, rules);
  rules.within("log2_max_frame_num_minus4", h.log2_max_frame_num - 4, 0, 12);
  rules.within("log2_max_pic_order_cnt_lsb_minus4", h.log2_max_pic_order_cnt_lsb - 4, 0, 12);
  rules.require(
      h.pic_order_cnt_type == 0 || (h.pic_order_cnt_type == 2 && h.max_num_reorder_frames == 0),
      "pic_order_cnt_type", h.pic_order_cnt_type,
      "it must be 0, or 2 if no picture is reordered (8.2.1)");
  rules.within("max_num_ref_frames", h.max_num_ref_frames, 0, 16);
  rules.within("max_dec_frame_buffering", h.max_dec_frame_buffering, h.max_num_ref_frames, 16);
  rules.within("max_num_reorder_frames", h.max_num_reorder_frames, 0, h.max_dec_frame_buffering);
  rules.require(h.max_num_ref_frames < 1 << h.log2_max_frame_num, "log2_max_frame_num_minus4",
                h.log2_max_frame_num - 4, "each reference needs its own frame_num (7.4.3)");
  rules.within("pic_width_in_mbs_minus1", h.size_in_mbs.width - 1, 0, 1054);
  rules.within("pic_height_in_map_units_minus1", h.size_in_mbs.height - 1, 0, 1054);
  check_crop(h.crop, h.coded_size(), "frame_crop_right_offset", "frame_crop_bottom_offset", rules);
  rules.level("level_idc", h.level_idc,
              {Profile::H264Main, false, h.coded_size(), {}, 0, h.max_dec_frame_buffering});
  check(h.vui, rules);
  rules.require(!h.nal_hrd || h.vui.time_scale > 0, "nal_hrd_parameters_present_flag", 1,
                "the HRD counts in the clock ticks of the timing information (C.1)");

  rules.within("num_ref_idx_l0_default_active_minus1", h.num_ref_idx_l0_default_active - 1, 0, 31);
  rules.within("num_ref_idx_l1_default_active_minus1", h.num_ref_idx_l1_default_active - 1, 0, 31);
  rules.within("weighted_bipred_idc", h.weighted_bipred_idc, 0, 2);
  rules.within("pic_init_qp_minus26", h.pic_init_qp - 26, -26, 25);
  rules.within("chroma_qp_index_offset", h.chroma_qp_index_offset, -12, 12);
}

std::string to_string(const H264Headers& h) {
  return "profile_idc " + std::to_string(h.profile_idc) + ", level_idc " +
         std::to_string(h.level_idc) + ", coded size " + to_string(h.coded_size()) + ", crop " +
         to_string(h.crop) + ", POC type " + std::to_string(h.pic_order_cnt_type) +
         (h.entropy_coding_mode_flag ? ", CABAC" : ", CAVLC") +
         (h.transform_8x8_mode_flag ? ", 8x8 transform" : "");
}

BitWriter start_sps(const H264Headers& h) {
  BitWriter out;
  for (const int byte : {h.profile_idc, h.constraint_flags, h.level_idc}) out.bits(byte, 8);
  return out;
}

Bytes write_sps(const H264Headers& h) {
  BitWriter out = start_sps(h);
  out.ue(0);  // seq_parameter_set_id
  if (h.profile_idc == H264Headers::kHigh) {
    for (const int chroma_and_depths : {1, 0, 0}) out.ue(chroma_and_depths);
    out.bits(0, 2);  // transform bypass, scaling matrix
  }
  out.ue(h.log2_max_frame_num - 4);
  out.ue(h.pic_order_cnt_type);
  if (h.pic_order_cnt_type == 0) out.ue(h.log2_max_pic_order_cnt_lsb - 4);
  out.ue(h.max_num_ref_frames);
  out.flag(false);  // gaps_in_frame_num_value_allowed_flag
  out.ue(h.size_in_mbs.width - 1);
  out.ue(h.size_in_mbs.height - 1);
  out.flag(true);  // frame_mbs_only_flag
  out.flag(h.direct_8x8_inference_flag);
  return finish_sps(h, std::move(out));
}

Bytes finish_sps(const H264Headers& h, BitWriter out) {
  write_crop(h.crop, out);
  out.flag(true);  // vui_parameters_present_flag
  write_picture_description(h.vui, out);
  out.flag(h.vui.time_scale > 0);
  if (h.vui.time_scale > 0) {
    out.bits(h.vui.num_units_in_tick, 32);
    out.bits(h.vui.time_scale, 32);
    out.flag(false);  // fixed_frame_rate_flag: frames may be dropped before the encoder
  }
  out.flag(h.nal_hrd.has_value());
  if (h.nal_hrd) write_hrd_parameters(Codec::H264, *h.nal_hrd, out);
  out.flag(false);                 // vcl_hrd_parameters_present_flag
  if (h.nal_hrd) out.flag(false);  // low_delay_hrd_flag
  out.flag(false);                 // pic_struct_present_flag
  out.bits(0b11, 2);  // bitstream_restriction_flag, motion vectors over picture boundaries
  for (const int no_limit : {0, 0, 15, 15}) out.ue(no_limit);
  out.ue(h.max_num_reorder_frames);
  out.ue(h.max_dec_frame_buffering);
  out.trailing_bits();
  return h264_nal_unit(7, 3, out.bytes());
}

Bytes write_pps(const H264Headers& h) {
  BitWriter out;
  out.ue(h.pic_parameter_set_id);
  out.ue(0);  // seq_parameter_set_id
  out.flag(h.entropy_coding_mode_flag);
  out.flag(false);  // bottom_field_pic_order_in_frame_present_flag
  out.ue(0);        // num_slice_groups_minus1
  out.ue(h.num_ref_idx_l0_default_active - 1);
  out.ue(h.num_ref_idx_l1_default_active - 1);
  out.flag(h.weighted_pred_flag);
  out.bits(h.weighted_bipred_idc, 2);
  out.se(h.pic_init_qp - 26);
  out.se(0);  // pic_init_qs_minus26
  out.se(h.chroma_qp_index_offset);
  out.flag(h.deblocking_filter_control_present_flag);
  out.bits(0, 2);  // constrained intra prediction, redundant pictures
  // Below High these fields must be absent, and not just zero.
  if (h.transform_8x8_mode_flag) {
    out.flag(true);
    out.flag(false);  // pic_scaling_matrix_present_flag
    out.se(h.chroma_qp_index_offset);
  }
  out.trailing_bits();
  return h264_nal_unit(8, 3, out.bytes());
}

}  // namespace gstgpu
