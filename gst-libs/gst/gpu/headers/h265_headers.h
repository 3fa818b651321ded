// The parameter sets of progressive 4:2:0 H.265 with one temporal layer. Members have the names of
// the standard, and what has no member is fixed. Each slice header has its own RPS.
#pragma once

#include "gst/gpu/headers/vui.h"

namespace gstgpu {

struct H265Headers {
  static constexpr int kMain = 1;
  static constexpr int kMain10 = 2;

  int general_profile_idc = 0;
  bool general_tier_flag = false;
  int general_level_idc = 0;
  int max_dec_pic_buffering = 1;
  int max_num_reorder_pics = 0;

  Size coded_size;
  // The luma samples to crop at the right and at the bottom.
  Size crop;
  int bit_depth = 8;
  int log2_max_pic_order_cnt_lsb = 10;
  // Block sizes are the log2 of a side in luma samples.
  int min_coding_block = 3;
  int coding_tree_block = 5;
  int min_transform_block = 2;
  int max_transform_block = 5;
  int max_transform_hierarchy_depth = 0;
  // Without this, that depth is only for inter blocks, and intra blocks have a depth of zero.
  bool splits_intra_transforms = true;
  bool amp_enabled_flag = false;
  bool sample_adaptive_offset_enabled_flag = false;
  // PCM samples have the full bit depth and are not filtered. Every block size that allows PCM has
  // it.
  bool pcm_enabled_flag = false;
  bool sps_temporal_mvp_enabled_flag = false;
  bool strong_intra_smoothing_enabled_flag = false;
  Vui vui;
  std::optional<Hrd> nal_hrd;

  int pps_pic_parameter_set_id = 0;
  bool sign_data_hiding_enabled_flag = false;
  bool cabac_init_present_flag = false;
  int num_ref_idx_l0_default_active = 1;
  int num_ref_idx_l1_default_active = 1;
  int init_qp = 26;
  bool transform_skip_enabled_flag = false;
  bool cu_qp_delta_enabled_flag = false;
  // This is both pps_cb_qp_offset and pps_cr_qp_offset.
  int chroma_qp_offset = 0;
  bool pps_slice_chroma_qp_offsets_present_flag = false;
  bool weighted_pred_flag = false;
  bool pps_loop_filter_across_slices_enabled_flag = true;
  bool pps_deblocking_filter_disabled_flag = false;
  bool operator==(const H265Headers&) const = default;
};

// What an encoder can do.
struct H265Tools {
  // Block sizes are the log2 of a side in luma samples.
  int min_coding_block = 3;
  int coding_tree_block = 5;
  int min_transform_block = 2;
  int max_transform_block = 5;
  // The encoder's own alignment of the coded size, beyond the standard's. Both are powers of two.
  Size alignment{1, 1};
  bool sample_adaptive_offset = true;
  bool transform_skip = false;
  int max_transform_depth = 4;
  // This is cu_qp_delta_enabled_flag. Rate control and QP maps need it, and NVIDIA's driver writes
  // broken slices without it.
  bool qp_deltas = true;
};

// Builds the parameter sets and checks them.
H265Headers h265_headers(const Sequence& sequence, const H265Tools& tools);
// Throws Cause::Settings if the parameter sets break a rule of the standard.
void check(const H265Headers& headers);
// Returns the fields that vary between streams and encoders, for the log.
std::string to_string(const H265Headers& headers);

// Each returns a NAL unit with its start code.
Bytes write_vps(const H265Headers& headers);
Bytes write_sps(const H265Headers& headers);
Bytes write_pps(const H265Headers& headers);
// These write what comes before and after the coding tools, which are the fields from
// log2_min_luma_coding_block_size_minus3 to strong_intra_smoothing_enabled_flag.
BitWriter start_sps(const H265Headers& headers);
Bytes finish_sps(const H265Headers& headers, BitWriter out);

}  // namespace gstgpu
