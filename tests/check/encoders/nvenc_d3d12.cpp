// What only NVENC has on D3D12, and the known mistakes that its simulator has to reject.
#include "ext/nvcodec/nvenc/d3d12_port.h"
#include "ext/nvcodec/nvenc/engine.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/gstgpud3d.h"
#include "nvenc.h"
#include "support/renderer.h"

namespace gstgpu::test {
namespace {

using nvenc::api;
using NvencD3d12 = SimulatedNvenc;

constexpr Size kPortSize{256, 144};
constexpr uint32_t kTwiceRaw = 256 * 144 * 3;

// Encodes frames from textures, and returns the element's warnings.
std::string encode_textures(EncoderRun& run, DXGI_FORMAT dxgi, size_t textures, int frames) {
  const d3d::Format& format = d3d::format_of(dxgi);
  Renderer renderer;
  std::vector<d3d::Texture> drawn;
  while (drawn.size() < textures) {
    drawn.push_back(
        renderer.draw({renderer.device.create_texture(
                          dxgi, kPortSize, D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS)},
                      kPortSize, Noise(format, kPortSize, 1).planes()));
  }
  run.start("width=256,height=144,framerate=30/1,format=" + std::string(format.video));
  for (int frame = 0; frame < frames; ++frame) {
    const d3d::Texture& texture = drawn[frame % textures];
    run.push(BufferRef(
        gst_gpu_wrap_d3d12_resource(texture.resource.Get(), 0, d3d::d3d12_fence_of(texture.written),
                                    texture.written.value(), nullptr, nullptr, nullptr)));
  }
  EXPECT_EQ(run.finish(), "");
  EXPECT_EQ(std::ssize(play(run.output()).frames), frames);
  return run.warnings();
}

TEST_F(NvencD3d12, RegistersEachTextureOnceAndOutputsOfTwiceTheRawSize) {
  EncoderRun run("gpunvenc name=encoder b-frames=2");
  EXPECT_EQ(encode_textures(run, DXGI_FORMAT_NV12, 3, 20), "");
  EXPECT_EQ(traced("texture").size(), 3U);
  const Words sizes = column(traced("output"), "size");
  EXPECT_EQ(sizes, Words(std::max<size_t>(sizes.size(), 1), std::to_string(kTwiceRaw)));
}

TEST_F(NvencD3d12, TakesANewTextureForEachFrame) {
  EncoderRun run("gpunvenc name=encoder preset=p1");
  EXPECT_EQ(encode_textures(run, DXGI_FORMAT_NV12, 50, 100), "");
  // Old textures are unregistered and released.
  EXPECT_GT(traced("texture").size(), 50U);
}

TEST_F(NvencD3d12, MakesDoWithADriverThatTakesOnlyRgbOrNothing) {
  const std::tuple<const char*, DXGI_FORMAT, const char*, size_t> cases[] = {
      {"d3d12=rgb", DXGI_FORMAT_B8G8R8A8_UNORM, "NVENC takes only RGB from D3D12", 1},
      {"d3d12=rgb", DXGI_FORMAT_NV12, "system memory: NVENC takes no DXGI_FORMAT_NV12", 0},
      {"d3d12=none", DXGI_FORMAT_NV12, "system memory: NVENC does not open on Simulated", 0}};
  for (const auto& [options, format, warning, registered] : cases) {
    simulate(options);
    EncoderRun run("gpunvenc name=encoder");
    EXPECT_TRUE(says(encode_textures(run, format, 1, 2), warning));
    EXPECT_EQ(traced("texture").size(), registered);
  }
}

// A session that is set up as it should be, with one mapped texture.
struct NvencClient {
  NvencClient() {
    plan.settings.b_pyramid = false;
    plan.settings.rate.mode = encoder::RateControl::ConstantQp;
    auto made = nvenc::make_d3d12_port(renderer.device, plan, DXGI_FORMAT_UNKNOWN);
    port = made.get();
    encoder::Warnings warnings;
    encoder::CodecCapabilities device;
    device.block_size = 16;
    engine =
        std::make_unique<nvenc::Engine>(std::move(made), plan, device, nvenc::Options(), warnings);
    NV_ENC_REGISTER_RESOURCE input{.version = NV_ENC_REGISTER_RESOURCE_VER,
                                   .width = 256,
                                   .height = 144,
                                   .resourceToRegister = texture.resource.Get(),
                                   .bufferFormat = NV_ENC_BUFFER_FORMAT_NV12};
    port->register_input(input);
    mapping.registeredResource = input.registeredResource;
    check(api().nvEncMapInputResource(handle(), &mapping));
    picture.inputBuffer = mapping.mappedResource;
    port->bind(0, {}, picture);
  }
  NvencClient(const NvencClient&) = delete;
  NvencClient& operator=(const NvencClient&) = delete;
  ~NvencClient() {
    unmap_(handle(), mapping.mappedResource);
    unregister_(handle(), mapping.registeredResource);
  }

  void* handle() const { return port->handle.get(); }
  void check(NVENCSTATUS status) const { port->handle.check(status, "do it"); }
  auto& input() const { return *static_cast<NV_ENC_INPUT_RESOURCE_D3D12*>(picture.inputBuffer); }
  auto& output() const {
    return *static_cast<NV_ENC_OUTPUT_RESOURCE_D3D12*>(picture.outputBitstream);
  }
  void register_output(uint32_t size, d3d::Heap heap) const {
    const d3d::Buffer buffer = renderer.device.create_buffer(size, heap);
    NV_ENC_REGISTER_RESOURCE params{.version = NV_ENC_REGISTER_RESOURCE_VER,
                                    .resourceType = NV_ENC_INPUT_RESOURCE_TYPE_DIRECTX,
                                    .width = size,
                                    .height = 1,
                                    .resourceToRegister = buffer.resource.Get(),
                                    .bufferFormat = NV_ENC_BUFFER_FORMAT_U8,
                                    .bufferUsage = NV_ENC_OUTPUT_BITSTREAM};
    check(api().nvEncRegisterResource(handle(), &params));
    check(api().nvEncUnregisterResource(handle(), params.registeredResource));
  }
  void encode(bool awaits_output = true) {
    check(api().nvEncEncodePicture(handle(), &picture));
    if (awaits_output) port->completion_of(0).wait();
    NV_ENC_LOCK_BITSTREAM lock{.version = NV_ENC_LOCK_BITSTREAM_VER,
                               .outputBitstream = picture.outputBitstream};
    check(api().nvEncLockBitstream(handle(), &lock));
    check(api().nvEncUnlockBitstream(handle(), picture.outputBitstream));
    NV_ENC_PIC_PARAMS end{.version = NV_ENC_PIC_PARAMS_VER, .encodePicFlags = NV_ENC_PIC_FLAG_EOS};
    check(api().nvEncEncodePicture(handle(), &end));
  }

  Renderer renderer;
  const d3d::Texture texture{renderer.device.create_texture(DXGI_FORMAT_NV12, kPortSize)};
  encoder::Plan plan{.codec = Codec::H264,
                     .profile = Profile::H264High,
                     .sampling = {Chroma::C420, 8},
                     .size = kPortSize,
                     .frame_rate = {30, 1},
                     .pixel_aspect = {1, 1}};
  nvenc::Port* port;
  std::unique_ptr<nvenc::Engine> engine;
  NV_ENC_MAP_INPUT_RESOURCE mapping{.version = NV_ENC_MAP_INPUT_RESOURCE_VER};
  NV_ENC_PIC_PARAMS picture{.version = NV_ENC_PIC_PARAMS_VER,
                            .inputWidth = 256,
                            .inputHeight = 144,
                            .bufferFmt = NV_ENC_BUFFER_FORMAT_NV12,
                            .pictureStruct = NV_ENC_PIC_STRUCT_FRAME};

 private:
  const PNVENCUNMAPINPUTRESOURCE unmap_ = api().nvEncUnmapInputResource;
  const PNVENCUNREGISTERRESOURCE unregister_ = api().nvEncUnregisterResource;
};

TEST_F(NvencD3d12, HasASimulatorThatRejectsEachKnownMistake) {
  const std::pair<const char*, std::function<void(NvencClient&)>> mistakes[] = {
      {"no error", [](NvencClient& c) { c.register_output(kTwiceRaw, d3d::Heap::Readback); }},
      {"D3D12 has no bitstream buffers",
       [](NvencClient& c) {
         NV_ENC_CREATE_BITSTREAM_BUFFER params{.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER};
         c.check(api().nvEncCreateBitstreamBuffer(c.handle(), &params));
       }},
      {"no raw pointers", [](NvencClient& c) { c.picture.inputBuffer = c.input().pInputBuffer; }},
      {"no raw pointers",
       [](NvencClient& c) { c.picture.outputBitstream = c.output().pOutputBuffer; }},
      {"not registered ones",
       [](NvencClient& c) { c.input().pInputBuffer = c.mapping.registeredResource; }},
      {"on the readback heap",
       [](NvencClient& c) { c.register_output(kTwiceRaw, d3d::Heap::Host); }},
      {"twice the raw frame",
       [](NvencClient& c) { c.register_output(kTwiceRaw - 4, d3d::Heap::Readback); }},
      {"a frame waits for its fence", [](NvencClient& c) { c.input().inputFencePoint.bWait = 0; }},
      {"signals a fence of its own",
       [](NvencClient& c) { c.output().outputFencePoint.bSignal = 0; }}};
  for (const auto& [reason, make] : mistakes) {
    NvencClient client;
    std::string error = "no error";
    try {
      make(client);
      client.encode();
    } catch (const Error& refusal) {
      error = refusal.what();
    }
    EXPECT_TRUE(says(error, reason));
  }

  const auto skip_a_wait = [](bool for_input) {
    NvencClient client;
    const auto never = client.renderer.device.create_fence();
    client.renderer.draw(client.texture, kPortSize,
                         Noise(d3d::format_of(DXGI_FORMAT_NV12), kPortSize, 1).planes(),
                         d3d::fence_at(never.Get(), 1));
    if (!for_input) client.input().inputFencePoint.waitValue = UINT64_MAX;
    client.encode(for_input);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(skip_a_wait(true), "a frame's fence follows the work that writes it");
  EXPECT_DEATH(skip_a_wait(false), "an output is locked after its fence");
}

}  // namespace
}  // namespace gstgpu::test
