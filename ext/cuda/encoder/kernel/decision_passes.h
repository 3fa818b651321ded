// The kernels of mode decision. The cost of an mv, and whether a macroblock can be skipped, depend
// on the neighbours' decisions (8.4.1). A pass guesses those, and a sweep waits for them.
#pragma once

#include "mode_decision.h"

namespace gstgpu::cudaenc {

GST_GPU_DEVICE uint64_t word_of(MvPair pair) {
  return static_cast<uint32_t>(pair[0].bits) | uint64_t{static_cast<uint32_t>(pair[1].bits)} << 32;
}
GST_GPU_DEVICE MvPair pair_of(uint64_t word) {
  return {{{static_cast<int32_t>(word)}, {static_cast<int32_t>(word >> 32)}}};
}

// Writes a macroblock's decision. A sweep that follows finds it marked as not yet decided.
template <typename Function>
GST_GPU_DEVICE void leave_decision(const Job& job, int index, Function motion_of_quadrant,
                                   DecisionNote note) {
  for (const int lane : EachLane()) {
    if (lane >= 4) continue;
    post_word(&job.motion_out()[index].at[lane], word_of(motion_of_quadrant(lane)));
    if (job.pass.precedes_sweep) job.motion(kFinalField)[index].at[lane] = unavailable_pair();
    if (lane == 0) job.notes(job.pass.field_out)[index] = note;
  }
}
GST_GPU_DEVICE void leave_intra(const Job& job, int index) {
  leave_decision(job, index, [](int) { return intra_motion().at[0]; }, {});
}
GST_GPU_DEVICE void leave_unchanged(const Job& job, int index, bool is_decision = false) {
  DecisionNote note = job.notes(job.pass.field_in)[index];
  note.has_changed &= !is_decision;
  leave_decision(
      job, index, [&](int quadrant) { return job.motion_in()[index].at[quadrant]; }, note);
}

// Finds the costs of the search's candidates, so that a sweep does not have to. A unit is a
// macroblock.
struct EvaluateCandidates {
  using Shared = ModeDecision;

  static GST_GPU_DEVICE void run(const Job& job, int unit, ModeDecision& decision) {
    const MbPos pos = mb_pos_of(job, unit);
    leave_unchanged(job, unit);
    warp_copy<sizeof(MbAnalysis)>(&decision.analysis, &job.scratch.analyses[unit]);
    load(decision.buffers, job, unit);
    decision.evaluate_all(job, pos, ~0U);
    decision.keep_candidates(job, pos);
  }
};

// In a pass, all macroblocks decide at once, with the neighbours' decisions of the pass before.
// That is quick, but a decision travels only one macroblock in each pass.
//
// In the first pass, a unit is a macroblock. In later passes, the two colours of a chequerboard
// take turns, which is as good, and a unit is a horizontal pair of macroblocks.
struct DecideModes {
  using Shared = ModeDecision;

  // Returns whether nothing has changed around the macroblock since its last turn. That is known
  // once both colours have had a turn of their own.
  static GST_GPU_DEVICE bool is_settled(const Job& job, const MbPos& pos) {
    return job.pass.number > 3 && job.tools.explorations == 0 &&
           ballot([&](int lane) {
             return job.notes(job.pass.field_in)[neighbour_of(job.seq, pos.x, pos.y, 1 + lane % 8)]
                 .has_changed;
           }) == 0;
  }

  static GST_GPU_DEVICE void decide(const Job& job, const MbPos& pos, ModeDecision& decision) {
    if (must_be_intra(job, pos)) return leave_intra(job, pos.index);
    if (is_settled(job, pos)) return leave_unchanged(job, pos.index, true);
    decision.start(job, pos);
    load(decision.context, job, pos);
    const uint32_t searched = job.pass.number == 1 ? decision.unevaluated() : 0;
    const int explorations = job.pass.number > 1 ? job.tools.explorations : 0;
    GST_GPU_LOOP
    for (int i = -1; i < explorations; ++i) {
      const int number = (job.pass.number / 2 - 1) * explorations + i;
      decision.propose(job, pos, [&](int quadrant) {
        return i < 0 ? decision.context.skip.at[quadrant]
                     : decision.exploration(job, number, quadrant);
      });
    }
    if (decision.unevaluated() != 0) {
      load(decision.buffers, job, pos.index);
      decision.evaluate_all(job, pos, searched);
      decision.keep_candidates(job, pos);
    }
    const DecisionNote note =
        decision.choose(job, job.tools.dependents_share, job.tools.difference_cost);
    leave_decision(
        job, pos.index, [&](int quadrant) { return decision.current.at[quadrant]; }, note);
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, ModeDecision& decision) {
    const int units_per_row = job.pass.number == 1 ? job.seq.mb_width : (job.seq.mb_width + 1) / 2;
    const int y = unit / units_per_row;
    int x = unit % units_per_row;
    if (job.pass.number > 1) {
      x = 2 * x + (y + job.pass.number + 1) % 2;
      if ((x ^ 1) < job.seq.mb_width) leave_unchanged(job, y * job.seq.mb_width + (x ^ 1));
    }
    if (x < job.seq.mb_width) decide(job, mb_pos_at(job, x, y), decision);
  }
};

// In a sweep, each macroblock waits for its neighbours, as in a serial encoder. That finds long
// runs of skips, which passes miss, and is little work. But it takes long, so it pays only where
// other pictures keep the GPU busy. A unit is a macroblock, and units are ordered by wavefront.
struct SweepModes {
  using Shared = ModeDecision;

  static GST_GPU_DEVICE int* next_unit(const Job& job) {
    return job.slot.state->next_units + job.pass.sweeps_done;
  }

  static GST_GPU_DEVICE void wait_for_neighbours(const Job& job, const MbPos& pos,
                                                 MvNeighbours& neighbours) {
    const Lanes<const void*> addresses = per_lane(
        [&](int lane) -> const void* { return neighbour_in(job.motion_out(), job, pos, lane); });
    const uint64_t absent = word_of(unavailable_pair());
    const Lanes<uint64_t> words = wait_for_words(addresses, absent);
    for (const int lane : EachLane()) {
      if (lane < 6) entry_of(neighbours, lane) = pair_of(words[lane]);
    }
    if (ballot([&](int lane) { return addresses[lane] && words[lane] == absent; }) != 0)
      in_one_lane([&] { job.slot.state->stalled = true; });
  }

  // Returns motion whose mvds are cheap: the mvps in the lists of the choice so far, and then the
  // mvp of each list alone, or the motion on the left and above.
  static GST_GPU_DEVICE MvPair late_exploration(const Job& job, int number,
                                                const ModeDecision& decision) {
    const MvNeighbours& neighbours = decision.context.neighbours;
    if (number == 0) return decision.exploration(job, 0, 0);
    if (number < 3 && job.is_b_picture())
      return in_list(number - 1, median_prediction(triple_16x16(neighbours, number - 1), 0));
    return number % 2 == 1 ? neighbours.left[0] : neighbours.top[1];
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, ModeDecision& decision) {
    MbPos pos{};
    if (!find_in_wavefronts(job, unit, pos)) return;
    if (must_be_intra(job, pos)) return leave_intra(job, pos.index);
    const int still = still_quadrants_at(job, pos.index);
    decision.start(job, pos);
    load(decision.buffers, job, pos.index);
    wait_for_neighbours(job, pos, decision.context.neighbours);
    derive_skip(decision.context, job, still);

    DecisionNote note{};
    // The first round adds the motion of a skip, and the second all the late explorations.
    GST_GPU_LOOP
    for (int round = 0; round < (job.tools.late_explorations > 0 ? 2 : 1) && !note.is_skip;
         ++round) {
      GST_GPU_LOOP
      for (int i = 0; i < (round == 0 ? 1 : job.tools.late_explorations); ++i) {
        decision.propose(job, pos, [&](int quadrant) {
          return round == 0 ? decision.context.skip.at[quadrant]
                            : late_exploration(job, i, decision);
        });
      }
      if (round == 1 && decision.unevaluated() == 0) break;
      decision.evaluate_all(job, pos, 0);
      // Before the first sweep, too little is known of the dependents.
      note = decision.choose(job, job.pass.sweeps_done > 0 ? job.tools.dependents_share / 2 : 0, 0);
    }
    leave_decision(
        job, pos.index, [&](int quadrant) { return decision.current.at[quadrant]; }, note);
    if (!job.pass.is_last) decision.keep_candidates(job, pos);
  }
};

}  // namespace gstgpu::cudaenc
