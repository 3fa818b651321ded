#include "session.h"

#include "direct3d.h"

#include <thread>
#include <utility>

namespace nvenc_simulator {

std::unique_lock<std::mutex> Session::enter() {
  std::unique_lock lock(mutex_);
  require(setup_ != nullptr, "the encoder is not initialised", NV_ENC_ERR_ENCODER_NOT_INITIALIZED);
  return lock;
}

void Session::initialize(const NV_ENC_INITIALIZE_PARAMS* params) {
  const std::scoped_lock lock(mutex_);
  assert_rule(!setup_, "an encoder is initialised once");
  version.check(params);
  const Setup setup = read_setup(*params, gpu, version);
  d3d12_format_ = params->bufferFormat;
  require(context || std::ranges::count(input_formats(setup.codec), d3d12_format_) > 0,
          "on D3D12, bufferFormat is one of the input formats");
  options.trace("initialize" + describe(*params, setup.codec));
  hardware_ = std::make_unique<Hardware>(setup, options.has("idle"), context != nullptr);
  setup_ = std::make_unique<Setup>(setup);
}

void Session::reconfigure(const NV_ENC_RECONFIGURE_PARAMS* params) {
  const auto lock = enter();
  version.check(params);
  const Setup next = read_setup(params->reInitEncodeParams, gpu, version);
  require(gpu.capability(next.codec, NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE),
          "the rate cannot change", NV_ENC_ERR_UNSUPPORTED_PARAM);
  require(next.codec == setup_->codec && next.b_frames == setup_->b_frames &&
              next.idr_period == setup_->idr_period && next.lookahead == setup_->lookahead,
          "the GOP structure cannot change");
  require(context || params->reInitEncodeParams.bufferFormat == d3d12_format_,
          "the format cannot change");
  require(next.width == setup_->width && next.height == setup_->height,
          "a change of size is not simulated", NV_ENC_ERR_UNIMPLEMENTED);
  options.trace("reconfigure forceIDR=" + std::to_string(version.forces_idr(*params)) +
                describe(params->reInitEncodeParams, next.codec));
  next_is_idr_ = next_is_idr_ || version.forces_idr(*params);
  setup_->rate = next.rate;
}

void Session::set_streams(NV_ENC_CUSTREAM_PTR input, NV_ENC_CUSTREAM_PTR output) {
  const auto lock = enter();
  require(context, "only CUDA has streams", NV_ENC_ERR_INVALID_CALL);
  require(input && output, "a pointer is null", NV_ENC_ERR_INVALID_PTR);
  input_stream_ = *static_cast<CUstream*>(input);
  CUcontext owner = nullptr;
  require(
      !input_stream_ || (cuStreamGetCtx(input_stream_, &owner) == CUDA_SUCCESS && owner == context),
      "it takes the address of a stream of the session's context");
}

void Session::get_headers(NV_ENC_SEQUENCE_PARAM_PAYLOAD* payload) {
  const auto lock = enter();
  version.check(payload);
  const Bytes& headers = hardware_->headers();
  require(headers.size() <= payload->inBufferSize, "the buffer is too small",
          NV_ENC_ERR_NOT_ENOUGH_BUFFER);
  std::ranges::copy(headers, static_cast<uint8_t*>(payload->spsppsBuffer));
  *payload->outSPSPPSPayloadSize = headers.size();
}

void Session::check_before_destroy() {
  const std::scoped_lock lock(mutex_);
  assert_rule(flushed_ || allows_unfinished_work_, "an encoder is flushed before it is destroyed");
  assert_rule(inputs_.empty() && (outputs_.empty() || !context),
              "all buffers are released before the encoder");
}

void Session::allow_unfinished_work() {
  const std::scoped_lock lock(mutex_);
  allows_unfinished_work_ = true;
}

Input& Session::input_at(const void* handle, bool registered, bool by_mapping) {
  const auto found = std::ranges::find_if(inputs_, [&](const Input& input) {
    const void* own = by_mapping ? static_cast<const void*>(&input.mapped) : &input;
    return own == handle && (input.device != 0) == registered && (!by_mapping || input.mapped);
  });
  assert_rule(found != inputs_.end(),
              "an input handle is live, and of the kind that the call takes");
  return *found;
}

Session::BitstreamBuffer& Session::output_at(const void* handle) {
  const auto found =
      std::ranges::find(outputs_, handle, [](const BitstreamBuffer& output) -> const void* {
        return output.wrapper ? static_cast<const void*>(output.wrapper) : &output;
      });
  assert_rule(found != outputs_.end(), "an output handle is live");
  return *found;
}

void Session::create_input(NV_ENC_CREATE_INPUT_BUFFER* params) {
  const auto lock = enter();
  version.check(params);
  Input input;
  input.format = params->bufferFmt;
  input.width = static_cast<int>(params->width);
  input.height = static_cast<int>(params->height);
  input.pitch = (input.row_bytes() + 255) / 256 * 256;
  input.host.resize(input.size());
  params->inputBuffer = &inputs_.emplace_back(std::move(input));
}

void Session::lock_input(NV_ENC_LOCK_INPUT_BUFFER* params) {
  const auto lock = enter();
  version.check(params);
  Input& input = input_at(params->inputBuffer, false);
  assert_rule(!std::exchange(input.locked, true) && input.uses == 0,
              "only an idle input is locked");
  params->bufferDataPtr = input.host.data();
  params->pitch = input.pitch;
}

void Session::unlock_input(NV_ENC_INPUT_PTR handle) {
  const auto lock = enter();
  assert_rule(std::exchange(input_at(handle, false).locked, false),
              "only a locked input is unlocked");
}

void Session::destroy_input(NV_ENC_INPUT_PTR handle) {
  const auto lock = enter();
  const Input& input = input_at(handle, false);
  assert_rule(input.uses == 0 || allows_unfinished_work_,
              "an input lives until its output is locked");
  inputs_.remove_if([&](const Input& one) { return &one == &input; });
}

void Session::register_resource(NV_ENC_REGISTER_RESOURCE* params) {
  const auto lock = enter();
  version.check(params);
  if (!context) return register_d3d12(*params);
  require(params->resourceType == NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR &&
              params->bufferUsage == NV_ENC_INPUT_IMAGE,
          "only CUDA pointers to pictures are simulated", NV_ENC_ERR_UNIMPLEMENTED);
  Input input;
  input.format = params->bufferFormat;
  input.width = static_cast<int>(params->width);
  input.height = static_cast<int>(params->height);
  input.pitch = params->pitch;
  input.device = reinterpret_cast<CUdeviceptr>(params->resourceToRegister);
  require(input.format != NV_ENC_BUFFER_FORMAT_ARGB, "RGB is simulated only on D3D12",
          NV_ENC_ERR_UNIMPLEMENTED);
  require(input.pitch % 4 == 0 && input.pitch >= input.row_bytes(), "the pitch is invalid");
  require(input.is_allocated(), "the picture is not within device memory of this context",
          NV_ENC_ERR_RESOURCE_REGISTER_FAILED);
  assert_rule(std::ranges::count(inputs_, input.device, &Input::device) == 0,
              "memory is registered once");
  assert_rule(inputs_.size() < 64, "at most 64 inputs are registered, as by other clients");
  options.trace("register address=" + std::to_string(input.device));
  params->registeredResource = &inputs_.emplace_back(std::move(input));
}

void Session::map(NV_ENC_MAP_INPUT_RESOURCE* params) {
  const auto lock = enter();
  version.check(params);
  Input& input = input_at(params->registeredResource, true);
  assert_rule(!std::exchange(input.mapped, true), "a resource is mapped once at a time");
  params->mappedResource = &input.mapped;
  params->mappedBufferFmt = input.format;
}

void Session::unmap(NV_ENC_INPUT_PTR handle) {
  const auto lock = enter();
  Input& input = input_at(handle, true, true);
  assert_rule(input.uses == 0 || allows_unfinished_work_,
              "an input stays mapped until its output is locked");
  input.mapped = false;
}

void Session::unregister(NV_ENC_REGISTERED_PTR handle) {
  const auto lock = enter();
  const Input& input = input_at(handle, true);
  assert_rule(!input.mapped, "a resource is unmapped before it is unregistered");
  assert_rule(input.is_allocated(), "a resource is unregistered before its memory is freed");
  inputs_.remove_if([&](const Input& one) { return &one == &input; });
}

void Session::create_output(NV_ENC_CREATE_BITSTREAM_BUFFER* params) {
  const auto lock = enter();
  version.check(params);
  require(context, "D3D12 has no bitstream buffers", NV_ENC_ERR_INVALID_CALL);
  params->bitstreamBuffer = &outputs_.emplace_back();
}

void Session::report(const Result& result, NV_ENC_LOCK_BITSTREAM& params) const {
  params.frameIdx = result.picture.index;
  params.outputTimeStamp = result.picture.timestamp;
  params.outputDuration = result.picture.duration;
  params.pictureType = result.picture.type;
  params.pictureStruct = NV_ENC_PIC_STRUCT_FRAME;
  params.frameAvgQP = result.qp;
#if GST_GPU_HEADERS_HAVE_12_1
  if (!setup_->block_statistics) return;
  const size_t count = setup_->blocks();
  assert_rule(params.outputStatsPtr &&
                  params.outputStatsPtrSize == count * sizeof(NV_ENC_OUTPUT_STATS_BLOCK),
              "a lock brings room for each block's statistics");
  auto* blocks = static_cast<NV_ENC_OUTPUT_STATS_BLOCK*>(params.outputStatsPtr);
  for (size_t block = 0; block < count; ++block) {
    // The software encoders report no bits or SATD by block, so the frame's bits are spread evenly.
    blocks[block].QP =
        std::max(result.qp + (result.qp_offsets.empty() ? 0 : result.qp_offsets[block]), 0);
    blocks[block].bitcount = result.data.size() * 8 / count;
#if NVENCAPI_MAJOR_VERSION >= 13
    if (version.ordered() >= 0xD0) blocks[block].satdCost = blocks[block].bitcount;
#endif
  }
#endif
}

void Session::lock_output(NV_ENC_LOCK_BITSTREAM* params) {
  auto lock = enter();
  version.check(params);
  BitstreamBuffer& output = output_at(params->outputBitstream);
  assert_rule(!submitted_.empty() && submitted_.front() == &output,
              "outputs are locked once, in the order of submission");
  assert_rule(ready_ > 0, "an output is not locked while its picture waits for more input");
  assert_rule(context || direct3d::has_reached(output.wrapper->outputFencePoint.pFence,
                                               output.wrapper->outputFencePoint.signalValue),
              "an output is locked after its fence");
  lock.unlock();
  std::this_thread::sleep_for(std::chrono::milliseconds(options.number("late")));
  Result result = context ? hardware_->take() : output.result.get();
  lock.lock();

  report(result, *params);
  submitted_.pop_front();
  --ready_;
  --std::exchange(output.input, nullptr)->uses;
  output.locked = true;
  output.data = std::move(result.data);
  params->bitstreamBufferPtr = output.data.data();
  params->bitstreamSizeInBytes = output.data.size();
  if (!context) deliver_d3d12(output, *params);
}

void Session::unlock_output(NV_ENC_OUTPUT_PTR handle) {
  const auto lock = enter();
  BitstreamBuffer& output = output_at(handle);
  assert_rule(std::exchange(output.locked, false), "only a locked output is unlocked");
  // The bytes are freed, so that ASan catches a later read.
  output.data = Bytes();
  if (context) return;
  --output.buffer->uses;
  outputs_.remove_if([&](const BitstreamBuffer& one) { return &one == &output; });
}

void Session::destroy_output(NV_ENC_OUTPUT_PTR handle) {
  const auto lock = enter();
  const BitstreamBuffer& output = output_at(handle);
  assert_rule(!output.locked && (!output.input || allows_unfinished_work_),
              "only an idle output is destroyed");
  outputs_.remove_if([&](const BitstreamBuffer& one) { return &one == &output; });
}

Picture Session::accept(const NV_ENC_PIC_PARAMS& given) {
  const NV_ENC_PIC_PARAMS params = context ? given : unwrap(given);
  const bool in_buffer = std::ranges::any_of(inputs_, [&](const Input& input) {
    return &input == params.inputBuffer && input.device == 0;
  });
  Input& input = input_at(params.inputBuffer, !in_buffer, !in_buffer);
  BitstreamBuffer& output = output_at(params.outputBitstream);
  assert_rule(!input.locked && !output.locked && !output.input,
              "a picture's buffers are unlocked, and its output is free");
  require(params.bufferFmt == input.format && input.suits(*setup_),
          "the input does not suit the session");
  require(params.pictureStruct == NV_ENC_PIC_STRUCT_FRAME && !params.completionEvent,
          "it takes frames, and no events");
  const bool has_map = params.qpDeltaMap && setup_->rate.qpMapMode == NV_ENC_QP_MAP_DELTA;
  require(!has_map || std::cmp_equal(params.qpDeltaMapSize, setup_->blocks()),
          "the QP map has the wrong size");

  const bool idr =
      std::exchange(next_is_idr_, false) || (params.encodePicFlags & NV_ENC_PIC_FLAG_FORCEIDR) != 0;
  Picture picture{.index = pictures_++,
                  .timestamp = params.inputTimeStamp,
                  .duration = params.inputDuration,
                  .type = idr ? NV_ENC_PIC_TYPE_IDR : NV_ENC_PIC_TYPE_P,
                  .wants_headers = (params.encodePicFlags & NV_ENC_PIC_FLAG_OUTPUT_SPSPPS) != 0,
                  .input = &input,
                  .await = {},
                  .qp_map = has_map ? params.qpDeltaMap : nullptr,
                  .rate = setup_->rate};
  if (!context) {
    picture.await = waiter_for(given.inputBuffer);
  } else if (!options.has("idle")) {
    CUevent event = nullptr;
    cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    cuEventRecord(event, input_stream_);
    picture.await = [written = std::shared_ptr<CUevent_st>(event, cuEventDestroy)] {
      cuEventSynchronize(written.get());
    };
  }
  ++input.uses;
  output.input = &input;
  submitted_.push_back(&output);
  return picture;
}

void Session::close_group() {
  if (group_.empty()) return;
  if (group_.back().type == NV_ENC_PIC_TYPE_B) group_.back().type = NV_ENC_PIC_TYPE_P;
  const size_t first = std::exchange(ready_, ready_ + group_.size());
  hardware_->add(std::exchange(group_, {}));
  for (size_t index = first; !context && index < ready_; ++index) start_d3d12(*submitted_[index]);
}

// Returns true if the picture completes a group.
bool Session::decide_type(Picture picture) {
  if (picture.type == NV_ENC_PIC_TYPE_IDR || ++since_idr_ >= setup_->idr_period) {
    close_group();
    picture.type = NV_ENC_PIC_TYPE_IDR;
    since_idr_ = 0;
  } else if (std::ssize(group_) < setup_->b_frames) {
    picture.type = NV_ENC_PIC_TYPE_B;
  }
  group_.push_back(std::move(picture));
  if (group_.back().type == NV_ENC_PIC_TYPE_B) return false;
  close_group();
  return true;
}

bool Session::is_busy() {
  const int every = options.number("busy");
  if (every == 0) return false;
  if (attempts_ % every == 0 && ready_ > 0 && options.has("until-idle")) return true;
  return ++attempts_ % every == 0;
}

NVENCSTATUS Session::encode(const NV_ENC_PIC_PARAMS* params) {
  const auto lock = enter();
  version.check(params);
  if (is_busy()) return NV_ENC_ERR_ENCODER_BUSY;
  flushed_ = (params->encodePicFlags & NV_ENC_PIC_FLAG_EOS) != 0;
  if (!flushed_) lookahead_.push_back(accept(*params));
  bool complete = false;
  while (std::ssize(lookahead_) > (flushed_ ? 0 : setup_->lookahead)) {
    complete = decide_type(std::move(lookahead_.front()));
    lookahead_.pop_front();
  }
  if (flushed_) close_group();
  return complete || flushed_ ? NV_ENC_SUCCESS : NV_ENC_ERR_NEED_MORE_INPUT;
}

}  // namespace nvenc_simulator
