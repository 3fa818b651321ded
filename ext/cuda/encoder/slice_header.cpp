// The slice header of H.264.
#include "gst/gpu/headers/h264_picture.h"
#include "slice_headers.h"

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

}  // namespace

// Writes slice_header() (7.3.3).
BitWriter slice_header(const H264Headers& headers, const PlannedPicture& picture, const Job& job,
                       int slice) {
  const PictureResult& result = *job.slot.host.result;
  const H264Picture syntax = h264_picture(picture, headers);
  const bool is_b = picture.type == PictureType::B;
  BitWriter out;
  out.ue(start_of(job, slice).macroblock);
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

}  // namespace gstgpu::cudaenc
