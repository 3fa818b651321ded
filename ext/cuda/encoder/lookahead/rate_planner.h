// Rate control with a look-ahead. It chooses the pictures' base QPs from the predicted sizes of all
// that wait, and gives each picture a size that it must not exceed.
//
// It learns real sizes only some pictures later. Until then it charges each picture with its limit,
// so the VBV is safe however wrong a prediction was. It uses only integers.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "rated_picture.h"

namespace gstgpu::cudaenc {

struct PictureOutcome {
  // The size with the headers, that of the slice data, and the encoder's estimate of the latter.
  int64_t size;
  int64_t data_size;
  int64_t estimated_size;
  // The mean QP that it got in the end.
  int qp;
  // As for RateLedger::settle().
  bool is_coarsest;
};

class RatePlanner {
 public:
  // Returns the limits that were in force when a frame arrived.
  using LimitsOf = std::function<const RateLimits&(uint64_t id)>;

  RatePlanner(const SizeModel& model, int gop_size, LimitsOf limits_of);

  // Returns the fine base QP that a window of this frame would get, as far as it is known.
  int base_qp(uint64_t id) const;
  void choose_base_qp(const std::deque<Window>& windows);
  // Returns the budgets of the first window's pictures in coding order, and charges them. Call it
  // after choose_base_qp().
  std::vector<PictureBudget> plan();
  // Takes the outcome of the oldest picture that has none yet.
  void learn(const PictureOutcome& outcome);

 private:
  // The waiting pictures from `first` to before `end`, which together take too much.
  struct Excess {
    size_t first;
    size_t end;
  };
  // What would happen if pictures had their limits.
  struct WorstCase {
    // The limits of the waiting pictures.
    std::vector<int64_t> sizes;
    std::optional<Excess> excess;
    int64_t overshoot;
  };

  RateLedger expected_ledger() const;
  int64_t size_of_next(int64_t frames, int base_qp) const;
  int qp_for_target(const RateLimits& limits) const;
  WorstCase worst_case(int margin, bool shares, size_t first_checked = 0) const;
  bool raise(Excess excess);
  void keep_vbv();
  void keep_reserves();
  int widest_margin() const;

  const int gop_size_;
  const LimitsOf limits_of_;
  SizeModel model_;
  // It has only the pictures with an outcome.
  RateLedger ledger_;
  // In coding order: inter pictures of this scene that have an outcome, pictures that have none
  // yet, and those that wait. The first `window_size_` of the last are the first window.
  std::deque<RatedPicture> recent_;
  std::deque<RatedPicture> in_flight_;
  std::vector<RatedPicture> waiting_;
  size_t window_size_ = 0;
  RatedPicture last_intra_{};
  // The bits that the stream aims to be below its target, which leave room for wrong predictions.
  int64_t savings_ = 0;
  // The base QP that was last chosen, and that of the last anchor that was planned, with its
  // target.
  std::optional<int> base_qp_;
  int last_qp_ = 0;
  int64_t last_target_ = 0;
  // The base QP whose detail the last anchor with an outcome has.
  int reached_qp_ = 0;
};

}  // namespace gstgpu::cudaenc
