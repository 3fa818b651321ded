// Textures in GStreamer's buffers: upstream's Direct3D memory, and what our C functions wrap.
#include "d3d11_support.h"
#include "gst/gpu/d3d/texture_memory.h"
#include "gst/gpu/gstgpud3d.h"
#include "gst/gpu/video/mapped_frame.h"
#include "patch.h"
#include "tests/support/renderer.h"
// These must come after DirectX-Headers.
#define GST_D3D12_USE_DIRECTX_HEADERS
#include <gst/d3d11/gstd3d11.h>
#include <gst/d3d12/gstd3d12.h>
#include <gtest/gtest.h>

namespace gstgpu::test {
namespace {

// GStreamer refuses Wine's D3D12 for what shaders cannot do with some formats. Copies need none of
// that.
class EveryFormatSupported {
 public:
  explicit EveryFormatSupported(ID3D12Device* device) {
    patches = &patches_;
    patches_.replace(device, kCheckFeatureSupport, check_support);
  }

 private:
  static constexpr int kCheckFeatureSupport = 13;
  static inline const MethodPatches* patches = nullptr;

  static HRESULT WINAPI check_support(ID3D12Device* device, D3D12_FEATURE feature, void* data,
                                      UINT size) {
    const HRESULT result =
        patches->original(device, kCheckFeatureSupport, check_support)(device, feature, data, size);
    if (SUCCEEDED(result) && feature == D3D12_FEATURE_FORMAT_SUPPORT) {
      auto& support = *static_cast<D3D12_FEATURE_DATA_FORMAT_SUPPORT*>(data);
      support.Support1 = ~D3D12_FORMAT_SUPPORT1_NONE;
      support.Support2 = ~D3D12_FORMAT_SUPPORT2_NONE;
    }
    return result;
  }

  MethodPatches patches_;
};

class Buffers : public testing::Test {
 protected:
  static constexpr Size kFrameSize{70, 38};

  Buffers() {
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_BGRA, kFrameSize.width, kFrameSize.height);
  }

  // Returns a buffer of the pool, to which the CPU has written `picture`.
  BufferRef written_by_cpu(GstBufferPool* given) {
    pool = ObjectRef<GstBufferPool>(given);
    GstStructure* config = gst_buffer_pool_get_config(given);
    gst_buffer_pool_config_set_params(config, CapsRef(gst_video_info_to_caps(&info)).get(),
                                      info.size, 0, 0);
    GstBuffer* buffer = nullptr;
    if (!gst_buffer_pool_set_config(given, config) || !gst_buffer_pool_set_active(given, TRUE) ||
        gst_buffer_pool_acquire_buffer(given, &buffer, nullptr) != GST_FLOW_OK)
      throw std::runtime_error("GStreamer's pool gives no buffer");
    const MappedFrame frame(info, buffer, GST_MAP_WRITE);
    d3d::copy_planes(format, kFrameSize, picture.planes(),
                     {{{static_cast<uint8_t*>(frame->data[0]), frame->info.stride[0]}, {}}});
    return BufferRef(buffer);
  }

  Bytes pixels_in(const auto& texture) const {
    Noise read(format, kFrameSize, 0);
    d3d::download(texture, read.planes());
    return read.bytes;
  }

  const d3d::Format& format = d3d::format_of(DXGI_FORMAT_B8G8R8A8_UNORM);
  Noise picture{format, kFrameSize, 1};
  GstVideoInfo info{};
  ObjectRef<GstBufferPool> pool;
};

TEST_F(Buffers, D3d11MemoryGivesItsTextureWithWhatTheCpuWrote) {
  const ObjectRef<GstD3D11Device> device(gst_d3d11_device_new(0, 0));
  const BufferRef buffer = written_by_cpu(gst_d3d11_buffer_pool_new(device.get()));
  const auto texture = d3d::texture_in(buffer.get());
  if (!texture) FAIL() << "the buffer gives no texture";
  EXPECT_EQ(texture->luid, d3d::all_adapters().at(0).luid);
  EXPECT_EQ(pixels_in(texture->d3d11), picture.bytes);
}

TEST_F(Buffers, D3d12MemoryGivesItsTextureWithWhatTheCpuWrote) {
  const EveryFormatSupported formats(Renderer().device.get());
  const ObjectRef<GstD3D12Device> device(gst_d3d12_device_new(0));
  ASSERT_TRUE(device);
  const BufferRef buffer = written_by_cpu(gst_d3d12_buffer_pool_new(device.get()));
  const auto texture = d3d::texture_in(buffer.get());
  if (!texture) FAIL() << "the buffer gives no texture";
  EXPECT_EQ(texture->luid, d3d::all_adapters().at(0).luid);
  EXPECT_EQ(pixels_in(texture->d3d12), picture.bytes);
}

TEST_F(Buffers, AWrappedD3d11TextureCanBeMappedAndIsGivenBack) {
  const auto device = open_device();
  const D3D11_TEXTURE2D_DESC desc{kFrameSize.width, kFrameSize.height, 1, 1, format.dxgi, {1, 0}};
  const D3D11_SUBRESOURCE_DATA data{picture.bytes.data(), static_cast<UINT>(picture.stride)};
  d3d::Com<ID3D11Texture2D> texture;
  d3d::check(device->CreateTexture2D(&desc, &data, &texture), "create a texture");
  bool is_free = false;
  BufferRef buffer(gst_gpu_wrap_d3d11_texture(
      device.Get(), texture.Get(), 0, &is_free,
      [](gpointer flag) { *static_cast<bool*>(flag) = true; }, nullptr));
  ASSERT_TRUE(buffer);
  ID3D11Texture2D* held = nullptr;
  EXPECT_TRUE(gst_gpu_buffer_get_d3d11_texture(buffer.get(), &held, nullptr, nullptr));
  EXPECT_EQ(held, texture.Get());
  EXPECT_EQ(gst_buffer_memcmp(buffer.get(), 0, picture.bytes.data(), picture.bytes.size()), 0);
  EXPECT_FALSE(is_free);
  buffer = {};
  EXPECT_TRUE(is_free);
}

TEST_F(Buffers, ATextureOfAnotherD3d11DeviceIsRefused) {
  const D3D11_TEXTURE2D_DESC desc{kFrameSize.width, kFrameSize.height, 1, 1, format.dxgi, {1, 0}};
  d3d::Com<ID3D11Texture2D> texture;
  d3d::check(open_device()->CreateTexture2D(&desc, nullptr, &texture), "create a texture");
  GError* given = nullptr;
  EXPECT_FALSE(BufferRef(
      gst_gpu_wrap_d3d11_texture(open_device().Get(), texture.Get(), 0, nullptr, nullptr, &given)));
  const Owned<GError, g_error_free> error(given);
  ASSERT_TRUE(error);
  EXPECT_STREQ(error->message, "The texture belongs to another D3D11 device.");
}

}  // namespace
}  // namespace gstgpu::test
