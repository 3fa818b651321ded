#include "gst/gpu/decoder/scheduler.h"

#include <algorithm>

#include "gst/gpu/decoder/lane.h"

namespace gstgpu {
namespace {

using namespace std::chrono_literals;

// A cut empties the decoder's pipeline, which intra-only streams should not pay at every frame.
constexpr size_t kMinSegmentFrames = 24;
// Input that keeps a single decoder busy.
constexpr size_t kSerialPackets = 8;
// Limits on reading ahead. GstVideoDecoder walks all pending frames for each one, which at several
// thousand costs more than decoding it.
constexpr size_t kSpareFrames = 480;
constexpr size_t kMaxSegmentFrames = 1200;
constexpr size_t kMaxOutputsWithoutPicture = 128;
constexpr size_t kMaxWaitingPackets = 4096;
constexpr size_t kMaxWaitingPacketBytes = size_t{512} << 20;
// Opening and closing a decoder takes about this long, so less work does not pay for one.
constexpr auto kWorthALane = 150ms;

}  // namespace

DecodeScheduler::DecodeScheduler(Options options)
    : options_(std::move(options)), governor_(options_.share, options_.engines, Clock::now()) {}

DecodeScheduler::~DecodeScheduler() {
  close();
  // Lanes look at one another until they have all left.
  for (Lane& lane : lanes_) lane.join();
}

unsigned DecodeScheduler::width() const {
  if (live_ || short_of_memory_) return 1;
  const unsigned wanted = options_.fixed_width > 0 ? options_.fixed_width : governor_.width();
  // A lane that cannot run well ahead of the consumer gains nothing.
  const size_t lane_bytes = largest_session() + kMinSegmentFrames * picture_bytes_;
  if (lane_bytes == 0) return wanted;
  return static_cast<unsigned>(std::clamp<size_t>(options_.max_memory / lane_bytes, 1, wanted));
}

size_t DecodeScheduler::memory() const {
  size_t bytes = waiting_picture_bytes_;
  for (const Lane& lane : lanes_) bytes += lane.memory();
  return bytes;
}

bool DecodeScheduler::wants_input() const {
  // Lanes that started together finish together, so each should find a segment at hand. Beyond
  // that, running ahead of a slow consumer would only fill memory.
  const size_t spare = std::min<size_t>(kSpareFrames / last_segment_frames_, width());
  if (segments_.size() > width() + std::max<size_t>(spare, 2)) return false;
  // Frames that give no picture take no room, and so would never make a lane wait.
  size_t without_picture = 0;
  for (const auto& segment : segments_)
    without_picture += segment->output.size() - segment->pictures;
  if (without_picture > width() * kMaxOutputsWithoutPicture) return false;
  return waiting_packets_ < kSerialPackets ||
         (width() > 1 && cuts_.segment_length() <= kMaxSegmentFrames &&
          waiting_packets_ < kMaxWaitingPackets && waiting_packet_bytes_ < kMaxWaitingPacketBytes);
}

bool DecodeScheduler::settled() const {
  if (with_consumer_ > 0 || segments_.size() > 1) return false;
  return segments_.empty() || (segments_.front()->starved && segments_.front()->output.empty());
}

bool DecodeScheduler::has_room(const Segment& segment, size_t bytes) const {
  if (&segment == segments_.front().get() && segment.pictures == 0) return true;
  if (width() == 1) return false;
  // Room stays free for the picture that is due and for the sessions that are still to open.
  const size_t unopened = width() - std::min<size_t>(width(), open_lanes());
  return memory() + 2 * bytes + unopened * largest_session() <= options_.max_memory;
}

size_t DecodeScheduler::open_lanes() const {
  return std::ranges::count_if(lanes_, [](const Lane& lane) { return lane.memory() > 0; });
}

size_t DecodeScheduler::largest_session() const {
  size_t bytes = 0;
  for (const Lane& lane : lanes_) bytes = std::max(bytes, lane.memory());
  return bytes;
}

std::shared_ptr<DecodeScheduler::Segment> DecodeScheduler::first_unclaimed() const {
  const auto found = std::ranges::find(segments_, false, &Segment::claimed);
  return found == segments_.end() ? nullptr : *found;
}

bool DecodeScheduler::worth_another_lane() const {
  if (closed_ || stats_.decoders >= width()) return false;
  const auto unclaimed = std::ranges::count(segments_, false, &Segment::claimed);
  if (unclaimed <= std::ranges::count_if(lanes_, &Lane::idle)) return false;
  if (stats_.decoders == 0) return true;
  // The first decoder tells what one costs.
  if (options_.fixed_width > 0) return open_lanes() > 0;
  // The driver opens them one at a time, and by then the work may be gone.
  if (std::ranges::any_of(lanes_, &Lane::opening)) return false;
  if (producer_blocked_) return true;
  size_t packets = 0;
  for (const auto& segment : segments_) packets += segment->claimed ? 0 : segment->input.size();
  return governor_.decode_time() * packets >= kWorthALane;
}

void DecodeScheduler::staff() {
  while (worth_another_lane()) {
    lanes_.remove_if([](const Lane& lane) { return lane.exited(); });
    lanes_.emplace_back(*this);
    stats_.peak_decoders = std::max(stats_.peak_decoders, ++stats_.decoders);
  }
  wake_lanes();
}

void DecodeScheduler::wake_lanes() {
  for (Lane& lane : lanes_) lane.wake();
}

void DecodeScheduler::wake_producer() {
  if (interrupted_ || (producer_blocked_ ? wants_input() : settled())) producer_wake_.notify_all();
}

void DecodeScheduler::end_segment() {
  if (segments_.empty()) return;
  segments_.back()->closed = true;
  segments_.back()->starved = false;
}

void DecodeScheduler::enqueue(Packet packet) {
  Segment& segment = *segments_.back();
  if (segment.failed) return;
  ++waiting_packets_;
  waiting_packet_bytes_ += packet.frame->data.size();
  segment.input.push_back(std::move(packet));
  segment.starved = false;
}

void DecodeScheduler::submit(Packet packet) {
  Lock lock(mutex_);
  live_ = packet.live;
  resting_ = false;
  if (!wants_input()) {
    producer_blocked_ = true;
    staff();
    producer_wake_.wait(lock, [&] { return interrupted_ || wants_input(); });
    producer_blocked_ = false;
  }
  if (interrupted_) return;

  if (packet.catching_up) last_catch_up_id_ = packet.id;
  const size_t length = cuts_.segment_length();
  auto [starts_segment, overlap] = cuts_.place(packet.frame, kMinSegmentFrames, width() > 1);
  if (starts_segment) {
    end_segment();
    segments_.push_back(std::make_shared<Segment>());
    ++stats_.segments;
    last_segment_frames_ = std::max(length, kMinSegmentFrames);
  }
  if (overlap) enqueue({.id = packet.id, .frame = std::move(overlap), .overlap = true});
  enqueue(std::move(packet));
  staff();
}

void DecodeScheduler::settle() {
  Lock lock(mutex_);
  producer_wake_.wait(lock, [&] { return interrupted_ || settled(); });
}

void DecodeScheduler::drain() {
  {
    const Lock lock(mutex_);
    end_segment();
    cuts_.restart();
    wake_lanes();
  }
  settle();
}

void DecodeScheduler::rest() {
  const Lock lock(mutex_);
  resting_ = segments_.empty() && !live_ && (governor_.hungry() || stats_.decoders > 1);
  wake_lanes();
}

void DecodeScheduler::interrupt() {
  // Released after the lock, as that calls into the driver.
  std::deque<std::deque<Output>> outputs;
  const Lock lock(mutex_);
  interrupted_ = true;
  for (const auto& segment : std::exchange(segments_, {})) {
    for (const Output& output : segment->output) forget(output);
    outputs.push_back(std::exchange(segment->output, {}));
    segment->input.clear();
    segment->closed = segment->dropped = true;
  }
  waiting_packets_ = waiting_packet_bytes_ = 0;
  cuts_.restart();
  last_catch_up_id_.reset();
  wake_lanes();
  producer_wake_.notify_all();
}

bool DecodeScheduler::interrupted() const {
  const Lock lock(mutex_);
  return interrupted_;
}

void DecodeScheduler::resume() {
  Lock lock(mutex_);
  producer_wake_.wait(lock, [&] { return with_consumer_ == 0; });
  interrupted_ = closed_;
}

void DecodeScheduler::close() {
  interrupt();
  const Lock lock(mutex_);
  closed_ = true;
  wake_lanes();
  consumer_wake_.notify_all();
}

void DecodeScheduler::forget(const Output& output) {
  if (const auto* picture = std::get_if<Picture>(&output.result)) {
    waiting_picture_bytes_ -= picture->footprint;
  }
}

std::optional<Output> DecodeScheduler::pop() {
  while (!segments_.empty() && segments_.front()->done && segments_.front()->output.empty()) {
    segments_.pop_front();
    wake_lanes();
    wake_producer();
  }
  if (segments_.empty() || segments_.front()->output.empty()) return std::nullopt;

  Segment& oldest = *segments_.front();
  Output output = std::move(oldest.output.front());
  oldest.output.pop_front();
  oldest.pictures -= std::holds_alternative<Picture>(output.result) ? 1 : 0;
  forget(output);
  if (last_catch_up_id_ && static_cast<int32_t>(output.id - *last_catch_up_id_) > 0) {
    last_catch_up_id_.reset();
  }
  if (with_consumer_++ == 0) consumer_busy_since_ = Clock::now();
  wake_lanes();
  return output;
}

std::optional<Output> DecodeScheduler::take() {
  Lock lock(mutex_);
  std::optional<Output> output;
  consumer_wake_.wait(lock, [&] { return closed_ || (output = pop()).has_value(); });
  return output;
}

std::optional<Output> DecodeScheduler::try_take() {
  const Lock lock(mutex_);
  return pop();
}

void DecodeScheduler::finished() {
  const Lock lock(mutex_);
  --with_consumer_;
  const auto now = Clock::now();
  const auto busy = now - std::exchange(consumer_busy_since_, now);
  if (!last_catch_up_id_ && !interrupted_) governor_.consumed(busy, now);
  staff();
  wake_producer();
}

DecodeScheduler::Stats DecodeScheduler::stats() const {
  const Lock lock(mutex_);
  return stats_;
}

}  // namespace gstgpu
