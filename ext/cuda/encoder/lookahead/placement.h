// Searches the motion within a window of frames, and divides the window into groups by the costs.
#pragma once

#include "frame_ring.h"
#include "window.h"

namespace gstgpu::cudaenc {

// Returns the search of a frame that spans exactly this many frames, or else the nearest to that.
// It is null for an IDR picture.
const Search* forward_search_of(const HeldFrame& frame, int span);

// The possible groups are the whole window, its two halves, their halves and so on. A group's
// B-pictures divide it in the same way, so one set of searches serves all the possibilities.
class Placement {
 public:
  struct Settings {
    int pyramid_levels;
    // Without this, a window is always one group.
    bool is_adaptive;
    bool tries_fades;
    // Short groups are slower to code, so they must save this many 64ths of the cost.
    int min_split_gain;
  };

  Placement(FrameRing& frames, const Settings& settings) : frames_(frames), settings_(settings) {}

  Window place_idr(uint64_t id);
  // Takes the `length` frames after `anchor`, and waits for the GPU to search them.
  Window place(uint64_t anchor, int length);

 private:
  // The frames after `begin`, up to and with `end`. Both count from `anchor_`.
  struct Span {
    int begin;
    int end;

    int length() const { return end - begin; }
    Span first_half() const { return {begin, middle_of(begin, end)}; }
    Span second_half() const { return {middle_of(begin, end), end}; }
  };
  struct Searches {
    // A forward search starts from those of its halves, so they are launched by height.
    std::array<std::vector<SearchTask>, kMaxHeight + 1> forward;
    std::vector<SearchTask> backward;
  };
  struct Choice {
    int64_t cost;
    std::vector<Span> groups;
  };

  HeldFrame& frame(int position) const { return frames_[anchor_ + position]; }
  Search& forward(Span span) const;
  void prepare(uint64_t first, int count, bool is_predicted);
  void add_searches(Span span, Searches& searches);
  int64_t b_cost_of(Span span) const;
  Choice choose(Span span) const;
  void add_b_pictures(Span span, int layer, Group& group) const;
  Group group_of(Span span);
  bool is_scene_change(Span span);

  FrameRing& frames_;
  const Settings settings_;
  uint64_t anchor_ = 0;
  // The cost of predicting the last frame from the one before it.
  int64_t last_cost_ = 0;
};

}  // namespace gstgpu::cudaenc
