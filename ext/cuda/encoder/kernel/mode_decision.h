// Mode decision: chooses each macroblock's motion, or intra, by RD cost.
#pragma once

#include "inter_prediction.h"
#include "mv_dependents.h"
#include "residual.h"

namespace gstgpu::cudaenc {

// The cost of an mv, and whether the macroblock can be skipped, depend on the neighbours'
// decisions. A serial encoder knows those. Here all macroblocks decide at once, and decide again in
// each pass with the neighbours' decisions of the pass before, which approaches the serial result.
//
// In the first pass, a unit is a macroblock. In later passes, the two colours of a chequerboard
// take turns, which is as good, and a unit is a horizontal pair of macroblocks.
struct DecideModes {
  struct Shared {
    MbBuffers buffers;
    MbAnalysis analysis;
    MvContext context;
    MvDependents dependents;
    // The previous pass's choice, and a candidate that is about to be added.
    MbMotion current;
    MbMotion proposal;
  };

  // Finds a candidate's RD costs by transforming and quantising its residual.
  static GST_GPU_DEVICE void evaluate(const Job& job, const MbPos& pos, int candidate,
                                      Shared& shared) {
    MbBuffers& buffers = shared.buffers;
    MbAnalysis& analysis = shared.analysis;
    const int qp = qp_of(job, pos.index);
    const int lowest = warp_min([&](int lane) { return analysis.no_residual_cost[lane % kCandidates]; });
    predict_macroblock(job, pos, analysis.candidates[candidate], buffers.recon);
    const Distortion distortion = distortion_of(job, buffers, qp);
    // A residual does not make up for a prediction that is much worse than another.
    const bool has_chance = distortion.total() < lowest + lowest / 16 * TUNE(prune_rel, 8) + TUNE(prune_bits, 16) * kBitCost;
    Distortion coded = distortion;
    if (has_chance && is_worth_coding(distortion, false)) {
      coded.luma =
          job.seq.transform_8x8
              ? quantise_luma(buffers, quantiser_of<8>(qp), rate_costs_of<8>(false), false, nullptr)
              : quantise_luma(buffers, quantiser_of<4>(qp), rate_costs_of<4>(false), false, nullptr);
    }
    if (has_chance && is_worth_coding(distortion, true))
      coded.chroma = quantise_chroma(buffers, quantiser_of<4>(chroma_qp_of(job, qp)), false);
    in_one_lane([&] {
      analysis.no_residual_cost[candidate] = distortion.total();
      analysis.coded_cost[candidate] = min(coded.total() + residual_header_cost(job), distortion.total());
    });
  }

  // Adds the proposal to the candidates unless it is there or not allowed. It replaces the one that
  // costs most, but neither the current choice nor the motion of a skip.
  static GST_GPU_DEVICE void propose(const Job& job, const MbPos& pos, Shared& shared) {
    MbAnalysis& analysis = shared.analysis;
    const auto candidates_equal_to = [&](const MbMotion& motion) {
      const uint32_t same = ballot([&](int lane) {
        return analysis.candidates[lane / 4].at[lane % 4] == motion.at[lane % 4];
      });
      return same & same >> 1 & same >> 2 & same >> 3 & 0x11111111;
    };
    if (candidates_equal_to(shared.proposal) != 0) return;
    if (ballot([&](int lane) {
          const MvPair pair = shared.proposal.at[lane % 4];
          const Mv mv = pair[lane / 4 % 2];
          return lists_of(pair) == 0 ||
                 (is_mv(mv) && (y_of(mv) > max_mv_y_of(job, pos) || y_of(mv) < -job.seq.max_mv_y ||
                                magnitude(x_of(mv)) > kMaxMvX));
        }) != 0)
      return;
    const uint32_t kept = candidates_equal_to(shared.current) | candidates_equal_to(shared.context.skip);
    const int worst = -warp_min([&](int lane) {
      const int candidate = lane / 4;
      const int cost = analysis.coded_cost[candidate];
      const bool is_new = is_inter(analysis.candidates[candidate]) && cost == kInfiniteCost;
      return is_new || bit(kept, lane & ~3) != 0 ? 0 : -(min(cost, kInfiniteCost / 2) * kCandidates + candidate);
    }) % kCandidates;
    for (const int lane : EachLane()) {
      if (lane < 4) analysis.candidates[worst].at[lane] = shared.proposal.at[lane];
      if (lane == 0) analysis.coded_cost[worst] = analysis.no_residual_cost[worst] = kInfiniteCost;
    }
  }

  // Returns a quadrant's motion in the macroblock's exploration with this number, from 0. The
  // explorations try the mvps, the four nearest neighbours' motion, and then small steps.
  static GST_GPU_DEVICE MvPair exploration(const Job& job, int number,
                                           int quadrant, const Shared& shared) {
    constexpr int kBorrowed = 5;
    const int step = number % (kBorrowed + 4 * job.refs.lists) - kBorrowed;
    const MvPair own = shared.current.at[step < 0 ? 0 : quadrant];
    const auto changed = [&](auto change) {
      return MvPair{{is_mv(own[0]) ? change(0) : own[0], is_mv(own[1]) ? change(1) : own[1]}};
    };
    if (step >= 0) {
      const int move = step % 2 == 0 ? 1 : -1;
      return changed([&](int list) {
        if (list != step / 4) return own[list];
        return make_mv(x_of(own[list]) + (bit(step, 1) == 0 ? move : 0),
                       y_of(own[list]) + (bit(step, 1) == 0 ? 0 : move), ref_of(own[list]));
      });
    }
    switch (step + kBorrowed) {
      case 0:
        return changed([&](int list) {
          return median_prediction(triple_16x16(shared.context.neighbours, list), ref_of(own[list]));
        });
      case 1: return shared.dependents.pairs[0][3];
      case 2: return shared.dependents.pairs[1][3];
      case 3: return shared.context.neighbours.left[0];
      default: return shared.context.neighbours.top[1];
    }
  }

  // Adds the motion of a skip and this pass's explorations, and evaluates all that is new.
  static GST_GPU_DEVICE void update_candidates(const Job& job, const MbPos& pos, Shared& shared) {
    MbAnalysis& analysis = shared.analysis;
    const int explorations = job.pass.number > 1 ? job.tools.explorations : 0;
    GST_GPU_LOOP
    for (int i = -1; i < explorations; ++i) {
      const int number = (job.pass.number / 2 - 1) * explorations + i + TUNE(explore_first, 0);
      for (const int lane : EachLane()) {
        if (lane >= 4) continue;
        shared.proposal.at[lane] =
            i < 0 ? shared.context.skip.at[lane] : exploration(job, number, lane, shared);
      }
      propose(job, pos, shared);
    }
    uint32_t unevaluated = ballot([&](int lane) {
      return lane < kCandidates && is_inter(analysis.candidates[lane]) &&
             analysis.coded_cost[lane] == kInfiniteCost;
    });
    if (unevaluated == 0) return;
    load(shared.buffers, job, pos.index);
    GST_GPU_LOOP
    for (; unevaluated != 0; unevaluated &= unevaluated - 1)
      evaluate(job, pos, bottom_bit(unevaluated), shared);
    warp_copy<sizeof(MbAnalysis)>(&job.scratch.analyses[pos.index], &analysis);
  }

  static GST_GPU_DEVICE void leave(const Job& job, int index, const MbMotion& motion,
                                   int skip_gain) {
    for (const int lane : EachLane()) {
      if (lane < 4) job.motion_out()[index].at[lane] = motion.at[lane];
      if (lane == 0) job.skip_gains(job.pass.field_out)[index] = min(skip_gain, UINT16_MAX);
    }
  }
  static GST_GPU_DEVICE void leave_intra(const Job& job, int index) {
    in_one_lane([&] {
      job.motion_out()[index] = intra_motion();
      job.skip_gains(job.pass.field_out)[index] = 0;
    });
  }

  static GST_GPU_DEVICE void decide(const Job& job, const MbPos& pos, Shared& shared) {
    if (must_be_intra(job, pos)) return leave_intra(job, pos.index);
    const MbAnalysis& analysis = shared.analysis;
    warp_copy<sizeof(MbAnalysis)>(&shared.analysis, &job.scratch.analyses[pos.index]);
    warp_copy<sizeof(MbMotion)>(&shared.current, &job.motion_in()[pos.index]);
    shared.dependents.load(job, pos);
    load(shared.context, job, pos);
    update_candidates(job, pos, shared);

    // Four lanes share a candidate: each takes a quadrant's header, and three a dependent.
    const Lanes<int> headers = group_sum<4>(per_lane([&](int lane) {
      return header_cost_of(job, shared.context, analysis.candidates[lane / 4], lane % 4);
    }));
    const Lanes<int> others = group_sum<4>(per_lane([&](int lane) {
      return lane % 4 < MvDependents::kCount
                 ? shared.dependents.cost_of(job, lane % 4, analysis.candidates[lane / 4])
                 : 0;
    }));
    const Lanes<int> costs = per_lane([&](int lane) {
      const MbMotion& motion = analysis.candidates[lane / 4];
      const int coded = analysis.coded_cost[lane / 4] + headers[lane];
      // A difference from the neighbours on the right and below makes it harder for all to agree.
      const int differences = int{motion.at[1] != shared.dependents.pairs[0][3]} +
                              int{motion.at[2] != shared.dependents.pairs[1][3]};
      return min(motion == shared.context.skip ? min(coded, analysis.no_residual_cost[lane / 4]) : coded, kInfiniteCost / 2) +
             others[lane] + differences * (job.is_b_picture() ? TUNE(b_differ, 8) : TUNE(p_differ, 8));
    });
    const int best = warp_min([&](int lane) { return costs[lane] * kCandidates + lane / 4; });
    if (analysis.intra_cost + others.of(4 * (best % kCandidates)) * TUNE(intra_others, 8) / 16 < best / kCandidates)
      return leave_intra(job, pos.index);

    const int chosen = best % kCandidates;
    const int residual_gain = analysis.no_residual_cost[chosen] - analysis.coded_cost[chosen];
    const bool is_whole = partition_of(analysis.candidates[chosen]) == k16x16;
    const int skip_gain = job.is_b_picture() ? max(TUNE(b_gain, 112) - residual_gain, TUNE(b_gain_min, 48))
                                             : max(TUNE(p_gain, 76) - residual_gain, 0);
    leave(job, pos.index, analysis.candidates[chosen], is_whole ? skip_gain : 0);
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const int units_per_row = job.pass.number == 1 ? job.seq.mb_width : (job.seq.mb_width + 1) / 2;
    const int y = unit / units_per_row;
    int x = unit % units_per_row;
    if (job.pass.number > 1) {
      x = 2 * x + (y + job.pass.number + 1) % 2;
      const int unchanged = y * job.seq.mb_width + (x ^ 1);
      if ((x ^ 1) < job.seq.mb_width)
        leave(job, unchanged, job.motion_in()[unchanged], job.skip_gains(job.pass.field_in)[unchanged]);
    }
    if (x < job.seq.mb_width) decide(job, mb_pos_at(job, x, y), shared);
  }
};

}  // namespace gstgpu::cudaenc
