#include "gst/gpu/decoder/width_governor.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace gstgpu {
namespace {

using namespace std::chrono_literals;

// Long enough that filling a downstream queue does not look like demand.
constexpr int kWindowFrames = 32;
constexpr auto kWindowTime = 25ms;
// A slow consumer ends a window by time alone.
constexpr auto kLongestWindow = 500ms;
constexpr auto kNarrowAfter = 1s;
// Covers the start of many pipelines at once, whose decoders are created one after another.
constexpr auto kClaimLifetime = 3s;

}  // namespace

std::shared_ptr<EngineShare> EngineShare::of_device(int device) {
  static std::mutex mutex;
  static std::map<int, std::shared_ptr<EngineShare>> shares;
  const std::scoped_lock lock(mutex);
  auto& share = shares[device];
  if (!share) share = std::make_shared<EngineShare>();
  return share;
}

unsigned EngineShare::claim(const void* stream, unsigned wanted, unsigned engines,
                            Clock::time_point now) {
  if (wanted <= 1) {
    leave(stream);
    return 1;
  }
  const std::scoped_lock lock(mutex_);
  claims_.remove_if([&](const Claim& claim) { return now - claim.renewed > kClaimLifetime; });
  auto own = std::ranges::find(claims_, stream, &Claim::stream);
  if (own == claims_.end()) own = claims_.insert(own, {stream, now});
  own->renewed = now;
  // Earlier claims get the remainder.
  const auto later = static_cast<size_t>(std::distance(own, claims_.end()) - 1);
  return std::clamp(static_cast<unsigned>((engines + later) / claims_.size()), 1U, wanted);
}

void EngineShare::leave(const void* stream) {
  const std::scoped_lock lock(mutex_);
  claims_.remove_if([&](const Claim& claim) { return claim.stream == stream; });
}

WidthGovernor::WidthGovernor(std::shared_ptr<EngineShare> share, unsigned engines,
                             Clock::time_point now)
    : share_(std::move(share)), engines_(engines), window_start_(now), last_needed_(now) {
  // Until it is measured a stream counts as hungry, so the first of many does not take every
  // engine.
  share_->claim(this, engines_, engines_, now);
}

void WidthGovernor::decoded(Clock::duration time) {
  decoding_.time += time;
  ++decoding_.frames;
}

void WidthGovernor::consumed(Clock::duration time, Clock::time_point now) {
  consuming_.time += time;
  ++consuming_.frames;
  const bool full = consuming_.frames >= kWindowFrames && now - window_start_ >= kWindowTime;
  if (!full && consuming_.time < kLongestWindow) return;

  if (decoding_.frames >= kWindowFrames / 2) {
    decode_time_ = decoding_.time / decoding_.frames;
    decoding_ = {};
  }
  const auto consume_time = std::max(consuming_.time / consuming_.frames, Clock::duration(1));
  const double ratio = std::chrono::duration<double>(decode_time_) / consume_time;
  // Parallel output comes in bursts, so keeping up with a consumer takes a margin.
  const double needed = ratio <= 1 ? 1 : std::ceil(ratio * 1.25);
  const auto capped = static_cast<unsigned>(std::min<double>(needed, engines_));
  if (capped >= wanted_ || now - last_needed_ >= kNarrowAfter) {
    wanted_ = capped;
    last_needed_ = now;
  }
  width_ = share_->claim(this, wanted_, engines_, now);
  consuming_ = {};
  window_start_ = now;
}

}  // namespace gstgpu
