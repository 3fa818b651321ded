// The parameter sets of progressive 8-bit 4:2:0 H.264. Members have the names of the standard, and
// what has no member is fixed.
#pragma once

#include "gst/gpu/headers/vui.h"

namespace gstgpu {

struct H264Headers {
  static constexpr int kBaseline = 66;
  static constexpr int kMain = 77;
  static constexpr int kHigh = 100;

  int profile_idc = 0;
  // constraint_set0_flag is the top bit of eight.
  int constraint_flags = 0;
  int level_idc = 0;
  int log2_max_frame_num = 8;
  int pic_order_cnt_type = 0;
  int log2_max_pic_order_cnt_lsb = 10;
  int max_num_ref_frames = 0;
  Size size_in_mbs;
  bool direct_8x8_inference_flag = true;
  // The luma samples to crop at the right and at the bottom.
  Size crop;
  Vui vui;
  std::optional<Hrd> nal_hrd;
  int max_num_reorder_frames = 0;
  int max_dec_frame_buffering = 0;

  int pic_parameter_set_id = 0;
  bool entropy_coding_mode_flag = false;
  int num_ref_idx_l0_default_active = 1;
  int num_ref_idx_l1_default_active = 1;
  bool weighted_pred_flag = false;
  int weighted_bipred_idc = 0;
  int pic_init_qp = 26;
  // It applies to Cb and Cr.
  int chroma_qp_index_offset = 0;
  bool deblocking_filter_control_present_flag = true;
  bool transform_8x8_mode_flag = false;
  bool operator==(const H264Headers&) const = default;

  bool has_constraint(int number) const { return (constraint_flags >> (7 - number) & 1) != 0; }
  Size coded_size() const { return {16 * size_in_mbs.width, 16 * size_in_mbs.height}; }
};

// What an encoder can do. That says nothing about what a profile allows.
struct H264Tools {
  bool cabac = true;
  bool transform_8x8 = true;
};

int h264_profile_idc(Profile profile);

// Builds and checks parameter sets with the tools that both the profile and the encoder have.
H264Headers h264_headers(const Sequence& sequence, const H264Tools& tools);
// Throws Cause::Settings if the parameter sets break a rule of the standard.
void check(const H264Headers& headers);
// Returns the fields that vary between streams and encoders, for the log.
std::string to_string(const H264Headers& headers);

// Each returns a NAL unit with its start code.
Bytes write_sps(const H264Headers& headers);
Bytes write_pps(const H264Headers& headers);
// These write what comes before and after the fields on which slices depend, which are those from
// seq_parameter_set_id to direct_8x8_inference_flag.
BitWriter start_sps(const H264Headers& headers);
Bytes finish_sps(const H264Headers& headers, BitWriter out);

}  // namespace gstgpu
