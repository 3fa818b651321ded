#include "gst/gpu/d3d/formats.h"

#include "gst/gpu/core/error.h"

namespace gstgpu::d3d {
namespace {

#define GST_GPU_DXGI(name) DXGI_FORMAT_##name, "DXGI_FORMAT_" #name
constexpr Format kFormats[] = {
    {GST_GPU_DXGI(NV12), "NV12", 1, 2},
    {GST_GPU_DXGI(P010), "P010_10LE", 2, 2},
    {GST_GPU_DXGI(B8G8R8A8_UNORM), "BGRA", 4},
    {GST_GPU_DXGI(B8G8R8A8_UNORM_SRGB), "BGRA", 4},
    {GST_GPU_DXGI(R8G8B8A8_UNORM), "RGBA", 4},
    {GST_GPU_DXGI(R8G8B8A8_UNORM_SRGB), "RGBA", 4},
    {GST_GPU_DXGI(R10G10B10A2_UNORM), "RGB10A2_LE", 4},
    {GST_GPU_DXGI(R8_UNORM), "GRAY8", 1},
    {GST_GPU_DXGI(R8G8_UNORM), "", 2},
    {GST_GPU_DXGI(R16_FLOAT), "", 2},
    {GST_GPU_DXGI(R16G16B16A16_FLOAT), "", 8},
    {GST_GPU_DXGI(R32_FLOAT), "", 4},
    {GST_GPU_DXGI(R32G32B32A32_FLOAT), "", 16},
    {GST_GPU_DXGI(D32_FLOAT), "", 4},
};
#undef GST_GPU_DXGI

}  // namespace

std::span<const Format> all_formats() {
  return kFormats;
}

const Format& format_of(DXGI_FORMAT dxgi) {
  const Format* found = std::ranges::find(kFormats, dxgi, &Format::dxgi);
  if (found != std::end(kFormats)) return *found;
  std::string known;
  for (const Format& format : kFormats)
    known += (known.empty() ? "" : ", ") + std::string(format.name);
  throw Error(Cause::Unsupported, "The texture has DXGI format " + std::to_string(dxgi) +
                                      ". Use one of " + known + ".");
}

const Format* format_for(std::string_view video) {
  if (video == "BGRx") video = "BGRA";
  if (video == "RGBx") video = "RGBA";
  const Format* found = std::ranges::find(kFormats, video, &Format::video);
  return found == std::end(kFormats) || video.empty() ? nullptr : found;
}

}  // namespace gstgpu::d3d
