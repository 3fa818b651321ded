#include "rate_planner.h"

#include <numeric>
#include <utility>

namespace gstgpu::cudaenc {
namespace {

// Margins are in 256ths of the predicted size. QPs rise until at least the smaller one fits.
constexpr int kMinMargin = 56;
// A window takes this much where it can. Beyond it, it takes no more than its share.
constexpr int kAmpleMargin = 256;
constexpr int kMaxMargin = 64 * 256;
// About this many pictures are without an outcome at once, and share the room for margins.
constexpr size_t kPicturesAtRisk = 20;
constexpr size_t kMaxRecentPictures = 64;
constexpr int kMaxBaseQp = kFineSteps * (kMaxQp + kMaxExcessForRate);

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

// Returns the number of frames within which an excess or a saving is made up for.
int64_t horizon_of(const RateLimits& limits) {
  return std::max<int64_t>(
      std::min<int64_t>(limits.vbv_size / limits.target, int64_t{2} * limits.fps), 8);
}

// A picture whose limit is far away needs few chances to keep it. A VBV always gets two, because
// the look-ahead is blind to some things, such as noise in the chroma.
int retries_for(const RatedPicture& picture, int64_t max_size) {
  if (picture.limits.max_bitrate > 0) return 2;
  const int64_t times = max_size / picture.size;
  return max_size == 0 || times >= 32 ? 0 : times >= 6 ? 1 : 2;
}

}  // namespace

RatePlanner::RatePlanner(const SizeModel& model, int gop_size, LimitsOf limits_of)
    : gop_size_(gop_size), limits_of_(std::move(limits_of)), model_(model) {}

int RatePlanner::base_qp(uint64_t id) const {
  const RateLimits& limits = limits_of_(id);
  if (limits.target == 0) return std::max(kFineSteps * limits.quality, base_qp_.value_or(0));
  return base_qp_.value_or(kFineSteps * 26);
}

RateLedger RatePlanner::expected_ledger() const {
  RateLedger ledger = ledger_;
  for (const RatedPicture& sent : in_flight_)
    ledger.spend(sent.limits, sent.size + sent.header_size());
  return ledger;
}

// Takes the next frames to be like the recent ones and those that wait.
int64_t RatePlanner::size_of_next(int64_t frames, int base_qp) const {
  const auto size_of = [&](const RatedPicture& picture) {
    return std::min(picture.forecast.at(picture.allowed(base_qp)) + picture.header_size(),
                    picture.limits.initial_room() * 3 / 4);
  };
  int64_t inter_size = 0;
  int64_t inter_count = 0;
  const auto add_inter = [&](const RatedPicture& picture) {
    if (picture.analysed.is_intra()) return;
    inter_size += size_of(picture);
    ++inter_count;
  };
  std::ranges::for_each(waiting_, add_inter);
  // A much harder scene that is over is no guide.
  const int64_t most = inter_count > 0 ? 3 * inter_size / inter_count / 2 : INT64_MAX;
  std::ranges::for_each(recent_, add_inter);
  std::ranges::for_each(in_flight_, add_inter);

  int64_t intra_size = 0;
  int64_t intra_count = 0;
  for (const RatedPicture& picture : waiting_) {
    if (!picture.analysed.is_intra()) continue;
    intra_size += size_of(picture);
    ++intra_count;
  }
  const int64_t intra = intra_count > 0 ? intra_size / intra_count : size_of(last_intra_);
  const int64_t inter = inter_count > 0 ? std::min(inter_size / inter_count, most) : intra / 8;
  // A rare IDR picture is paid for afterwards.
  const int64_t periodic = gop_size_ <= 2 * frames ? (intra - inter) * frames / gop_size_ : 0;
  return frames * inter + std::max((intra - inter) * intra_count, periodic);
}

int RatePlanner::qp_for_target(const RateLimits& limits) const {
  const int64_t frames = std::max(horizon_of(limits), std::ssize(waiting_));
  const int64_t plain = frames * limits.target;
  const auto qp_for = [&](int64_t size) {
    return first_where(0, kMaxBaseQp, [&](int qp) { return size_of_next(frames, qp) <= size; });
  };
  // A large surplus is spent twice as fast.
  const int64_t surplus = -expected_ledger().overshoot(limits) - savings_;
  const int64_t size =
      std::clamp(plain + surplus + std::max<int64_t>(surplus - limits.max_overshoot() / 2, 0),
                 plain / 2, 2 * plain);
  int qp = qp_for(size);
  // Beyond QP 51 the picture decays quickly, so an excess is paid back slowly there.
  if (qp > kFineSteps * kMaxQp && size < plain * 3 / 4)
    qp = std::max(qp_for(plain * 3 / 4), kFineSteps * kMaxQp);
  // The picture sharpens gradually, unless the target has changed or the QP is far too high.
  if (8 * std::abs(limits.target - last_target_) <= limits.target &&
      !waiting_[0].analysed.is_intra())
    qp = std::max(qp, std::min(last_qp_ - kFineSteps, (last_qp_ + qp) / 2));
  return qp;
}

// The first window has the margin, and later ones the smallest. With `shares`, all the pictures at
// risk have it alike, whatever limits those in flight were given.
RatePlanner::WorstCase RatePlanner::worst_case(int margin, bool shares,
                                               size_t first_checked) const {
  int64_t mean = 0;
  for (const RatedPicture& picture : waiting_) mean += picture.size / std::ssize(waiting_);
  const RateLimits& first = waiting_.front().limits;
  mean = std::max(mean, first.target > 0 ? first.target / 2 : first.peak / 16);
  // A small picture is hard to predict, so a part of the margin is the same for all. Added
  // detail is harder still, and a slightly higher QP would lose all of it.
  const auto with = [&](const RatedPicture& picture, int part) {
    return picture.size + picture.added_detail() * 3 / 4 +
           (5 * picture.size + 3 * mean) * part / 2048 + picture.header_size();
  };
  // These are in 64ths. Each limit allows for an error of the encoder's estimate, but over many
  // pictures those cancel out. If the stream is about to end, later windows can still be squeezed.
  constexpr int kUnusedOfLimit = 5;
  constexpr int kUnusedIfSqueezed = 28;
  int64_t unused = 0;
  RateLedger ledger = ledger_;
  for (const RatedPicture& sent : in_flight_) {
    const int64_t size = shares ? std::min(with(sent, margin), ledger.room(sent.limits))
                                : sent.budget.max_size + sent.header_size();
    ledger.spend(sent.limits, size);
    unused += (size - sent.header_size()) * kUnusedOfLimit / 64;
  }
  WorstCase worst{};
  size_t last_full = 0;
  for (size_t i = 0; i < waiting_.size(); ++i) {
    const RatedPicture& picture = waiting_[i];
    const RateLimits& limits = picture.limits;
    if (ledger.is_full(limits)) last_full = i;
    const int64_t room = std::min(ledger.room(limits), limits.max_picture_size);
    const int64_t least = with(picture, kMinMargin);
    // Earlier pictures cannot help one that is too large for a full buffer.
    if (least > room && i >= first_checked && !worst.excess) {
      const bool is_alone = least > std::min(limits.initial_room(), limits.max_picture_size);
      worst.excess = {is_alone ? i : last_full, i + 1};
    }
    const bool has_margin = i < window_size_ || (shares && in_flight_.size() + i < kPicturesAtRisk);
    const int64_t size = std::max(std::min(with(picture, has_margin ? margin : kMinMargin), room),
                                  picture.size + picture.header_size());
    worst.sizes.push_back(size - picture.header_size());
    ledger.spend(limits, size);
    unused +=
        worst.sizes.back() * (shares || i < window_size_ ? kUnusedOfLimit : kUnusedIfSqueezed) / 64;
  }
  worst.overshoot = ledger.overshoot(waiting_.back().limits) - unused;
  return worst;
}

// Raises the lowest of these pictures' base QPs a little. Returns false if none can rise.
bool RatePlanner::raise(Excess excess) {
  const std::span pictures(&waiting_[excess.first], excess.end - excess.first);
  std::optional<int> lowest;
  for (const RatedPicture& picture : pictures) {
    if (picture.allowed(picture.base_qp + 1) > picture.base_qp)
      lowest = std::min(picture.base_qp, lowest.value_or(picture.base_qp));
  }
  if (!lowest) return false;
  const int next = *lowest + kFineSteps / 2;
  for (RatedPicture& picture : pictures) {
    if (picture.base_qp < next) picture.set_base_qp(next);
  }
  return true;
}

void RatePlanner::keep_vbv() {
  for (size_t first = 0; const auto excess = worst_case(kMinMargin, false, first).excess;) {
    if (!raise(*excess)) first = excess->end;
  }
}

// The stream may end with the last picture that waits, and must then be close to its target. If it
// goes on, it needs half of the VBV.
void RatePlanner::keep_reserves() {
  const RateLimits& limits = waiting_.back().limits;
  const RateLedger before = expected_ledger();
  for (;;) {
    RateLedger ledger = before;
    size_t last_full = 0;
    int64_t size = 0;
    int64_t rate = 0;
    for (size_t i = 0; i < waiting_.size(); ++i) {
      const RatedPicture& picture = waiting_[i];
      if (ledger.is_full(picture.limits)) last_full = i;
      ledger.spend(picture.limits, picture.size + picture.header_size());
      size += picture.size + picture.header_size();
      rate += picture.limits.target > 0 ? picture.limits.target : picture.limits.peak;
    }
    // Debts are paid slowly, so that the picture does not fall apart.
    if (4 * size <= rate * (waiting_.back().base_qp >= kFineSteps * kMaxQp ? 3 : 2)) return;
    const bool overshoots =
        limits.target > 0 && worst_case(kMinMargin, false).overshoot > limits.max_overshoot();
    if (!overshoots && 2 * ledger.drained(limits) <= limits.initial_room()) return;
    if (!raise({overshoots ? 0 : last_full, waiting_.size()})) return;
  }
}

void RatePlanner::choose_base_qp(const std::deque<Window>& windows) {
  waiting_.clear();
  for (const Window& window : windows) {
    // An IDR picture is paid for by the frames after it, so it counts only when some are known.
    if (&window == &windows.back() && !waiting_.empty() &&
        window.groups[0][0].type == PictureType::Idr)
      break;
    for (const Group& group : window.groups) {
      for (const AnalysedPicture& picture : group)
        waiting_.push_back({picture, limits_of_(picture.id), model_.forecast(picture)});
    }
    if (&window == &windows.front()) window_size_ = waiting_.size();
  }

  if (waiting_[0].analysed.type == PictureType::P) {
    waiting_[0].detail = last_intra_.forecast;
    waiting_[0].reference_qp = last_qp_;
  }

  int64_t target = 0;
  int qp = 0;
  for (RatedPicture& picture : waiting_) {
    const RateLimits& limits = picture.limits;
    if (std::exchange(target, limits.target) != limits.target && limits.target > 0)
      qp = qp_for_target(limits);
    picture.set_base_qp(limits.target > 0 ? qp : kFineSteps * limits.quality);
  }
  if (waiting_[0].limits.vbv_size > 0) {
    keep_vbv();
    keep_reserves();
  }
  base_qp_ = std::clamp(waiting_[0].base_qp, 0, kMaxBaseQp);
}

int RatePlanner::widest_margin() const {
  const auto is_too_wide = [&](int margin, bool shares) {
    const WorstCase worst = worst_case(margin, shares);
    const RateLimits& limits = waiting_.back().limits;
    return worst.excess || (limits.target > 0 && worst.overshoot > limits.max_overshoot());
  };
  return first_where(kMinMargin, kMaxMargin, [&](int margin) {
    return (margin >= kAmpleMargin && is_too_wide(margin + 1, true)) ||
           is_too_wide(margin + 1, false);
  });
}

std::vector<PictureBudget> RatePlanner::plan() {
  const std::vector<int64_t> max_sizes = waiting_[0].limits.vbv_size > 0
                                             ? worst_case(widest_margin(), false).sizes
                                             : std::vector<int64_t>(window_size_);
  std::vector<PictureBudget> budgets;
  for (RatedPicture& picture : std::span(waiting_).first(window_size_)) {
    const int fine_qp = picture.base_qp + kFineSteps * picture.analysed.mean_qp_offset;
    const int qp = rounded_quotient(fine_qp, kFineSteps);
    const int64_t max_size = max_sizes.at(budgets.size());
    picture.budget = {.qp = qp,
                      .max_qp = picture.max_qp(),
                      .price = fine_qp - kFineSteps * qp,
                      .max_size = max_size,
                      .calibration = model_.calibration(picture.analysed),
                      .retries = retries_for(picture, max_size)};
    budgets.push_back(picture.budget);
    in_flight_.push_back(picture);

    const RateLimits& limits = picture.limits;
    if (picture.analysed.is_intra()) last_intra_ = picture;
    if (picture.analysed.layer == 0) {
      last_qp_ = picture.base_qp;
      last_target_ = limits.target;
    }
    // A constant rate would spend its savings on filler data.
    if (!limits.cbr)
      savings_ = std::min(savings_ + limits.target / 128, 2 * limits.max_overshoot());
  }
  return budgets;
}

void RatePlanner::learn(const PictureOutcome& outcome) {
  RatedPicture sent = in_flight_.front();
  in_flight_.pop_front();
  ledger_.settle(sent.limits, outcome.size, outcome.is_coarsest);
  model_.calibrate(sent.analysed, outcome.estimated_size, outcome.data_size);

  // A picture that was encoded again kept its modes, and so shrank less than the curve says. It is
  // known only to have been above its limit.
  int64_t size = outcome.data_size;
  if (outcome.qp > sent.budget.qp) {
    const int64_t raised =
        sent.forecast.at(sent.base_qp + kFineSteps * (outcome.qp - sent.budget.qp));
    size = std::min(size * sent.forecast.at(sent.base_qp) / raised,
                    2 * std::max(sent.budget.max_size, size));
  }
  model_.learn(sent.analysed, sent.base_qp, std::max(size - sent.added_detail(), size / 4));

  if (sent.analysed.layer == 0) {
    // An anchor that was cut short leaves its detail to later ones, and shows that there was more
    // of it than predicted.
    const int final_qp = sent.base_qp + kFineSteps * (outcome.qp - sent.budget.qp);
    reached_qp_ = sent.analysed.is_intra()
                      ? final_qp
                      : std::min(final_qp, std::max(reached_qp_, sent.base_qp) + kFineSteps);
    if (reached_qp_ > sent.base_qp) last_qp_ = std::max(last_qp_, reached_qp_);
  }

  if (sent.analysed.type == PictureType::I) recent_.clear();
  if (sent.analysed.is_intra() || sent.limits.target == 0) return;
  sent.forecast = model_.forecast(sent.analysed);
  recent_.push_back(sent);
  // Whole groups are forgotten, because an anchor is much larger than its B-pictures.
  const size_t most = std::min<size_t>(horizon_of(sent.limits) / 2, kMaxRecentPictures);
  while (recent_.size() > most || (!recent_.empty() && recent_.front().analysed.layer > 0))
    recent_.pop_front();
}

}  // namespace gstgpu::cudaenc
