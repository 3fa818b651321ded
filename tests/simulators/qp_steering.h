#pragma once

#include <algorithm>
#include <cmath>

namespace simulator {

// Steers the QP, on H.264's scale, by the sizes of past frames. It has no VBV, and is no model of
// any encoder's quality.
class QpSteering {
 public:
  // In bits a frame. With zero it stays where it is.
  void set_budget(double budget) {
    if (budget != budget_) debt_ = 0;
    budget_ = budget;
  }

  // The budget is only a limit: what a frame leaves is not spent later.
  void aim_at(double quality) {
    qp_ = budget_ > 0 ? std::max(qp_, quality) : quality;
    debt_ = std::max(debt_, 0.0);
  }

  // An upper limit of 0 overrides the usual lower one of 1.
  double next_qp(double least, double most) { return qp_ = std::min(std::max(qp_, least), most); }

  void spent(size_t bytes) {
    if (budget_ == 0) return;
    const double bits = 8.0 * static_cast<double>(bytes);
    debt_ += bits - budget_;
    const double aim = std::clamp(budget_ - debt_ / 15, budget_ / 2, budget_ * 2);
    qp_ += std::clamp(1.5 * std::log2(bits / aim), -3.0, 3.0);
  }

 private:
  double qp_ = 26;
  double budget_ = 0;
  double debt_ = 0;
};

}  // namespace simulator
