#include <gst/codecparsers/gsth264parser.h>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/parse/h264_dpb.h"
#include "gst/gpu/parse/nal_reader.h"

namespace gstgpu {
namespace {

std::optional<int> reorder_depth_of(const GstH264SPS& sps) {
  if (sps.pic_order_cnt_type == 2 || sps.num_ref_frames == 0) return 0;
  if (sps.vui_parameters_present_flag && sps.vui_parameters.bitstream_restriction_flag) {
    return static_cast<int>(std::min(sps.vui_parameters.num_reorder_frames, 16U));
  }
  return std::nullopt;
}

// B-frames need a profile that has them, and are pointless without a reference on either side.
bool reordering_is_unlikely(const GstH264SPS& sps) {
  return sps.profile_idc == GST_H264_PROFILE_BASELINE || sps.constraint_set0_flag ||
         sps.constraint_set5_flag || sps.num_ref_frames < 2;
}

// Finds the leading pictures of open GOPs. H.264 does not mark them, nor say when the last has
// come.
class LeadingPictures {
 public:
  // Takes each frame in decoding order, and completes its role.
  void place(CodedFrame& frame, int64_t poc, bool starts_afresh) {
    if (starts_afresh) forget();
    const bool follows_cra = key_ && key_->is_cra && !key_->has_trailing;
    if (!frame.second_field) {
      // Elsewhere, an intra picture with a low POC is more likely to follow a lost IDR.
      is_leading_ =
          key_ && poc < key_->poc &&
          (frame.role == Role::Dependent || (follows_cra && frame.role == Role::RecoveryPoint));
    }
    if (is_leading_) {
      frame.needs_earlier_gop = true;
      if (follows_cra) frame.role = Role::LeadingPicture;
    }
    if (frame.second_field) return;
    if (last_poc_ && poc != *last_poc_) step_ = std::min(step_, std::abs(poc - *last_poc_));
    last_poc_ = poc;
    const int64_t skipped = max_poc_ ? poc - *max_poc_ : 1;
    max_poc_ = std::max(poc, max_poc_.value_or(poc));
    if (is_leading_) {
      ++key_->leading;
      return;
    }
    // A POC that is still unused before the key frame's may belong to a picture that is to come.
    frame.keeps_gop_open = follows_cra && (key_->leading + 1) * step_ < key_->distance;
    if (frame.role == Role::Cra || frame.role == Role::RecoveryPoint) {
      if (skipped <= 0) frame.role = Role::RecoveryPoint;
      key_ = Key{poc, skipped, frame.role == Role::Cra};
    } else if (key_) {
      key_->has_trailing = true;
    }
  }

  void forget() { *this = {}; }

 private:
  struct Key {
    int64_t poc;
    // How far its POC is above all earlier ones.
    int64_t distance;
    bool is_cra;
    int64_t leading = 0;
    bool has_trailing = false;
  };

  std::optional<Key> key_;
  std::optional<int64_t> last_poc_;
  std::optional<int64_t> max_poc_;
  // The smallest difference between the POCs of two frames.
  int64_t step_ = 2;
  bool is_leading_ = false;
};

class H264Reader final : public NalReader {
  size_t read_record(ByteSpan record) override {
    constexpr size_t kHeaderSize = 6;
    if (record.size() <= kHeaderSize || record[0] != 1) {
      throw Error(Cause::Damaged, "H.264 in avc format needs an avcC record as its codec_data.");
    }
    GstByteReader sets;
    gst_byte_reader_init(&sets, &record[kHeaderSize], record.size() - kHeaderSize);
    read_record_units(sets, record[5] & 0x1F);
    guint8 pps_count = 0;
    gst_byte_reader_get_uint8(&sets, &pps_count);
    read_record_units(sets, pps_count);
    return (record[4] & 3) + 1;
  }

  void read_unit(ByteSpan unit, CodedFrame& frame) override {
    GstH264NalUnit nal;
    if (gst_h264_parser_identify_nalu_unchecked(parser_.get(), unit.data(), 0, unit.size(), &nal) !=
        GST_H264_PARSER_OK) {
      return;
    }
    switch (nal.type) {
      case GST_H264_NAL_SPS:
        if (GstH264SPS sps; gst_h264_parser_parse_sps(parser_.get(), &nal, &sps) == kOk) {
          store_parameter_set(nal.type, sps.id, unit);
          gst_h264_sps_clear(&sps);
        }
        break;
      case GST_H264_NAL_PPS:
        if (GstH264PPS pps; gst_h264_parser_parse_pps(parser_.get(), &nal, &pps) == kOk) {
          store_parameter_set(nal.type, pps.id, unit);
          gst_h264_pps_clear(&pps);
        }
        break;
      case GST_H264_NAL_SEI: read_sei(nal, frame); break;
      case GST_H264_NAL_SLICE:
      case GST_H264_NAL_SLICE_IDR: read_slice(nal, frame); break;
      default: break;
    }
  }

  void read_sei(GstH264NalUnit& nal, CodedFrame& frame) {
    GArray* array = nullptr;
    gst_h264_parser_parse_sei(parser_.get(), &nal, &array);
    const Owned<GArray, g_array_unref> owned(array);
    for (const auto& sei :
         std::span(reinterpret_cast<GstH264SEIMessage*>(array->data), array->len)) {
      if (sei.payloadType == GST_H264_SEI_MASTERING_DISPLAY_COLOUR_VOLUME) {
        read_mastering_display(sei.payload.mastering_display_colour_volume);
      } else if (sei.payloadType == GST_H264_SEI_CONTENT_LIGHT_LEVEL) {
        read_content_light_level(sei.payload.content_light_level);
      } else if (sei.payloadType == GST_H264_SEI_REGISTERED_USER_DATA) {
        const auto& user = sei.payload.registered_user_data;
        read_captions(user.country_code, {user.data, user.size}, frame);
      } else if (sei.payloadType == GST_H264_SEI_RECOVERY_POINT && frame.pictures.empty()) {
        const GstH264RecoveryPoint& point = sei.payload.recovery_point;
        frame.recovery_frames = point.recovery_frame_cnt;
        const bool exact = point.recovery_frame_cnt == 0 && point.exact_match_flag;
        frame.role = exact && !point.broken_link_flag ? Role::Cra : Role::RecoveryPoint;
      }
    }
  }

  void read_slice(GstH264NalUnit& nal, CodedFrame& frame) {
    const bool first = frame.pictures.empty();
    if (first) frame.pictures.emplace_back();
    GstH264SliceHdr slice;
    if (gst_h264_parser_parse_slice_hdr(parser_.get(), &nal, &slice, TRUE, TRUE) != kOk) {
      frame.dependencies.reset();
      is_clean_ = false;
      return;
    }
    const bool bottom = slice.bottom_field_flag;
    const bool second_field =
        slice.field_pic_flag && first_field_ && first_field_->bottom != bottom &&
        (!first || (!nal.idr_pic_flag && first_field_->frame_num == slice.frame_num));
    if (first) {
      frame.hidden = frame.second_field = second_field;
      describe(*slice.pps->sequence, frame.sequence);
      if (!second_field) read_role(nal, slice, frame);
      start_picture(nal, slice, frame);
      first_field_.reset();
      if (slice.field_pic_flag && !second_field) first_field_ = Field{bottom, slice.frame_num};
    } else if (second_field) {
      // Containers keep both fields in one buffer.
      frame.pictures.emplace_back();
      first_field_.reset();
      poc_counter_.count(nal, slice);
    }
    frame.pictures.back().end = frame.data.size();
    frame.disposable = frame.disposable && nal.ref_idc == 0;
    is_clean_ = is_clean_ && GST_H264_IS_I_SLICE(&slice);
    if (frame.dependencies && dpb_)
      dpb_->add_references(slice, poc_, frame.dependencies->references);
  }

  void read_role(const GstH264NalUnit& nal, const GstH264SliceHdr& slice, CodedFrame& frame) {
    const bool intra = GST_H264_IS_I_SLICE(&slice);
    const bool key = intra && nal.ref_idc != 0;
    // With no_output_of_prior_pics_flag a decoder may discard the frames in its DPB (C.4.4).
    frame.restarts = nal.idr_pic_flag ? slice.dec_ref_pic_marking.no_output_of_prior_pics_flag
                                      : key && follows_dropped_frames(slice, frame);
    frame.bidirectional = GST_H264_IS_B_SLICE(&slice);
    if (nal.idr_pic_flag || frame.restarts) {
      frame.role = Role::Idr;
    } else if (intra && frame.role != Role::Cra) {
      frame.role = Role::RecoveryPoint;
    }
    is_clean_ = key && !slice.field_pic_flag && !resets_references(slice);
    previous_key_frame_.reset();
    if (key && !resets_references(slice))
      previous_key_frame_ = KeyFrame{slice.frame_num, slice.pic_order_cnt_lsb};
  }

  // Whether the frames between two key frames are gone. In open GOPs the POC is then misread.
  bool follows_dropped_frames(const GstH264SliceHdr& slice, const CodedFrame& frame) const {
    if (!previous_key_frame_) return false;
    const GstH264SPS& sps = *slice.pps->sequence;
    if (slice.frame_num != (previous_key_frame_->frame_num + 1) % sps.max_frame_num)
      return !sps.gaps_in_frame_num_value_allowed_flag;
    const bool has_recovery_point_sei = frame.role != Role::Dependent;
    return has_recovery_point_sei && sps.pic_order_cnt_type == 0 &&
           !poc_rises(previous_key_frame_->poc_lsb, slice.pic_order_cnt_lsb,
                      sps.log2_max_pic_order_cnt_lsb_minus4 + 4);
  }

  // Fields and gaps in frame_num leave the references unknown until the next random access point.
  void start_picture(const GstH264NalUnit& nal, const GstH264SliceHdr& slice, CodedFrame& frame) {
    const GstH264SPS& sps = *slice.pps->sequence;
    const bool follows = dpb_ && dpb_->continues_with(slice);
    frame.follows_loss =
        dpb_ && !follows && !nal.idr_pic_flag && !sps.gaps_in_frame_num_value_allowed_flag;
    poc_ = poc_counter_.count(nal, slice);
    starts_afresh_ = frame.role == Role::Idr || resets_references(slice);
    frame.output_order = output_order_of(poc_, starts_afresh_);
    frame.disposable = true;

    if (nal.idr_pic_flag || frame.role == Role::Cra)
      dpb_is_partial_ = !nal.idr_pic_flag && !follows;
    if (nal.idr_pic_flag || (!follows && frame.role == Role::Cra && is_clean_)) {
      dpb_.emplace();
    } else if (!follows) {
      dpb_.reset();
    }
    if (slice.field_pic_flag) dpb_.reset();
    if (dpb_ && !resets_references(slice)) frame.dependencies.emplace();
    if (nal.ref_idc != 0)
      to_store_ = {slice, static_cast<int>(sps.max_frame_num), std::max(sps.num_ref_frames, 1U)};
  }

  void end_frame(CodedFrame& frame) override {
    const auto picture = std::exchange(to_store_, std::nullopt);
    if (frame.role == Role::Cra && !is_clean_) frame.role = Role::RecoveryPoint;
    frame.awaits_second_field = first_field_.has_value();
    if (!frame.output_order) return forget_references();
    order_.place(frame, poc_, starts_afresh_);
    if (frame.needs_earlier_gop && dpb_is_partial_) frame.dependencies.reset();
    if (dpb_ && picture)
      dpb_->store(picture->slice, picture->max_frame_num, picture->max_frames, poc_, frame.number);
    if (frame.dependencies && dpb_) frame.dependencies->retained = dpb_->numbers();
  }

  void forget_references() override {
    dpb_.reset();
    order_.forget();
  }

  static void describe(const GstH264SPS& sps, SequenceInfo& sequence) {
    sequence.crop = crop_of(sps, sps.frame_cropping_flag);
    sequence.interlaced = !sps.frame_mbs_only_flag;
    sequence.reorder_depth = reorder_depth_of(sps);
    sequence.reordering_unlikely = reordering_is_unlikely(sps);
    if (!sps.vui_parameters_present_flag) return;
    const GstH264VUIParams& vui = sps.vui_parameters;
    sequence.presentation = presentation_of(vui);
    sequence.presentation.frame_rate =
        reduced_ratio(vui.time_scale, int64_t{2} * vui.num_units_in_tick);
  }

  struct Field {
    bool bottom;
    unsigned frame_num;
  };
  struct KeyFrame {
    unsigned frame_num;
    unsigned poc_lsb;
  };
  // A reference picture's first slice. Its pointer to the PPS does not outlast a new PPS.
  struct ReferencePicture {
    GstH264SliceHdr slice;
    int max_frame_num;
    size_t max_frames;
  };

  static constexpr auto kOk = GST_H264_PARSER_OK;
  Owned<GstH264NalParser, gst_h264_nal_parser_free> parser_{gst_h264_nal_parser_new()};
  // It is set between the two fields of a frame.
  std::optional<Field> first_field_;
  // It is set while the latest frame is an intra reference.
  std::optional<KeyFrame> previous_key_frame_;
  H264PocCounter poc_counter_;
  LeadingPictures order_;
  // It is empty while the references are unknown.
  std::optional<H264Dpb> dpb_;
  // It started at the latest Cra, and so lacks the references of that one's leading pictures.
  bool dpb_is_partial_ = false;

  // The remaining members describe the frame that is being read.
  int64_t poc_ = 0;
  bool starts_afresh_ = false;
  // It is a reference frame of intra slices only, and so can be a Cra.
  bool is_clean_ = false;
  std::optional<ReferencePicture> to_store_;
};

}  // namespace

std::unique_ptr<BitstreamReader> make_h264_reader() {
  return std::make_unique<H264Reader>();
}

}  // namespace gstgpu
