#include "access_unit.h"

#include <cmath>

#include "gst/gpu/core/error.h"
#include "gst/gpu/encoder/settings.h"
#include "gst/gpu/headers/bit_writer.h"
#include "gst/gpu/headers/h264_picture.h"
#include "gst/gpu/headers/units.h"

namespace gstgpu::cudaenc {
namespace {

void write_reference_lists(const H264Headers& headers, const PlannedPicture& picture,
                           const H264Picture& syntax, BitWriter& out) {
  const bool is_b = picture.type == PictureType::B;
  const bool overrides = std::ssize(picture.list0) != headers.num_ref_idx_l0_default_active;
  out.flag(overrides);
  if (overrides) out.ue(picture.list0.size() - 1);
  if (overrides && is_b) out.ue(picture.list1.size() - 1);
  for (const auto& modifications : std::span(syntax.modifications).first(is_b ? 2 : 1)) {
    out.flag(!modifications.empty());
    for (const H264Picture::Modification& modification : modifications) {
      out.ue(modification.add ? 1 : 0);
      out.ue(modification.abs_diff_pic_num_minus1);
    }
    if (!modifications.empty()) out.ue(3);
  }
}

// Writes pred_weight_table() (7.3.3.2).
void write_weights(const References& refs, BitWriter& out) {
  for (int kind = 0; kind < 2; ++kind) out.ue(refs.has_fade ? kLog2UnitWeight : 0);
  for (int ref = 0; ref < refs.count; ++ref) {
    const bool is_weighted = refs.has_fade && ref == 0;
    for (int plane = 0; plane < 3; ++plane) {
      if (plane < 2) out.flag(is_weighted);
      if (!is_weighted) continue;
      out.se(refs.fade.planes[plane].scale);
      out.se(refs.fade.planes[plane].offset);
    }
  }
}

// Writes dec_ref_pic_marking() (7.3.3.3).
void write_marking(const PlannedPicture& picture, const H264Picture& syntax, BitWriter& out) {
  if (picture.type == PictureType::Idr) return out.bits(0, 2);
  out.flag(!syntax.unmarked.empty());
  for (const int difference : syntax.unmarked) {
    out.ue(1);
    out.ue(difference);
  }
  if (!syntax.unmarked.empty()) out.ue(0);
}

// Writes slice_header() (7.3.3).
BitWriter slice_header(const H264Headers& headers, const PlannedPicture& picture, const Job& job,
                       size_t first_macroblock) {
  const PictureResult& result = *job.slot.host.result;
  const H264Picture syntax = h264_picture(picture, headers);
  const bool is_b = picture.type == PictureType::B;
  BitWriter out;
  out.ue(first_macroblock);
  out.ue(result.intra ? 7 : is_b ? 6 : 5);
  out.ue(headers.pic_parameter_set_id);
  out.bits(frame_num_of(picture, headers), headers.log2_max_frame_num);
  if (picture.type == PictureType::Idr) out.ue(syntax.idr_pic_id);
  if (headers.pic_order_cnt_type == 0)
    out.bits(h264_poc(picture), headers.log2_max_pic_order_cnt_lsb);
  if (is_b) out.flag(true);  // direct_spatial_mv_pred_flag
  if (!result.intra) write_reference_lists(headers, picture, syntax, out);
  if (!result.intra && !is_b && headers.weighted_pred_flag) write_weights(job.refs, out);
  if (picture.is_reference) write_marking(picture, syntax, out);
  if (headers.entropy_coding_mode_flag && !result.intra) out.ue(0);  // cabac_init_idc
  out.se(result.qp - headers.pic_init_qp);
  for (int field = 0; field < 3; ++field) out.ue(0);  // deblocking is on, without offsets
  while (headers.entropy_coding_mode_flag && !out.is_aligned()) out.flag(true);
  return out;
}

// Returns a slice's RBSP: the header, the first `bits` bits of `data`, and the stop bit.
Bytes payload_of(const BitWriter& header, const uint8_t* data, size_t bits) {
  Bytes payload = header.bytes();
  const size_t start = header.size_in_bits() / 8;
  const size_t shift = header.size_in_bits() % 8;
  const size_t length = bits / 8 + 1;
  payload.resize(start + length + 1);
  uint8_t* next = payload.data() + start;
  if (shift == 0) {
    std::copy_n(data, length, next);
  } else {
    next[0] |= data[0] >> shift;
    for (size_t i = 1; i < length; ++i) next[i] = (data[i - 1] << 8 | data[i]) >> shift;
    next[length] = data[length - 1] << (8 - shift);
  }
  const size_t stop = header.size_in_bits() + bits;
  payload.resize(stop / 8 + 1);
  payload.back() |= 0x80 >> stop % 8;
  return payload;
}

// Returns the PSNR of Y, Cb and Cr over a range of macroblock rows, in dB.
std::array<double, 3> psnr_of(const Job& job, int first_row, int end_row) {
  const Size size = round_up({job.seq.width, job.seq.height}, {2, 2});
  const double luma_samples =
      1.0 * size.width * (std::min(16 * end_row, size.height) - 16 * first_row);
  std::array<double, 3> decibels{};
  for (size_t plane = 0; plane < 3; ++plane) {
    double error = 0;
    for (int i = first_row * job.seq.mb_width; i < end_row * job.seq.mb_width; ++i)
      error += job.slot.host.statistics[i].ssd[plane];
    decibels.at(plane) = 10 * std::log10(255.0 * 255 * luma_samples / (plane == 0 ? 1 : 4) / error);
  }
  return decibels;
}

}  // namespace

bool had_room(const Job& job) {
  for (int index = 0; index < job.seq.slices; ++index) {
    const size_t words = start_of(job, index + 1).word() - start_of(job, index).word();
    if (job.slot.host.slices[index].bits / 32 >= words) return false;
  }
  return true;
}

void write_access_unit(const H264Headers& headers, const PlannedPicture& picture, const Job& job,
                       Bytes& units) {
  const PictureResult& result = *job.slot.host.result;
  if (result.stalled) throw Error(Cause::Driver, "The GPU stalled in the middle of a picture.");
  if (!had_room(job)) throw Error(Cause::Driver, "A slice came out larger than H.264 allows.");
  const bool idr = picture.type == PictureType::Idr;
  units.clear();
  if (idr) {
    append(units, write_sps(headers));
    append(units, write_pps(headers));
  }

  if (job.pic.refresh.cycle_length > 0)
    append(units, recovery_point_sei(Codec::H264, job.pic.refresh.cycle_length - 1));

  constexpr int kStartCode = 4;
  int64_t bins = 0;
  int64_t slice_bytes = 0;
  for (int index = 0; index < job.seq.slices; ++index) {
    const SliceSize& slice = job.slot.host.slices[index];
    const SliceStart start = start_of(job, index);
    const Bytes unit = h264_nal_unit(
        idr ? 5 : 1,
        idr                    ? 3
        : picture.is_reference ? 2
                               : 0,
        payload_of(slice_header(headers, picture, job, start.macroblock),
                   reinterpret_cast<const uint8_t*>(job.slot.host.words + start.word()),
                   slice.bits));
    append(units, unit);
    bins += slice.bins;
    slice_bytes += std::ssize(unit) - kStartCode;
  }
  // Appends cabac_zero_words, which bound the bins that a decoder gets for each byte (7.4.2.10).
  for (bins -= kFreeBinsPerMb * job.seq.mb_width * job.seq.mb_height; 3 * bins > 32 * slice_bytes;
       slice_bytes += 3)
    units.insert(units.end(), {0, 0, 3});
}

encoder::PictureStatistics details_of(const Job& job, unsigned statistics) {
  encoder::PictureStatistics details;
  if ((statistics & encoder::kQpMap) != 0) {
    details.qp = {16, {job.seq.mb_width, job.seq.mb_height}, {}};
    for (int i = 0; i < job.seq.mb_width * job.seq.mb_height; ++i)
      details.qp.values.push_back(job.slot.host.statistics[i].qp);
  }
  if ((statistics & encoder::kPsnr) != 0) details.psnr = psnr_of(job, 0, job.seq.mb_height);
  for (int slice = 0; (statistics & encoder::kSlicePsnr) != 0 && slice < job.seq.slices; ++slice)
    details.slice_psnr.push_back(
        psnr_of(job, first_row_of(job, slice), first_row_of(job, slice + 1)));
  return details;
}

}  // namespace gstgpu::cudaenc
