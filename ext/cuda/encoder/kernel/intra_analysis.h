// Intra analysis: chooses each macroblock's intra type and estimates its RD cost.
#pragma once

#include "intra_prediction.h"
#include "residual.h"

namespace gstgpu::cudaenc {

// It predicts from source samples in place of the reconstruction, so no macroblock waits for
// another. A unit is a macroblock.
struct AnalyseIntra {
  struct Shared {
    MbBuffers buffers;
    IntraNxN nxn;
    Macroblock mb;
  };

  // Intra 4x4 is tried only if the best RD cost so far exceeds this many bits.
  static constexpr int kMinBitsForI4x4 = 100;
  // From this QP on, inter macroblocks can afford so little residual that they decay where motion
  // does not explain the change. An intra macroblock is the cheapest repair, so it is held back
  // less.
  static constexpr int kMinCoarseQp = 46;
  static constexpr int kMinBitsToTryWhenCoarse = 10;

  // Finds the best mode for 16x16 luma or for 8x8 chroma. Returns `SATD cost * 4 + mode`.
  template <int kSize>
  static GST_GPU_DEVICE int best_mode(const MbPos& pos, int lambda, const Shared& shared) {
    constexpr int kLanes = kSize == 16 ? 16 : 8;
    int best = INT_MAX;
    GST_GPU_LOOP
    for (int first = 0; first < 4; first += kWarpSize / kLanes) {
      const Lanes<int> satds = group_sum<kLanes>(per_lane([&](int lane) {
        const int block = lane % kLanes + (kSize == 16 ? 0 : kLumaBlocks);
        return satd(
            satd_target(read_block(shared.buffers.source, block)),
            predict_intra_block<kSize>(shared.nxn.edges, pos, first + lane / kLanes, block));
      }));
      best = min(best, warp_min([&](int lane) {
                   const int mode = first + lane / kLanes;
                   const int bits = kSize == 8 && mode != kDc ? 3 : 0;
                   return is_mode_available(pos, mode)
                              ? (kBitCost * satds[lane] + bits * lambda) * 4 + mode
                              : INT_MAX;
                 }));
    }
    return best;
  }

  // Returns the RD cost of luma as Intra 4x4 or Intra 8x8.
  template <int N>
  static GST_GPU_DEVICE int cost_of_nxn(const Job& job, const MbPos& pos, int qp, Shared& shared) {
    MbBuffers& buffers = shared.buffers;
    int unpredicted_modes = 0;
    GST_GPU_LOOP
    for (int step = 0; step < IntraNxN::kSteps<N>; ++step) {
      unpredicted_modes +=
          shared.nxn.predict<N>(job, pos, step, lambda_of(qp, buffers.price), buffers.source,
                                buffers.source, buffers.recon, shared.mb);
    }
    const int cost = quantise_luma(buffers, quantiser_of<N>(qp), rate_costs_of<N>(true), false,
                                   buffers.levels.at);
    // Predicting from the source underestimates the cost, and more so for smaller blocks.
    return cost + cost / (N * N) + 3 * kBitCost * unpredicted_modes +
           kLumaSamples / (N * N) * kBitCost;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    MbAnalysis& analysis = job.scratch.analyses[unit];
    const MbPos pos = mb_pos_of(job, unit);
    const bool forced = must_be_intra(job, pos);
    const int qp = qp_of(job, unit);
    const int excess_qp = excess_qp_of(job, unit);
    const int lambda = lambda_of(qp, price_of(job, unit, excess_qp));
    const bool coarse = qp >= kMinCoarseQp;
    // Adjacent intra macroblocks must be encoded one after the other. Penalising intra along the
    // lines of a grid keeps such chains short.
    const Tools& tools = job.tools;
    const bool on_grid =
        !coarse && tools.intra_grid > 0 &&
        ((pos.x + 1) % tools.intra_grid == 0 || (pos.y + 1) % (tools.intra_grid / 2) == 0);
    const int inter_cost = forced    ? kInfiniteCost
                           : on_grid ? analysis.search_cost / 2
                                     : analysis.search_cost;
    in_one_lane([&] { analysis.intra_cost = kInfiniteCost; });
    if (inter_cost < (coarse ? kMinBitsToTryWhenCoarse : tools.min_bits_to_try_intra) * lambda)
      return;
    // Intra would replace fine texture with its flat mean.
    if (excess_qp > 0 && !forced && looks_like_noise(job, unit)) return;

    MbBuffers& buffers = shared.buffers;
    IntraNxN& nxn = shared.nxn;
    load(buffers, job, unit);
    nxn.load_neighbours(job, pos, job.source, nullptr);
    const int best_16x16 = best_mode<16>(pos, lambda, shared);
    if (best_16x16 / 4 > inter_cost + inter_cost / 16 * tools.intra_margin) return;

    predict_luma_16x16(nxn.edges, pos, best_16x16 % 4, buffers.recon);
    MbType type = kI16x16;
    int cost = quantise_luma_16x16(buffers, quantiser_of<4>(qp));
    warp_copy<sizeof(Taps)>(&nxn.taps, &kTaps);
    const auto consider = [&](MbType other, int other_cost) {
      if (other_cost < cost) type = other;
      cost = min(cost, other_cost);
    };
    if (job.seq.transform_8x8) consider(kI8x8, cost_of_nxn<8>(job, pos, qp, shared));
    if ((forced ? tools.i4x4_when_forced : tools.i4x4) && cost > kMinBitsForI4x4 * kBitCost)
      consider(kI4x4, cost_of_nxn<4>(job, pos, qp, shared));

    const int chroma_mode = best_mode<8>(pos, lambda, shared) % 4;
    if (!forced) {
      predict_chroma(nxn.edges, pos, chroma_mode, buffers.recon);
      cost += quantise_chroma(buffers, quantiser_of<4>(chroma_qp_of(job, qp)), true);
    }
    // The reconstructed neighbours will predict worse than the source does, and an intra macroblock
    // gives its neighbours no mv to predict from.
    cost += coarse               ? cost / 4 + 12 * kBitCost
            : job.is_b_picture() ? cost * 3 / 8 + 32 * kBitCost
                                 : cost / 4 + cost / 32 + 18 * kBitCost;
    in_one_lane([&] {
      analysis.intra_cost = on_grid ? cost + cost / 2 : cost;
      analysis.intra_type = type;
      analysis.i16x16_mode = best_16x16 % 4;
      analysis.chroma_mode = chroma_mode;
    });
  }
};

}  // namespace gstgpu::cudaenc
