// Motion search at full resolution: a kernel that finds a 16x16 mv in each list, and one each for
// P- and B-pictures that refines and partitions the motion.
#pragma once

#include "partition_search.h"

namespace gstgpu::cudaenc {

using ListSearch = PartitionSearch<Mv>;

// These thresholds are in bits, which lambda turns into SATD costs. Below the first, motion is too
// good for another reference or a joint refinement to gain anything.
inline constexpr int kMinBitsToSearchFurther = 40;
// Below this, a B-picture's macroblock keeps its mvps without a search.
inline constexpr int kMinBitsToSearch = 20;
// 16x8 and 8x16 are searched only if 8x8 comes within this of 16x16.
inline constexpr int kHalvesMargin = 24;
// Partitioned motion becomes a candidate if it comes within the first of 16x16, and another use of
// the lists if it comes within the second of the best.
inline constexpr int kPartitionMargin = 4;
inline constexpr int kListsMargin = 8;

// Returns the mv that a smaller picture suggests for a neighbour_of() the macroblock.
GST_GPU_DEVICE Mv seed_of(const Job& job, const MbPos& pos, int neighbour, int list, int ref) {
  return scaled(job.refs.seeds[list][neighbour_of(job.seq, pos.x, pos.y, neighbour)].mv,
                job.refs.seed_factors[list == 0 ? ref : kMaxRefs], ref);
}

// Finds a first 16x16 mv for each reference, starting from the seeds and the previous picture's
// mvs. A unit is a macroblock.
struct Search16x16 {
  using Shared = MvNeighbours;

  static GST_GPU_DEVICE ListSearch search_in(const SearchTarget& target, int list, int ref,
                                             MvNeighbours& neighbours) {
    const Job& job = target.job;
    const MbPos& pos = target.pos;
    const MbMotion* previous = job.motion(kFinalField);
    const bool continues = !job.pic.is_planned && ref == 0;
    const Lanes<Mv> seeds =
        per_lane([&](int lane) { return seed_of(job, pos, lane % 5, list, ref); });
    Mv mvp = with_ref(median(seeds.of(0), seeds.of(1), seeds.of(3)), ref);
    if (continues) {
      load(neighbours, job, pos, previous);
      mvp = median_prediction(triple_16x16(neighbours, 0), 0);
    }
    const Lanes<Mv> mvps = per_lane([&](int) { return mvp; });
    ListSearch full{list, mvps};
    full.try_all<false>(
        target, per_lane([&](int lane) {
          if (lane < 5) return seeds[lane];
          if (lane < 7) return lane == 5 ? mvp : make_mv(0, 0, ref);
          return continues && lane < 12
                     ? previous[neighbour_of(job.seq, pos.x, pos.y, lane - 7)].at[0][0]
                     : unavailable_marker();
        }));
    full.diamond_search<false>(target, k16x16, 4, 3 * job.tools.search_rounds);

    const Mv found = full.best(k16x16, 0);
    const Mv other = job.pic.is_planned ? seeds.of(0) : mvp;
    ListSearch search{list, mvps};
    search.try_all<true>(target, per_lane([&](int lane) { return lane == 0 ? other : found; }));
    GST_GPU_LOOP
    for (int step = 2; step > 0; --step) search.diamond_search<true>(target, k16x16, step, 1);
    return search;
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, MvNeighbours& neighbours) {
    if (job.slot.state->intra) return;
    const SearchTarget target(job, mb_pos_of(job, unit));
    MvPair found{{unused_marker(), unused_marker()}};
    int best_cost = INT_MAX;
    GST_GPU_LOOP
    for (int i = 0; i < job.refs.count + job.refs.lists - 1; ++i) {
      const int list = i == job.refs.count ? 1 : 0;
      const bool is_hopeless = list == 0 && best_cost < kMinBitsToSearchFurther * target.lambda;
      Mv mv = unavailable_marker();
      if (!is_hopeless) {
        const ListSearch search = search_in(target, list, list == 0 ? i : 0, neighbours);
        mv = search.best(k16x16, 0);
        const int cost = search.costs.of(0);
        if (list == 1) found.of_list[1] = mv;
        if (list == 0 && cost < best_cost) {
          best_cost = cost;
          found.of_list[0] = mv;
        }
      }
      // A reference that loses here may still be the best for a partition.
      if (list == 0 && job.refs.count > 1)
        in_one_lane([&] { job.scratch.analyses[unit].mv_of_ref[i] = mv; });
    }
    in_one_lane([&] { job.motion_out()[unit] = motion_16x16(found); });
  }
};

// Takes the place of Search16x16, and leaves all searching to the refinement. A unit is 32
// macroblocks, one for each lane.
struct TakeSeeds {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    for (const int lane : EachLane()) {
      const int index = kWarpSize * unit + lane;
      if (index >= job.seq.macroblocks()) continue;
      const MbPos pos = mb_pos_of(job, index);
      job.motion_out()[index] =
          motion_16x16({{seed_of(job, pos, 0, 0, 0),
                         job.is_b_picture() ? seed_of(job, pos, 0, 1, 0) : unused_marker()}});
      for (int ref = 0; ref < job.refs.count && job.refs.count > 1; ++ref)
        job.scratch.analyses[index].mv_of_ref[ref] = seed_of(job, pos, 0, 0, ref);
    }
  }
};

// Starts a search with the mvps that the previous pass's motion gives.
GST_GPU_DEVICE ListSearch start_search(const SearchTarget& target, const MvNeighbours& neighbours,
                                       int list) {
  const MbMotion& own = target.job.motion_in()[target.pos.index];
  return {list, per_lane([&](int lane) {
            return predict_mv(neighbours, own, partition_in(lane), quadrant_in(lane), list,
                              ref_of(own.at[0].of_list[list]));
          })};
}

// Tries the mvp and the mvs that the neighbours have now, and searches again at quarter samples.
GST_GPU_DEVICE void refine_16x16(const SearchTarget& target, ListSearch& search) {
  const Job& job = target.job;
  const MbPos& pos = target.pos;
  const Mv mvp = search.mvp.of(0);
  const int neighbours = job.is_b_picture() ? 5 : 9;
  search.try_all<true>(target, per_lane([&](int lane) {
                         if (lane < 2) return lane == 0 ? mvp : Mv{};
                         // Each neighbour contributes the mv of its first or its last quadrant.
                         if (lane < 2 + neighbours) {
                           return job.motion_in()[neighbour_of(job.seq, pos.x, pos.y, lane - 2)]
                               .at[lane % 2 == 1 ? 3 : 0]
                               .of_list[search.list];
                         }
                         const int ref = lane - 16;
                         return search.list == 0 && job.refs.count > 1 && ref >= 0 &&
                                        ref < job.refs.count
                                    ? job.scratch.analyses[pos.index].mv_of_ref[ref]
                                    : unavailable_marker();
                       }));
  search.diamond_search<true>(target, k16x16, 1, job.tools.search_rounds);
}

// Returns the best of 16x8, 8x16 and 8x8, or 16x16 if none of them is promising.
GST_GPU_DEVICE MbType search_partitions(const SearchTarget& target, ListSearch& search) {
  const int rounds = target.job.tools.search_rounds;
  GST_GPU_LOOP
  for (int step = 4; step > 0; step /= 2) search.diamond_search<true>(target, k8x8, step, rounds);
  // 16x8 and 8x16 are searched only if 8x8 comes within some bits of 16x16.
  if (search.cost(target, k8x8) > search.cost(target, k16x16) + kHalvesMargin * target.lambda)
    return k16x16;

  search.try_all<true>(target, per_lane([&](int lane) { return search.best(k8x8, lane & 3); }));
  const MbType halves = search.cost(target, k16x8) <= search.cost(target, k8x16) ? k16x8 : k8x16;
  search.diamond_search<true>(target, halves, 1, rounds);
  return search.cost(target, halves) <= search.cost(target, k8x8) ? halves : k8x8;
}

// Each lane's best motion and its SATD cost, as in a PartitionSearch.
struct SearchResults {
  Lanes<MvPair> motion;
  Lanes<int> costs;
};

// Writes the motion field, and the candidates for mode decision: the best 16x16 motion, that of a
// partition type if it comes close, and two other 16x16 motions, which may be unavailable.
GST_GPU_DEVICE void leave_candidates(const SearchTarget& target, const SearchResults& results,
                                     MbType partition, MvPair second, MvPair third) {
  const Job& job = target.job;
  const int index = target.pos.index;
  const int unsplit_cost = results.costs.of(0);
  const int split_cost = macroblock_cost(results.costs, partition, target.lambda);
  const MvPair unsplit = results.motion.of(0);
  const Lanes<MvPair> split =
      per_lane([&](int lane) { return results.motion.of(4 * (lane % 4) + partition); });
  const bool is_candidate = ballot([&](int lane) { return split[lane] != unsplit; }) != 0 &&
                            split_cost < unsplit_cost + kPartitionMargin * target.lambda;
  MbAnalysis& analysis = job.scratch.analyses[index];
  for (const int lane : EachLane()) {
    const int candidate = lane / 4;
    analysis.candidates[candidate].at[lane % 4] = candidate == 0                   ? unsplit
                                                  : candidate == 1 && is_candidate ? split[lane]
                                                  : candidate == 2                 ? second
                                                  : candidate == 3 ? third
                                                                   : unavailable_pair();
    if (lane < kCandidates)
      analysis.coded_cost[lane] = analysis.no_residual_cost[lane] = kInfiniteCost;
    if (lane < 4)
      job.motion_out()[index].at[lane] = split_cost < unsplit_cost ? split[lane] : unsplit;
    if (lane > 0) continue;
    analysis.intra_cost = kInfiniteCost;
    analysis.search_cost = min(unsplit_cost, split_cost);
    job.notes(job.pass.field_out)[index] = {
        .skip_gain = 2 * kBitCost, .is_skip = false, .has_changed = true};
  }
}

// Searches a P-picture again, with the mvp and candidates that the neighbours' mvs of the previous
// pass give. The last pass also searches partitions. A unit is a macroblock.
struct RefineP {
  using Shared = MvNeighbours;

  static GST_GPU_DEVICE void run(const Job& job, int unit, MvNeighbours& neighbours) {
    if (job.slot.state->intra) return;
    const SearchTarget target(job, mb_pos_of(job, unit));
    load(neighbours, job, target.pos, job.motion_in());
    ListSearch search = start_search(target, neighbours, 0);
    refine_16x16(target, search);
    const bool splits = job.pass.is_last && job.tools.min_bits_to_split > 0 &&
                        search.costs.of(0) >= job.tools.min_bits_to_split * target.lambda;
    const MbType partition = splits ? search_partitions(target, search) : k16x16;
    leave_candidates(
        target, {per_lane([&](int lane) { return in_list(0, search.bests[lane]); }), search.costs},
        partition, unavailable_pair(), unavailable_pair());
  }
};

// The same for a B-picture. Each partition takes the best of list 0, list 1 and both.
struct RefineB {
  using Shared = MvNeighbours;

  struct Searches {
    ListSearch lists[2];
    PartitionSearch<MvPair> bi;

    // Runs `work` for both lists. Swapping them keeps them in registers, with one copy of the code.
    template <typename Work>
    GST_GPU_DEVICE void for_each_list(Work work) {
      GST_GPU_LOOP
      for (int list = 0; list < 2; ++list) {
        work(lists[0]);
        const ListSearch done = lists[0];
        lists[0] = lists[1];
        lists[1] = done;
      }
    }

    GST_GPU_DEVICE SearchResults best() const {
      SearchResults results{bi.bests, bi.costs};
      for (const int lane : EachLane()) {
        GST_GPU_UNROLL
        for (int list = 0; list < 2; ++list) {
          if (lists[list].costs[lane] >= results.costs[lane]) continue;
          results.costs[lane] = lists[list].costs[lane];
          results.motion[lane] = in_list(list, lists[list].bests[lane]);
        }
      }
      return results;
    }
  };

  static GST_GPU_DEVICE void refine_bi(const SearchTarget& target, Searches& searches,
                                       int partition) {
    GST_GPU_LOOP
    for (int list = 0; list < 2; ++list) {
      searches.bi.list = list;
      searches.bi.diamond_search<true>(target, partition, 1, target.job.tools.search_rounds);
    }
  }

  static GST_GPU_DEVICE void search_16x16(const SearchTarget& target, Searches& searches) {
    const Job& job = target.job;
    searches.for_each_list([&](ListSearch& search) { refine_16x16(target, search); });
    const MvPair found{{searches.lists[0].best(k16x16, 0), searches.lists[1].best(k16x16, 0)}};
    const MvPair mvp = searches.bi.mvp.of(0);
    searches.bi.try_all<true>(
        target, per_lane([&](int lane) {
          if (lane < 3)
            return lane == 0 ? found
                             : MvPair{{(lane == 1 ? found : mvp)[0], (lane == 1 ? mvp : found)[1]}};
          return job.motion_in()[target.pos.index].at[0];
        }));
    const int single = min(searches.lists[0].costs.of(0), searches.lists[1].costs.of(0));
    const int both = searches.bi.costs.of(0);
    if (target.job.tools.refines_bi && both < single + single / 8 &&
        both > kMinBitsToSearchFurther * target.lambda)
      refine_bi(target, searches, k16x16);
  }

  static GST_GPU_DEVICE MbType split(const SearchTarget& target, Searches& searches) {
    searches.for_each_list([&](ListSearch& search) { search_partitions(target, search); });
    GST_GPU_LOOP
    for (int first = k16x8; first <= k8x8; first += 2) {
      const int second = min(first + 1, k8x8);
      searches.bi.try_two<true>(
          target, first, second, per_lane([&](int lane) {
            const int partition = lane < 16 ? first : second;
            return MvPair{{searches.lists[0].best(partition, quadrant_in(lane)),
                           searches.lists[1].best(partition, quadrant_in(lane))}};
          }));
    }
    searches.bi.merge_halves();
    return best_partition(target, searches.best().costs);
  }

  static GST_GPU_DEVICE MbType best_partition(const SearchTarget& target, const Lanes<int>& costs) {
    int best = INT_MAX;
    GST_GPU_UNROLL
    for (int partition = k16x8; partition <= k8x8; ++partition)
      best = min(best, 4 * macroblock_cost(costs, partition, target.lambda) + partition);
    return static_cast<MbType>(best % 4);
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, MvNeighbours& neighbours) {
    const SearchTarget target(job, mb_pos_of(job, unit));
    load(neighbours, job, target.pos, job.motion_in());
    Searches searches{{start_search(target, neighbours, 0), start_search(target, neighbours, 1)},
                      {0, {}}};
    searches.bi.mvp = per_lane([&](int lane) {
      return MvPair{{searches.lists[0].mvp[lane], searches.lists[1].mvp[lane]}};
    });
    // Most macroblocks of a B-picture do well with the mvps, and need no search.
    const MvPair mvp = searches.bi.mvp.of(0);
    searches.bi.try_all<true>(target,
                              per_lane([&](int lane) { return lane == 0 ? mvp : MvPair{}; }));
    const bool is_easy = searches.bi.costs.of(0) < kMinBitsToSearch * target.lambda;
    if (!is_easy) search_16x16(target, searches);
    const bool splits = !is_easy && job.pass.is_last && job.tools.min_bits_to_split > 0;
    MbType partition = k16x16;
    if (splits) {
      const Lanes<int> costs = searches.best().costs;
      partition = costs.of(0) >= job.tools.min_bits_to_split * target.lambda
                      ? split(target, searches)
                      : best_partition(target, costs);
    }

    // The other uses of the lists become candidates too, if they come close.
    const int better = searches.lists[1].costs.of(0) < searches.lists[0].costs.of(0) ? 1 : 0;
    const int single = min(searches.lists[0].costs.of(0), searches.lists[1].costs.of(0));
    const int worse = max(searches.lists[0].costs.of(0), searches.lists[1].costs.of(0));
    const int both = searches.bi.costs.of(0);
    const int margin = kListsMargin * target.lambda;
    const MvPair singles{{searches.lists[0].best(k16x16, 0), searches.lists[1].best(k16x16, 0)}};
    const MvPair pair = searches.bi.best(k16x16, 0);
    const MvPair second = single < both ? pair : in_list(better, singles[better]);
    const MvPair third = in_list(1 - better, singles[1 - better]);
    leave_candidates(target, searches.best(), partition,
                     magnitude(single - both) < margin + both / 16 ? second : unavailable_pair(),
                     worse < min(single, both) + margin ? third : unavailable_pair());
    // The next pass needs an mv in each list.
    if (!job.pass.is_last)
      in_one_lane([&] { job.motion_out()[unit] = motion_16x16(both <= single ? pair : singles); });
  }
};

}  // namespace gstgpu::cudaenc
