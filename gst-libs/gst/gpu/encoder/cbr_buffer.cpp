#include "gst/gpu/encoder/cbr_buffer.h"

#include <cmath>

namespace gstgpu::encoder {
namespace {

// The frequency of the clock in which a buffering period counts.
constexpr int64_t kHrdClockRate = 90000;

double seconds_per_frame(const Rate& rate, Ratio nominal) {
  const Ratio real = rate.frame_rate.numerator > 0 ? rate.frame_rate : nominal;
  return 1.0 * real.denominator / real.numerator;
}

// Both values are rounded up, so a picture that fits rate control's buffer also fits this one.
Hrd buffer_for(const Rate& rate, Ratio nominal) {
  const auto round_up_to = [](double value, int unit) {
    return static_cast<int64_t>(std::ceil(value / unit)) * unit;
  };
  const int64_t bit_rate = round_up_to(1000.0 * rate.bitrate, Hrd::kBitRateUnit);
  const auto per_second = static_cast<double>(bit_rate);
  // Beside one frame, there must be room for the shortest filler and for a rounded delay.
  const double least = per_second * (seconds_per_frame(rate, nominal) + 1.0 / kHrdClockRate) + 64;
  // The syntax limits both the size and the time that it takes to fill.
  const double most =
      std::min(per_second * (1.0 * UINT32_MAX / kHrdClockRate - 1), 1.0 * UINT32_MAX);
  return {bit_rate,
          round_up_to(std::min(std::max(1000.0 * rate.vbv_size, least), most), Hrd::kCpbSizeUnit)};
}

// Returns the longest initial_cpb_removal_delay that the HRD allows.
int64_t max_initial_delay(const Hrd& hrd) {
  return kHrdClockRate * hrd.cpb_size / hrd.bit_rate;
}

// The result takes a whole number of periods of the 90 kHz clock to arrive.
double initial_fullness(const Hrd& hrd, double frame_seconds) {
  const auto bit_rate = static_cast<double>(hrd.bit_rate);
  const double seconds = static_cast<double>(hrd.cpb_size) / bit_rate;
  const double whole_frames = std::floor(1 / frame_seconds + 1e-6);
  const double max_headroom = frame_seconds * std::max(2 * whole_frames, 3.0) / 5;
  const double headroom = std::clamp((seconds - frame_seconds) / 4, 0.0, max_headroom);
  const auto delay = static_cast<int64_t>(std::ceil((seconds - headroom) * kHrdClockRate));
  return static_cast<double>(std::min(delay, max_initial_delay(hrd))) * bit_rate / kHrdClockRate;
}

}  // namespace

bool has_cbr_buffer(const Plan& plan, const CodecCapabilities& device) {
  return device.needs_cbr_buffer && plan.settings.rate.mode == RateControl::Cbr;
}

std::optional<Hrd> hrd_of(const Plan& plan, const CodecCapabilities& device) {
  if (!has_cbr_buffer(plan, device) || plan.variable_frame_rate) return std::nullopt;
  return buffer_for(plan.settings.rate, plan.frame_rate);
}

HrdClock::HrdClock(const Plan& plan, unsigned reorder_depth)
    : codec_(plan.codec), frame_rate_(plan.frame_rate), is_signalled_(!plan.variable_frame_rate) {
  for (unsigned lead = 0; lead < reorder_depth; ++lead) add_input(plan.settings.rate);
}

int64_t HrdClock::add_input(const Rate& rate) {
  const double tick = seconds_per_frame({}, frame_rate_) / ticks_per_frame(codec_);
  double interval = seconds_per_frame(rate, frame_rate_);
  int64_t ticks = 1;
  // Ticks cannot count pictures that come faster than they do. The bit rate then still follows the
  // timestamps, and no longer the HRD.
  if (is_signalled_ && interval >= tick) {
    remainder_ += interval / tick;
    ticks = std::max<int64_t>(std::llround(remainder_), 1);
    remainder_ -= static_cast<double>(ticks);
    interval = static_cast<double>(ticks) * tick;
  }
  removals_.push_back({.removal = next_, .interval = interval, .rate = rate});
  next_ += ticks;
  return removals_.back().removal;
}

HrdClock::Times HrdClock::take(int64_t output) {
  Times times = removals_.front();
  removals_.pop_front();
  times.output = output;
  return times;
}

CbrBuffer::CbrBuffer(const Plan& plan)
    : codec_(plan.codec),
      frame_rate_(plan.frame_rate),
      is_signalled_(!plan.variable_frame_rate),
      first_(buffer_for(plan.settings.rate, frame_rate_)),
      current_(first_),
      fullness_(initial_fullness(first_, seconds_per_frame(plan.settings.rate, frame_rate_))) {}

BufferingPeriod CbrBuffer::buffering_period() const {
  const int64_t limit = max_initial_delay(first_);
  const int64_t delay = std::clamp<int64_t>(
      std::llround(fullness_ * kHrdClockRate / static_cast<double>(current_.bit_rate)), 1, limit);
  // The sum of the two must be the same in every period (D.2.2).
  return {static_cast<uint32_t>(delay), static_cast<uint32_t>(limit - delay)};
}

CbrBuffer::Additions CbrBuffer::prepare(const HrdClock::Times& times, bool starts_period) {
  if (const Hrd next = buffer_for(times.rate, frame_rate_); next != current_) {
    // As in rate control, the empty part stays the same in seconds.
    const double empty = (static_cast<double>(current_.cpb_size) - fullness_) *
                         static_cast<double>(next.bit_rate) /
                         static_cast<double>(current_.bit_rate);
    fullness_ = std::max(static_cast<double>(next.cpb_size) - empty, std::min(fullness_, 0.0));
    current_ = next;
  }
  arriving_ = times.interval * static_cast<double>(current_.bit_rate);

  Additions additions;
  // A decoder that starts at a buffering period has its rounded delay, and so may be fuller by a
  // part of a clock period.
  const double margin = static_cast<double>(current_.bit_rate) / kHrdClockRate;
  const double excess = fullness_ + arriving_ - static_cast<double>(current_.cpb_size) + margin;
  // The limit matters only if frames are minutes apart.
  additions.min_size = static_cast<size_t>(std::ceil(std::clamp(excess / 8, 0.0, 1.0 * (1 << 26))));
  if (is_signalled_) {
    additions.timing_sei = timing_sei(
        codec_, starts_period ? std::optional(buffering_period()) : std::nullopt,
        {times.removal - period_start_.value_or(times.removal), times.output - times.removal});
  }
  if (starts_period) period_start_ = times.removal;
  return additions;
}

bool CbrBuffer::remove(size_t bytes) {
  const double left = fullness_ - 8.0 * static_cast<double>(bytes);
  // Rate control pays back up to a second of an underflow, and filler must not undo that.
  fullness_ = std::min(std::max(left, -static_cast<double>(current_.bit_rate)) + arriving_,
                       static_cast<double>(current_.cpb_size));
  return left >= 0;
}

}  // namespace gstgpu::encoder
