#include "d3d12_port.h"

#include <deque>

#include "gst/gpu/core/error.h"
#include "gst/gpu/d3d/timeline.h"
#include "parameters.h"

namespace gstgpu::nvenc {
namespace {

NV_ENC_FENCE_POINT_D3D12 fence_point(ID3D12Fence* fence) {
  return {.version = struct_version<NV_ENC_FENCE_POINT_D3D12>(api_version()), .pFence = fence};
}

// A readback buffer into which NVENC writes a coded picture. On D3D12 the driver allocates none.
class BitstreamBuffer {
 public:
  BitstreamBuffer(const Handle& handle, d3d::Buffer buffer)
      : handle_(handle), buffer_(std::move(buffer)) {
    NV_ENC_REGISTER_RESOURCE params{
        .version = struct_version<NV_ENC_REGISTER_RESOURCE>(api_version()),
        .resourceType = NV_ENC_INPUT_RESOURCE_TYPE_DIRECTX,
        .width = static_cast<uint32_t>(buffer_.bytes.size()),
        .height = 1,
        .resourceToRegister = buffer_.resource.Get(),
        .bufferFormat = NV_ENC_BUFFER_FORMAT_U8,
        .bufferUsage = NV_ENC_OUTPUT_BITSTREAM};
    handle.check(api().nvEncRegisterResource(handle.get(), &params), "register an output buffer");
    registered_ = params.registeredResource;
  }
  BitstreamBuffer(const BitstreamBuffer&) = delete;
  BitstreamBuffer& operator=(const BitstreamBuffer&) = delete;
  ~BitstreamBuffer() {
    unmap();
    functions_.nvEncUnregisterResource(handle_.get(), registered_);
  }

  void map() {
    NV_ENC_MAP_INPUT_RESOURCE params{
        .version = struct_version<NV_ENC_MAP_INPUT_RESOURCE>(api_version()),
        .registeredResource = registered_};
    handle_.check(functions_.nvEncMapInputResource(handle_.get(), &params), "map an output buffer");
    wrapper.pOutputBuffer = params.mappedResource;
  }
  NVENCSTATUS unmap() noexcept {
    void* mapped = std::exchange(wrapper.pOutputBuffer, nullptr);
    return mapped ? functions_.nvEncUnmapInputResource(handle_.get(), mapped) : NV_ENC_SUCCESS;
  }

  // The driver takes the address of this struct to encode, lock and unlock, so it must not move.
  NV_ENC_OUTPUT_RESOURCE_D3D12 wrapper{
      .version = struct_version<NV_ENC_OUTPUT_RESOURCE_D3D12>(api_version())};

 private:
  const NV_ENCODE_API_FUNCTION_LIST& functions_ = api();
  const Handle& handle_;
  const d3d::Buffer buffer_;
  NV_ENC_REGISTERED_PTR registered_ = nullptr;
};

// D3d12Port inherits these before Port, so that they outlive the session's handle.
struct Fences {
  const d3d::Device device;
  d3d::Timeline registered{device.create_fence()};
  const std::shared_ptr<d3d::Timeline> encoded =
      std::make_shared<d3d::Timeline>(device.create_fence());
};

class D3d12Port final : private Fences, public Port {
 public:
  D3d12Port(const d3d::Device& device, const encoder::Plan& plan, DXGI_FORMAT rgb, Log log)
      : Fences{device}, Port(NV_ENC_DEVICE_TYPE_DIRECTX, device.get(), log) {
    const GUID& codec = guid_of(plan.codec);
    uint32_t count = 0;
    handle.check(api().nvEncGetInputFormatCount(handle.get(), codec, &count), "count its formats");
    std::vector<NV_ENC_BUFFER_FORMAT> offered(count);
    handle.check(api().nvEncGetInputFormats(handle.get(), codec, offered.data(), count, &count),
                 "list its formats");
    for (const NV_ENC_BUFFER_FORMAT one : offered)
      GPU_DEBUG(log, "the driver offers NV_ENC_BUFFER_FORMAT 0x%x on D3D12",
                static_cast<unsigned>(one));
    // NVENC names components by their order in a word, so its ARGB is DXGI's B8G8R8A8.
    const bool deep = plan.sampling.depth > 8;
    const NV_ENC_BUFFER_FORMAT as_rgb =
        deep ? (rgb == DXGI_FORMAT_R10G10B10A2_UNORM ? NV_ENC_BUFFER_FORMAT_ABGR10 : format)
        : rgb == DXGI_FORMAT_B8G8R8A8_UNORM ? NV_ENC_BUFFER_FORMAT_ARGB
        : rgb == DXGI_FORMAT_R8G8B8A8_UNORM ? NV_ENC_BUFFER_FORMAT_ABGR
                                            : format;
    // The last match wins, so YUV is preferred.
    for (const NV_ENC_BUFFER_FORMAT wanted : {as_rgb, buffer_format_of(plan.sampling)}) {
      if (std::ranges::count(offered, wanted) > 0) format = wanted;
    }
    if (format != NV_ENC_BUFFER_FORMAT_UNDEFINED) return;
    throw Error(Cause::Unsupported, std::string("NVENC takes no ") +
                                        (deep ? "DXGI_FORMAT_P010" : "DXGI_FORMAT_NV12") +
                                        " from D3D12.");
  }

  void prepare(NV_ENC_INITIALIZE_PARAMS& params) const override { params.bufferFormat = format; }

  void start(const encoder::Plan& plan, unsigned in_flight_slots) override {
    const bool yuv = format == buffer_format_of(plan.sampling);
    const UINT64 pixels = UINT64{1} * plan.size.width * plan.size.height;
    const UINT64 raw = !yuv ? 4 * pixels : plan.sampling.depth > 8 ? 3 * pixels : 3 * pixels / 2;
    // NVIDIA's guide asks for twice the size of a raw frame, rounded up to 4 bytes.
    while (outputs_.size() < in_flight_slots) {
      outputs_.emplace_back(handle,
                            device.create_buffer((2 * raw + 3) / 4 * 4, d3d::Heap::Readback));
    }
    // With B-frames, an input may be read after its submission's output has been used again.
    inputs_.resize(size_t{2} * in_flight_slots);
  }

  void register_input(NV_ENC_REGISTER_RESOURCE& params) override {
    NV_ENC_FENCE_POINT_D3D12 point = fence_point(registered.get());
    point.waitValue = registrations_;
    point.signalValue = registrations_ + 1;
    point.bWait = point.bSignal = 1;
    params.resourceType = NV_ENC_INPUT_RESOURCE_TYPE_DIRECTX;
    params.pInputFencePoint = &point;
    handle.check(api().nvEncRegisterResource(handle.get(), &params), "register a texture");
    params.pInputFencePoint = nullptr;
    // A failure here can be ignored, because the wait for the coded frame then fails too.
    registered.try_wait(++registrations_);
  }

  // On D3D12, mapping does not synchronise, so each submission names the fences to wait for and to
  // signal.
  void bind(uint64_t submission, const Fence& written, NV_ENC_PIC_PARAMS& params) override {
    ID3D12Fence* fence = d3d::d3d12_fence_of(written);
    NV_ENC_INPUT_RESOURCE_D3D12& input = inputs_[submission % inputs_.size()];
    input = {.version = struct_version<NV_ENC_INPUT_RESOURCE_D3D12>(api_version()),
             .pInputBuffer = params.inputBuffer,
             .inputFencePoint = fence_point(fence ? fence : registered.get())};
    input.inputFencePoint.waitValue = fence ? written.value() : registrations_;
    input.inputFencePoint.bWait = 1;

    BitstreamBuffer& output = outputs_[submission % outputs_.size()];
    output.map();
    output.wrapper.outputFencePoint = fence_point(encoded->get());
    output.wrapper.outputFencePoint.signalValue = submission + 1;
    output.wrapper.outputFencePoint.bSignal = 1;
    params.inputBuffer = &input;
    params.outputBitstream = &output.wrapper;
  }

  Fence completion_of(uint64_t submission) const override { return {encoded, submission + 1}; }
  NV_ENC_OUTPUT_PTR output_of(uint64_t submission) override {
    return &outputs_[submission % outputs_.size()].wrapper;
  }
  NVENCSTATUS release(uint64_t submission) override {
    return outputs_[submission % outputs_.size()].unmap();
  }

 private:
  uint64_t registrations_ = 0;
  std::vector<NV_ENC_INPUT_RESOURCE_D3D12> inputs_;
  std::deque<BitstreamBuffer> outputs_;
};

}  // namespace

std::unique_ptr<Port> make_d3d12_port(const d3d::Device& device, const encoder::Plan& plan,
                                      DXGI_FORMAT rgb, Log log) {
  return std::make_unique<D3d12Port>(device, plan, rgb, log);
}

}  // namespace gstgpu::nvenc
