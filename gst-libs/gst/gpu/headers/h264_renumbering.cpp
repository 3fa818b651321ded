#include "gst/gpu/headers/h264_renumbering.h"

#include <bit>

#include "gst/gpu/headers/units.h"
#include "gst/gpu/parse/h264_dpb.h"
#include "gst/gpu/parse/start_codes.h"

namespace gstgpu {
namespace {

// Returns the bits of a slice header that come before frame_num (7.3.3).
size_t frame_num_position(const GstH264SliceHdr& slice) {
  const auto ue_bits = [](unsigned value) { return size_t{2} * std::bit_width(value + 1) - 1; };
  return ue_bits(slice.first_mb_in_slice) + ue_bits(slice.type) + ue_bits(slice.pps->id) +
         (slice.pps->sequence->separate_colour_plane_flag ? 2 : 0);
}

}  // namespace

Bytes H264Renumbering::apply(ByteSpan access_unit) {
  Bytes out;
  out.reserve(access_unit.size());
  for (const ByteSpan unit : split_at_start_codes(access_unit)) {
    GstH264NalUnit nal{};
    gst_h264_parser_identify_nalu_unchecked(parser_.get(), unit.data(), 0, unit.size(), &nal);
    if (nal.type == GST_H264_NAL_SLICE || nal.type == GST_H264_NAL_SLICE_IDR) {
      append_slice(out, unit, nal);
      continue;
    }
    if (nal.type == GST_H264_NAL_SPS || nal.type == GST_H264_NAL_PPS)
      gst_h264_parser_parse_nal(parser_.get(), &nal);
    append(out, unit);
  }
  return out;
}

void H264Renumbering::append_slice(Bytes& out, ByteSpan unit, GstH264NalUnit& nal) {
  GstH264SliceHdr slice;
  if (gst_h264_parser_parse_slice_hdr(parser_.get(), &nal, &slice, TRUE, TRUE) !=
      GST_H264_PARSER_OK)
    return append(out, unit);
  const unsigned mask = slice.pps->sequence->max_frame_num - 1;
  if (slice.first_mb_in_slice == 0) {
    if (std::exchange(restarts_, resets_references(slice)) || nal.idr_pic_flag)
      shift_ = previous_ = 0;
    const unsigned step = (slice.frame_num + shift_ - previous_) & mask;
    const bool is_intra = GST_H264_IS_I_SLICE(&slice);
    // Where a stream allows gaps, later pictures count them when they name a reference.
    const bool follows_jump =
        is_intra && step > 1 && !slice.pps->sequence->gaps_in_frame_num_value_allowed_flag;
    // Intra refresh needs something to refer to at its start, and a gap of one frame does no harm.
    if (previous_ == G_MAXUINT || follows_jump) shift_ += (is_intra ? 1 : 2) - step;
    previous_ = (slice.frame_num + shift_) & mask;
  }
  if ((shift_ & mask) == 0) return append(out, unit);

  Bytes rbsp = without_emulation_prevention(unit.subspan(kStartCodeSize + 1));
  const unsigned number = slice.frame_num + shift_;
  size_t position = frame_num_position(slice);
  for (unsigned bit = (mask + 1) / 2; bit > 0; bit /= 2, ++position) {
    const auto place = static_cast<uint8_t>(0x80 >> position % 8);
    uint8_t& byte = rbsp.at(position / 8);
    byte = (number & bit) != 0 ? byte | place : byte & ~place;
  }
  // These zeros belong to the next start code.
  while (!rbsp.empty() && rbsp.back() == 0) rbsp.pop_back();
  append(out, h264_nal_unit(nal.type, nal.ref_idc, rbsp));
}

}  // namespace gstgpu
