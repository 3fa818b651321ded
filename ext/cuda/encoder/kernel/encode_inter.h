// Encodes the inter macroblocks: prediction, residual, reconstruction and mvds.
#pragma once

#include "inter_prediction.h"
#include "mb_store.h"

namespace gstgpu::cudaenc {

// A unit is a macroblock. All mvs are final by now, so mvds and skips are exact.
struct EncodeInter {
  struct Shared {
    MbBuffers buffers;
    alignas(16) int16_t levels_4x4[kLumaSamples];
    Macroblock mb;
    MvContext context;
    MbMotion motion;
  };

  // Quantises the residual and chooses the transform size. Returns the RD cost.
  static GST_GPU_DEVICE int quantise_residual(const Job& job, int qp, Distortion cost,
                                              Shared& shared) {
    MbBuffers& buffers = shared.buffers;
    for (const int lane : EachLane()) {
      for (int i = 4 * lane; i < kMbSamples; i += 4 * kWarpSize)
        write(buffers.levels.at + i, Words<2>{});
    }
    if (is_luma_worth_coding(job, cost)) {
      int cost_8x8 = kInfiniteCost;
      int cost_4x4 = kInfiniteCost;
      if (job.seq.transform_8x8)
        cost_8x8 = quantise_luma(buffers, quantiser_of<8>(qp), rate_costs_of<8>(false), false,
                                 buffers.levels.at);
      if (!job.seq.transform_8x8 || job.tools.transform_decision) {
        cost_4x4 = quantise_luma(buffers, quantiser_of<4>(qp), rate_costs_of<4>(false), false,
                                 shared.levels_4x4);
      }
      if (cost_4x4 < cost_8x8)
        warp_copy<sizeof(shared.levels_4x4)>(&buffers.levels, shared.levels_4x4);
      in_one_lane([&] { shared.mb.transform_8x8 = cost_8x8 <= cost_4x4; });
      cost.luma = min(cost_8x8, cost_4x4);
    }
    if (is_chroma_worth_coding(cost))
      cost.chroma = quantise_chroma(buffers, quantiser_of<4>(chroma_qp_of(job, qp)), false);
    return cost.total();
  }

  // Reconstructs the macroblock. Returns false if a decoder's 16 bits would overflow.
  static GST_GPU_DEVICE bool add_residual(const Job& job, MbBuffers& buffers, int qp,
                                          bool transform_8x8, int cbp) {
    bool in_range = true;
    if ((cbp & 15) != 0) {
      in_range = transform_8x8 ? reconstruct_luma(buffers, quantiser_of<8>(qp), false)
                               : reconstruct_luma(buffers, quantiser_of<4>(qp), false);
    }
    if (cbp > 15) in_range &= reconstruct_chroma(buffers, quantiser_of<4>(chroma_qp_of(job, qp)));
    return in_range;
  }

  // Sets the type and the mvds. Motion that direct prediction gives is always signalled so.
  static GST_GPU_DEVICE void describe_motion(const Job& job, bool skips, Shared& shared) {
    const MbMotion& motion = shared.motion;
    const MvContext& context = shared.context;
    Macroblock& mb = shared.mb;
    const bool is_b = job.is_b_picture();
    const MbType type = skips                            ? kSkip
                        : is_b && motion == context.skip ? kDirect
                                                         : partition_of(motion);
    for (const int lane : EachLane()) {
      if (lane == 0) mb.type = type;
      if (lane >= 8 || type > k8x8) continue;
      const int quadrant = lane % 4;
      const int list = lane / 4;
      const MvPair pair = motion.at[quadrant];
      if (is_b && type == k8x8 && pair == context.skip.at[quadrant]) continue;
      if (list == 0) mb.lists[quadrant] = lists_of(pair);
      if (const Mv mv = pair[list]; is_mv(mv))
        mb.mvd[list][quadrant] =
            mv - predict_mv(context.neighbours, motion, type, quadrant, list, ref_of(mv));
    }
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    if (!job.slot.state->needs_coding) return;
    const MbMotion& motion = shared.motion;
    warp_copy<sizeof(MbMotion)>(&shared.motion, &job.motion_in()[unit]);
    const bool inter = is_inter(motion);
    in_one_lane([&] { job.scratch.mb_done[unit] = {int{inter}, int{inter}}; });
    if (!inter) return;

    const MbPos pos = mb_pos_of(job, unit);
    MbBuffers& buffers = shared.buffers;
    Macroblock& mb = shared.mb;
    load(shared.context, job, pos);
    const bool may_skip = motion == shared.context.skip;
    // Mode decision may have found already that a residual does not pay.
    if (may_skip && job.notes(job.pass.field_in)[unit].is_skip) {
      if (job.pic.is_reconstructed) predict_macroblock(job, pos, motion, buffers.recon);
      in_one_lane([&] {
        mb = {};
        mb.type = kSkip;
      });
      return store_macroblock(job, unit, buffers, mb, {}, qp_of(job, unit), 0);
    }

    load(buffers, job, unit);
    const int header = group_sum<4>(per_lane([&](int lane) {
                         return header_cost_of(job, shared.context, motion, lane % 4);
                       })).of(0);

    LevelSummary summary{};
    int qp = qp_of(job, unit);
    GST_GPU_LOOP
    for (;; qp = next_qp_to_try(job, qp, summary.fits)) {
      in_one_lane([&] { mb = {}; });
      predict_macroblock(job, pos, motion, buffers.recon);
      const Distortion no_residual = distortion_of(job, buffers, qp);
      summary = {};
      if (!is_luma_worth_coding(job, no_residual) && !is_chroma_worth_coding(no_residual)) break;
      const int coded = quantise_residual(job, qp, no_residual, shared) + residual_header_cost(job);
      if (no_residual.total() <= coded + (may_skip ? header : 0)) break;
      summary = summarise_levels(buffers.levels, job.seq.cabac, mb);
      if (summary.fits && add_residual(job, buffers, qp, mb.transform_8x8, summary.cbp)) break;
    }

    describe_motion(job, may_skip && summary.cbp == 0, shared);
    if ((summary.cbp & 15) == 0) in_one_lane([&] { mb.transform_8x8 = false; });
    store_macroblock(job, unit, buffers, mb, summary, qp, header / kBitCost + 2);
  }
};

}  // namespace gstgpu::cudaenc
