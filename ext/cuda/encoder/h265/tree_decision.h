// Chooses each CTU's CUs and their motion. What a motion costs depends on the neighbours' choices,
// so CTUs decide in a sweep, in which each waits for its neighbours in the same region.
#pragma once

#include "intra_analysis.h"

namespace gstgpu::cudaenc::h265 {

// The rates of a CU's flags, as RD costs. They were fitted to footage, so they also make up for
// what decisions overlook, such as the large transforms that a split rules out.
struct FlagRates {
  explicit GST_GPU_DEVICE FlagRates(const Job& job)
      : skip(job.is_b_picture() ? 8 : 18),
        not_skip(job.is_b_picture() ? 48 : 44),
        split(job.is_b_picture() ? 60 : 80),
        residual(job.is_b_picture() ? 40 : 8),
        intra(job.slot.state->intra ? 0 : not_skip + (job.is_b_picture() ? 80 : 128)) {}

  int skip;
  int not_skip;
  int split;
  // The flags of a transform tree that has levels.
  int residual;
  int intra;
  int merge = 12;
  int not_merge = 24;
  int halves = 72;
};

// A unit is a place in the order of wavefronts.
struct DecideTree {
  // A way to code a CU without splitting it.
  struct Choice {
    int cost;
    Partition partition;
    // The entry of the pool for each PU. The first is kIntra for an intra CU.
    uint8_t entries[2];
  };
  static constexpr uint8_t kIntra = UINT8_MAX;

  // A CU whose quarters are being tried.
  struct Parent {
    Choice whole;
    int split_cost;
  };

  struct Shared {
    Tile source;
    MotionPool pool;
    IntraChoices intra;
    Neighbourhood around;
    // For each cell, the lowest costs of the cells before it, whatever they choose.
    int floors[kCells + 1];
    uint8_t entries[kCells];
    uint8_t log2_cus[kCells];
    Partition partitions[kCells];
  };

  static GST_GPU_DEVICE int* next_unit(const Job& job) { return &job.slot.state->next_units[0]; }

  // A CTU decides as if those of other regions were not available. `x` is negative if the unit has
  // no CTU.
  static GST_GPU_DEVICE CtuPos find_in_regions(const Job& job, int unit) {
    const SlicedGrid grid = ctu_grid_of(job.seq);
    const auto [strips, strip] = Regions(grid, job.tools.tree);
    const auto [column, y] = strip.find_in_wavefronts(unit / strips);
    const int x = unit % strips * strip.width + column;
    CtuPos pos = ctu_pos_at(job, column >= 0 && x < grid.width ? x : -1, y);
    pos.has_left = column > 0;
    pos.has_top = pos.has_top && strip.slice_of(y - 1) == strip.slice_of(y);
    pos.has_top_right = pos.has_top_right && pos.has_top && column + 1 < strip.width;
    return pos;
  }

  // Returns whether all neighbours have decided in time.
  static GST_GPU_DEVICE bool wait_for_border(const Job& job, const CtuPos& pos,
                                             Neighbourhood& around) {
    const Lanes<const void*> sources =
        per_lane([&](int lane) -> const void* { return border_source(job, pos, lane); });
    const auto absent = std::bit_cast<uint64_t>(undecided());
    const Lanes<uint64_t> words = wait_for_words(sources, absent);
    for (const int lane : EachLane()) {
      if (words[lane] != absent) border_cell(around, lane) = std::bit_cast<MvPair>(words[lane]);
    }
    return ballot([&](int lane) { return sources[lane] && words[lane] == absent; }) == 0;
  }

  // Adds what the whole CTU can merge with, and then the rest of the border.
  static GST_GPU_DEVICE void explore(const Job& job, PoolFiller& filler, Shared& shared) {
    const Pu whole(0, kLog2Ctu, k2Nx2N, 0);
    const MergeList merges(job, shared.around, whole, Spatial(shared.around, whole));
    const Lanes<MvPair> motions = per_lane([&](int lane) {
      return lane < kMergeCandidates
                 ? merges[lane]
                 : border_cell(shared.around, (lane - kMergeCandidates) % kBorderCells);
    });
    int added = 0;
    GST_GPU_LOOP
    for (int i = 0; i < kMergeCandidates + kBorderCells && added < job.tools.tree.explorations; ++i)
      added += filler.add(motions.of(i)) ? 1 : 0;
  }

  static GST_GPU_DEVICE void find_floors(const CtuPos& pos, Shared& shared) {
    const Lanes<int> floors = group_min<2>(per_lane([&](int lane) {
      const int cell = lane / 2;
      int best = kNoChoice;
      for (int entry = lane % 2; entry < shared.pool.size; entry += 2)
        best = min(best, shared.pool.costs[cell][entry].coded);
      // An intra CU's cost is taken to be spread evenly.
      for (int log2 = kLog2Cell; log2 < kLog2Ctu; ++log2) {
        const int cost = shared.intra.costs[cu_number_of(first_cell_of(cell, log2), log2)];
        best = min(best, cost >> 2 * (log2 - kLog2Cell));
      }
      return pos.has_cell(cell) && shared.pool.size > 0 ? best : 0;
    }));
    const Lanes<int> before = exclusive_scan<kWarpSize>(
        per_lane([&](int lane) { return lane % 2 == 0 ? floors[lane] : 0; }));
    for (const int lane : EachLane()) {
      if (lane % 2 == 0 || lane == kWarpSize - 1) shared.floors[(lane + 1) / 2] = before[lane];
    }
  }

  // Returns the lowest cost of a PU, times 32, plus the entry of the pool that has it.
  static GST_GPU_DEVICE int best_motion(const Job& job, const FlagRates& rates, const Pu& pu,
                                        bool is_whole, const Shared& shared) {
    const Spatial near(shared.around, pu);
    const MergeList merges(job, shared.around, pu, near);
    const uint32_t cells = ballot([&](int lane) { return lane < kCells && pu.covers(lane); });
    // This is the cost without the motion's own syntax.
    Lanes<int> costs = per_lane([](int) { return kNoChoice; });
    const int merged = warp_min([&](int lane) {
      if (lane >= shared.pool.size) return INT_MAX;
      int bare = 0;
      int coded = is_whole ? rates.residual : rates.residual / 2;
      for (uint32_t rest = cells; rest != 0; rest &= rest - 1) {
        const CellCosts own = shared.pool.costs[bottom_bit(rest)][lane];
        bare += own.bare;
        coded += own.coded;
      }
      costs[lane] = min(bare, coded) + (is_whole ? rates.not_skip : 0);
      const int index = merges.index_of(shared.pool.motions[lane]);
      const int cost = min(costs[lane] + rates.merge, is_whole ? bare + rates.skip : INT_MAX);
      return index == kNotMerged ? INT_MAX : kWarpSize * (cost + merge_index_cost(index)) + lane;
    });
    // No motion with an mvd takes less than this.
    constexpr int kMinMvdCost = 4 * kBitCost;
    if (merged / kWarpSize <= group_min<kWarpSize>(costs)[0] + rates.not_merge + kMinMvdCost)
      return merged;
    return min(merged, warp_min([&](int lane) {
                 if (lane >= shared.pool.size) return INT_MAX;
                 MotionSyntax syntax{};
                 const int rate =
                     signal_with_mvds(job, shared.around, near, shared.pool.motions[lane], syntax);
                 return kWarpSize * (costs[lane] + rates.not_merge + rate) + lane;
               }));
  }

  static GST_GPU_DEVICE void set_motion(const Pu& pu, MvPair motion, Shared& shared) {
    for (const int lane : EachLane()) {
      if (lane < kCells && pu.covers(lane)) shared.around.at(z_x(lane), z_y(lane)) = motion;
    }
  }

  static GST_GPU_DEVICE Choice best_unsplit(const Job& job, const FlagRates& rates, int cell,
                                            int log2, Shared& shared) {
    Choice best{rates.intra + shared.intra.costs[cu_number_of(cell, log2)], k2Nx2N, {kIntra, 0}};
    if (shared.pool.size == 0) return best;
    const int floor = shared.floors[cell + cells_in(log2)] - shared.floors[cell];
    const int min_gain = kBitCost * job.tools.tree.min_bits_to_halve;
    Choice next{};
    // The first step is the whole CU, and the others are the PUs of its two kinds of halves.
    GST_GPU_LOOP
    for (int step = 1; step < 6; ++step) {
      const auto partition = static_cast<Partition>(step / 2);
      const bool is_first = step == 1 || step % 2 == 0;
      if (step > 1 && is_first &&
          (log2 == kLog2Cell || min_gain == 0 || best.cost - floor < min_gain))
        break;
      const Pu pu(cell, log2, partition, is_first ? 0 : 1);
      const int key = best_motion(job, rates, pu, step == 1, shared);
      const auto entry = static_cast<uint8_t>(key % kWarpSize);
      if (is_first) next = {step == 1 ? 0 : rates.not_skip + rates.halves, partition, {entry, 0}};
      next.cost += key / kWarpSize;
      next.entries[1] = entry;
      if (step % 2 == 0) {
        set_motion(pu, shared.pool.motions[entry], shared);
      } else if (next.cost < best.cost) {
        best = next;
      }
    }
    return best;
  }

  static GST_GPU_DEVICE void commit(const Choice& choice, int cell, int log2, Shared& shared) {
    for (const int lane : EachLane()) {
      if (first_cell_of(lane, log2) != cell) continue;
      const bool is_second = !Pu(cell, log2, choice.partition, 0).covers(lane);
      const bool is_intra = choice.entries[0] == kIntra;
      const uint8_t entry = is_second ? choice.entries[1] : choice.entries[0];
      shared.entries[lane] = entry;
      shared.around.at(z_x(lane), z_y(lane)) = is_intra ? no_motion() : shared.pool.motions[entry];
      shared.log2_cus[lane] = log2;
      shared.partitions[lane] =
          is_intra && log2 == kLog2Cell && bit(shared.intra.split_cells, lane) != 0
              ? kNxN
              : choice.partition;
    }
  }

  // Goes through the tree depth first, in a loop, so that the code for a CU exists only once. It
  // gives up a split as soon as that cannot win. Returns the CTU's cost.
  static GST_GPU_DEVICE int decide(const Job& job, const CtuPos& pos, Shared& shared) {
    const FlagRates rates(job);
    const bool has_motion = shared.pool.size > 0;
    const int min_log2 = has_motion ? job.tools.tree.min_log2_cu : kLog2Cell;
    const int min_gain = has_motion ? kBitCost * job.tools.tree.min_bits_to_split : 0;
    const auto cannot_win = [&](const Parent& parent, int next_cell, int end, int log2) {
      const int cus = (end - next_cell) / cells_in(log2);
      return parent.split_cost + shared.floors[end] - shared.floors[next_cell] +
                 cus * min_gain / 4 >=
             parent.whole.cost;
    };
    // The innermost parent is the first.
    Parent parent{};
    Parent grandparent{};
    int cell = 0;
    int log2 = kLog2Ctu;
    GST_GPU_LOOP
    for (;;) {
      Choice choice{pos.has_cell(cell) ? 8 * kNoChoice : 0, k2Nx2N, {kIntra, 0}};
      if (pos.has_whole(cell, log2)) choice = best_unsplit(job, rates, cell, log2, shared);
      if (const Parent own{choice, rates.split};
          log2 > min_log2 && !cannot_win(own, cell, cell + cells_in(log2), log2 - 1)) {
        grandparent = parent;
        parent = own;
        --log2;
        continue;
      }
      GST_GPU_LOOP
      for (bool is_whole = true;; ++log2) {
        if (is_whole) commit(choice, cell, log2, shared);
        if (log2 == kLog2Ctu) return choice.cost;
        parent.split_cost += choice.cost;
        const int first = first_cell_of(cell, log2 + 1);
        const int end = first + cells_in(log2 + 1);
        cell += cells_in(log2);
        is_whole = cannot_win(parent, cell, end, log2);
        if (!is_whole && cell < end) break;
        choice = parent.whole;
        if (!is_whole) choice.cost = parent.split_cost;
        cell = first;
        parent = grandparent;
      }
    }
  }

  // A CTU may have 5/3 of the bits of its samples (A.3.2), and the room for entropy coding has 4/3.
  // Returns a QP that keeps it within that, from its cost at `qp`.
  static GST_GPU_DEVICE int min_qp_for(const CtuPos& pos, int qp, int cost) {
    constexpr int kMaxBitsOfMacroblock = 3700;
    const int macroblocks = (pos.has_cell(4) ? 2 : 1) * (pos.has_cell(8) ? 2 : 1);
    const int excess = cost / (kBitCost * macroblocks) - kMaxBitsOfMacroblock;
    // Six steps of QP save each sample between one bit and two.
    return excess > 0 ? qp + 1 + excess / 128 : min(qp + excess / 96, 16);
  }

  static GST_GPU_DEVICE void publish(const Job& job, const CtuPos& pos, int min_qp,
                                     Shared& shared) {
    CtuScratch& scratch = job.scratch.ctus[pos.index];
    const uint32_t intra_cells = ballot([&](int lane) {
      if (lane >= kCells) return false;
      Cell cell{};
      cell.motion = shared.around.at(z_x(lane), z_y(lane));
      post_word(&scratch.decided[lane], std::bit_cast<uint64_t>(cell.motion));
      cell.log2_cu = shared.log2_cus[lane];
      cell.partition = shared.partitions[lane];
      cell.log2_tu = cell.partition == kNxN ? 2 : cell.log2_cu;
      GST_GPU_UNROLL
      for (int block = 0; block < 4; ++block) {
        cell.luma_modes[block] =
            cell.partition == kNxN
                ? shared.intra.group_modes[4 * lane + block]
                : shared.intra.modes[cu_number_of(first_cell_of(lane, cell.log2_cu), cell.log2_cu)];
      }
      job.slot.ctus[pos.index].cells[lane] = cell;
      // Without a look-ahead, the next picture's search starts from this motion.
      if (!job.pic.is_planned && pos.has_cell(lane))
        job.motion(kFinalField)[macroblock_of(job, pos, lane / 4)].at[lane % 4] = cell.motion;
      return is_intra(cell) && pos.has_cell(lane);
    });
    const uint32_t promising_cells = ballot([&](int lane) {
      if (lane >= kCells || shared.entries[lane] == kIntra) return false;
      const CellCosts costs = shared.pool.costs[lane][shared.entries[lane]];
      return costs.coded + 4 * kBitCost < costs.bare;
    });
    in_one_lane([&] {
      scratch.intra_cells = intra_cells;
      scratch.promising_cells = promising_cells;
      scratch.min_qp = min(min_qp, kMaxQp);
    });
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const CtuPos pos = find_in_regions(job, unit);
    if (pos.x < 0) return;
    const CtuScratch& scratch = job.scratch.ctus[pos.index];
    const Quality quality = quality_of(job, pos);
    if (job.pic.has_intra) {
      warp_copy<sizeof(IntraChoices)>(&shared.intra, &scratch.intra);
    } else {
      for (const int lane : EachLane()) {
        if (lane < IntraChoices::kCus) shared.intra.costs[lane] = kNoChoice;
      }
    }
    if (must_be_intra(job, pos)) {
      in_one_lane([&] { shared.pool.size = 0; });
    } else {
      warp_copy<sizeof(MotionPool)>(&shared.pool, &scratch.pool);
      load_source(shared.source, job, pos);
      start_neighbourhood(shared.around, job, pos);
      PoolFiller filler(job, pos, quality, shared.source, shared.pool);
      if (!wait_for_border(job, pos, shared.around))
        in_one_lane([&] { job.slot.state->stalled = true; });
      explore(job, filler, shared);
    }
    find_floors(pos, shared);
    publish(job, pos, min_qp_for(pos, quality.qp, decide(job, pos, shared)), shared);
  }
};

}  // namespace gstgpu::cudaenc::h265
