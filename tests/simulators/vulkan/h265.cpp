#include "codec.h"
#include "hardware.h"

namespace simulator::vulkan {
namespace {

// These are the values of general_level_idc, in the order of StdVideoH265LevelIdc.
constexpr std::array kH265Levels = {30, 60, 63, 90, 93, 120, 123, 150, 153, 156, 180, 183, 186};

H265Headers headers_of(const StdVideoH265SequenceParameterSet& sps,
                       const StdVideoH265PictureParameterSet& pps) {
  H265Headers h;
  h.general_profile_idc = sps.pProfileTierLevel->general_profile_idc;
  h.general_tier_flag = sps.pProfileTierLevel->flags.general_tier_flag;
  h.general_level_idc = kH265Levels.at(sps.pProfileTierLevel->general_level_idc);
  h.max_dec_pic_buffering = sps.pDecPicBufMgr->max_dec_pic_buffering_minus1[0] + 1;
  h.max_num_reorder_pics = sps.pDecPicBufMgr->max_num_reorder_pics[0];
  h.coded_size = {static_cast<int>(sps.pic_width_in_luma_samples),
                  static_cast<int>(sps.pic_height_in_luma_samples)};
  if (sps.flags.conformance_window_flag) {
    h.crop = {static_cast<int>(2 * sps.conf_win_right_offset),
              static_cast<int>(2 * sps.conf_win_bottom_offset)};
  }
  h.bit_depth = sps.bit_depth_luma_minus8 + 8;
  h.log2_max_pic_order_cnt_lsb = sps.log2_max_pic_order_cnt_lsb_minus4 + 4;
  h.min_coding_block = sps.log2_min_luma_coding_block_size_minus3 + 3;
  h.coding_tree_block = h.min_coding_block + sps.log2_diff_max_min_luma_coding_block_size;
  h.min_transform_block = sps.log2_min_luma_transform_block_size_minus2 + 2;
  h.max_transform_block = h.min_transform_block + sps.log2_diff_max_min_luma_transform_block_size;
  h.max_transform_hierarchy_depth = sps.max_transform_hierarchy_depth_inter;
  h.amp_enabled_flag = sps.flags.amp_enabled_flag;
  h.sample_adaptive_offset_enabled_flag = sps.flags.sample_adaptive_offset_enabled_flag;
  if (sps.flags.vui_parameters_present_flag) {
    const StdVideoH265SequenceParameterSetVui& vui = *sps.pSequenceParameterSetVui;
    h.vui = vui_of(vui, vui.flags.colour_description_present_flag, vui.matrix_coeffs);
    if (vui.flags.vui_timing_info_present_flag) {
      h.vui.num_units_in_tick = vui.vui_num_units_in_tick;
      h.vui.time_scale = vui.vui_time_scale;
    }
  }
  h.num_ref_idx_l0_default_active = pps.num_ref_idx_l0_default_active_minus1 + 1;
  h.num_ref_idx_l1_default_active = pps.num_ref_idx_l1_default_active_minus1 + 1;
  h.init_qp = pps.init_qp_minus26 + 26;
  h.cu_qp_delta_enabled_flag = pps.flags.cu_qp_delta_enabled_flag;
  return h;
}

void check_quirks(const H265Headers& h, const StdVideoH265VideoParameterSet& vps,
                  const StdVideoH265SequenceParameterSet& sps) {
  const Hardware gpu = hardware();
  const CodecHardware& codec = gpu.codecs.at(kH265);
  require(vps.flags.vps_temporal_id_nesting_flag && sps.flags.sps_temporal_id_nesting_flag,
          "one sub-layer is nested (7.4.3.1)");
  require(1 << h.coding_tree_block == codec.block_size,
          "coding tree blocks have a size that the device has");
  require(
      gpu.driver != kAnv || (h.max_transform_hierarchy_depth == 2 && !h.cu_qp_delta_enabled_flag),
      "ANV gets the transform depth and QP deltas that it programs");
  require(!gpu.is_before(kAnv, 26, 2) || h.bit_depth == 8,
          "an old ANV gets 8 bits, which it reads");
  if (gpu.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
    require(h.cu_qp_delta_enabled_flag, "NVIDIA gets cu_qp_delta_enabled_flag");
  } else {
    require(h.min_coding_block == 3, "Mesa gets coding blocks down to 8x8");
    require(h.coded_size.width % codec.granularity.width == 0 &&
                h.coded_size.height % codec.granularity.height == 0,
            "Mesa gets a size that is aligned to pictureAccessGranularity");
  }
}

H265ShortTermRps reference_set_of(const StdVideoH265ShortTermRefPicSet& given) {
  H265ShortTermRps set;
  for (int index = 0; index < given.num_negative_pics; ++index) {
    set.negative.push_back(
        {given.delta_poc_s0_minus1[index], (given.used_by_curr_pic_s0_flag >> index & 1) != 0});
  }
  for (int index = 0; index < given.num_positive_pics; ++index) {
    set.positive.push_back(
        {given.delta_poc_s1_minus1[index], (given.used_by_curr_pic_s1_flag >> index & 1) != 0});
  }
  return set;
}

class H265Parameters final : public Parameters {
 public:
  explicit H265Parameters(const H265Headers& given) : headers_(given) {
    overridden = headers_.pcm_enabled_flag = headers_.pps_deblocking_filter_disabled_flag = true;
    if (options().has("uncropped")) headers_.crop = {};
    if (options().has("narrower")) headers_.coded_size.width -= 64;
    const Hardware gpu = hardware();
    if (gpu.driver == kRadv) headers_.cu_qp_delta_enabled_flag = true;
    // Mesa 25.0 scales the level as for H.264.
    if (gpu.is_before(kRadv, 25, 1) || gpu.is_before(kAnv, 25, 1)) headers_.general_level_idc /= 3;
  }

  Bytes write(const void* request, void* feedback) const override {
    const auto& wanted = *find_link<VkVideoEncodeH265SessionParametersGetInfoKHR>(
        request, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_SESSION_PARAMETERS_GET_INFO_KHR);
    if (auto* out = find_link<VkVideoEncodeH265SessionParametersFeedbackInfoKHR>(
            feedback, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_SESSION_PARAMETERS_FEEDBACK_INFO_KHR)) {
      out->hasStdVPSOverrides = VK_FALSE;
      out->hasStdSPSOverrides = out->hasStdPPSOverrides = VK_TRUE;
    }
    Bytes units = wanted.writeStdVPS ? write_vps(headers_) : Bytes();
    if (wanted.writeStdSPS) append(units, write_sps(headers_));
    if (wanted.writeStdPPS) append(units, write_pps(headers_));
    return units;
  }

  Size coded_size() const override { return headers_.coded_size; }

  PictureJob describe(const VkVideoEncodeInfoKHR& info) override {
    const auto& head = *find_link<VkVideoEncodeH265PictureInfoKHR>(
        &info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_PICTURE_INFO_KHR);
    const StdVideoEncodeH265PictureInfo& picture = *head.pStdPictureInfo;
    const StdVideoEncodeH265SliceSegmentHeader& slice =
        *head.pNaluSliceSegmentEntries[0].pStdSliceSegmentHeader;
    H265Job job;
    job.type = picture.pic_type == STD_VIDEO_H265_PICTURE_TYPE_IDR ? PictureType::Idr
               : slice.slice_type == STD_VIDEO_H265_SLICE_TYPE_P   ? PictureType::P
               : slice.slice_type == STD_VIDEO_H265_SLICE_TYPE_B   ? PictureType::B
                                                                   : PictureType::I;
    job.is_reference = picture.flags.is_reference;
    job.poc = picture.PicOrderCntVal;
    job.overrides_list_sizes = slice.flags.num_ref_idx_active_override_flag;
    job.slices = static_cast<int>(head.naluSliceSegmentEntryCount);
    require(!picture.flags.short_term_ref_pic_set_sps_flag,
            "reference sets come with the picture, or RADV hangs");
    if (job.type != PictureType::Idr)
      job.references = reference_set_of(*picture.pShortTermRefPicSet);
    require(std::cmp_less(job.references.negative.size() + job.references.positive.size(),
                          headers_.max_dec_pic_buffering),
            "the reference set fits the picture buffer (7.4.8)");
    require(job.type != PictureType::P || !hardware().is_before(kAnv, 25, 3) ||
                picture.pRefLists->RefPicList1[0] == picture.pRefLists->RefPicList0[0],
            "an old ANV gets a list 1 for the B slices that it makes of P slices");
    const SlotLists slots = slot_lists(
        picture.pRefLists, job,
        {headers_.num_ref_idx_l0_default_active, headers_.num_ref_idx_l1_default_active});

    PictureJob out{job.type, job.is_reference, head.pNaluSliceSegmentEntries[0].constantQp,
                   job.slices};
    read_slots<VkVideoEncodeH265DpbSlotInfoKHR>(
        info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_DPB_SLOT_INFO_KHR, out,
        [](const auto& slot) { return Reference{nullptr, slot.PicOrderCntVal}; });
    out.code = [this, job, slots](const Picture& source, const References& references,
                                  int qp) mutable {
      job.lists = pictures_in(slots, references);
      job.qp = qp;
      return code_picture(headers_, job, source);
    };
    return out;
  }

 private:
  H265Headers headers_;
};

}  // namespace

std::unique_ptr<Parameters> h265_parameters(const void* chain) {
  const auto& sets =
      *find_link<VkVideoEncodeH265SessionParametersCreateInfoKHR>(
           chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_SESSION_PARAMETERS_CREATE_INFO_KHR)
           ->pParametersAddInfo;
  const H265Headers h = headers_of(*sets.pStdSPSs, *sets.pStdPPSs);
  if (h.general_profile_idc == 1 && h.bit_depth > 8) return nullptr;
  check_quirks(h, *sets.pStdVPSs, *sets.pStdSPSs);
  return std::make_unique<H265Parameters>(h);
}

}  // namespace simulator::vulkan
