#include "codec.h"
#include "gst/gpu/headers/header_copier.h"
#include "gst/gpu/headers/units.h"
#include "hardware.h"

namespace simulator::vulkan {
namespace {

// These are the values of level_idc, in the order of StdVideoH264LevelIdc.
constexpr std::array kH264Levels = {10, 11, 12, 13, 20, 21, 22, 30, 31, 32,
                                    40, 41, 42, 50, 51, 52, 60, 61, 62};

H264Headers headers_of(const StdVideoH264SequenceParameterSet& sps,
                       const StdVideoH264PictureParameterSet& pps) {
  require(sps.flags.frame_mbs_only_flag && sps.pic_order_cnt_type != STD_VIDEO_H264_POC_TYPE_1 &&
              !pps.flags.weighted_pred_flag &&
              !pps.flags.bottom_field_pic_order_in_frame_present_flag,
          "H.264 is progressive and unweighted, as far as this simulator goes");
  const auto& f = sps.flags;
  H264Headers h;
  h.profile_idc = sps.profile_idc;
  h.constraint_flags = f.constraint_set0_flag << 7 | f.constraint_set1_flag << 6 |
                       f.constraint_set2_flag << 5 | f.constraint_set3_flag << 4 |
                       f.constraint_set4_flag << 3 | f.constraint_set5_flag << 2;
  h.level_idc = kH264Levels.at(sps.level_idc);
  h.log2_max_frame_num = sps.log2_max_frame_num_minus4 + 4;
  h.pic_order_cnt_type = sps.pic_order_cnt_type;
  h.log2_max_pic_order_cnt_lsb = sps.log2_max_pic_order_cnt_lsb_minus4 + 4;
  h.max_num_ref_frames = h.max_dec_frame_buffering = h.max_num_reorder_frames =
      sps.max_num_ref_frames;
  h.size_in_mbs = {static_cast<int>(sps.pic_width_in_mbs_minus1 + 1),
                   static_cast<int>(sps.pic_height_in_map_units_minus1 + 1)};
  h.direct_8x8_inference_flag = f.direct_8x8_inference_flag;
  if (f.frame_cropping_flag) {
    h.crop = {static_cast<int>(2 * sps.frame_crop_right_offset),
              static_cast<int>(2 * sps.frame_crop_bottom_offset)};
  }
  if (f.vui_parameters_present_flag) {
    const StdVideoH264SequenceParameterSetVui& vui = *sps.pSequenceParameterSetVui;
    h.vui = vui_of(vui, vui.flags.color_description_present_flag, vui.matrix_coefficients);
    if (vui.flags.timing_info_present_flag) {
      h.vui.num_units_in_tick = vui.num_units_in_tick;
      h.vui.time_scale = vui.time_scale;
    }
    if (vui.flags.bitstream_restriction_flag) {
      h.max_num_reorder_frames = vui.max_num_reorder_frames;
      h.max_dec_frame_buffering = vui.max_dec_frame_buffering;
    }
  }
  h.entropy_coding_mode_flag = pps.flags.entropy_coding_mode_flag;
  h.num_ref_idx_l0_default_active = pps.num_ref_idx_l0_default_active_minus1 + 1;
  h.num_ref_idx_l1_default_active = pps.num_ref_idx_l1_default_active_minus1 + 1;
  h.pic_init_qp = pps.pic_init_qp_minus26 + 26;
  h.deblocking_filter_control_present_flag = pps.flags.deblocking_filter_control_present_flag;
  h.transform_8x8_mode_flag = pps.flags.transform_8x8_mode_flag;
  return h;
}

void read_operations(const StdVideoEncodeH264PictureInfo& picture, H264Picture& numbers) {
  const StdVideoEncodeH264ReferenceListsInfo& lists = *picture.pRefLists;
  const std::array<std::span<const StdVideoEncodeH264RefListModEntry>, 2> given = {
      std::span(lists.pRefList0ModOperations,
                lists.flags.ref_pic_list_modification_flag_l0 ? lists.refList0ModOpCount : 0),
      std::span(lists.pRefList1ModOperations,
                lists.flags.ref_pic_list_modification_flag_l1 ? lists.refList1ModOpCount : 0)};
  for (size_t list = 0; list < 2; ++list) {
    for (const auto& entry : given[list]) {
      if (entry.modification_of_pic_nums_idc == STD_VIDEO_H264_MODIFICATION_OF_PIC_NUMS_IDC_END)
        break;
      numbers.modifications[list].push_back(
          {entry.modification_of_pic_nums_idc == 1, entry.abs_diff_pic_num_minus1});
    }
  }
  for (const auto& entry : std::span(
           lists.pRefPicMarkingOperations,
           picture.flags.adaptive_ref_pic_marking_mode_flag ? lists.refPicMarkingOpCount : 0)) {
    if (entry.memory_management_control_operation == STD_VIDEO_H264_MEM_MGMT_CONTROL_OP_END) break;
    require(entry.memory_management_control_operation ==
                STD_VIDEO_H264_MEM_MGMT_CONTROL_OP_UNMARK_SHORT_TERM,
            "references are short-term, as far as this simulator goes");
    numbers.unmarked.push_back(entry.difference_of_pic_nums_minus1);
  }
}

// Mesa writes zero for both log2_max_mv_length fields, which only two codes follow.
Bytes write_sps_as_mesa(const H264Headers& h) {
  constexpr size_t kHeaderSize = 5;
  const Bytes unit = write_sps(h);
  const Bytes rbsp = without_emulation_prevention(ByteSpan(unit).subspan(kHeaderSize));
  const auto write_end = [&](int mv_length, BitWriter& out) {
    for (const int code :
         {mv_length, mv_length, h.max_num_reorder_frames, h.max_dec_frame_buffering})
      out.ue(code);
  };
  BitWriter right_end;
  write_end(15, right_end);
  HeaderCopier sps(rbsp);
  sps.bits(8 * rbsp.size() - std::countr_zero(rbsp.back()) - 1 - right_end.size_in_bits());
  write_end(0, sps.output);
  sps.output.trailing_bits();
  return h264_nal_unit(7, 3, sps.output.bytes());
}

class H264Parameters final : public Parameters {
 public:
  explicit H264Parameters(const H264Headers& given) : headers_(given) {
    headers_.deblocking_filter_control_present_flag = true;
    if (!hardware().transform_8x8) headers_.transform_8x8_mode_flag = false;
    overridden = headers_ != given;
    // The driver does not report these two changes as overrides.
    if (options().has("override")) headers_.entropy_coding_mode_flag = false;
    if (options().has("uncropped")) headers_.crop = {};
    if (options().has("narrower")) --headers_.size_in_mbs.width;
    if (options().has("forced-8x8")) headers_.transform_8x8_mode_flag = true;
    require(!hardware().is_before(kAnv, 25, 3) ||
                (given.entropy_coding_mode_flag && !given.transform_8x8_mode_flag),
            "an old ANV gets CABAC and no 8x8 transform, or its headers are wrong");
  }

  Bytes write(const void* request, void* feedback) const override {
    const auto& wanted = *find_link<VkVideoEncodeH264SessionParametersGetInfoKHR>(
        request, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_SESSION_PARAMETERS_GET_INFO_KHR);
    if (auto* out = find_link<VkVideoEncodeH264SessionParametersFeedbackInfoKHR>(
            feedback, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_SESSION_PARAMETERS_FEEDBACK_INFO_KHR)) {
      out->hasStdSPSOverrides = VK_FALSE;
      out->hasStdPPSOverrides = overridden;
    }
    Bytes units;
    if (wanted.writeStdSPS) {
      units = hardware().is_mesa() ? write_sps_as_mesa(headers_) : write_sps(headers_);
    }
    if (wanted.writeStdPPS) append(units, write_pps(headers_));
    return units;
  }

  Size coded_size() const override { return headers_.coded_size(); }

  PictureJob describe(const VkVideoEncodeInfoKHR& info) override {
    const auto& head = *find_link<VkVideoEncodeH264PictureInfoKHR>(
        &info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_PICTURE_INFO_KHR);
    const StdVideoEncodeH264PictureInfo& picture = *head.pStdPictureInfo;
    const StdVideoEncodeH264SliceHeader& slice = *head.pNaluSliceEntries[0].pStdSliceHeader;
    const auto state = std::make_shared<std::pair<H264Job, SlotLists>>();
    H264Job& job = state->first;
    job.type = picture.flags.IdrPicFlag                          ? PictureType::Idr
               : slice.slice_type == STD_VIDEO_H264_SLICE_TYPE_P ? PictureType::P
               : slice.slice_type == STD_VIDEO_H264_SLICE_TYPE_B ? PictureType::B
                                                                 : PictureType::I;
    job.is_reference = picture.flags.is_reference;
    job.poc = picture.PicOrderCnt;
    job.overrides_list_sizes = slice.flags.num_ref_idx_active_override_flag;
    job.slices = static_cast<int>(head.naluSliceEntryCount);
    job.frame_num = static_cast<int>(picture.frame_num);
    job.numbers.idr_pic_id = picture.idr_pic_id;
    check_numbers(job);

    PictureJob out{job.type, job.is_reference, head.pNaluSliceEntries[0].constantQp, job.slices};
    read_slots<VkVideoEncodeH264DpbSlotInfoKHR>(
        info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_DPB_SLOT_INFO_KHR, out, [](const auto& slot) {
          return Reference{nullptr, slot.PicOrderCnt, static_cast<int>(slot.FrameNum)};
        });
    out.at_submission = [this, state, picture] {
      state->second = slot_lists(
          picture.pRefLists, state->first,
          {headers_.num_ref_idx_l0_default_active, headers_.num_ref_idx_l1_default_active});
      if (picture.pRefLists) read_operations(picture, state->first.numbers);
    };
    if (!hardware().reads_lists_at_submission) std::exchange(out.at_submission, nullptr)();
    out.code = [this, state](const Picture& source, const References& references, int qp) {
      H264Job whole = state->first;
      whole.lists = pictures_in(state->second, references);
      whole.qp = qp;
      return code_picture(headers_, whole, source);
    };
    return out;
  }

 private:
  // Checks the picture's numbering, because decoders would conceal mistakes in it.
  void check_numbers(const H264Job& job) {
    const bool key = job.type == PictureType::Idr;
    require(job.frame_num == (key ? 0 : next_frame_num_),
            "frame_num counts reference pictures, and wraps (7.4.3)");
    require(!key || job.numbers.idr_pic_id != last_idr_pic_id_,
            "two IDR pictures in a row differ in idr_pic_id (7.4.3)");
    require(job.type != PictureType::B || headers_.profile_idc != H264Headers::kBaseline,
            "Baseline has no B slices");
    next_frame_num_ =
        (job.frame_num + (job.is_reference ? 1 : 0)) % (1 << headers_.log2_max_frame_num);
    if (key) options().trace("idr id=" + std::to_string(job.numbers.idr_pic_id));
    last_idr_pic_id_ = key ? job.numbers.idr_pic_id : -1;
  }

  H264Headers headers_;
  int next_frame_num_ = 0;
  int last_idr_pic_id_ = -1;
};

}  // namespace

std::unique_ptr<Parameters> h264_parameters(const void* chain) {
  const auto& sets =
      *find_link<VkVideoEncodeH264SessionParametersCreateInfoKHR>(
           chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_SESSION_PARAMETERS_CREATE_INFO_KHR)
           ->pParametersAddInfo;
  const H264Headers h = headers_of(*sets.pStdSPSs, *sets.pStdPPSs);
  if ((h.transform_8x8_mode_flag && h.profile_idc < 100) ||
      (h.entropy_coding_mode_flag && h.profile_idc == 66))
    return nullptr;
  return std::make_unique<H264Parameters>(h);
}

}  // namespace simulator::vulkan
