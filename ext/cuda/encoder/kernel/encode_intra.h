// Encodes the intra macroblocks, after the inter ones.
#pragma once

#include "intra_prediction.h"
#include "mb_store.h"
#include "mv_prediction.h"

namespace gstgpu::cudaenc {

// This is the only serial stage: a macroblock waits for the intra neighbours that it predicts from.
// A unit is a macroblock, and units are ordered by wavefront (see SlicedGrid).
struct EncodeIntra {
  struct Shared {
    MbBuffers buffers;
    IntraNxN nxn;
    Macroblock mb;
    // Waiting empties the L1 cache, so the tables are first copied here. The second 4x4 table is
    // for chroma.
    Scales<8> scales_8x8;
    Scales<4> scales_4x4[2];
  };

  template <int N>
  static GST_GPU_DEVICE Quantiser<N> copy_quantiser(Scales<N>& copy, int qp) {
    warp_copy<sizeof(copy)>(&copy, quantiser_of<N>(qp).scales);
    return {&copy, qp / 6};
  }

  // Predicts, quantises and reconstructs luma block by block. Returns false if a decoder's 16 bits
  // would overflow.
  template <int N>
  static GST_GPU_DEVICE bool encode_nxn(const Job& job, const MbPos& pos,
                                        const Quantiser<N>& quantiser, int lambda, Shared& shared) {
    MbBuffers& buffers = shared.buffers;
    bool in_range = true;
    GST_GPU_LOOP
    for (int step = 0; step < IntraNxN::kSteps<N>; ++step) {
      shared.nxn.predict<N>(job, pos, step, lambda, buffers.source, buffers.recon, buffers.recon,
                            shared.mb);
      const LaneBlocks blocks =
          per_lane([&](int lane) { return IntraNxN::block_of<N>(step, lane / N); });
      quantise_blocks<N, N>(buffers, blocks, quantiser, rate_costs_of<N>(true), false,
                            buffers.levels.at);
      in_range &= reconstruct(buffers, blocks, quantiser, false);
    }
    return in_range;
  }

  static GST_GPU_DEVICE void wait_for_neighbours(const Job& job, const MbPos& pos, bool chroma,
                                                 bool top_right) {
    const bool arrived = wait_for_flags(per_lane([&](int lane) -> const int* {
      const bool needed = lane == 0   ? pos.has_left
                          : lane == 1 ? pos.has_left && pos.has_top
                          : lane == 2 ? pos.has_top
                                      : lane == 3 && pos.has_top_right && top_right;
      if (!needed) return nullptr;
      const MbDone& done =
          job.scratch.mb_done[pos.index + (lane == 0 ? -1 : lane - 2 - job.seq.mb_width)];
      return chroma ? &done.chroma : &done.luma;
    }));
    if (!arrived) in_one_lane([&] { job.slot.state->stalled = true; });
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    MbPos pos{};
    if (!find_in_wavefronts(job, unit, pos) || !job.slot.state->needs_coding) return;
    if (is_inter(job.motion_in()[pos.index])) return;

    const MbAnalysis& analysis = job.scratch.analyses[pos.index];
    const MbType type = analysis.intra_type;
    const int i16x16_mode = analysis.i16x16_mode;
    const int chroma_mode = analysis.chroma_mode;
    const bool reads_top_right = type == kI4x4 || (type == kI8x8 && !avoids_top_right(job));
    MbBuffers& buffers = shared.buffers;
    IntraNxN& nxn = shared.nxn;
    Macroblock& mb = shared.mb;
    load(buffers, job, pos.index, true);
    warp_copy<sizeof(Taps)>(&nxn.taps, &kTaps);
    in_one_lane([&] {
      mb = {};
      mb.type = type;
      mb.transform_8x8 = type == kI8x8;
      mb.i16x16_mode = i16x16_mode;
      mb.chroma_mode = chroma_mode_code(chroma_mode);
    });

    const bool is_trial = job.pass.trials_left > 0;
    const uint8_t* neighbours = is_trial ? job.source : job.scratch.unfiltered;
    uint8_t* unfiltered = mb_samples_of(job.scratch.unfiltered, pos.index);
    MbDone& done = job.scratch.mb_done[pos.index];
    LevelSummary summary{};
    int qp = qp_of(job, pos.index);
    GST_GPU_LOOP
    for (;; qp = next_qp_to_try(job, qp, summary.fits)) {
      const Quantiser<8> luma_8x8 = copy_quantiser(shared.scales_8x8, qp);
      const Quantiser<4> luma_4x4 = copy_quantiser(shared.scales_4x4[0], qp);
      const Quantiser<4> chroma = copy_quantiser(shared.scales_4x4[1], chroma_qp_of(job, qp));
      // Chroma has shorter steps, so in an eager attempt it runs ahead and delays no luma.
      if (!is_trial) wait_for_neighbours(job, pos, true, false);
      load(nxn.edges, job, pos, neighbours);
      predict_chroma(nxn.edges, pos, chroma_mode, buffers.recon);
      quantise_chroma(buffers, chroma, true);
      bool in_range = reconstruct_chroma(buffers, chroma);
      if (job.pass.is_eager) {
        warp_copy<kMbSamples - kLumaSamples>(unfiltered + kLumaSamples,
                                             buffers.recon + kLumaSamples);
        set_flag(&done.chroma);
      }

      if (!is_trial) wait_for_neighbours(job, pos, false, reads_top_right);
      nxn.load_neighbours(job, pos, neighbours, is_trial ? nullptr : job.slot.macroblocks);
      if (type == kI16x16) {
        predict_luma_16x16(nxn.edges, pos, i16x16_mode, buffers.recon);
        quantise_luma_16x16(buffers, luma_4x4);
        in_range &= reconstruct_luma_16x16(buffers, luma_4x4);
      } else {
        const int lambda = lambda_of(qp, buffers.price);
        in_range &= type == kI8x8 ? encode_nxn(job, pos, luma_8x8, lambda, shared)
                                  : encode_nxn(job, pos, luma_4x4, lambda, shared);
      }
      if (job.pass.is_eager) {
        warp_copy<kLumaSamples>(unfiltered, buffers.recon);
        warp_copy<sizeof(Macroblock)>(&job.slot.macroblocks[pos.index], &mb);
        set_flag(&done.luma);
      }

      summary = summarise_levels(buffers.levels, job.seq.cabac, mb);
      if (summary.fits && in_range) break;
      if (job.pass.is_eager) return in_one_lane([&] { job.slot.state->is_invalid = true; });
    }
    const int header_bits = type == kI16x16 ? 8 : type == kI8x8 ? 18 : 45;
    store_macroblock(job, pos.index, buffers, mb, summary, qp, header_bits);
    if (job.pass.is_eager) return;
    set_flag(&done.luma);
    set_flag(&done.chroma);
  }
};

}  // namespace gstgpu::cudaenc
