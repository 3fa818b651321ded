#include "rate_planner.h"

#include <numeric>

#include "../kernel/fixed_point.h"

namespace gstgpu::cudaenc {
namespace {

// Margins are in 256ths of the predicted size. The QP rises until at least the smaller one fits.
constexpr int kMinMargin = 48;
constexpr int kMaxMargin = 64 * 256;
// Only so many pictures need a margin. The later ones will be planned again before they are coded.
constexpr size_t kPicturesWithMargin = 16;

size_t kind_of(const AnalysedPicture& picture) {
  return picture.is_intra() ? 0 : picture.layer == 0 ? 1 : picture.is_reference ? 2 : 3;
}

std::vector<const AnalysedPicture*> pictures_of(const std::deque<Window>& windows) {
  std::vector<const AnalysedPicture*> pictures;
  for (const Window& window : windows) {
    for (const Group& group : window.groups) {
      for (const AnalysedPicture& picture : group) pictures.push_back(&picture);
    }
  }
  return pictures;
}

// Sizes fall about exponentially, so their logarithms are interpolated.
int64_t size_at(const SizeCurve& curve, int fine_qp) {
  constexpr int kStep = kFineSteps * kCurveStep;
  const int point = std::clamp(fine_qp / kStep, 0, kCurvePoints - 2);
  const int low = log2_q8(curve.at(point) + 1);
  const int high = log2_q8(curve.at(point + 1) + 1);
  return exp2_q8(low + (high - low) * (fine_qp - point * kStep) / kStep);
}

// A bit rate leaves I-pictures at QP 51, because later pictures inherit them. Only the level asks
// for more.
int max_qp_of(const AnalysedPicture& picture, const RateLimits& limits) {
  if (limits.qp_max < kMaxQp || limits.vbv_size == 0) return limits.qp_max;
  if (limits.max_bitrate == 0) return kMaxQp + kMaxExcessForLevel;
  return kMaxQp + (picture.is_intra() ? 0 : kMaxExcessForRate);
}

int header_size_of(const AnalysedPicture& picture, const RateLimits& limits) {
  return picture.type == PictureType::Idr ? limits.idr_header_size : limits.header_size;
}

// Returns the first value from `low` on for which `holds` is true, or else `high`.
template <typename Predicate>
int first_where(int low, int high, Predicate holds) {
  while (low < high) {
    const int middle = std::midpoint(low, high);
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace

// The models start with ratios that were measured on camera footage.
RatePlanner::RatePlanner(const Grid& grid, int gop_size, LimitsOf limits_of)
    : macroblocks_(grid.macroblocks()),
      gop_size_(gop_size),
      limits_of_(std::move(limits_of)),
      models_{{{TUNE(k_i, 64), 64}, {TUNE(k_p, 64), 64}, {TUNE(k_bref, 48), 64}, {TUNE(k_b, 32), 64}}} {}

int RatePlanner::base_qp(uint64_t id) const {
  const RateLimits& limits = limits_of_(id);
  if (limits.target == 0) return std::max(kFineSteps * limits.quality, base_qp_);
  return base_qp_ > 0 ? base_qp_ : kFineSteps * 26;
}

int RatePlanner::fine_qp_of(const AnalysedPicture& picture, int base_qp) const {
  const RateLimits& limits = limits_of_(picture.id);
  if (limits.target == 0) base_qp = std::max(base_qp, kFineSteps * limits.quality);
  return std::clamp(base_qp + kFineSteps * picture.mean_qp_offset, kFineSteps * limits.qp_min,
                    kFineSteps * max_qp_of(picture, limits));
}

int64_t RatePlanner::predict(size_t kind, const SizeCurve& curve, int base_qp) const {
  const Model& model = models_.at(kind);
  return size_at(curve, base_qp) * (1024 * model.real / model.predicted + 1) / 1024;
}

// Even a picture that is all skipped has some bits.
int64_t RatePlanner::predict(const AnalysedPicture& picture, int base_qp) const {
  return predict(kind_of(picture), picture.sizes,
                 fine_qp_of(picture, base_qp) - kFineSteps * picture.mean_qp_offset) +
         macroblocks_ / 16 + 16;
}

// Returns the mean size of the recent pictures and those that wait, with a share of an IDR picture.
int64_t RatePlanner::steady_size(const Pictures& pictures, int base_qp) const {
  int64_t sum = 0;
  for (size_t kind = 0; kind < kKinds; ++kind) sum += predict(kind, models_.at(kind).recent, base_qp);
  int64_t count = recent_pictures_;
  int64_t idr = predict(0, last_idr_, base_qp);
  for (const AnalysedPicture* picture : pictures) {
    const int64_t size = predict(*picture, base_qp);
    if (picture->type == PictureType::Idr) {
      idr = size;
    } else {
      sum += size;
      count += 256;
    }
  }
  const int64_t other = count > 0 ? 256 * sum / count : idr / 8;
  return other + (idr - other) / gop_size_;
}

// A small picture is hard to predict, so a part of the margin is the same for all.
std::vector<int64_t> RatePlanner::sizes_with_margin(const Pictures& pictures, int base_qp,
                                                    int margin) const {
  std::vector<int64_t> sizes;
  for (const AnalysedPicture* picture : pictures) sizes.push_back(predict(*picture, base_qp));
  const std::span nearest(sizes.data(), std::min(sizes.size(), kPicturesWithMargin));
  const int64_t mean = std::reduce(nearest.begin(), nearest.end()) / std::ssize(nearest);
  for (int64_t& size : nearest) size += (3 * size + mean) * margin / 1024;
  return sizes;
}

// An I-picture at its highest QP cannot shrink, so it is no reason to raise the others' QP.
bool RatePlanner::fits(const Pictures& pictures, int base_qp, int margin) const {
  RateLedger ledger = ledger_;
  for (const InFlight& sent : in_flight_)
    ledger.spend(sent.limits, sent.budget.max_size + header_size_of(sent.picture, sent.limits));
  const std::vector<int64_t> sizes = sizes_with_margin(pictures, base_qp, margin);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const AnalysedPicture& picture = *pictures[i];
    const RateLimits& limits = limits_of_(picture.id);
    const int64_t size = sizes[i] + header_size_of(picture, limits);
    const bool is_stuck = margin <= kMinMargin && picture.is_intra() &&
                          fine_qp_of(picture, base_qp) == kFineSteps * max_qp_of(picture, limits);
    if (size > ledger.room(limits) && !is_stuck) return false;
    ledger.spend(limits, size);
  }
  return true;
}

// What was spent too much or too little is made up for within two seconds, or sooner if the VBV is
// small.
int RatePlanner::qp_for_target(const Pictures& pictures, const RateLimits& limits) const {
  RateLedger ledger = ledger_;
  for (const InFlight& sent : in_flight_)
    ledger.spend(sent.limits, sent.budget.predicted_size + header_size_of(sent.picture, sent.limits));
  const int64_t frames = std::max(std::min<int64_t>(limits.vbv_size / limits.target, 2 * limits.fps), std::ssize(pictures));
  const int64_t size = std::clamp(limits.target - limits.header_size - ledger.overshoot(limits) / frames,
                                  limits.target / 2, 2 * limits.target);
  return first_where(0, kFineSteps * (kMaxQp + kMaxExcessForRate),
                     [&](int qp) { return steady_size(pictures, qp) <= size; });
}

void RatePlanner::choose_base_qp(const std::deque<Window>& windows) {
  const Pictures pictures = pictures_of(windows);
  const RateLimits& limits = limits_of_(pictures.front()->id);
  if (limits.vbv_size == 0) return;
  int wanted = limits.target > 0 ? qp_for_target(pictures, limits) : 0;
  // The picture sharpens gradually, unless the target has changed or the QP is far too high.
  if (limits.target == last_target_ && limits.target > 0)
    wanted = std::max(wanted, std::min(last_qp_ - kFineSteps, (last_qp_ + wanted) / 2));
  base_qp_ = first_where(wanted, kFineSteps * (kMaxQp + kMaxExcessForLevel),
                         [&](int qp) { return fits(pictures, qp, kMinMargin); });
}

void RatePlanner::remember(const AnalysedPicture& picture) {
  if (picture.type == PictureType::Idr) {
    last_idr_ = picture.sizes;
    return;
  }
  // The memory is about a second long.
  const int frames = std::max(limits_of_(picture.id).fps, 8);
  for (Model& model : models_) {
    for (int64_t& size : model.recent) size -= (size + frames - 1) / frames;
  }
  recent_pictures_ += 256 - recent_pictures_ / frames;
  SizeCurve& recent = models_.at(kind_of(picture)).recent;
  std::ranges::transform(recent, picture.sizes, recent.begin(), std::plus());
}

std::vector<PictureBudget> RatePlanner::plan(const std::deque<Window>& windows) {
  const Pictures pictures = pictures_of(windows);
  const bool is_limited = limits_of_(pictures.front()->id).vbv_size > 0;
  const int margin = is_limited ? first_where(kMinMargin + 1, kMaxMargin, [&](int wider) { return !fits(pictures, base_qp_, wider); }) - 1 : 0;
  const std::vector<int64_t> max_sizes = sizes_with_margin(pictures, base_qp_, margin);

  std::vector<PictureBudget> budgets;
  for (const Group& group : windows.front().groups) {
    for (const AnalysedPicture& picture : group) {
      const RateLimits& limits = limits_of_(picture.id);
      const int fine_qp = fine_qp_of(picture, base_qp_);
      const int qp = rounded_quotient(fine_qp, kFineSteps);
      budgets.push_back({.qp = qp,
                         .max_qp = max_qp_of(picture, limits),
                         .price = fine_qp - kFineSteps * qp,
                         .predicted_size = predict(picture, base_qp_),
                         .max_size = is_limited ? max_sizes.at(budgets.size()) : 0,
                         .calibration = models_.at(kind_of(picture)).calibration});
      in_flight_.push_back({picture, limits, budgets.back()});
      remember(picture);
      last_target_ = limits.target;
    }
  }
  last_qp_ = base_qp_;
  return budgets;
}

void RatePlanner::learn(const PictureOutcome& outcome) {
  const InFlight& sent = in_flight_.front();
  ledger_.spend(sent.limits, outcome.size);
  Model& model = models_.at(kind_of(sent.picture));
  // Pictures of a few bits say little, so both sums have a floor.
  const int64_t floor = macroblocks_ / 4 + 32;
  const int fine_qp = kFineSteps * (outcome.qp - sent.picture.mean_qp_offset) + sent.budget.price;
  const int memory = !model.has_learnt ? 1 : sent.picture.is_reference ? 2 : 4;
  model.real += outcome.data_size + floor - model.real / memory;
  model.predicted += size_at(sent.picture.sizes, fine_qp) + floor - model.predicted / memory;
  model.has_learnt = true;
  // CABAC shrinks a nearly empty picture far more than it will shrink a full one.
  if (outcome.estimated_size > 4 * floor) {
    const int64_t seen = std::clamp<int64_t>(256 * outcome.data_size / outcome.estimated_size, 128, 512);
    model.calibration = (model.calibration + static_cast<int>(seen)) / 2;
  }
  in_flight_.pop_front();
}

}  // namespace gstgpu::cudaenc
