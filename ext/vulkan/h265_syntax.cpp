#include "gst/gpu/codec/levels.h"
#include "gst/gpu/headers/h265_headers.h"
#include "gst/gpu/headers/h265_picture.h"
#include "gst/gpu/headers/repair.h"
#include "syntax.h"

namespace gstgpu::vulkan {
namespace {

H265Tools h265_tools_of(const Syntax::Setup& setup) {
  const VkVideoEncodeH265CapabilitiesKHR& own = setup.limits.h265;
  const auto honours = [&](VkFlags flag) { return (own.stdSyntaxFlags & flag) != 0; };
  H265Tools tools{
      .coding_tree_block = std::countr_zero(static_cast<unsigned>(setup.limits.block_size)),
      .min_transform_block = std::countr_zero(own.transformBlockSizes) + 2,
      .max_transform_block = static_cast<int>(std::bit_width(own.transformBlockSizes)) + 1,
      .alignment = setup.limits.alignment,
      .sample_adaptive_offset =
          honours(VK_VIDEO_ENCODE_H265_STD_SAMPLE_ADAPTIVE_OFFSET_ENABLED_FLAG_SET_BIT_KHR),
      .transform_skip =
          honours(VK_VIDEO_ENCODE_H265_STD_TRANSFORM_SKIP_ENABLED_FLAG_SET_BIT_KHR) &&
          !honours(VK_VIDEO_ENCODE_H265_STD_TRANSFORM_SKIP_ENABLED_FLAG_UNSET_BIT_KHR)};
  tools.min_coding_block = std::max(3, tools.min_transform_block + 1);
  // NVIDIA's encoder is reported to be up to three times slower with small blocks. Other drivers
  // break without them.
  if (setup.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
    tools.min_coding_block = std::min(setup.preset <= 2 ? 5 : 4, tools.coding_tree_block);
    GPU_INFO(setup.log, "NVIDIA quirk: the minimum coding block is raised to %d, for speed",
             1 << tools.min_coding_block);
  }
  // ANV programs these whatever the parameter sets say.
  if (setup.driver == kAnv) {
    tools.max_transform_depth = 2;
    tools.qp_deltas =
        setup.limits.encode.rateControlModes > VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR;
    GPU_INFO(setup.log,
             "ANV quirk: the transform depth is at most 2, and cu_qp_delta_enabled_flag is %d",
             tools.qp_deltas);
  }
  return tools;
}

// How the slices of a P-picture are described. List 1, if there is one, has the nearest reference.
enum class PSlices { Plain, WithList1, AsB };

class H265PictureSyntax final : public PictureSyntax {
 public:
  H265PictureSyntax(const PlannedPicture& planned, const H265Headers& headers, unsigned slices,
                    PSlices p_slices, std::optional<int> qp)
      : p_slices_(p_slices) {
    describe_references(planned);
    describe_slices(planned, headers, slices, qp);
    describe_dpb_slot(planned);
    for (const DpbPicture& reference : planned.dpb) describe_dpb_slot(reference);

    info_ = {.flags = {.is_reference = planned.is_reference,
                       .IrapPicFlag = planned.type == PictureType::Idr,
                       .pic_output_flag = 1},
             .pic_type = picture_type_of(planned.type),
             .PicOrderCntVal = planned.poc,
             .pRefLists = &lists_,
             // RADV hangs on an RPS in the SPS, so each picture has its own.
             .pShortTermRefPicSet = &set_,
             .pLongTermRefPics = &long_term_};
    head_ = {.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_PICTURE_INFO_KHR,
             .naluSliceSegmentEntryCount = slices,
             .pNaluSliceSegmentEntries = slices_.data(),
             .pStdPictureInfo = &info_};
    picture = &head_;
  }

 private:
  StdVideoH265PictureType picture_type_of(PictureType type) const {
    if (type == PictureType::Idr) return STD_VIDEO_H265_PICTURE_TYPE_IDR;
    return type == PictureType::P && p_slices_ != PSlices::AsB ? STD_VIDEO_H265_PICTURE_TYPE_P
                                                               : STD_VIDEO_H265_PICTURE_TYPE_B;
  }

  void describe_references(const PlannedPicture& planned) {
    const auto describe = [](const auto& entries, uint8_t& count, uint16_t* deltas,
                             uint16_t& used) {
      for (const H265ShortTermRps::Entry& entry : entries) {
        used |= static_cast<int>(entry.used_by_curr_pic) << count;
        deltas[count++] = entry.delta_poc_minus1;
      }
    };
    const H265ShortTermRps set = h265_short_term_rps(planned);
    describe(set.negative, set_.num_negative_pics, set_.delta_poc_s0_minus1,
             set_.used_by_curr_pic_s0_flag);
    describe(set.positive, set_.num_positive_pics, set_.delta_poc_s1_minus1,
             set_.used_by_curr_pic_s1_flag);

    lists_.num_ref_idx_l0_active_minus1 = std::max<size_t>(planned.list0.size(), 1) - 1;
    fill_list(lists_.RefPicList0, planned.list0);
    const bool low_delay_b = p_slices_ != PSlices::Plain && planned.type == PictureType::P;
    fill_list(lists_.RefPicList1, low_delay_b ? DpbPictures{planned.list0[0]} : planned.list1);
  }

  void describe_slices(const PlannedPicture& planned, const H265Headers& headers, unsigned slices,
                       std::optional<int> qp) {
    const bool idr = planned.type == PictureType::Idr;
    const int block = 1 << headers.coding_tree_block;
    const Size blocks{divide_up(headers.coded_size.width, block),
                      divide_up(headers.coded_size.height, block)};
    slice_headers_.resize(slices);
    for (unsigned slice = 0; slice < slices; ++slice) {
      slice_headers_[slice] = {
          .flags = {.first_slice_segment_in_pic_flag = slice == 0,
                    .slice_sao_luma_flag = headers.sample_adaptive_offset_enabled_flag,
                    .slice_sao_chroma_flag = headers.sample_adaptive_offset_enabled_flag,
                    .num_ref_idx_active_override_flag =
                        !idr && std::ssize(planned.list0) != headers.num_ref_idx_l0_default_active,
                    .collocated_from_l0_flag = 1,
                    .slice_loop_filter_across_slices_enabled_flag =
                        headers.pps_loop_filter_across_slices_enabled_flag},
          .slice_type = idr ? STD_VIDEO_H265_SLICE_TYPE_I
                        : picture_type_of(planned.type) == STD_VIDEO_H265_PICTURE_TYPE_P
                            ? STD_VIDEO_H265_SLICE_TYPE_P
                            : STD_VIDEO_H265_SLICE_TYPE_B,
          .slice_segment_address = slice_address(blocks, slice, slices),
          .MaxNumMergeCand = 5,
          .slice_qp_delta = static_cast<int8_t>(qp ? *qp - headers.init_qp : 0)};
      slices_.push_back({.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_NALU_SLICE_SEGMENT_INFO_KHR,
                         .constantQp = qp.value_or(0),
                         .pStdSliceSegmentHeader = &slice_headers_[slice]});
    }
  }

  void describe_dpb_slot(const DpbPicture& held) {
    auto& [head, info] = references_.at(held.slot);
    info = {.pic_type = picture_type_of(held.type), .PicOrderCntVal = held.poc};
    head = {.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_DPB_SLOT_INFO_KHR,
            .pStdReferenceInfo = &info};
    dpb_slots.at(held.slot) = &head;
  }

  const PSlices p_slices_;
  VkVideoEncodeH265PictureInfoKHR head_{};
  StdVideoEncodeH265PictureInfo info_{};
  StdVideoEncodeH265ReferenceListsInfo lists_{};
  StdVideoH265ShortTermRefPicSet set_{};
  StdVideoEncodeH265LongTermRefPics long_term_{};
  std::vector<StdVideoEncodeH265SliceSegmentHeader> slice_headers_;
  std::vector<VkVideoEncodeH265NaluSliceSegmentInfoKHR> slices_;
  std::array<std::pair<VkVideoEncodeH265DpbSlotInfoKHR, StdVideoEncodeH265ReferenceInfo>,
             kMaxDpbSlots>
      references_{};
};

class H265Syntax final : public Syntax {
 public:
  explicit H265Syntax(const Setup& setup)
      : headers_(h265_headers(setup.sequence, h265_tools_of(setup))),
        coded_size_(headers_.coded_size),
        slices_(setup.slices),
        p_slices_(setup.limits.p_as_b              ? PSlices::AsB
                  : setup.limits.needs_list1_for_p ? PSlices::WithList1
                                                   : PSlices::Plain),
        has_qp_deltas_(!setup.qp || !setup.limits.needs_rate_control_for_qp_deltas) {
    // ANV bases its decisions on the QP of the PPS, and not on that of the slice.
    if (setup.driver == kAnv) headers_.init_qp = setup.qp.value_or(headers_.init_qp);
    describe_vps();
    describe_vui();
    describe_sps();
    const H265Headers& h = headers_;
    GPU_DEBUG(setup.log, "H.265 parameter sets: %s", to_string(h).c_str());
    pps_.flags.transform_skip_enabled_flag = h.transform_skip_enabled_flag;
    pps_.flags.cu_qp_delta_enabled_flag = h.cu_qp_delta_enabled_flag;
    pps_.flags.pps_loop_filter_across_slices_enabled_flag =
        h.pps_loop_filter_across_slices_enabled_flag;
    pps_.num_ref_idx_l0_default_active_minus1 = h.num_ref_idx_l0_default_active - 1;
    pps_.num_ref_idx_l1_default_active_minus1 = h.num_ref_idx_l1_default_active - 1;
    pps_.init_qp_minus26 = static_cast<int8_t>(h.init_qp - 26);
  }

  Size coded_size() const override { return coded_size_; }
  const void* parameter_sets() const override { return &create_; }
  const void* request_for_all() const override { return &request_; }
  Bytes adopt(ByteSpan written) override {
    return repair_parameter_sets(written, headers_, has_qp_deltas_);
  }
  std::unique_ptr<PictureSyntax> describe(const PlannedPicture& picture,
                                          std::optional<int> qp) override {
    return std::make_unique<H265PictureSyntax>(picture, headers_, slices_, p_slices_, qp);
  }

 private:
  void describe_vps() {
    const H265Headers& h = headers_;
    level_ = {{.general_tier_flag = h.general_tier_flag,
               .general_progressive_source_flag = 1,
               .general_non_packed_constraint_flag = 1,
               .general_frame_only_constraint_flag = 1},
              static_cast<StdVideoH265ProfileIdc>(h.general_profile_idc),
              static_cast<StdVideoH265LevelIdc>(level_ordinal(Codec::H265, h.general_level_idc))};
    buffering_.max_dec_pic_buffering_minus1[0] = h.max_dec_pic_buffering - 1;
    buffering_.max_num_reorder_pics[0] = h.max_num_reorder_pics;
    vps_ = {.flags = {.vps_temporal_id_nesting_flag = 1,
                      .vps_sub_layer_ordering_info_present_flag = 1,
                      .vps_timing_info_present_flag = h.vui.time_scale > 0},
            .vps_num_units_in_tick = h.vui.num_units_in_tick,
            .vps_time_scale = h.vui.time_scale,
            .pDecPicBufMgr = &buffering_,
            .pProfileTierLevel = &level_};
  }

  void describe_vui() {
    const Vui& vui = headers_.vui;
    describe_pictures(vui_, vui);
    vui_.flags.colour_description_present_flag = vui.colour.is_described();
    vui_.matrix_coeffs = vui.colour.matrix;
    vui_.flags.vui_timing_info_present_flag = vui.time_scale > 0;
    vui_.vui_num_units_in_tick = vui.num_units_in_tick;
    vui_.vui_time_scale = vui.time_scale;
  }

  void describe_sps() {
    const H265Headers& h = headers_;
    sps_.flags = {.sps_temporal_id_nesting_flag = 1,
                  .conformance_window_flag = h.crop != Size{},
                  .sps_sub_layer_ordering_info_present_flag = 1,
                  .amp_enabled_flag = h.amp_enabled_flag,
                  .sample_adaptive_offset_enabled_flag = h.sample_adaptive_offset_enabled_flag,
                  .strong_intra_smoothing_enabled_flag = h.strong_intra_smoothing_enabled_flag,
                  .vui_parameters_present_flag = 1};
    sps_.chroma_format_idc = STD_VIDEO_H265_CHROMA_FORMAT_IDC_420;
    sps_.pic_width_in_luma_samples = h.coded_size.width;
    sps_.pic_height_in_luma_samples = h.coded_size.height;
    sps_.bit_depth_luma_minus8 = sps_.bit_depth_chroma_minus8 = h.bit_depth - 8;
    sps_.log2_max_pic_order_cnt_lsb_minus4 = h.log2_max_pic_order_cnt_lsb - 4;
    sps_.log2_min_luma_coding_block_size_minus3 = h.min_coding_block - 3;
    sps_.log2_diff_max_min_luma_coding_block_size = h.coding_tree_block - h.min_coding_block;
    sps_.log2_min_luma_transform_block_size_minus2 = h.min_transform_block - 2;
    sps_.log2_diff_max_min_luma_transform_block_size =
        h.max_transform_block - h.min_transform_block;
    sps_.max_transform_hierarchy_depth_inter = sps_.max_transform_hierarchy_depth_intra =
        h.max_transform_hierarchy_depth;
    sps_.conf_win_right_offset = h.crop.width / 2;
    sps_.conf_win_bottom_offset = h.crop.height / 2;
    sps_.pProfileTierLevel = &level_;
    sps_.pDecPicBufMgr = &buffering_;
    sps_.pSequenceParameterSetVui = &vui_;
  }

  H265Headers headers_;
  const Size coded_size_;
  const unsigned slices_;
  const PSlices p_slices_;
  const bool has_qp_deltas_;
  StdVideoH265ProfileTierLevel level_{};
  StdVideoH265DecPicBufMgr buffering_{};
  StdVideoH265SequenceParameterSetVui vui_{};
  StdVideoH265VideoParameterSet vps_{};
  StdVideoH265SequenceParameterSet sps_{};
  StdVideoH265PictureParameterSet pps_{};
  const VkVideoEncodeH265SessionParametersAddInfoKHR sets_{
      VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_SESSION_PARAMETERS_ADD_INFO_KHR,
      nullptr,
      1,
      &vps_,
      1,
      &sps_,
      1,
      &pps_};
  const VkVideoEncodeH265SessionParametersCreateInfoKHR create_{
      VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_SESSION_PARAMETERS_CREATE_INFO_KHR,
      nullptr,
      1,
      1,
      1,
      &sets_};
  const VkVideoEncodeH265SessionParametersGetInfoKHR request_{
      VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_SESSION_PARAMETERS_GET_INFO_KHR, nullptr, VK_TRUE,
      VK_TRUE, VK_TRUE};
};

}  // namespace

std::unique_ptr<Syntax> make_h265_syntax(const Syntax::Setup& setup) {
  return std::make_unique<H265Syntax>(setup);
}

}  // namespace gstgpu::vulkan
