// Merge candidates and mv predictors (8.5.3.2). No picture is in both lists, which spares several
// of the standard's comparisons.
#pragma once

#include "inter_prediction.h"
#include "quality.h"

namespace gstgpu::cudaenc::h265 {

// An intra cell and an unavailable one are alike to their neighbours.
GST_GPU_DEVICE MvPair no_motion() {
  return {{unused_marker(), unused_marker()}};
}
// This stands in CtuScratch::decided until the CTU has decided.
GST_GPU_DEVICE MvPair undecided() {
  return {{unavailable_marker(), unavailable_marker()}};
}

// A prediction unit, in cells of its CTU.
struct Pu {
  GST_GPU_DEVICE Pu(int first_cell, int log2_cu, Partition partition, int number)
      : width(1 << (log2_cu - kLog2Cell) >> (partition == kNx2N ? 1 : 0)),
        height(1 << (log2_cu - kLog2Cell) >> (partition == k2NxN ? 1 : 0)),
        x(z_x(first_cell) + (partition == kNx2N ? number * width : 0)),
        y(z_y(first_cell) + (partition == k2NxN ? number * height : 0)),
        end_of_cu(first_cell + cells_in(log2_cu)),
        second_of(number == 1 ? partition : k2Nx2N) {}

  GST_GPU_DEVICE bool covers(int cell) const {
    return z_x(cell) >= x && z_x(cell) < x + width && z_y(cell) >= y && z_y(cell) < y + height;
  }

  int width;
  int height;
  int x;
  int y;
  int end_of_cu;
  // The CU's partition if this is its second PU.
  Partition second_of;
};

GST_GPU_DEVICE Pu pu_of(int number, const Cell& cell) {
  const int first = first_cell_of(number, cell.log2_cu);
  const int quarter = (number - first) * 4 / cells_in(cell.log2_cu);
  return {first, cell.log2_cu, cell.partition,
          cell.partition == k2NxN   ? quarter / 2
          : cell.partition == kNx2N ? quarter % 2
                                    : 0};
}

// `factor` is distScaleFactor.
GST_GPU_DEVICE Vector scaled_vector(Mv mv, int factor) {
  const auto scale = [&](int value) {
    const int product = factor * value;
    return static_cast<int16_t>(
        clip((product + (product < 0 ? 128 : 127)) >> 8, INT16_MIN, INT16_MAX));
  };
  return {scale(x_of(mv)), scale(y_of(mv))};
}

// The motion in and around a CTU, in shared memory.
struct Neighbourhood {
  // The CTU's cells with a border of one.
  MvPair cells[6][6];
  // For three columns and two rows of 16x16 blocks, the collocated mv as it is scaled for each
  // reference, and a bit for each block that has one.
  Vector temporal[6][kMaxRefs + 1];
  uint32_t has_temporal;

  GST_GPU_DEVICE MvPair& at(int x, int y) { return cells[y + 1][x + 1]; }
  GST_GPU_DEVICE MvPair beside(const Pu& pu, int x, int y) const {
    const bool is_later = x >= 0 && y >= 0 && z_at(x, y) >= pu.end_of_cu;
    return is_later ? no_motion() : cells[y + 1][x + 1];
  }
  // Returns the PU's block in `temporal`, or -1 (8.5.3.2.8).
  GST_GPU_DEVICE int collocated_block(const Pu& pu) const {
    const int corner = 3 * ((pu.y + pu.height) / 2) + (pu.x + pu.width) / 2;
    const int centre = 3 * ((pu.y + pu.height / 2) / 2) + (pu.x + pu.width / 2) / 2;
    // Nothing below the CTU counts.
    return corner < 6 && bit(has_temporal, corner) != 0 ? corner
           : bit(has_temporal, centre) != 0             ? centre
                                                        : -1;
  }
};

// Loads the temporal predictors, and leaves all cells without motion.
GST_GPU_DEVICE void start_neighbourhood(Neighbourhood& around, const Job& job, const CtuPos& pos) {
  const auto collocated = [&](int block) {
    const int x = 2 * pos.x + block % 3;
    const int y = 2 * pos.y + block / 3;
    return job.refs.collocated && block < 6 && x < job.seq.mb_width && y < job.seq.mb_height
               ? job.refs.collocated[y * job.seq.mb_width + x]
               : Collocated{};
  };
  const uint32_t blocks = ballot([&](int lane) { return collocated(lane).distance != 0; });
  for (const int lane : EachLane()) {
    for (int i = lane; i < 36; i += kWarpSize) around.cells[i / 6][i % 6] = no_motion();
    if (lane == 0) around.has_temporal = blocks;
    const int slot = lane % (kMaxRefs + 1);
    const Collocated block = collocated(lane / (kMaxRefs + 1));
    if (block.distance != 0)
      around.temporal[lane / (kMaxRefs + 1)][slot] =
          scaled_vector(block.mv, distance_scale(block.distance, job.refs.distances[slot]));
  }
}

// The first ten lanes have a cell of the border each: four on the left, and then the row above.
inline constexpr int kBorderCells = 10;

GST_GPU_DEVICE MvPair& border_cell(Neighbourhood& around, int lane) {
  return lane < 4 ? around.at(-1, 3 - lane) : around.at(lane - 5, -1);
}
// Returns where the lane's cell of the border is posted, or null if it is not available.
GST_GPU_DEVICE const MvPair* border_source(const Job& job, const CtuPos& pos, int lane) {
  const int x = lane < 4 ? -1 : lane - 5;
  const int y = lane < 4 ? 3 - lane : -1;
  if (lane >= kBorderCells || (x < 0 && !pos.has_left) || (y < 0 && !pos.has_top) ||
      (x > 3 && !pos.has_top_right))
    return nullptr;
  return &job.scratch.ctus[pos.index + (y >> 2) * ctu_grid_of(job.seq).width + (x >> 2)]
              .decided[z_at(x & 3, y & 3)];
}

// The five spatial neighbours of a PU, by their names in the standard.
struct Spatial {
  GST_GPU_DEVICE Spatial(const Neighbourhood& around, const Pu& pu)
      : a0(around.beside(pu, pu.x - 1, pu.y + pu.height)),
        a1(around.beside(pu, pu.x - 1, pu.y + pu.height - 1)),
        b0(around.beside(pu, pu.x + pu.width, pu.y - 1)),
        b1(around.beside(pu, pu.x + pu.width - 1, pu.y - 1)),
        b2(around.beside(pu, pu.x - 1, pu.y - 1)),
        collocated(around.collocated_block(pu)) {}

  MvPair a0;
  MvPair a1;
  MvPair b0;
  MvPair b1;
  MvPair b2;
  int collocated;
};

// A candidate that is too long for an Mv is clipped to one that is still too long to be chosen.
GST_GPU_DEVICE MvPair temporal_candidate(const Job& job, const Neighbourhood& around, int block) {
  const auto mv_in = [&](int slot) {
    const Vector vector = around.temporal[block][slot];
    return make_mv(vector.x, clip(vector.y, -kMaxMvY - 1, kMaxMvY + 1));
  };
  return {{mv_in(0), job.is_b_picture() ? mv_in(kMaxRefs) : unused_marker()}};
}
GST_GPU_DEVICE MvPair zero_candidate(const Job& job, int number) {
  return job.is_b_picture() ? MvPair{}
                            : in_list(0, make_mv(0, 0, number < job.refs.count ? number : 0));
}

// mergeCandList (8.5.3.2.2).
class MergeList {
 public:
  GST_GPU_DEVICE MergeList(const Job& job, const Neighbourhood& around, const Pu& pu,
                           const Spatial& near) {
    const MvPair none = no_motion();
    const MvPair a1 = pu.second_of == kNx2N ? none : near.a1;
    const MvPair b1 = pu.second_of == k2NxN ? none : near.b1;
    add(a1, a1 != none);
    add(b1, b1 != none && b1 != a1);
    add(near.b0, near.b0 != none && near.b0 != b1);
    add(near.a0, near.a0 != none && near.a0 != a1);
    add(near.b2, near.b2 != none && near.b2 != a1 && near.b2 != b1 && size_ < 4);
    if (near.collocated >= 0) add(temporal_candidate(job, around, near.collocated), true);
    const int combinations = job.is_b_picture() ? size_ * (size_ - 1) : 0;
    GST_GPU_LOOP
    for (int i = 0; i < combinations && size_ < kMergeCandidates; ++i) {
      // Table 8-7.
      const MvPair pair{{(*this)[static_cast<int>(0x323130212010 >> 4 * i & 3)][0],
                         (*this)[static_cast<int>(0x231303120201 >> 4 * i & 3)][1]}};
      add(pair, lists_of(pair) == 3);
    }
    GST_GPU_UNROLL
    for (int i = 0; i < kMergeCandidates; ++i) {
      if (i >= size_) at_[i] = zero_candidate(job, i - size_);
    }
  }

  // Neither this nor add() indexes the array, so that it stays in registers.
  GST_GPU_DEVICE MvPair operator[](int index) const {
    MvPair found = at_[0];
    GST_GPU_UNROLL
    for (int i = 1; i < kMergeCandidates; ++i) found = i == index ? at_[i] : found;
    return found;
  }
  GST_GPU_DEVICE int index_of(MvPair motion) const {
    int index = kNotMerged;
    GST_GPU_UNROLL
    for (int i = kMergeCandidates - 1; i >= 0; --i) index = at_[i] == motion ? i : index;
    return index;
  }

 private:
  GST_GPU_DEVICE void add(MvPair candidate, bool counts) {
    GST_GPU_UNROLL
    for (int i = 0; i < kMergeCandidates; ++i) at_[i] = i == size_ ? candidate : at_[i];
    size_ += counts ? 1 : 0;
  }

  MvPair at_[kMergeCandidates] = {};
  int size_ = 0;
};

struct Predictors {
  Vector first;
  Vector second;
};

// Returns mvpListLX for the reference of `mv` (8.5.3.2.6 and 8.5.3.2.7).
GST_GPU_DEVICE Predictors predictors_of(const Job& job, const Neighbourhood& around,
                                        const Spatial& near, int list, Mv mv) {
  const MvPair none = no_motion();
  const int slot = slot_of(list, mv);
  const auto matches = [&](MvPair other) {
    return is_mv(other[list]) && ref_of(other[list]) == ref_of(mv);
  };
  const MvPair first_a = near.a0 != none ? near.a0 : near.a1;
  const MvPair first_b = near.b0 != none ? near.b0 : near.b1 != none ? near.b1 : near.b2;
  MvPair a = matches(near.a0) ? near.a0 : matches(near.a1) ? near.a1 : first_a;
  MvPair b = matches(near.b0)   ? near.b0
             : matches(near.b1) ? near.b1
             : matches(near.b2) ? near.b2
                                : none;
  if (a == none) {
    a = b != none ? b : first_b;
    b = first_b;
  }
  const auto vector_from = [&](MvPair other) {
    const int from = is_mv(other[list]) ? list : 1 - list;
    return scaled_vector(other[from], job.refs.scales[slot_of(from, other[from])][slot]);
  };
  const Vector temporal = near.collocated >= 0 ? around.temporal[near.collocated][slot] : Vector{};
  if (a == none) return {temporal, {}};
  const Vector first = vector_from(a);
  const Vector second = b != none ? vector_from(b) : first;
  return {first, second != first ? second : temporal};
}

// The rates below are RD costs, and were fitted to footage.
GST_GPU_DEVICE int mvd_cost(Vector mvd) {
  const auto cost_of = [](int value) {
    return value == 0 ? 12 : 26 + 24 * top_bit(magnitude(value));
  };
  return cost_of(mvd.x) + cost_of(mvd.y);
}
GST_GPU_DEVICE int merge_index_cost(int index) {
  return index == 0 ? 8 : 16 + 16 * min(index, kMergeCandidates - 2);
}

// Chooses the better predictor for each mv. Returns the rate of that, without merge_flag.
GST_GPU_DEVICE int signal_with_mvds(const Job& job, const Neighbourhood& around,
                                    const Spatial& near, MvPair motion, MotionSyntax& syntax) {
  int cost = job.is_b_picture() ? (lists_of(motion) == 3 ? 16 : 32) : 0;
  GST_GPU_UNROLL
  for (int list = 0; list < 2; ++list) {
    const Mv mv = motion[list];
    if (!is_mv(mv)) continue;
    const Predictors mvps = predictors_of(job, around, near, list, mv);
    const auto minus = [&](Vector mvp) {
      return Vector{static_cast<int16_t>(x_of(mv) - mvp.x), static_cast<int16_t>(y_of(mv) - mvp.y)};
    };
    const int costs[2] = {mvd_cost(minus(mvps.first)), mvd_cost(minus(mvps.second))};
    syntax.mvd[list] = minus(costs[1] < costs[0] ? mvps.second : mvps.first);
    syntax.mvp_flags |= (costs[1] < costs[0] ? 1 : 0) << list;
    cost += min(costs[0], costs[1]) + kBitCost;
    if (list == 0 && job.refs.count > 1) cost += kBitCost / 2 + 3 * kBitCost / 2 * ref_of(mv);
  }
  return cost;
}

}  // namespace gstgpu::cudaenc::h265
