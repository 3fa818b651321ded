#include "engine.h"

#include <chrono>
#include <cinttypes>
#include <thread>
#include <utility>

#include "block_statistics.h"
#include "diagnostics.h"
#include "fit.h"
#include "level.h"

namespace gstgpu::nvenc {
namespace {

PictureType type_of(NV_ENC_PIC_TYPE type) {
  switch (type) {
    case NV_ENC_PIC_TYPE_IDR: return PictureType::Idr;
    case NV_ENC_PIC_TYPE_I: return PictureType::I;
    case NV_ENC_PIC_TYPE_B:
    case NV_ENC_PIC_TYPE_BI: return PictureType::B;
    default: return PictureType::P;
  }
}

Padded<NV_ENC_LOCK_BITSTREAM> lock_params(NV_ENC_OUTPUT_PTR output) {
  auto params = versioned<NV_ENC_LOCK_BITSTREAM>();
  params.outputBitstream = output;
  return params;
}

Padded<NV_ENC_PIC_PARAMS> end_of_stream() {
  auto params = versioned<NV_ENC_PIC_PARAMS>();
  params.encodePicFlags = NV_ENC_PIC_FLAG_EOS;
  return params;
}

}  // namespace

Engine::Resource::Resource(Engine& engine, void* frame, int pitch, const Fence& written)
    : engine_(engine), pitch_(pitch) {
  auto params = versioned<NV_ENC_REGISTER_RESOURCE>();
  params.resourceToRegister = frame;
  params.width = engine.plan_.size.width;
  params.height = engine.plan_.size.height;
  params.pitch = pitch;
  params.bufferFormat = engine.port_->format;
  params.bufferUsage = NV_ENC_INPUT_IMAGE;
  // On D3D12 registering is work for the GPU, which must not start before the texture is written.
  written.wait();
  const std::scoped_lock lock(engine.mutex_);
  GPU_DEBUG(engine.log_, "registering input %p: %s, pitch %d, NV_ENC_BUFFER_FORMAT 0x%x", frame,
            to_string(engine.plan_.size).c_str(), pitch,
            static_cast<unsigned>(params.bufferFormat));
  engine.port_->register_input(params);
  registered_ = params.registeredResource;
}

Engine::Resource::~Resource() {
  const std::scoped_lock lock(engine_.mutex_);
  const NVENCSTATUS status = api().nvEncUnregisterResource(engine_.handle_.get(), registered_);
  GPU_DEBUG(engine_.log_, "unregistering an input: %s", status_name(status).c_str());
}

encoder::Pacing Engine::pacing_of(const encoder::Plan& plan, unsigned lookahead) {
  const unsigned b_frames = plan.settings.b_frames;
  // The capacity has room for two groups of B-frames and a few more pictures, so that one group can
  // gather while the one before it is encoded and pushed.
  constexpr unsigned kOverlap = 4;
  return {.delay = b_frames + lookahead,
          .reorder_depth = plan.codec == Codec::Av1 ? 0 : b_frames,
          .capacity = 2 * b_frames + lookahead + kOverlap,
          // NVIDIA's guide calls the end of a stream a flush, which a session may repeat. It does
          // not say how a lookahead refills after one.
          .resumes = lookahead == 0};
}

Engine::Engine(std::unique_ptr<Port> port, const encoder::Plan& plan,
               const encoder::CodecCapabilities& device, const Options& options,
               encoder::Warnings& warnings)
    : plan_(with_level(with_safe_preset(plan, warnings), device)),
      block_size_(device.block_size),
      port_(std::move(port)),
      handle_(port_->handle),
      log_(handle_.log()),
      options_(fit_options(options, handle_, plan_, warnings)),
      pacing_(pacing_of(plan, options_.lookahead)) {
  encoder::Warnings of_attempt;
  NVENCSTATUS status = initialize(of_attempt);
  // Drivers are reported to refuse levels for reasons that no document gives. One that the caps did
  // not ask for must not end the stream.
  if (status == NV_ENC_ERR_INVALID_PARAM && plan_.level != plan.level) {
    of_attempt = {"NVENC refuses these settings at the level chosen for them (" +
                  handle_.describe(status) +
                  "), so the driver chooses the level. It may then limit the bit rate."};
    plan_.level = plan.level;
    plan_.high_tier = plan.high_tier;
    port_->handle.reopen();
    status = initialize(of_attempt);
  }
  handle_.check(status, "start with these settings");
  warnings.insert(warnings.end(), of_attempt.begin(), of_attempt.end());
  port_->start(plan, pacing_.capacity);
}

NVENCSTATUS Engine::initialize(encoder::Warnings& warnings) {
  config_ = make_config(handle_, plan_, options_);
  rate_ = driver_rate_of(plan_.settings.rate, plan_);
  set_rate(config_.rcParams, plan_.codec, rate_, warnings);
  auto params = initialize_params();
  log_initialize_params(log_, plan_.codec, params);
  log_rc_params(log_, config_.rcParams);
  return api().nvEncInitializeEncoder(handle_.get(), &params);
}

Padded<NV_ENC_INITIALIZE_PARAMS> Engine::initialize_params() {
  auto params = make_initialize_params(plan_, options_, config_);
  port_->prepare(params);
  return params;
}

Engine::~Engine() {
  abandon();
}

// nvEncLockBitstream() has no timeout, so we first wait, with one, until its inputs are written.
void Engine::await_inputs(uint64_t last_submission) {
  std::vector<Fence> fences;
  std::unique_lock lock(mutex_);
  for (const InFlightInput& held : in_flight_) {
    if (held.submission <= last_submission && !held.input.written.reached())
      fences.push_back(held.input.written);
  }
  lock.unlock();
  for (const Fence& fence : fences) fence.wait();
}

bool Engine::abandon() noexcept {
  if (!std::ranges::all_of(in_flight_,
                           [](const InFlightInput& held) { return held.input.written.try_wait(); }))
    return false;
  // Freeing an input may unregister it, which takes the mutex. So `released` must outlive the lock.
  std::deque<InFlightInput> released;
  std::unique_lock lock(mutex_);
  if (collected_ < submitted_)
    GPU_DEBUG(log_, "discarding %" PRIu64 " pictures in flight", submitted_ - collected_);
  auto end = end_of_stream();
  if (std::exchange(flushed_, true) || encode(end, lock) == NV_ENC_SUCCESS) ready_ = submitted_;
  // Only a successful lock shows that the hardware has finished with an input.
  while (collected_ < ready_) {
    if (!port_->completion_of(collected_).try_wait()) return false;
    auto params = lock_params(port_->output_of(collected_++));
    const BlockStatistics statistics(plan_, block_size_, params);
    if (api().nvEncLockBitstream(handle_.get(), &params) != NV_ENC_SUCCESS) break;
    api().nvEncUnlockBitstream(handle_.get(), params.outputBitstream);
  }
  collected_ = ready_ = submitted_;
  for (const InFlightInput& held : in_flight_) unmap(*held.input.resource);
  released.swap(in_flight_);
  return true;
}

// Retries while the driver is busy, for about five seconds. The API offers nothing to wait on.
// `lock` is released meanwhile, because the driver may be waiting for outputs to be collected.
NVENCSTATUS Engine::encode(NV_ENC_PIC_PARAMS& params, std::unique_lock<std::mutex>& lock) {
  constexpr int kAttempts = 2500;
  for (int attempt = 1;; ++attempt) {
    const NVENCSTATUS status = api().nvEncEncodePicture(handle_.get(), &params);
    if (status != NV_ENC_ERR_ENCODER_BUSY || attempt == kAttempts) {
      if (attempt > 1)
        GPU_INFO(log_, "the driver was busy, so submitting took %d attempts", attempt);
      return status;
    }
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    lock.lock();
  }
}

void Engine::map(Resource& resource) {
  if (resource.uses_ == 0) {
    auto params = versioned<NV_ENC_MAP_INPUT_RESOURCE>();
    params.registeredResource = resource.registered_;
    handle_.check(api().nvEncMapInputResource(handle_.get(), &params), "map a frame");
    resource.mapped_ = params.mappedResource;
  }
  ++resource.uses_;
}

NVENCSTATUS Engine::unmap(Resource& resource) {
  if (--resource.uses_ > 0) return NV_ENC_SUCCESS;
  return api().nvEncUnmapInputResource(handle_.get(), resource.mapped_);
}

unsigned Engine::submit(Input input) {
  const int scale = encoder::qp_scale_of(plan_.codec);
  for (int8_t& offset : input.qp_offsets) {
    offset = static_cast<int8_t>(std::clamp(offset * scale, INT8_MIN, INT8_MAX));
  }
  std::unique_lock lock(mutex_);
  map(*input.resource);
  // From here on abandon() cleans up.
  Input& held = in_flight_.emplace_back(InFlightInput{std::move(input), submitted_}).input;

  auto params = versioned<NV_ENC_PIC_PARAMS>();
  params.inputWidth = plan_.size.width;
  params.inputHeight = plan_.size.height;
  params.inputPitch = held.resource->pitch_;
  params.inputBuffer = held.resource->mapped_;
  params.bufferFmt = port_->format;
  port_->bind(submitted_, held.written, params);
  params.pictureStruct = NV_ENC_PIC_STRUCT_FRAME;
  params.frameIdx = static_cast<uint32_t>(submitted_);
  params.inputTimeStamp = held.id;
  if (held.key) params.encodePicFlags = NV_ENC_PIC_FLAG_FORCEIDR;
  if (!held.qp_offsets.empty()) {
    params.qpDeltaMap = held.qp_offsets.data();
    params.qpDeltaMapSize = held.qp_offsets.size();
  }
  flushed_ = false;
  const NVENCSTATUS status = encode(params, lock);
  GPU_LOG(log_, "submission %" PRIu64 ": %s", submitted_, status_name(status).c_str());
  if (status != NV_ENC_ERR_NEED_MORE_INPUT) handle_.check(status, "encode a frame");
  ++submitted_;

  // Even after a success, the pictures in the lookahead cannot be locked.
  if (status != NV_ENC_SUCCESS || submitted_ - ready_ <= options_.lookahead) return 0;
  const uint64_t before = std::exchange(ready_, submitted_ - options_.lookahead);
  return ready_ - before;
}

unsigned Engine::flush() {
  std::unique_lock lock(mutex_);
  // If the driver holds no picture back, the end of the stream is not sent until abandon().
  if (ready_ == submitted_) return 0;
  GPU_DEBUG(log_,
            "sending the end of the stream, for %" PRIu64 " pictures that the driver holds back",
            submitted_ - ready_);
  auto end = end_of_stream();
  handle_.check(encode(end, lock), "finish the stream");
  flushed_ = true;
  return submitted_ - std::exchange(ready_, submitted_);
}

void Engine::collect(const std::function<void(const encoder::EncodedPicture&)>& receive) {
  await_inputs(collected_ + pacing_.delay);
  port_->completion_of(collected_).wait();
  auto params = lock_params(port_->output_of(collected_));
  const BlockStatistics statistics(plan_, block_size_, params);
  handle_.check(api().nvEncLockBitstream(handle_.get(), &params), "deliver a frame");
  GPU_LOG(log_,
          "locked submission %" PRIu64 ": outputTimeStamp=%" PRIu64
          " pictureType=%d bitstreamSizeInBytes=%u hwEncodeStatus=%u",
          collected_, params.outputTimeStamp, static_cast<int>(params.pictureType),
          params.bitstreamSizeInBytes, params.hwEncodeStatus);
  ++collected_;
  const auto unlock = [&] {
    return api().nvEncUnlockBitstream(handle_.get(), params.outputBitstream);
  };
  try {
    receive({.id = params.outputTimeStamp,
             .type = type_of(params.pictureType),
             .data = {static_cast<const uint8_t*>(params.bitstreamBufferPtr),
                      params.bitstreamSizeInBytes},
             .qp = static_cast<int>(params.frameAvgQP),
             .details = statistics.details()});
  } catch (...) {
    unlock();
    throw;
  }
  handle_.check(unlock(), "take back an output buffer");
  release_inputs(params.outputTimeStamp);
}

void Engine::release_inputs(uint64_t collected_id) {
  std::vector<Input> released;
  const std::scoped_lock lock(mutex_);
  handle_.check(port_->release(collected_ - 1), "unmap an output buffer");
  for (auto held = in_flight_.begin(); held != in_flight_.end();) {
    held->picture_is_collected = held->picture_is_collected || held->input.id == collected_id;
    if (!held->picture_is_collected || held->submission >= collected_) {
      ++held;
      continue;
    }
    released.push_back(std::move(held->input));
    held = in_flight_.erase(held);
    handle_.check(unmap(*released.back().resource), "unmap a frame");
  }
}

bool Engine::change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) {
  const std::scoped_lock lock(mutex_);
  if (driver_rate_of(rate, plan_) == rate_) return true;
  if (!handle_.capability(plan_.codec, NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE)) {
    GPU_INFO(log_, "the driver lacks NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE");
    return false;
  }
  if (rate.max_bitrate > usable_bitrate_of(plan_)) {
    GPU_INFO(log_, "the new rate is beyond the level");
    return false;
  }
  rate_ = driver_rate_of(rate, plan_);
  set_rate(config_.rcParams, plan_.codec, rate_, warnings);
  auto params = versioned<NV_ENC_RECONFIGURE_PARAMS>();
  params.reInitEncodeParams = initialize_params();
  log_rc_params(log_, config_.rcParams);
  const NVENCSTATUS status = api().nvEncReconfigureEncoder(handle_.get(), &params);
  // A refusal is not an error: the new rate may need another level, and so a new session.
  if (status == NV_ENC_ERR_INVALID_PARAM || status == NV_ENC_ERR_UNSUPPORTED_PARAM) {
    GPU_INFO(log_, "the driver refuses the new rate (%s)", handle_.describe(status).c_str());
    return false;
  }
  handle_.check(status, "change the rate");
  return true;
}

}  // namespace gstgpu::nvenc
