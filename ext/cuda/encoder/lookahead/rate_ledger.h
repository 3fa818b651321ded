// What a stream may spend, and an account of what it has spent.
#pragma once

#include <algorithm>
#include <cstdint>

namespace gstgpu::cudaenc {

// Rates are in bits per frame, and sizes in bits. A constant QP has none of them.
struct RateLimits {
  // The base QP, unless there is a target.
  int quality;
  int qp_min;
  int qp_max;
  // The average rate, or zero for a constant quality.
  int64_t target;
  // The rate at which the VBV fills, and its size. Without a peak rate, these are the level's.
  int64_t peak;
  int64_t vbv_size;
  int64_t max_picture_size;
  // The target and the peak in kbit/s, which do not change with the frame rate.
  int bitrate;
  int max_bitrate;
  int fps;
  // An estimate of what the host adds to a picture, and to an IDR picture.
  int header_size;
  int idr_header_size;
  // Whether filler data keeps the rate constant.
  bool cbr;

  // The limit is 0.4 seconds' worth, so that ten seconds come within 5% of the target.
  int64_t max_overshoot() const { return target * std::max(2 * fps, 3) / 5; }
  // CBR starts with this many bits of the VBV empty, so that a small picture needs no filler.
  int64_t headroom() const {
    return cbr ? std::clamp<int64_t>((vbv_size - peak) / 4, 0, max_overshoot()) : 0;
  }
  // The size that a picture may have while the VBV has its initial fullness.
  int64_t initial_room() const { return vbv_size - headroom(); }
};

class RateLedger {
 public:
  // Returns the bits by which VBV fullness is below its initial value.
  int64_t drained(const RateLimits& limits) const {
    return rescaled(drained_, max_bitrate_, limits.max_bitrate);
  }
  // Returns the size that the VBV allows the next picture.
  int64_t room(const RateLimits& limits) const { return limits.initial_room() - drained(limits); }
  bool is_full(const RateLimits& limits) const { return room(limits) >= limits.vbv_size; }
  // Returns the bits spent so far above the target rate. It is negative if fewer were spent.
  int64_t overshoot(const RateLimits& limits) const {
    return rescaled(overshoot_, bitrate_, limits.bitrate);
  }

  void spend(const RateLimits& limits, int64_t size) {
    drained_ = drained(limits);
    overshoot_ = overshoot(limits);
    max_bitrate_ = limits.max_bitrate;
    bitrate_ = limits.bitrate;
    // There is no filler data while the stream is in debt.
    if (limits.cbr)
      size = std::max(size, limits.peak - limits.headroom() - std::max(drained_, overshoot_));
    // After an underflow, the next picture still has the bits that arrive for it.
    drained_ = std::max(std::min(drained_ + size, limits.initial_room()) - limits.peak,
                        -limits.headroom());
    // Up to two seconds' worth is saved for harder scenes.
    if (limits.target > 0)
      overshoot_ =
          std::clamp(overshoot_ + size - limits.target, -5 * limits.max_overshoot(), kMaxDebt);
  }

  // Spends a picture's real size. `is_coarsest` says that no higher QP could have avoided an excess
  // over the average rate. Returns whether there is such an excess, or the VBV underflows.
  bool settle(const RateLimits& limits, int64_t size, bool is_coarsest) {
    const bool underflows = size > room(limits);
    spend(limits, size);
    // Only a second's worth of it is paid back.
    if (is_coarsest) overshoot_ = std::min(overshoot_, limits.max_overshoot() * 5 / 2);
    return underflows || (is_coarsest && overshoot_ > limits.max_overshoot());
  }

 private:
  // This keeps a product with a bit rate within 64 bits.
  static constexpr int64_t kMaxDebt = int64_t{1} << 40;

  // When a bit rate changes, an amount stays the same in seconds.
  static int64_t rescaled(int64_t size, int from, int to) {
    return from == to ? size : from == 0 ? 0 : std::clamp(size * to / from, -kMaxDebt, kMaxDebt);
  }

  int64_t drained_ = 0;
  int64_t overshoot_ = 0;
  // The rates that those two refer to.
  int max_bitrate_ = 0;
  int bitrate_ = 0;
};

}  // namespace gstgpu::cudaenc
