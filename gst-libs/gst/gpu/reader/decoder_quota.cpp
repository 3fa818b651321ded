#include "gst/gpu/reader/decoder_quota.h"

#include <map>

#include "gst/gpu/cuda/spares.h"
#include "gst/gpu/info/report.h"

namespace gstgpu::reader {
namespace {

constexpr size_t kMaxBytes = size_t{1280} << 20;
// The driver opens one decoder at a time, in about this long. A run that waited in line for a new
// decoder would be done sooner by one that is open.
constexpr std::chrono::milliseconds kTimeToOpen(45);

unsigned engines_of(int device) {
  int engines = 1;
  for (const info::Device& each : info::query("nvdec", "nvcodec").devices) {
    for (const info::Ability& ability : each.abilities) {
      if (each.index == device) engines = std::max(engines, ability.engines);
    }
  }
  return engines;
}

}  // namespace

DecoderQuota& DecoderQuota::of_device(int device) {
  static std::mutex mutex;
  static std::map<int, DecoderQuota> quotas;
  const std::scoped_lock lock(mutex);
  if (const auto known = quotas.find(device); known != quotas.end()) return known->second;
  // An engine idles while its decoder starts or ends a run, so each gets two.
  return quotas.try_emplace(device, std::max(2 * engines_of(device), 4U), kTimeToOpen)
      .first->second;
}

DecoderQuota& DecoderQuota::of_host() {
  static DecoderQuota quota(g_get_num_processors(), {});
  return quota;
}

DecoderQuota::Permit DecoderQuota::take(size_t bytes) {
  const Clock::time_point now = Clock::now();
  if (running_ == 0 && now - last_released_ > cuda::kSpareLifetime) open_ = 0;
  if (running_ > 0 && (running_ == max_decoders_ || bytes_ + bytes > kMaxBytes)) return nullptr;
  if (running_ == open_) {
    if (running_ > 0 && now - last_opened_ < time_to_open_) return nullptr;
    ++open_;
    last_opened_ = now;
  }
  ++running_;
  bytes_ += bytes;
  return {this, [this, bytes](void* /*self*/) {
            const std::scoped_lock lock(mutex_);
            --running_;
            bytes_ -= bytes;
            last_released_ = Clock::now();
            released_.notify_all();
          }};
}

DecoderQuota::Permit DecoderQuota::try_acquire(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return take(bytes);
}

DecoderQuota::Permit DecoderQuota::acquire(size_t bytes) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (Permit permit = take(bytes)) return permit;
    if (const auto next = last_opened_ + time_to_open_; next > Clock::now()) {
      released_.wait_until(lock, next);
    } else {
      released_.wait(lock);
    }
  }
}

}  // namespace gstgpu::reader
