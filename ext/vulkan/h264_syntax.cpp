#include "gst/gpu/codec/levels.h"
#include "gst/gpu/headers/h264_picture.h"
#include "gst/gpu/headers/repair.h"
#include "syntax.h"

namespace gstgpu::vulkan {
namespace {

StdVideoH264PictureType picture_type_of(PictureType type) {
  if (type == PictureType::Idr) return STD_VIDEO_H264_PICTURE_TYPE_IDR;
  return type == PictureType::P ? STD_VIDEO_H264_PICTURE_TYPE_P : STD_VIDEO_H264_PICTURE_TYPE_B;
}

StdVideoH264SliceType slice_type_of(PictureType type) {
  if (type == PictureType::Idr) return STD_VIDEO_H264_SLICE_TYPE_I;
  return type == PictureType::P ? STD_VIDEO_H264_SLICE_TYPE_P : STD_VIDEO_H264_SLICE_TYPE_B;
}

// stdSyntaxFlags lists the values that the driver will not override.
H264Tools h264_tools_of(const Syntax::Setup& setup) {
  const auto honours = [&](VkFlags flag) { return (setup.limits.h264.stdSyntaxFlags & flag) != 0; };
  return {.cabac = honours(VK_VIDEO_ENCODE_H264_STD_ENTROPY_CODING_MODE_FLAG_SET_BIT_KHR) &&
                   (setup.quality.cabac ||
                    !honours(VK_VIDEO_ENCODE_H264_STD_ENTROPY_CODING_MODE_FLAG_UNSET_BIT_KHR)),
          .transform_8x8 = honours(VK_VIDEO_ENCODE_H264_STD_TRANSFORM_8X8_MODE_FLAG_SET_BIT_KHR)};
}

class H264PictureSyntax final : public PictureSyntax {
 public:
  H264PictureSyntax(const PlannedPicture& planned, const H264Headers& headers, unsigned slices,
                    std::optional<int> qp) {
    const H264Picture numbers = h264_picture(planned, headers);
    describe_lists(planned, numbers);
    describe_slices(planned, headers, slices, qp);
    describe_dpb_slot(planned, headers);
    for (const DpbPicture& reference : planned.dpb) describe_dpb_slot(reference, headers);

    info_ = {.flags = {.IdrPicFlag = planned.type == PictureType::Idr,
                       .is_reference = planned.is_reference,
                       .adaptive_ref_pic_marking_mode_flag = !markings_.empty()},
             .idr_pic_id = static_cast<uint16_t>(numbers.idr_pic_id),
             .primary_pic_type = picture_type_of(planned.type),
             .frame_num = static_cast<uint32_t>(frame_num_of(planned, headers)),
             .PicOrderCnt = h264_poc(planned),
             .pRefLists = &lists_};
    head_ = {.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_PICTURE_INFO_KHR,
             .naluSliceEntryCount = slices,
             .pNaluSliceEntries = slices_.data(),
             .pStdPictureInfo = &info_};
    picture = &head_;
  }

 private:
  void describe_lists(const PlannedPicture& planned, const H264Picture& numbers) {
    for (size_t list = 0; list < 2; ++list) {
      for (const auto& [add, difference] : numbers.modifications[list]) {
        modifications_[list].push_back(
            {add ? STD_VIDEO_H264_MODIFICATION_OF_PIC_NUMS_IDC_SHORT_TERM_ADD
                 : STD_VIDEO_H264_MODIFICATION_OF_PIC_NUMS_IDC_SHORT_TERM_SUBTRACT,
             static_cast<uint16_t>(difference)});
      }
      if (modifications_[list].empty()) continue;
      modifications_[list].push_back({STD_VIDEO_H264_MODIFICATION_OF_PIC_NUMS_IDC_END});
    }
    for (const int difference : numbers.unmarked) {
      markings_.push_back({STD_VIDEO_H264_MEM_MGMT_CONTROL_OP_UNMARK_SHORT_TERM,
                           static_cast<uint16_t>(difference)});
    }
    if (!markings_.empty()) markings_.push_back({STD_VIDEO_H264_MEM_MGMT_CONTROL_OP_END});

    lists_ = {.flags = {!modifications_[0].empty(), !modifications_[1].empty()},
              .num_ref_idx_l0_active_minus1 =
                  static_cast<uint8_t>(std::max<size_t>(planned.list0.size(), 1) - 1),
              .refList0ModOpCount = static_cast<uint8_t>(modifications_[0].size()),
              .refList1ModOpCount = static_cast<uint8_t>(modifications_[1].size()),
              .refPicMarkingOpCount = static_cast<uint8_t>(markings_.size()),
              .pRefList0ModOperations = modifications_[0].data(),
              .pRefList1ModOperations = modifications_[1].data(),
              .pRefPicMarkingOperations = markings_.data()};
    fill_list(lists_.RefPicList0, planned.list0);
    fill_list(lists_.RefPicList1, planned.list1);
  }

  void describe_slices(const PlannedPicture& planned, const H264Headers& headers, unsigned slices,
                       std::optional<int> qp) {
    const bool overrides = planned.type != PictureType::Idr &&
                           std::ssize(planned.list0) != headers.num_ref_idx_l0_default_active;
    slice_headers_.resize(slices);
    for (unsigned slice = 0; slice < slices; ++slice) {
      slice_headers_[slice] = {
          .flags = {.direct_spatial_mv_pred_flag = 1,
                    .num_ref_idx_active_override_flag = overrides},
          .first_mb_in_slice = slice_address(headers.size_in_mbs, slice, slices),
          .slice_type = slice_type_of(planned.type),
          .slice_qp_delta = static_cast<int8_t>(qp ? *qp - headers.pic_init_qp : 0)};
      slices_.push_back({.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_NALU_SLICE_INFO_KHR,
                         .constantQp = qp.value_or(0),
                         .pStdSliceHeader = &slice_headers_[slice]});
    }
  }

  void describe_dpb_slot(const DpbPicture& held, const H264Headers& headers) {
    auto& [head, info] = references_.at(held.slot);
    info = {.primary_pic_type = picture_type_of(held.type),
            .FrameNum = static_cast<uint32_t>(frame_num_of(held, headers)),
            .PicOrderCnt = h264_poc(held)};
    head = {.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_DPB_SLOT_INFO_KHR,
            .pStdReferenceInfo = &info};
    dpb_slots.at(held.slot) = &head;
  }

  VkVideoEncodeH264PictureInfoKHR head_{};
  StdVideoEncodeH264PictureInfo info_{};
  StdVideoEncodeH264ReferenceListsInfo lists_{};
  std::array<std::vector<StdVideoEncodeH264RefListModEntry>, 2> modifications_;
  std::vector<StdVideoEncodeH264RefPicMarkingEntry> markings_;
  std::vector<StdVideoEncodeH264SliceHeader> slice_headers_;
  std::vector<VkVideoEncodeH264NaluSliceInfoKHR> slices_;
  std::array<std::pair<VkVideoEncodeH264DpbSlotInfoKHR, StdVideoEncodeH264ReferenceInfo>,
             kMaxDpbSlots>
      references_{};
};

class H264Syntax final : public Syntax {
 public:
  explicit H264Syntax(const Setup& setup)
      : headers_(h264_headers(setup.sequence, h264_tools_of(setup))),
        coded_size_(headers_.coded_size()),
        slices_(setup.slices) {
    describe_vui();
    describe_sps();
    const H264Headers& h = headers_;
    GPU_DEBUG(setup.log, "H.264 parameter sets: %s", to_string(h).c_str());
    pps_.flags.entropy_coding_mode_flag = h.entropy_coding_mode_flag;
    pps_.flags.transform_8x8_mode_flag = h.transform_8x8_mode_flag;
    pps_.flags.deblocking_filter_control_present_flag = h.deblocking_filter_control_present_flag;
    pps_.num_ref_idx_l0_default_active_minus1 = h.num_ref_idx_l0_default_active - 1;
    pps_.num_ref_idx_l1_default_active_minus1 = h.num_ref_idx_l1_default_active - 1;
    pps_.pic_init_qp_minus26 = static_cast<int8_t>(h.pic_init_qp - 26);
  }

  Size coded_size() const override { return coded_size_; }
  const void* parameter_sets() const override { return &create_; }
  const void* request_for_all() const override { return &request_; }
  Bytes adopt(ByteSpan written) override { return repair_parameter_sets(written, headers_); }
  std::unique_ptr<PictureSyntax> describe(const PlannedPicture& picture,
                                          std::optional<int> qp) override {
    return std::make_unique<H264PictureSyntax>(picture, headers_, slices_, qp);
  }

 private:
  void describe_vui() {
    const Vui& vui = headers_.vui;
    describe_pictures(vui_, vui);
    vui_.flags.color_description_present_flag = vui.colour.is_described();
    vui_.matrix_coefficients = vui.colour.matrix;
    vui_.flags.timing_info_present_flag = vui.time_scale > 0;
    vui_.num_units_in_tick = vui.num_units_in_tick;
    vui_.time_scale = vui.time_scale;
    vui_.flags.bitstream_restriction_flag = 1;
    vui_.max_num_reorder_frames = headers_.max_num_reorder_frames;
    vui_.max_dec_frame_buffering = headers_.max_dec_frame_buffering;
  }

  void describe_sps() {
    const H264Headers& h = headers_;
    sps_.flags = {.constraint_set0_flag = h.has_constraint(0),
                  .constraint_set1_flag = h.has_constraint(1),
                  .constraint_set4_flag = h.has_constraint(4),
                  .constraint_set5_flag = h.has_constraint(5),
                  .direct_8x8_inference_flag = h.direct_8x8_inference_flag,
                  .frame_mbs_only_flag = 1,
                  .frame_cropping_flag = h.crop != Size{},
                  .vui_parameters_present_flag = 1};
    sps_.profile_idc = static_cast<StdVideoH264ProfileIdc>(h.profile_idc);
    sps_.level_idc = static_cast<StdVideoH264LevelIdc>(level_ordinal(Codec::H264, h.level_idc));
    sps_.chroma_format_idc = STD_VIDEO_H264_CHROMA_FORMAT_IDC_420;
    sps_.log2_max_frame_num_minus4 = h.log2_max_frame_num - 4;
    sps_.pic_order_cnt_type = static_cast<StdVideoH264PocType>(h.pic_order_cnt_type);
    sps_.log2_max_pic_order_cnt_lsb_minus4 = h.log2_max_pic_order_cnt_lsb - 4;
    sps_.max_num_ref_frames = h.max_num_ref_frames;
    sps_.pic_width_in_mbs_minus1 = h.size_in_mbs.width - 1;
    sps_.pic_height_in_map_units_minus1 = h.size_in_mbs.height - 1;
    sps_.frame_crop_right_offset = h.crop.width / 2;
    sps_.frame_crop_bottom_offset = h.crop.height / 2;
    sps_.pSequenceParameterSetVui = &vui_;
  }

  H264Headers headers_;
  const Size coded_size_;
  const unsigned slices_;
  StdVideoH264SequenceParameterSetVui vui_{};
  StdVideoH264SequenceParameterSet sps_{};
  StdVideoH264PictureParameterSet pps_{};
  const VkVideoEncodeH264SessionParametersAddInfoKHR sets_{
      VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_SESSION_PARAMETERS_ADD_INFO_KHR,
      nullptr,
      1,
      &sps_,
      1,
      &pps_};
  const VkVideoEncodeH264SessionParametersCreateInfoKHR create_{
      VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_SESSION_PARAMETERS_CREATE_INFO_KHR, nullptr, 1, 1,
      &sets_};
  const VkVideoEncodeH264SessionParametersGetInfoKHR request_{
      VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_SESSION_PARAMETERS_GET_INFO_KHR, nullptr, VK_TRUE,
      VK_TRUE};
};

}  // namespace

std::unique_ptr<Syntax> make_h264_syntax(const Syntax::Setup& setup) {
  return std::make_unique<H264Syntax>(setup);
}

}  // namespace gstgpu::vulkan
