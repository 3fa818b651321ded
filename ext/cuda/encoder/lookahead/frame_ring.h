// The source frames that the encoder holds, each with the buffers for its analysis.
#pragma once

#include <vector>

#include "../arena.h"
#include "../queues.h"
#include "tasks.h"

namespace gstgpu::cudaenc {

// A group has at most 2^kMaxHeight pictures.
inline constexpr int kMaxHeight = 3;

struct Search {
  Match* matches;
  Fade* fade;
  SearchResult* result;
  // The distance to the frame that was searched, or zero if there was no such search.
  int span;
};

struct HeldFrame {
  Frame frame;
  // The host copy of the QP offsets of regions of interest, which import_frame reads.
  int8_t* roi_offsets;

  // The rest is only for a look-ahead.
  uint8_t* half;
  Inheritance* inheritance;
  RowSums* rows;
  // Search `i` spans more than half of 2^i frames, and at most that many.
  Search forward[kMaxHeight + 1];
  Search backward;
};

// A frame is replaced by the one whose id is higher by the ring's size. All launches go to the
// analysis queue.
class FrameRing {
 public:
  FrameRing(Queues& queues, const Grid& grid, size_t size, bool spatial_aq);

  void allocate(Arenas& memory, bool for_lookahead, int bit_depth);
  HeldFrame& operator[](uint64_t id) { return frames_[id % frames_.size()]; }
  const HeldFrame& operator[](uint64_t id) const { return frames_[id % frames_.size()]; }
  const Grid& grid() const { return grid_; }
  const PlaneLayout& half_layout() const { return half_; }

  // `roi_offsets` is empty or has a value for each square with `roi_side` macroblocks a side.
  void import(uint64_t id, InputFrame input, std::span<const int8_t> roi_offsets, int roi_side);
  // Does all the analysis of a frame that cannot wait for a look-ahead.
  void analyse_at_once(uint64_t id, bool idr);

  // Runs a kernel for each task, in as few launches as `Argument` allows.
  template <typename Argument, typename Range>
  void launch(Kernel kernel, int units, const Range& tasks) const {
    for (std::span<const std::ranges::range_value_t<Range>> rest(tasks); !rest.empty();) {
      const size_t count = std::min<size_t>(rest.size(), Argument::kMaxTasks);
      Argument argument{grid_, half_, units, {}};
      std::ranges::copy(rest.first(count), argument.tasks);
      queues_.launch(Queue::Analysis, {kernel, &argument, units, static_cast<int>(count)});
      rest = rest.subspan(count);
    }
  }
  // Waits for all that was launched, so that the host can read its results.
  void finish() const { queues_.signal(Queue::Analysis).wait(); }

 private:
  Queues& queues_;
  const Grid grid_;
  const PlaneLayout half_;
  const bool spatial_aq_;
  std::vector<HeldFrame> frames_;
};

}  // namespace gstgpu::cudaenc
