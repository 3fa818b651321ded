// The syntax is that of H.264 7.3.2.1.1, H.265 7.3.2.2 and AV1 5.5.
#include "gst/gpu/packaging/colour_description.h"

#include "gst/gpu/core/error.h"
#include "gst/gpu/headers/header_copier.h"

namespace gstgpu {
namespace {

void copy_h264_up_to_vui(HeaderCopier& sps) {
  const uint32_t profile = sps.bits(8);
  sps.bits(16);  // the constraint flags and level_idc
  sps.ue();      // seq_parameter_set_id
  // Baseline, Main and Extended have no chroma_format_idc.
  if (profile != 66 && profile != 77 && profile != 88) {
    const bool is_444 = sps.ue() == 3;
    if (is_444) sps.flag();  // separate_colour_plane_flag
    sps.codes(2);            // the bit depths
    sps.flag();              // qpprime_y_zero_transform_bypass_flag
    copy_h264_scaling_matrix(sps, is_444 ? 12 : 8);
  }
  sps.ue();  // log2_max_frame_num_minus4
  const uint32_t poc_type = sps.ue();
  if (poc_type == 0) sps.ue();
  if (poc_type == 1) {
    sps.flag();
    sps.codes(2);
    sps.codes(sps.ue());
  }
  sps.ue();                      // max_num_ref_frames
  sps.flag();                    // gaps_in_frame_num_value_allowed_flag
  sps.codes(2);                  // the size
  if (!sps.flag()) sps.flag();   // frame_mbs_only_flag and mb_adaptive_frame_field_flag
  sps.flag();                    // direct_8x8_inference_flag
  if (sps.flag()) sps.codes(4);  // the crop
}

void copy_h265_profile_tier_level(HeaderCopier& sps, uint32_t sub_layers) {
  sps.bits(96);
  uint32_t more = sub_layers > 0 ? 2 * (8 - sub_layers) : 0;
  for (uint32_t layer = 0; layer < sub_layers; ++layer) {
    if (sps.flag()) more += 88;
    if (sps.flag()) more += 8;
  }
  sps.bits(more);
}

void copy_h265_up_to_vui(HeaderCopier& sps) {
  sps.bits(4);  // sps_video_parameter_set_id
  const uint32_t sub_layers = sps.bits(3);
  sps.flag();  // sps_temporal_id_nesting_flag
  copy_h265_profile_tier_level(sps, sub_layers);
  sps.ue();                       // sps_seq_parameter_set_id
  if (sps.ue() == 3) sps.flag();  // chroma_format_idc and separate_colour_plane_flag
  sps.codes(2);                   // the size
  if (sps.flag()) sps.codes(4);   // the conformance window
  sps.codes(2);                   // the bit depths
  const uint32_t poc_bits = sps.ue() + 4;
  sps.codes(sps.flag() ? 3 * (sub_layers + 1) : 3);  // the DPB sizes
  sps.codes(6);                                      // the block sizes
  copy_h265_tools(sps, poc_bits);
}

void copy_av1_up_to_colour(HeaderCopier& header) {
  const uint32_t profile = header.bits(3);
  header.flag();  // still_picture
  const bool is_reduced = header.flag();
  if (is_reduced) {
    header.bits(5);  // seq_level_idx
  } else {
    copy_av1_operating_points(header);
  }
  copy_av1_tools(header, is_reduced);
  if (header.flag() && profile == 2) header.flag();  // high_bitdepth and twelve_bit
  if (profile != 1) header.flag();                   // mono_chrome
}

void write_code_points(BitWriter& output, const GstVideoColorimetry& colour) {
  output.flag(true);  // the description is present
  output.bits(gst_video_color_primaries_to_iso(colour.primaries), 8);
  output.bits(gst_video_transfer_function_to_iso(colour.transfer), 8);
  output.bits(gst_video_color_matrix_to_iso(colour.matrix), 8);
}

// These two return false if the header has a description already.
bool describe_in_vui(HeaderCopier& sps, Codec codec, const GstVideoColorimetry& colour) {
  codec == Codec::H264 ? copy_h264_up_to_vui(sps) : copy_h265_up_to_vui(sps);
  const bool has_vui = sps.take_flag();
  sps.output.flag(true);
  if (has_vui) {
    constexpr uint32_t kExtendedSar = 255;
    if (sps.flag() && sps.bits(8) == kExtendedSar) sps.bits(32);
    if (sps.flag()) sps.flag();  // the overscan
  } else {
    sps.output.bits(0, 2);
  }
  const bool has_signal_type = has_vui && sps.take_flag();
  sps.output.flag(true);
  if (has_signal_type) {
    sps.bits(3);      // video_format
    sps.take_flag();  // video_full_range_flag
    if (sps.take_flag()) return false;
  } else {
    constexpr int kUnspecifiedFormat = 5;
    sps.output.bits(kUnspecifiedFormat, 3);
  }
  sps.output.flag(colour.range == GST_VIDEO_COLOR_RANGE_0_255);
  write_code_points(sps.output, colour);
  // The rest of a new VUI is flags that say "not present".
  if (!has_vui) sps.output.bits(0, codec == Codec::H264 ? 6 : 7);
  return true;
}

bool describe_in_av1(HeaderCopier& header, const GstVideoColorimetry& colour) {
  copy_av1_up_to_colour(header);
  if (header.take_flag()) return false;
  write_code_points(header.output, colour);
  header.take_flag();  // color_range
  header.output.flag(colour.range == GST_VIDEO_COLOR_RANGE_0_255);
  return true;
}

}  // namespace

std::optional<Bytes> with_colour_description(Codec codec, ByteSpan header,
                                             const GstVideoColorimetry& colour) {
  // The identity matrix suits only 4:4:4, and changes the syntax that follows it in AV1.
  if (colour.matrix == GST_VIDEO_COLOR_MATRIX_RGB) return std::nullopt;
  try {
    HeaderCopier copier(header);
    const bool added = codec == Codec::Av1 ? describe_in_av1(copier, colour)
                                           : describe_in_vui(copier, codec, colour);
    return added ? std::optional(copier.finish()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace gstgpu
