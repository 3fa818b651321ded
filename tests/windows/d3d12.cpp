// Devices, textures and fences of a D3D12 that we did not write.
#include <thread>

#include "ext/d3d12/capabilities.h"
#include "ext/d3d12/engine.h"
#include "ext/nvcodec/nvenc/d3d12_port.h"
#include "ext/nvcodec/nvenc/engine.h"
#include "gst/gpu/d3d/stager.h"
#include "tests/support/fails.h"
#include "tests/support/renderer.h"

namespace gstgpu::test {
namespace {

constexpr Size kD3d12Size{70, 38};

Bytes pixels_of(const d3d::Texture& texture) {
  const D3D12_RESOURCE_DESC desc = d3d::desc_of(texture.resource.Get());
  Noise read(d3d::format_of(desc.Format), d3d::size_of(desc), 0);
  d3d::download(texture, read.planes());
  return read.bytes;
}

encoder::Plan small_plan() {
  return {.codec = Codec::H264,
          .profile = Profile::H264High,
          .sampling = {Chroma::C420, 8},
          .size = {256, 144},
          .frame_rate = {30, 1},
          .pixel_aspect = {1, 1}};
}

TEST(D3d12, OpensTheDeviceOfAnAdapter) {
  const d3d::Adapter adapter = d3d::all_adapters().at(0);
  EXPECT_NE(adapter.name, "");
  const d3d::Device device(adapter.open());
  EXPECT_EQ(device.luid(), adapter.luid);
  EXPECT_EQ(d3d::Device::of(device.create_fence().Get()).get(), device.get());
}

TEST(D3d12, WaitsForAFenceThatAnotherThreadSignals) {
  const auto native = Renderer().device.create_fence();
  const Fence fence = d3d::fence_at(native.Get(), 2);
  native->Signal(1);
  EXPECT_FALSE(fence.reached());
  const std::jthread signaller([&] {
    Sleep(50);
    native->Signal(2);
  });
  fence.wait();
  EXPECT_EQ(native->GetCompletedValue(), 2U);
}

TEST(D3d12, GivesUpOnAFenceThatNeverComes) {
  const auto native = Renderer().device.create_fence();
  EXPECT_TRUE(fails(Cause::Driver, "its fence was not signalled",
                    [&] { d3d::fence_at(native.Get(), 1).wait(); }));
}

// Wine has no planar textures.
TEST(D3d12, DownloadsWhatWasDrawnInEachPackedFormat) {
  Renderer renderer;
  for (const d3d::Format& format : d3d::all_formats()) {
    if (format.planes > 1) continue;
    Noise picture(format, kD3d12Size, format.dxgi);
    const auto array =
        renderer.device.create_texture(format.dxgi, kD3d12Size, D3D12_RESOURCE_FLAG_NONE, 3);
    const d3d::Texture drawn = renderer.draw({array, 2}, kD3d12Size, picture.planes());
    renderer.draw({array, 0}, kD3d12Size, Noise(format, kD3d12Size, 0).planes());
    EXPECT_EQ(pixels_of(drawn), picture.bytes) << format.name;
  }
}

TEST(D3d12, StagesBehindTheFenceAndRepeatsTheEdge) {
  constexpr Size kPadded{80, 48};
  const d3d::Format& format = d3d::format_of(DXGI_FORMAT_B8G8R8A8_UNORM);
  Renderer renderer;
  Noise picture(format, kD3d12Size, 1);
  Bytes expected;
  for (int y = 0; y < kPadded.height; ++y) {
    const uint8_t* row = picture.planes()[0].row(std::min(y, kD3d12Size.height - 1));
    for (int x = 0; x < kPadded.width; ++x)
      append(expected, ByteSpan(row + ptrdiff_t{4} * std::min(x, kD3d12Size.width - 1), 4));
  }

  d3d::Stager stager(renderer.device, format, kD3d12Size, kPadded, nullptr, format.dxgi);
  const auto gate = renderer.device.create_fence();
  const d3d::Texture drawn =
      renderer.draw({renderer.device.create_texture(format.dxgi, kD3d12Size)}, kD3d12Size,
                    picture.planes(), d3d::fence_at(gate.Get(), 1));
  const auto first = stager.take_surface();
  const d3d::Texture staged = stager.stage(*first, drawn);
  Sleep(50);
  EXPECT_FALSE(staged.written.reached());
  gate->Signal(1);
  EXPECT_EQ(pixels_of(staged), expected);

  const auto second = stager.take_surface();
  d3d::copy_planes(format, kD3d12Size, picture.planes(),
                   d3d::planes_in(stager.upload_memory(*second), stager.layout()));
  EXPECT_EQ(pixels_of(stager.stage(*second, second->upload.resource.Get(), stager.layout())),
            expected);
  EXPECT_TRUE(stager.finish());
}

TEST(D3d12, FindsNoEncoderInWine) {
  const Renderer renderer;
  EXPECT_TRUE(d3d12::capabilities_of(renderer.device, Log()).empty());
  encoder::Warnings warnings;
  EXPECT_TRUE(fails(Cause::Driver, "E_NOINTERFACE", [&] {
    d3d12::Engine(renderer.device, small_plan(), {}, d3d12::Resolve::Auto, 0, warnings, Log());
  }));
}

TEST(D3d12, NamesTheMissingNvencLibrary) {
  const Renderer renderer;
  encoder::Warnings warnings;
  EXPECT_TRUE(fails(Cause::MissingDriver, "nvEncodeAPI64.dll", [&] {
    nvenc::Engine(nvenc::make_d3d12_port(renderer.device, small_plan(), DXGI_FORMAT_UNKNOWN),
                  small_plan(), {}, {}, warnings);
  }));
}

}  // namespace
}  // namespace gstgpu::test
