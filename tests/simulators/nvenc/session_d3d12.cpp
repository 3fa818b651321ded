// The rules of a session on a D3D12 device, where the client brings every buffer and every fence.
#include "direct3d.h"
#include "session.h"

namespace nvenc_simulator {

std::vector<NV_ENC_BUFFER_FORMAT> Session::input_formats(Codec codec) const {
  if (context) return gpu.input_formats(codec);
  std::vector formats = {NV_ENC_BUFFER_FORMAT_ARGB};
  if (options.text("d3d12") == "rgb") return formats;
  formats.push_back(NV_ENC_BUFFER_FORMAT_NV12);
  if (gpu.capability(codec, NV_ENC_CAPS_SUPPORT_10BIT_ENCODE) != 0)
    formats.push_back(NV_ENC_BUFFER_FORMAT_YUV420_10BIT);
  return formats;
}

void Session::check_texture(const NV_ENC_REGISTER_RESOURCE& params) const {
  using direct3d::ResourceInfo;
  const ResourceInfo info = direct3d::info_of(params.resourceToRegister);
  require(!info.is_buffer && info.on_default_heap && info.width == params.width &&
              info.height == params.height && params.bufferFormat == d3d12_format_ &&
              info.format == (d3d12_format_ == NV_ENC_BUFFER_FORMAT_NV12   ? ResourceInfo::Nv12
                              : d3d12_format_ == NV_ENC_BUFFER_FORMAT_ARGB ? ResourceInfo::Bgra
                                                                           : ResourceInfo::P010),
          "an input is a texture on the default heap, in the format of the initialisation");
  const NV_ENC_FENCE_POINT_D3D12* point = params.pInputFencePoint;
  version.check(point);
  require(point->pFence && point->bSignal, "registering a texture signals a fence");
  if (point->bWait) direct3d::wait(point->pFence, point->waitValue);
  require(!direct3d::is_being_written(params.resourceToRegister),
          "registering a texture waits for its fence");
  direct3d::signal(point->pFence, point->signalValue);
}

void Session::check_output(const NV_ENC_REGISTER_RESOURCE& params) const {
  const direct3d::ResourceInfo info = direct3d::info_of(params.resourceToRegister);
  require(info.is_buffer && info.on_readback_heap, "an output is a buffer on the readback heap");
  require(params.bufferFormat == NV_ENC_BUFFER_FORMAT_U8 && params.width == info.width &&
              params.height == 1,
          "an output is registered as one row of bytes");
  Input frame;
  frame.format = d3d12_format_;
  frame.width = setup_->width;
  frame.height = setup_->height;
  frame.pitch = frame.row_bytes();
  require(info.width >= 2 * frame.size() && info.width % 4 == 0,
          "an output has twice the raw frame's size");
}

void Session::register_d3d12(NV_ENC_REGISTER_RESOURCE& params) {
  require(params.resourceType == NV_ENC_INPUT_RESOURCE_TYPE_DIRECTX && params.pitch == 0,
          "D3D12 resources are registered as DirectX, without a pitch");
  params.bufferUsage == NV_ENC_OUTPUT_BITSTREAM ? check_output(params) : check_texture(params);
  Input input;
  input.format = params.bufferFormat;
  input.width = static_cast<int>(params.width);
  input.height = static_cast<int>(params.height);
  if (params.bufferUsage == NV_ENC_INPUT_IMAGE) input.pitch = input.row_bytes();
  input.device = reinterpret_cast<CUdeviceptr>(params.resourceToRegister);
  assert_rule(std::ranges::count(inputs_, input.device, &Input::device) == 0,
              "a resource is registered once");
  input.resource = direct3d::hold(params.resourceToRegister);
  options.trace(std::string(params.bufferUsage == NV_ENC_INPUT_IMAGE ? "texture" : "output") +
                " address=" + std::to_string(input.device) +
                " size=" + std::to_string(params.width));
  params.registeredResource = &inputs_.emplace_back(std::move(input));
}

NV_ENC_PIC_PARAMS Session::unwrap(NV_ENC_PIC_PARAMS params) {
  for (const Input& one : inputs_) {
    for (const void* given : {params.inputBuffer, params.outputBitstream}) {
      require(given != &one && given != &one.mapped,
              "D3D12 takes the wrapper structs, and no raw pointers");
    }
  }
  const auto* input = static_cast<const NV_ENC_INPUT_RESOURCE_D3D12*>(params.inputBuffer);
  const auto* output = static_cast<const NV_ENC_OUTPUT_RESOURCE_D3D12*>(params.outputBitstream);
  version.check(input);
  version.check(output);
  const NV_ENC_FENCE_POINT_D3D12& before = input->inputFencePoint;
  const NV_ENC_FENCE_POINT_D3D12& after = output->outputFencePoint;
  version.check(&before);
  version.check(&after);
  require(before.pFence && before.bWait, "a frame waits for its fence");
  require(after.pFence && after.bSignal && after.pFence != before.pFence &&
              after.signalValue > signalled_,
          "an output signals a fence of its own, with rising values");
  const auto is_mapping = [&](const void* handle) {
    return std::ranges::any_of(
        inputs_, [&](const Input& one) { return handle == &one.mapped && one.mapped; });
  };
  require(is_mapping(input->pInputBuffer) && is_mapping(output->pOutputBuffer),
          "the wrappers hold mapped resources, and not registered ones");
  Input& buffer = input_at(output->pOutputBuffer, true, true);
  require(buffer.format == NV_ENC_BUFFER_FORMAT_U8 && buffer.uses == 0,
          "the output is a free output buffer");
  signalled_ = after.signalValue;
  ++buffer.uses;
  outputs_.push_back({.wrapper = output, .buffer = &buffer});
  params.inputBuffer = input->pInputBuffer;
  return params;
}

// The wrapper is read as late as the picture is.
std::function<void()> Session::waiter_for(const void* wrapper) {
  const auto* input = static_cast<const NV_ENC_INPUT_RESOURCE_D3D12*>(wrapper);
  return [input, as_given = *input,
          texture = input_at(input->pInputBuffer, true, true).resource.get()] {
    assert_rule(input->pInputBuffer == as_given.pInputBuffer &&
                    input->inputFencePoint.waitValue == as_given.inputFencePoint.waitValue,
                "an input's wrapper stays until its picture is out");
    direct3d::wait(input->inputFencePoint.pFence, input->inputFencePoint.waitValue);
    assert_rule(!direct3d::is_being_written(texture),
                "a frame's fence follows the work that writes it");
  };
}

void Session::start_d3d12(BitstreamBuffer& output) {
  const auto work = [this,
                     point = output.wrapper->outputFencePoint](std::shared_future<Result>&& last) {
    if (const auto before = std::move(last); before.valid()) before.wait();
    Result result = hardware_->take();
    direct3d::signal(point.pFence, point.signalValue);
    return result;
  };
  output.result = last_started_ = std::async(std::launch::async, work, last_started_);
}

void Session::deliver_d3d12(const BitstreamBuffer& output, NV_ENC_LOCK_BITSTREAM& params) const {
  assert_rule(output.wrapper->pOutputBuffer == &output.buffer->mapped,
              "an output's wrapper stays until it is unlocked");
  assert_rule(std::ssize(output.data) <= output.buffer->width, "the output has room");
  params.bitstreamBufferPtr = direct3d::map(output.buffer->resource.get());
  std::ranges::copy(output.data, static_cast<uint8_t*>(params.bitstreamBufferPtr));
}

}  // namespace nvenc_simulator
