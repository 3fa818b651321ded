// Rate control with a look-ahead. It chooses one base QP for each window from the predicted sizes
// of all pictures that wait, and gives each picture a size that it must not exceed.
//
// It learns real sizes only some pictures later. Until then it charges each picture with its limit,
// so the VBV is safe however wrong a prediction was. It uses only integers.
#pragma once

#include <deque>
#include <functional>

#include "rate_ledger.h"
#include "window.h"

namespace gstgpu::cudaenc {

struct PictureBudget {
  // The picture's mean QP, and the highest that it may rise to. Both may be beyond 51.
  int qp;
  int max_qp;
  // The part of the fine QP that `qp` lacks.
  int price;
  // Both exclude the headers. A constant QP has no limit, and zero here.
  int64_t predicted_size;
  int64_t max_size;
  // The real bits for every 256 that the encoder estimates before entropy coding.
  int calibration;
};

struct PictureOutcome {
  // The size with the headers, that of the slice data, and the encoder's estimate of the latter.
  int64_t size;
  int64_t data_size;
  int64_t estimated_size;
  // The mean QP that it got in the end.
  int qp;
};

class RatePlanner {
 public:
  // Returns the limits that were in force when a frame arrived.
  using LimitsOf = std::function<const RateLimits&(uint64_t id)>;

  RatePlanner(const Grid& grid, int gop_size, LimitsOf limits_of);

  // Returns the fine base QP that a window of this frame would get, as far as it is known.
  int base_qp(uint64_t id) const;
  void choose_base_qp(const std::deque<Window>& windows);
  // Returns the budgets of the first window's pictures in coding order, and charges them.
  std::vector<PictureBudget> plan(const std::deque<Window>& windows);
  // Takes the outcome of the oldest picture that has none yet.
  void learn(const PictureOutcome& outcome);

 private:
  // I-pictures, P-pictures, B-references and other B-pictures each have a model.
  static constexpr size_t kKinds = 4;
  struct Model {
    // Recent sums of the real sizes, and of what the curves gave for the same pictures.
    int64_t real;
    int64_t predicted;
    int calibration = 256;
    bool has_learnt = false;
    // A recent sum of the pictures' curves, which leaves out IDR pictures.
    SizeCurve recent{};
  };
  struct InFlight {
    AnalysedPicture picture;
    RateLimits limits;
    PictureBudget budget;
  };
  using Pictures = std::vector<const AnalysedPicture*>;

  int fine_qp_of(const AnalysedPicture& picture, int base_qp) const;
  int64_t predict(size_t kind, const SizeCurve& curve, int base_qp) const;
  int64_t predict(const AnalysedPicture& picture, int base_qp) const;
  int64_t steady_size(const Pictures& pictures, int base_qp) const;
  std::vector<int64_t> sizes_with_margin(const Pictures& pictures, int base_qp, int margin) const;
  bool fits(const Pictures& pictures, int base_qp, int margin) const;
  int qp_for_target(const Pictures& pictures, const RateLimits& limits) const;
  void remember(const AnalysedPicture& picture);

  const int macroblocks_;
  const int gop_size_;
  const LimitsOf limits_of_;
  std::array<Model, kKinds> models_;
  // The number of pictures in Model::recent, in 256ths.
  int64_t recent_pictures_ = 0;
  SizeCurve last_idr_{};
  // It has only the pictures with an outcome.
  RateLedger ledger_;
  std::deque<InFlight> in_flight_;
  // With a constant quality, this is only a floor under the quality's QP.
  int base_qp_ = 0;
  // The base QP and the target of the last window that was planned.
  int last_qp_ = 0;
  int64_t last_target_ = 0;
};

}  // namespace gstgpu::cudaenc
