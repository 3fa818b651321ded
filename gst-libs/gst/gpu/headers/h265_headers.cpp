#include "gst/gpu/headers/h265_headers.h"

#include "gst/gpu/headers/hrd.h"
#include "gst/gpu/headers/units.h"

namespace gstgpu {
namespace {

void check_blocks(const H265Headers& h, const Rules& rules) {
  rules.within("CtbLog2SizeY", h.coding_tree_block, 4, 6);
  rules.require(h.coding_tree_block > 4 || h.general_level_idc < 150, "CtbLog2SizeY", 4,
                "from level 5, coding tree blocks have 32 or 64 samples a side (A.4.1)");
  rules.within("MinCbLog2SizeY", h.min_coding_block, 3, h.coding_tree_block);
  rules.within("MinTbLog2SizeY", h.min_transform_block, 2, h.min_coding_block - 1);
  rules.within("MaxTbLog2SizeY", h.max_transform_block, h.min_transform_block,
               std::min(h.coding_tree_block, 5));
  rules.within("max_transform_hierarchy_depth_inter", h.max_transform_hierarchy_depth, 0,
               h.coding_tree_block - h.min_transform_block);
  for (const auto& [field, side] : {std::pair{"pic_width_in_luma_samples", h.coded_size.width},
                                    {"pic_height_in_luma_samples", h.coded_size.height}}) {
    rules.require(side > 0 && side % (1 << h.min_coding_block) == 0, field, side,
                  "it must be a multiple of the smallest coding block (7.4.3.2.1)");
  }
  rules.require(!h.pcm_enabled_flag || h.min_coding_block <= 5, "pcm_enabled_flag", 1,
                "PCM blocks have at most 32 samples a side (7.4.3.2.1)");
}

void write_profile_tier_level(const H265Headers& h, BitWriter& out) {
  out.bits(0, 2);  // general_profile_space
  out.flag(h.general_tier_flag);
  out.bits(h.general_profile_idc, 5);
  // A Main 10 decoder plays both.
  out.bits(1U << (31 - h.general_profile_idc) | 1U << (31 - H265Headers::kMain10), 32);
  out.bits(0b1011, 4);  // progressive, not interlaced, not packed, only frames
  out.bits(0, 44);
  out.bits(h.general_level_idc, 8);
}

void write_buffering(const H265Headers& h, BitWriter& out) {
  out.flag(true);  // sub_layer_ordering_info_present_flag
  out.ue(h.max_dec_pic_buffering - 1);
  out.ue(h.max_num_reorder_pics);
  out.ue(0);  // max_latency_increase_plus1
}

void write_timing(const Vui& vui, BitWriter& out) {
  out.flag(vui.time_scale > 0);
  if (vui.time_scale == 0) return;
  out.bits(vui.num_units_in_tick, 32);
  out.bits(vui.time_scale, 32);
  out.flag(false);  // poc_proportional_to_timing_flag
}

}  // namespace

H265Headers h265_headers(const Sequence& sequence, const H265Tools& tools) {
  H265Headers h;
  h.general_profile_idc =
      sequence.profile == Profile::H265Main ? H265Headers::kMain : H265Headers::kMain10;
  h.general_tier_flag = sequence.high_tier;
  h.general_level_idc = sequence.level;
  h.max_dec_pic_buffering = sequence.gop.dpb_slots();
  // In a pyramid, a picture that is no reference may have to wait for its output time.
  if (sequence.hrd && sequence.gop.pyramid_levels > 0) ++h.max_dec_pic_buffering;
  h.max_num_reorder_pics = sequence.gop.reorder_depth();

  const int block = 1 << tools.min_coding_block;
  h.coded_size = round_up(sequence.size, componentwise_max(tools.alignment, {block, block}));
  h.crop = {h.coded_size.width - sequence.size.width, h.coded_size.height - sequence.size.height};
  h.bit_depth = sequence.depth;
  h.min_coding_block = tools.min_coding_block;
  h.coding_tree_block = tools.coding_tree_block;
  h.min_transform_block = tools.min_transform_block;
  h.max_transform_block = std::min(tools.max_transform_block, tools.coding_tree_block);
  h.max_transform_hierarchy_depth =
      std::min(h.coding_tree_block - h.min_transform_block, tools.max_transform_depth);
  h.amp_enabled_flag = h.strong_intra_smoothing_enabled_flag = true;
  h.sample_adaptive_offset_enabled_flag = tools.sample_adaptive_offset;
  h.vui = vui_of(sequence, ticks_per_frame(Codec::H265));
  h.nal_hrd = sequence.hrd;

  h.num_ref_idx_l0_default_active = sequence.gop.p_references;
  h.transform_skip_enabled_flag = tools.transform_skip;
  h.cu_qp_delta_enabled_flag = tools.qp_deltas;
  check(h);
  return h;
}

void check(const H265Headers& h) {
  const Rules rules(Codec::H265);
  rules.within("general_profile_idc", h.general_profile_idc, H265Headers::kMain,
               H265Headers::kMain10);
  rules.require(h.general_profile_idc != H265Headers::kMain || h.bit_depth == 8,
                "bit_depth_luma_minus8", h.bit_depth - 8, "Main has 8 bits (A.3.2)");
  rules.within("bit_depth_luma_minus8", h.bit_depth - 8, 0, 2);
  check_blocks(h, rules);
  check_crop(h.crop, h.coded_size, "conf_win_right_offset", "conf_win_bottom_offset", rules);
  rules.within("log2_max_pic_order_cnt_lsb_minus4", h.log2_max_pic_order_cnt_lsb - 4, 0, 12);
  rules.within("sps_max_dec_pic_buffering_minus1", h.max_dec_pic_buffering - 1, 0, 15);
  rules.within("sps_max_num_reorder_pics", h.max_num_reorder_pics, 0, h.max_dec_pic_buffering - 1);
  rules.level(
      "general_level_idc", h.general_level_idc,
      {Profile::H265Main, h.general_tier_flag, h.coded_size, {}, 0, h.max_dec_pic_buffering - 1});
  check(h.vui, rules);
  rules.require(!h.nal_hrd || h.vui.time_scale > 0, "vui_hrd_parameters_present_flag", 1,
                "the HRD counts in the clock ticks of the timing information (C.1)");

  rules.within("num_ref_idx_l0_default_active_minus1", h.num_ref_idx_l0_default_active - 1, 0, 14);
  rules.within("num_ref_idx_l1_default_active_minus1", h.num_ref_idx_l1_default_active - 1, 0, 14);
  rules.within("init_qp_minus26", h.init_qp - 26, -26 - 6 * (h.bit_depth - 8), 25);
}

std::string to_string(const H265Headers& h) {
  const auto sides = [](int min, int max) {
    return std::to_string(1 << min) + " to " + std::to_string(1 << max);
  };
  return "profile_idc " + std::to_string(h.general_profile_idc) + ", level_idc " +
         std::to_string(h.general_level_idc) + ", coded size " + to_string(h.coded_size) +
         ", crop " + to_string(h.crop) + ", coding blocks " +
         sides(h.min_coding_block, h.coding_tree_block) + ", transform blocks " +
         sides(h.min_transform_block, h.max_transform_block) + ", transform depth " +
         std::to_string(h.max_transform_hierarchy_depth) + (h.amp_enabled_flag ? ", AMP" : "") +
         (h.sample_adaptive_offset_enabled_flag ? ", SAO" : "") +
         (h.transform_skip_enabled_flag ? ", transform skip" : "") +
         (h.cu_qp_delta_enabled_flag ? ", CU QP deltas" : "");
}

Bytes write_vps(const H265Headers& h) {
  BitWriter out;
  out.bits(0, 4);     // vps_video_parameter_set_id
  out.bits(0b11, 2);  // the base layer is internal and available
  out.bits(0, 9);     // one layer, one sub-layer
  out.flag(true);     // vps_temporal_id_nesting_flag
  out.bits(0xFFFF, 16);
  write_profile_tier_level(h, out);
  write_buffering(h, out);
  out.bits(0, 6);  // vps_max_layer_id
  out.ue(0);       // vps_num_layer_sets_minus1
  write_timing(h.vui, out);
  if (h.vui.time_scale > 0) out.ue(0);  // vps_num_hrd_parameters
  out.flag(false);                      // vps_extension_flag
  out.trailing_bits();
  return h265_nal_unit(32, out.bytes());
}

BitWriter start_sps(const H265Headers& h) {
  BitWriter out;
  out.bits(0, 7);  // sps_video_parameter_set_id, one sub-layer
  out.flag(true);  // sps_temporal_id_nesting_flag
  write_profile_tier_level(h, out);
  out.ue(0);  // sps_seq_parameter_set_id
  out.ue(1);  // chroma_format_idc
  out.ue(h.coded_size.width);
  out.ue(h.coded_size.height);
  write_crop(h.crop, out);
  out.ue(h.bit_depth - 8);
  out.ue(h.bit_depth - 8);
  out.ue(h.log2_max_pic_order_cnt_lsb - 4);
  write_buffering(h, out);
  return out;
}

Bytes write_sps(const H265Headers& h) {
  BitWriter out = start_sps(h);
  out.ue(h.min_coding_block - 3);
  out.ue(h.coding_tree_block - h.min_coding_block);
  out.ue(h.min_transform_block - 2);
  out.ue(h.max_transform_block - h.min_transform_block);
  out.ue(h.max_transform_hierarchy_depth);
  out.ue(h.splits_intra_transforms ? h.max_transform_hierarchy_depth : 0);
  out.flag(false);  // scaling_list_enabled_flag
  out.flag(h.amp_enabled_flag);
  out.flag(h.sample_adaptive_offset_enabled_flag);
  out.flag(h.pcm_enabled_flag);
  if (h.pcm_enabled_flag) {
    out.bits(h.bit_depth - 1, 4);
    out.bits(h.bit_depth - 1, 4);
    out.ue(h.min_coding_block - 3);
    out.ue(std::min(h.coding_tree_block, 5) - h.min_coding_block);
    out.flag(true);  // pcm_loop_filter_disabled_flag
  }
  out.ue(0);        // num_short_term_ref_pic_sets
  out.flag(false);  // long_term_ref_pics_present_flag
  out.flag(h.sps_temporal_mvp_enabled_flag);
  out.flag(h.strong_intra_smoothing_enabled_flag);
  return finish_sps(h, std::move(out));
}

Bytes finish_sps(const H265Headers& h, BitWriter out) {
  out.flag(true);  // vui_parameters_present_flag
  write_picture_description(h.vui, out);
  out.bits(0, 4);  // neutral chroma, two flags about fields, default display window
  write_timing(h.vui, out);
  if (h.vui.time_scale > 0) out.flag(h.nal_hrd.has_value());
  if (h.nal_hrd) write_hrd_parameters(Codec::H265, *h.nal_hrd, out);
  out.bits(0, 2);  // bitstream restriction, SPS extension
  out.trailing_bits();
  return h265_nal_unit(33, out.bytes());
}

Bytes write_pps(const H265Headers& h) {
  BitWriter out;
  out.ue(h.pps_pic_parameter_set_id);
  out.ue(0);       // pps_seq_parameter_set_id
  out.bits(0, 5);  // from dependent_slice_segments_enabled_flag to num_extra_slice_header_bits
  out.flag(h.sign_data_hiding_enabled_flag);
  out.flag(h.cabac_init_present_flag);
  out.ue(h.num_ref_idx_l0_default_active - 1);
  out.ue(h.num_ref_idx_l1_default_active - 1);
  out.se(h.init_qp - 26);
  out.flag(false);  // constrained_intra_pred_flag
  out.flag(h.transform_skip_enabled_flag);
  out.flag(h.cu_qp_delta_enabled_flag);
  if (h.cu_qp_delta_enabled_flag) out.ue(0);  // diff_cu_qp_delta_depth
  out.se(h.chroma_qp_offset);
  out.se(h.chroma_qp_offset);
  out.flag(h.pps_slice_chroma_qp_offsets_present_flag);
  out.flag(h.weighted_pred_flag);
  out.bits(0, 4);  // from weighted_bipred_flag to entropy_coding_sync_enabled_flag
  out.flag(h.pps_loop_filter_across_slices_enabled_flag);
  out.flag(h.pps_deblocking_filter_disabled_flag);
  if (h.pps_deblocking_filter_disabled_flag) out.bits(0b01, 2);  // no override; disabled
  out.bits(0, 2);                                                // scaling lists, list modification
  out.ue(0);                                                     // log2_parallel_merge_level_minus2
  out.bits(0, 2);                                                // two extensions
  out.trailing_bits();
  return h265_nal_unit(34, out.bytes());
}

}  // namespace gstgpu
