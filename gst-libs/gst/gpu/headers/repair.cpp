#include "gst/gpu/headers/repair.h"

#include <algorithm>

#include "gst/gpu/headers/header_copier.h"
#include "gst/gpu/headers/units.h"
#include "gst/gpu/parse/start_codes.h"

namespace gstgpu {
namespace {

void require_value(const char* field, int64_t written, int expected) {
  if (written == expected) return;
  throw Error(Cause::Driver, std::string("They have ") + field + "=" + std::to_string(written) +
                                 " in place of " + std::to_string(expected) + ".");
}

// Copies a ue(v). No field that is read here needs more than 16 bits, so sums cannot overflow.
int copy_number(HeaderCopier& in) {
  const uint32_t number = in.ue();
  if (number > 0xFFFF) throw Error(Cause::Driver, "A number in them is too large.");
  return static_cast<int>(number);
}

// Copies the se(v) that gives the PPS's QP.
int copy_initial_qp(HeaderCopier& in) {
  return 26 + std::clamp(in.se(), -0xFFFF, 0xFFFF);
}

// Runs `repair`, and adds the culprit and the cure to its errors.
Bytes blaming_the_driver(Codec codec, auto repair) {
  try {
    return repair();
  } catch (const Error& error) {
    throw Error(Cause::Driver, std::string("The driver wrote ") + name_of(codec) +
                                   " parameter sets that cannot be used. " + error.what() +
                                   " Update the driver, or use another codec.");
  }
}

// Returns the RBSP of the first NAL unit of a type.
Bytes rbsp_of(ByteSpan units, Codec codec, int type, const char* name) {
  const bool h264 = codec == Codec::H264;
  for (const ByteSpan unit : split_at_start_codes(units)) {
    const uint8_t header = unit[kStartCodeSize];
    if ((h264 ? header & 0x1F : header >> 1 & 0x3F) != type) continue;
    const size_t payload = std::min(kStartCodeSize + (h264 ? 1 : 2), unit.size());
    return without_emulation_prevention(unit.subspan(payload));
  }
  throw Error(Cause::Driver, std::string("They lack the ") + name + ".");
}

Error other_size(Size picture, Size written) {
  return {Cause::Driver,
          "They would turn " + to_string(picture) + " into " + to_string(written) + "."};
}

// Returns the cropping that leaves the same picture of the `written` size as `crop` does of
// `coded`.
Size crop_of(Size written, Size coded, Size crop) {
  const Size picture{coded.width - crop.width, coded.height - crop.height};
  if (!written.contains(picture)) throw other_size(picture, written);
  return {written.width - picture.width, written.height - picture.height};
}

void copy_h264_references(HeaderCopier& in, H264Headers& h) {
  h.log2_max_frame_num = copy_number(in) + 4;
  const int poc_type = copy_number(in);
  if (poc_type == 1) require_value("pic_order_cnt_type", poc_type, h.pic_order_cnt_type);
  h.pic_order_cnt_type = poc_type;
  if (poc_type == 0) h.log2_max_pic_order_cnt_lsb = copy_number(in) + 4;
  // A driver can drop a P-picture's older references, but none of those that B-pictures need.
  const int references = copy_number(in);
  if (references < h.max_num_ref_frames && h.max_num_reorder_frames > 0) {
    require_value("max_num_ref_frames", references, h.max_num_ref_frames);
  }
  h.max_num_ref_frames = std::max(h.max_num_ref_frames, references);
  h.max_dec_frame_buffering = std::max(h.max_dec_frame_buffering, references);
  in.flag();  // gaps_in_frame_num_value_allowed_flag
}

Bytes repair_sps(ByteSpan rbsp, H264Headers& h) {
  HeaderCopier in(rbsp);
  require_value("profile_idc", in.bits(8), h.profile_idc);
  in.bits(16);  // the constraint flags and the level
  in.output = start_sps(h);
  require_value("seq_parameter_set_id", in.ue(), 0);
  if (h.profile_idc == H264Headers::kHigh) {
    require_value("chroma_format_idc", in.ue(), 1);
    require_value("bit_depth_luma_minus8", in.ue(), 0);
    require_value("bit_depth_chroma_minus8", in.ue(), 0);
    require_value("qpprime_y_zero_transform_bypass_flag", in.bits(1), 0);
    copy_h264_scaling_matrix(in, 8);
  }
  copy_h264_references(in, h);
  const Size asked = h.coded_size();
  h.size_in_mbs = {copy_number(in) + 1, copy_number(in) + 1};
  h.crop = crop_of(h.coded_size(), asked, h.crop);
  require_value("frame_mbs_only_flag", in.bits(1), 1);
  h.direct_8x8_inference_flag = in.flag();
  return finish_sps(h, std::move(in.output));
}

Bytes repair_pps(ByteSpan rbsp, H264Headers& h) {
  HeaderCopier in(rbsp);
  require_value("pic_parameter_set_id", in.ue(), h.pic_parameter_set_id);
  require_value("seq_parameter_set_id", in.ue(), 0);
  h.entropy_coding_mode_flag = in.flag();
  in.flag();  // bottom_field_pic_order_in_frame_present_flag
  require_value("num_slice_groups_minus1", in.ue(), 0);
  h.num_ref_idx_l0_default_active = copy_number(in) + 1;
  h.num_ref_idx_l1_default_active = copy_number(in) + 1;
  h.weighted_pred_flag = in.flag();
  h.weighted_bipred_idc = static_cast<int>(in.bits(2));
  h.pic_init_qp = copy_initial_qp(in);
  in.codes(2);  // pic_init_qs_minus26 and chroma_qp_index_offset
  h.deblocking_filter_control_present_flag = in.flag();
  in.flag();  // constrained_intra_pred_flag
  require_value("redundant_pic_cnt_present_flag", in.bits(1), 0);
  h.transform_8x8_mode_flag = in.has_more() && in.flag();
  return h264_nal_unit(8, 3, in.finish());
}

Bytes repair_sps(ByteSpan rbsp, H265Headers& h) {
  HeaderCopier in(rbsp);
  in.bits(4);  // sps_video_parameter_set_id
  require_value("sps_max_sub_layers_minus1", in.bits(3), 0);
  in.bits(1 + 96);  // the nesting flag, and the profile, tier and level
  require_value("sps_seq_parameter_set_id", in.ue(), 0);
  require_value("chroma_format_idc", in.ue(), 1);
  const Size coded{copy_number(in), copy_number(in)};
  h.crop = crop_of(coded, h.coded_size, h.crop);
  h.coded_size = coded;
  if (in.flag()) in.codes(4);  // the conformance window
  require_value("bit_depth_luma_minus8", in.ue(), h.bit_depth - 8);
  require_value("bit_depth_chroma_minus8", in.ue(), h.bit_depth - 8);
  h.log2_max_pic_order_cnt_lsb = copy_number(in) + 4;
  in.flag();    // sps_sub_layer_ordering_info_present_flag
  in.codes(3);  // the DPB size, the reordering and the latency

  in.output = start_sps(h);
  h.min_coding_block = copy_number(in) + 3;
  h.coding_tree_block = h.min_coding_block + copy_number(in);
  h.min_transform_block = copy_number(in) + 2;
  h.max_transform_block = h.min_transform_block + copy_number(in);
  h.max_transform_hierarchy_depth = copy_number(in);
  in.ue();  // max_transform_hierarchy_depth_intra
  const H265SequenceTools tools = copy_h265_tools(in, h.log2_max_pic_order_cnt_lsb);
  h.amp_enabled_flag = tools.amp;
  h.sample_adaptive_offset_enabled_flag = tools.sample_adaptive_offset;
  h.pcm_enabled_flag = tools.pcm;
  // Main and Main 10 have no extensions, so nothing that follows matters to the slices.
  return finish_sps(h, std::move(in.output));
}

Bytes repair_pps(ByteSpan rbsp, H265Headers& h, bool has_qp_deltas) {
  HeaderCopier in(rbsp);
  require_value("pps_pic_parameter_set_id", in.ue(), h.pps_pic_parameter_set_id);
  require_value("pps_seq_parameter_set_id", in.ue(), 0);
  in.bits(6);  // from dependent_slice_segments_enabled_flag to sign_data_hiding_enabled_flag
  h.cabac_init_present_flag = in.flag();
  h.num_ref_idx_l0_default_active = copy_number(in) + 1;
  h.num_ref_idx_l1_default_active = copy_number(in) + 1;
  h.init_qp = copy_initial_qp(in);
  in.flag();  // constrained_intra_pred_flag
  h.transform_skip_enabled_flag = in.flag();

  const BitWriter before_qp_deltas = in.output;
  h.cu_qp_delta_enabled_flag = in.flag();
  if (h.cu_qp_delta_enabled_flag && !has_qp_deltas) {
    in.ue();  // diff_cu_qp_delta_depth
    in.output = before_qp_deltas;
    in.output.flag(h.cu_qp_delta_enabled_flag = false);
  }
  return h265_nal_unit(34, in.finish());
}

Bytes repair_sequence_header(ByteSpan obu, Av1Headers& h) {
  HeaderCopier in(obu);
  require_value("obu_type", in.bits(5), 1);
  require_value("obu_extension_flag", in.bits(1), 0);
  // The size, if there is one, ends with a byte whose top bit is clear.
  for (bool has_size_byte = in.bits(2) > 1; has_size_byte;) has_size_byte = in.bits(8) > 0x7F;
  require_value("seq_profile", in.bits(3), 0);
  require_value("still_picture", in.bits(1), 0);
  require_value("reduced_still_picture_header", in.bits(1), 0);
  // Frame headers have fields for a decoder model, and for nothing else that comes before the size.
  require_value("decoder_model_info_present_flag", copy_av1_operating_points(in) ? 1 : 0, 0);

  in.output = start_sequence_header(h);
  const Av1SequenceTools tools = copy_av1_tools(in, false);
  BitWriter kept = in.output;
  // AV1 cannot crop, so no other size will do.
  if (tools.max_frame_size != h.max_frame_size)
    throw other_size(h.max_frame_size, tools.max_frame_size);
  require_value("frame_id_numbers_present_flag", tools.has_frame_ids ? 1 : 0, 0);
  require_value("OrderHintBits", tools.order_hint_bits, h.order_hint_bits);
  require_value("high_bitdepth", in.bits(1), h.bit_depth > 8 ? 1 : 0);
  require_value("mono_chrome", in.bits(1), 0);
  if (in.flag()) in.bits(24);  // the colour description
  in.bits(3);                  // color_range and chroma_sample_position
  h.separate_uv_delta_q = in.flag();
  require_value("film_grain_params_present", in.bits(1), 0);
  return finish_sequence_header(h, std::move(kept));
}

}  // namespace

Bytes repair_parameter_sets(ByteSpan written, H264Headers& headers) {
  return blaming_the_driver(Codec::H264, [&] {
    Bytes units = repair_sps(rbsp_of(written, Codec::H264, 7, "SPS"), headers);
    append(units, repair_pps(rbsp_of(written, Codec::H264, 8, "PPS"), headers));
    check(headers);
    return units;
  });
}

Bytes repair_parameter_sets(ByteSpan written, H265Headers& headers, bool has_qp_deltas) {
  return blaming_the_driver(Codec::H265, [&] {
    const Bytes sps = repair_sps(rbsp_of(written, Codec::H265, 33, "SPS"), headers);
    // Slices depend on nothing in the VPS.
    Bytes units = write_vps(headers);
    append(units, sps);
    append(units, repair_pps(rbsp_of(written, Codec::H265, 34, "PPS"), headers, has_qp_deltas));
    check(headers);
    return units;
  });
}

Bytes repair_parameter_sets(ByteSpan written, Av1Headers& headers) {
  return blaming_the_driver(Codec::Av1, [&] { return repair_sequence_header(written, headers); });
}

}  // namespace gstgpu
