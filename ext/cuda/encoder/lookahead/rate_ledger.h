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
  int64_t headroom() const { return cbr ? std::clamp<int64_t>((vbv_size - peak) / 4, 0, max_overshoot()) : 0; }
};

class RateLedger {
 public:
  // Returns the size that the VBV allows the next picture.
  int64_t vbv_room(const RateLimits& limits) const {
    return limits.vbv_size - limits.headroom() - rescaled(drained_, max_bitrate_, limits.max_bitrate);
  }
  // The same for all limits together. Pictures that were too large are paid for slowly, so that the
  // picture does not fall apart.
  int64_t room(const RateLimits& limits) const {
    int64_t size = std::min(vbv_room(limits), limits.max_picture_size);
    if (limits.target == 0) return std::max(size, limits.peak / 8);
    size = std::min(size, limits.max_overshoot() - overshoot(limits) + limits.target);
    return std::max(size, limits.target / 2);
  }
  // Returns the bits spent so far above the target rate. It is negative if fewer were spent.
  int64_t overshoot(const RateLimits& limits) const {
    return rescaled(overshoot_, bitrate_, limits.bitrate);
  }

  void spend(const RateLimits& limits, int64_t size) {
    drained_ = rescaled(drained_, max_bitrate_, limits.max_bitrate);
    overshoot_ = overshoot(limits);
    max_bitrate_ = limits.max_bitrate;
    bitrate_ = limits.bitrate;
    if (limits.cbr) size = std::max(size, limits.peak - limits.headroom() - drained_);
    drained_ = std::clamp(drained_ + size - limits.peak, -limits.headroom(), limits.vbv_size);
    // Up to two seconds' worth is saved for harder scenes, and up to one is paid back.
    overshoot_ = std::clamp(overshoot_ + size - limits.target, -5 * limits.max_overshoot(),
                            limits.max_overshoot() * 5 / 2);
  }

 private:
  // When a bit rate changes, an amount stays the same in seconds.
  static int64_t rescaled(int64_t size, int from, int to) {
    return from == to ? size : from == 0 ? 0 : size * to / from;
  }

  // The bits by which VBV fullness is below its initial value.
  int64_t drained_ = 0;
  int64_t overshoot_ = 0;
  // The rates that those two refer to.
  int max_bitrate_ = 0;
  int bitrate_ = 0;
};

}  // namespace gstgpu::cudaenc
