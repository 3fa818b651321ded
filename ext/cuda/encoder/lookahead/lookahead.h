// The look-ahead: holds frames back until it knows their types and what later frames inherit from
// them.
#pragma once

#include <deque>

#include "placement.h"

namespace gstgpu::cudaenc {

class Lookahead {
 public:
  // How a picture's QP differs from the base QP.
  enum class Offsets { None, ByLayer, ByImportance };

  struct Settings {
    GopStructure gop;
    // The number of later frames that a frame may wait for, which is at least `gop.b_frames`.
    int delay;
    Offsets offsets;
    // The side of the square that has one QP.
    int macroblocks_per_side;
    // These two are as in Placement::Settings.
    bool tries_fades;
    int min_split_gain;
  };

  Lookahead(FrameRing& frames, const Settings& settings);

  // Takes the next frame, after FrameRing::import(). `fine_qp` is the base QP as far as it is
  // known.
  void push(uint64_t id, bool force_idr, int fine_qp);
  // Makes a window of the frames that have none yet.
  void close_window(int fine_qp);
  // Returns whether the first window would learn nothing more by waiting as long as it may.
  bool is_due() const;
  // Finds the QP offsets and the sizes of all pictures, and waits for them. With `is_last`, no
  // frame will follow.
  void weigh(int fine_qp, bool is_last);

  const std::deque<Window>& windows() const { return windows_; }
  void pop() { windows_.pop_front(); }

  // Where to start a search of one frame in another. The factor is as for scaled().
  struct Seeds {
    const Match* matches;
    int factor;
  };
  // Returns those for a picture's reference, which is `distance` frames later.
  Seeds seeds_of(const AnalysedPicture& picture, int distance) const;
  // The same for the frames around an anchor of the first window. There are none beyond the windows
  // and the GOP.
  std::optional<Seeds> seeds_around(const AnalysedPicture& anchor, int distance) const;

 private:
  const Match* matches_of(const AnalysedPicture& picture) const;
  PropagateTask propagation_of(const AnalysedPicture& picture, int fine_qp) const;
  void propagate(std::span<const PropagateTask> tasks) const;
  void propagate_anchors(int fine_qp, bool is_last) const;
  QpMapTask qp_map_of(const AnalysedPicture& picture) const;

  FrameRing& frames_;
  const Settings settings_;
  Placement placement_;
  std::deque<Window> windows_;
  // The frames from `first_open_` to before `next_` have no window yet.
  uint64_t first_open_ = 0;
  uint64_t next_ = 0;
  // The id at which the GOP ends.
  uint64_t next_idr_ = 0;
};

}  // namespace gstgpu::cudaenc
