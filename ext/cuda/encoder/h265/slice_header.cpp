// The slice header of H.265.
#include "../slice_headers.h"
#include "gst/gpu/headers/h265_picture.h"

namespace gstgpu::cudaenc {
namespace {

// Writes st_ref_pic_set() (7.3.7).
void write_rps(const H265ShortTermRps& rps, BitWriter& out) {
  out.ue(rps.negative.size());
  out.ue(rps.positive.size());
  for (const auto& entries : {rps.negative, rps.positive}) {
    for (const H265ShortTermRps::Entry& entry : entries) {
      out.ue(entry.delta_poc_minus1);
      out.flag(entry.used_by_curr_pic);
    }
  }
}

// Writes pred_weight_table() (7.3.6.3).
void write_weight_table(const References& refs, BitWriter& out) {
  out.ue(refs.has_fade ? kLog2UnitWeight : 0);
  out.se(0);  // delta_chroma_log2_weight_denom
  for (int i = 0; i < 2 * refs.count; ++i) out.flag(refs.has_fade && i % refs.count == 0);
  for (int plane = 0; plane < 3 && refs.has_fade; ++plane) {
    const Weight weight = refs.fade.planes[plane];
    out.se(weight.scale - kUnitWeight);
    // A chroma offset is relative to the one that keeps grey grey.
    out.se(weight.offset - (plane == 0 ? 0 : 128 - 128 * weight.scale / kUnitWeight));
  }
}

void write_prediction(const H265Headers& headers, const References& refs, BitWriter& out) {
  const bool is_b = refs.lists == 2;
  const bool overrides = refs.count != headers.num_ref_idx_l0_default_active;
  out.flag(overrides);
  if (overrides) out.ue(refs.count - 1);
  if (overrides && is_b) out.ue(0);
  if (is_b) out.flag(false);  // mvd_l1_zero_flag
  if (headers.sps_temporal_mvp_enabled_flag) {
    if (is_b) out.flag(false);               // collocated_from_l0_flag
    if (!is_b && refs.count > 1) out.ue(0);  // collocated_ref_idx
  }
  if (!is_b && headers.weighted_pred_flag) write_weight_table(refs, out);
  out.ue(5 - h265::kMergeCandidates);
}

}  // namespace

// Writes slice_segment_header() (7.3.6.1).
BitWriter slice_header(const H265Headers& headers, const PlannedPicture& picture, const Job& job,
                       int slice) {
  const PictureResult& result = *job.slot.host.result;
  const SlicedGrid grid = ctu_grid_of(job.seq);
  const bool idr = picture.type == PictureType::Idr;
  BitWriter out;
  out.flag(slice == 0);
  if (idr) out.flag(false);  // no_output_of_prior_pics_flag
  out.ue(headers.pps_pic_parameter_set_id);
  if (slice > 0)
    out.bits(int64_t{grid.first_row_of(slice)} * grid.width,
             static_cast<int>(std::bit_width(grid.size() - 1U)));
  out.ue(result.intra ? 2 : picture.type == PictureType::B ? 0 : 1);
  if (!idr) {
    out.bits(picture.poc, headers.log2_max_pic_order_cnt_lsb);
    out.flag(false);  // short_term_ref_pic_set_sps_flag
    write_rps(h265_short_term_rps(picture), out);
    if (headers.sps_temporal_mvp_enabled_flag) out.flag(true);
  }
  out.bits(job.pic.has_sao ? 0b11 : 0, 2);
  if (!result.intra) write_prediction(headers, job.refs, out);
  out.se(result.qp - headers.init_qp);
  out.flag(true);  // slice_loop_filter_across_slices_enabled_flag
  out.trailing_bits();
  return out;
}

}  // namespace gstgpu::cudaenc
