// The arguments of the look-ahead's kernels. A launch does several tasks of one kind at once.
#pragma once

#include "../kernel/fixed_point.h"
#include "frame.h"

namespace gstgpu::cudaenc {

// What one warp sees of its launch.
template <typename Task>
struct TaskJob {
  const Grid& grid;
  // The layout of the half-size pictures.
  const PlaneLayout& half;
  const Task& task;
};

template <typename Task, int kCount = 8>
struct Tasks {
  static constexpr int kMaxTasks = kCount;

  Grid grid;
  PlaneLayout half;
  // The number of warps that have work in each task.
  int units;
  Task tasks[kCount];

  constexpr TaskJob<Task> job(int number) const { return {grid, half, tasks[number]}; }
};

struct ImportTask {
  InputFrame input;
  Frame frame;
  bool spatial_aq;
};
using ImportTasks = Tasks<ImportTask, 1>;

// The work on a frame that comes before all searches in the half-size pictures.
struct FrameTask {
  Frame frame;
  // The quarter-size picture of the frame before, or null if nothing is predicted from that.
  const uint32_t* prev_quarter;
  // Both are null if there is no look-ahead.
  uint8_t* half;
  Inheritance* inheritance;
};
using FrameTasks = Tasks<FrameTask>;

constexpr int coarse_search_units(const Grid& grid) {
  return (grid.mb_width + 1) / 2 * ((grid.mb_height + 1) / 2);
}

constexpr int half_picture_units(const PlaneLayout& half) {
  const int words = (half.width + 2 * kPadding) / 4 * (half.height + 2 * kPadding);
  return (words + kWarpSize - 1) / kWarpSize;
}

// The parts in which sums over a picture reach the host.
inline constexpr int kSumParts = 16;

// Sums over a part of a picture. No macroblock counts for more than its intra cost.
struct CostSums {
  uint32_t intra;
  uint32_t weighted;
  uint32_t plain;
};

// What the host learns of a search.
struct SearchResult {
  CostSums parts[kSumParts];
  Fade fade;
};

// A search of one half-size picture in another.
struct SearchTask {
  const uint8_t* own;
  const uint8_t* ref;
  const MbInfo* own_info;
  const MbInfo* ref_info;
  // The search starts from two earlier ones, whose mvs become its own if scaled by `factors`, in
  // 256ths. In a forward search, the two also add up to its span. Between neighbouring frames,
  // `guides[0]` is the coarse search and `guides[1]` is null.
  const Match* guides[2];
  int factors[2];
  // A backward search also tries both directions together. It takes the forward mvs from
  // `guides[1]`, which point into `past`. A forward search has null here.
  const uint8_t* past;
  // The weight of `ref` in such a mean.
  int weight;
  // The longest step of the search, in quarter samples of the full-size picture.
  int first_step;
  Match* matches;
  // Null if weights are not tried.
  Fade* fade;
  // It is in page-locked host memory.
  SearchResult* result;
};
using SearchTasks = Tasks<SearchTask, 24>;

// Passes a picture's importance on to its references.
struct PropagateTask {
  const MbInfo* info;
  Inheritance* own;
  // `backward` is null for an anchor, and both are null for an intra picture.
  const Match* forward;
  const Match* backward;
  // These are null where no picture is left to be told.
  Inheritance* past;
  Inheritance* future;
  // The fine QP that the picture is expected to have before its offsets.
  int fine_qp;
  // For the look-ahead's last anchor, the number of groups like its own that are taken to follow.
  int unseen_groups;
};
using PropagateTasks = Tasks<PropagateTask>;

// A picture's size is predicted at these QPs: 0, kCurveStep and so on.
inline constexpr int kCurvePoints = 9;
inline constexpr int kCurveStep = 8;

// What the host learns of a row of macroblocks.
struct RowSums {
  // The sum of QpOffset::qp, without regions of interest.
  int32_t qp_offset;
  // The predicted size in bits.
  uint32_t sizes[kCurvePoints];
};

// Turns importance, AQ and regions of interest into QP offsets.
struct QpMapTask {
  const MbInfo* info;
  // Null if importance does not count.
  const Inheritance* inheritance;
  // Null for an intra picture.
  const Match* matches;
  QpOffset* offsets;
  // The fine QP offset that all macroblocks share.
  int fine_offset;
  // is_lone_change() limits the offsets of a square with this many macroblocks a side, or of none
  // if it is zero. It needs `matches`.
  int lone_change_side;
  // It is in page-locked host memory, or null if nobody reads it.
  RowSums* rows;
};
using QpMapTasks = Tasks<QpMapTask, 24>;

}  // namespace gstgpu::cudaenc
