// Mode decision for one macroblock: keeps a few candidates for its motion, each with its RD cost,
// and chooses among them and intra. decision_passes.h has the kernels that use it.
#pragma once

#include "inter_prediction.h"
#include "mv_dependents.h"
#include "residual.h"

namespace gstgpu::cudaenc {

// It lives in shared memory.
struct ModeDecision {
  MbBuffers buffers;
  MbAnalysis analysis;
  MvContext context;
  MvDependents dependents;
  // The choice so far, and a candidate that is about to be added.
  MbMotion current;
  MbMotion proposal;

  // Loads all but the context and the source samples.
  GST_GPU_DEVICE void start(const Job& job, const MbPos& pos) {
    warp_copy<sizeof(MbAnalysis)>(&analysis, &job.scratch.analyses[pos.index]);
    warp_copy<sizeof(MbMotion)>(&current, &job.motion_in()[pos.index]);
    dependents.load(job, pos);
  }
  GST_GPU_DEVICE void keep_candidates(const Job& job, const MbPos& pos) const {
    warp_copy<sizeof(MbAnalysis)>(&job.scratch.analyses[pos.index], &analysis);
  }

  // Returns the RD cost of a prediction with its residual, which is in `buffers`.
  GST_GPU_DEVICE int quantised_cost(const Job& job, int qp, Distortion cost) {
    if (is_luma_worth_coding(job, cost)) {
      cost.luma = job.seq.transform_8x8 ? quantise_luma(buffers, quantiser_of<8>(qp),
                                                        rate_costs_of<8>(false), false, nullptr)
                                        : quantise_luma(buffers, quantiser_of<4>(qp),
                                                        rate_costs_of<4>(false), false, nullptr);
    }
    if (is_chroma_worth_coding(cost))
      cost.chroma = quantise_chroma(buffers, quantiser_of<4>(chroma_qp_of(job, qp)), false);
    return cost.total() + residual_header_cost(job);
  }

  // Finds a candidate's RD costs. Unless it `quantises`, a residual is taken to gain about as much
  // as it does for the candidate that predicts best.
  GST_GPU_DEVICE void evaluate(const Job& job, const MbPos& pos, int candidate, bool quantises) {
    const int qp = qp_of(job, pos.index);
    const int closest = warp_min([&](int lane) {
      return min(analysis.no_residual_cost[lane % kCandidates], kInfiniteCost / 2) * kCandidates +
             lane % kCandidates;
    });
    const int lowest = closest / kCandidates;
    predict_macroblock(job, pos, analysis.candidates[candidate], buffers.recon);
    const Distortion distortion = distortion_of(job, buffers, qp);
    // The worst candidate must still cost less than an empty place does in choose().
    const int no_residual = min(distortion.total(), kInfiniteCost / 8);
    int coded = no_residual;
    if (quantises || lowest == kInfiniteCost / 2) {
      // A residual does not make up for a prediction that is much worse than another.
      if (no_residual < 2 * lowest + 16 * kBitCost) coded = quantised_cost(job, qp, distortion);
    } else if (const int known = analysis.coded_cost[closest % kCandidates]; known < lowest) {
      constexpr int kMaxCost = 1 << 22;
      // The slope, in 64ths, is a little less than the ratio of that candidate's two costs.
      const int share = min(known, kMaxCost) * 56 / lowest;
      coded =
          max(known + clip(no_residual - lowest, -kMaxCost, kMaxCost) * share / 64, 0) + kBitCost;
    }
    in_one_lane([&] {
      analysis.no_residual_cost[candidate] = no_residual;
      analysis.coded_cost[candidate] = min(coded, no_residual);
    });
  }

  // Adds a motion to the candidates unless it is there or not allowed. It replaces the one that
  // costs most, but neither the current choice nor the motion of a skip.
  template <typename Function>
  GST_GPU_DEVICE void propose(const Job& job, const MbPos& pos, Function motion_of_quadrant) {
    for (const int lane : EachLane()) {
      if (lane < 4) proposal.at[lane] = motion_of_quadrant(lane);
    }
    const auto candidates_equal_to = [&](const MbMotion& motion) {
      const uint32_t same = ballot([&](int lane) {
        return analysis.candidates[lane / 4].at[lane % 4] == motion.at[lane % 4];
      });
      return same & same >> 1 & same >> 2 & same >> 3 & 0x11111111;
    };
    if (candidates_equal_to(proposal) != 0) return;
    if (ballot([&](int lane) {
          const MvPair pair = proposal.at[lane % 4];
          const Mv mv = pair[lane / 4 % 2];
          return lists_of(pair) == 0 ||
                 (is_mv(mv) && (y_of(mv) > max_mv_y_of(job, pos) || y_of(mv) < -job.seq.max_mv_y ||
                                magnitude(x_of(mv)) > kMaxMvX));
        }) != 0)
      return;
    const uint32_t kept = candidates_equal_to(current) | candidates_equal_to(context.skip);
    const int worst = -warp_min([&](int lane) {
      const int candidate = lane / 4;
      const int cost = analysis.coded_cost[candidate];
      const bool is_new = is_inter(analysis.candidates[candidate]) && cost == kInfiniteCost;
      return is_new || bit(kept, lane & ~3) != 0
                 ? 0
                 : -(min(cost, kInfiniteCost / 2) * kCandidates + candidate);
    }) % kCandidates;
    for (const int lane : EachLane()) {
      if (lane < 4) analysis.candidates[worst].at[lane] = proposal.at[lane];
      if (lane == 0) analysis.coded_cost[worst] = analysis.no_residual_cost[worst] = kInfiniteCost;
    }
  }

  // Returns a quadrant's motion in the macroblock's exploration with this number, from 0. The
  // explorations try the mvps, the four nearest neighbours' motion, and then small steps.
  GST_GPU_DEVICE MvPair exploration(const Job& job, int number, int quadrant) const {
    constexpr int kBorrowed = 5;
    const int step = number % (kBorrowed + 4 * job.refs.lists) - kBorrowed;
    const MvPair own = current.at[step < 0 ? 0 : quadrant];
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
          return median_prediction(triple_16x16(context.neighbours, list), ref_of(own[list]));
        });
      case 1: return dependents.pairs[0][3];
      case 2: return dependents.pairs[1][3];
      case 3: return context.neighbours.left[0];
      default: return context.neighbours.top[1];
    }
  }

  // Returns a bit for each candidate that has no costs yet.
  GST_GPU_DEVICE uint32_t unevaluated() const {
    return ballot([&](int lane) {
      return lane < kCandidates && is_inter(analysis.candidates[lane]) &&
             analysis.coded_cost[lane] == kInfiniteCost;
    });
  }
  // It needs the source samples in `buffers`. `quantised` has a bit for each of the search's own.
  GST_GPU_DEVICE void evaluate_all(const Job& job, const MbPos& pos, uint32_t quantised) {
    GST_GPU_LOOP
    for (uint32_t rest = unevaluated(); rest != 0; rest &= rest - 1)
      evaluate(job, pos, bottom_bit(rest),
               job.tools.quantises_all || bit(quantised, bottom_bit(rest)) != 0);
  }

  // Leaves the best motion, or intra, in `current`. `dependents_share` is as in Tools, and
  // `difference_cost` is charged for each of the neighbours on the right and below that differs.
  GST_GPU_DEVICE DecisionNote choose(const Job& job, int dependents_share, int difference_cost) {
    // Four lanes share a candidate: each takes a quadrant's header, and three a dependent.
    const Lanes<int> headers = group_sum<4>(per_lane([&](int lane) {
      return header_cost_of(job, context, analysis.candidates[lane / 4], lane % 4);
    }));
    const Lanes<int> others = group_sum<4>(per_lane([&](int lane) {
      const MbMotion& motion = analysis.candidates[lane / 4];
      const int dependent = lane % 4;
      int cost = dependent < 2 && motion.at[dependent + 1] != dependents.pairs[dependent][3]
                     ? difference_cost
                     : 0;
      if (dependents_share > 0 && dependent < MvDependents::kCount)
        cost += dependents.cost_of(job, dependent, motion) * dependents_share / 16;
      return cost;
    }));
    // The key has the cost, then the candidate, and in its lowest bit whether that is skipped.
    const int best = warp_min([&](int lane) {
      const int coded = min(analysis.coded_cost[lane / 4] + headers[lane], kInfiniteCost / 4);
      const int skipped = analysis.candidates[lane / 4] == context.skip
                              ? analysis.no_residual_cost[lane / 4]
                              : kInfiniteCost;
      return ((min(coded, skipped) + others[lane]) * kCandidates + lane / 4) * 2 +
             int{skipped <= coded};
    });
    const int chosen = best / 2 % kCandidates;
    const bool intra = analysis.intra_cost + others.of(4 * chosen) < best / (2 * kCandidates);
    const Lanes<MvPair> motion = per_lane([&](int lane) {
      return intra ? intra_motion().at[0] : analysis.candidates[chosen].at[lane % 4];
    });
    const bool has_changed =
        ballot([&](int lane) { return motion[lane] != current.at[lane % 4]; }) != 0;
    for (const int lane : EachLane()) {
      if (lane < 4) current.at[lane] = motion[lane];
    }
    const bool is_skip = !intra && best % 2 == 1;
    const int residual_gain = analysis.no_residual_cost[chosen] - analysis.coded_cost[chosen];
    const int gain = intra || partition_of(current) != k16x16 ? 0
                     : job.is_b_picture() ? max(7 * kBitCost - residual_gain, 3 * kBitCost)
                                          : max(5 * kBitCost - residual_gain, 0);
    return {static_cast<int16_t>(gain), is_skip, has_changed};
  }
};

}  // namespace gstgpu::cudaenc
