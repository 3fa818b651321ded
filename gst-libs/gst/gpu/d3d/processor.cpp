#include "gst/gpu/d3d/processor.h"

namespace gstgpu::d3d {
namespace {

using Spaces = std::pair<DXGI_COLOR_SPACE_TYPE, DXGI_COLOR_SPACE_TYPE>;

// Only the matrix and the range are to change, so both sides claim one transfer function and the
// primaries that go with the matrix, whatever the frames have.
std::optional<Spaces> spaces_of(const Processor::Job& job) {
#define GST_GPU_SPACES(primaries, matrix)                                           \
  Spaces(job.rgb_has_full_range ? DXGI_COLOR_SPACE_RGB_FULL_G22_NONE_##primaries    \
                                : DXGI_COLOR_SPACE_RGB_STUDIO_G22_NONE_##primaries, \
         job.colour.full_range ? DXGI_COLOR_SPACE_YCBCR_FULL_G22_LEFT_##matrix      \
                               : DXGI_COLOR_SPACE_YCBCR_STUDIO_G22_LEFT_##matrix)
  if (job.colour.chroma_location != 0) return std::nullopt;
  switch (job.colour.matrix) {
    case 1: return GST_GPU_SPACES(P709, P709);
    case 5:
    case 6: return GST_GPU_SPACES(P709, P601);
    case 9: return GST_GPU_SPACES(P2020, P2020);
    default: return std::nullopt;
  }
#undef GST_GPU_SPACES
}

}  // namespace

std::unique_ptr<Processor> Processor::create(const Device& device, const Job& job) {
  const auto video = as<ID3D12VideoDevice>(device.get());
  const std::optional<Spaces> spaces = spaces_of(job);
  if (!video || !spaces) return nullptr;
  const UINT width = job.size.width;
  const UINT height = job.size.height;
  // The same on both sides is all that matters.
  constexpr DXGI_RATIONAL kRate{30, 1};
  D3D12_FEATURE_DATA_VIDEO_PROCESS_SUPPORT support{
      .InputSample = {width, height, {job.rgb, spaces->first}},
      .InputFrameRate = kRate,
      .OutputFormat = {job.yuv, spaces->second},
      .OutputFrameRate = kRate};
  if (FAILED(video->CheckFeatureSupport(D3D12_FEATURE_VIDEO_PROCESS_SUPPORT, &support,
                                        sizeof(support))) ||
      !has(support.SupportFlags, D3D12_VIDEO_PROCESS_SUPPORT_FLAG_SUPPORTED)) {
    return nullptr;
  }
  const D3D12_VIDEO_SIZE_RANGE one_size{width, height, width, height};
  const D3D12_VIDEO_PROCESS_INPUT_STREAM_DESC input{job.rgb, spaces->first, {1, 1},  {1, 1},
                                                    kRate,   one_size,      one_size};
  const D3D12_VIDEO_PROCESS_OUTPUT_STREAM_DESC output{
      .Format = job.yuv, .ColorSpace = spaces->second, .FrameRate = kRate};
  Com<ID3D12VideoProcessor> handle;
  device.check(video->CreateVideoProcessor(0, &output, 1, &input, IID_PPV_ARGS(&handle)),
               "create a video processor");
  return std::make_unique<Processor>(device, handle, job.size);
}

Processor::Processor(const Device& device, Com<ID3D12VideoProcessor> handle, Size size)
    : device_(device),
      handle_(std::move(handle)),
      whole_{0, 0, size.width, size.height},
      queue_(device, D3D12_COMMAND_LIST_TYPE_VIDEO_PROCESS) {}

Fence Processor::convert(Commands& commands, const Texture& from, const Texture& to) {
  const D3D12_VIDEO_PROCESS_INPUT_STREAM_ARGUMENTS input{
      .InputStream = {{from.resource.Get(), from.subresource()}}, .Transform = {whole_, whole_}};
  const D3D12_VIDEO_PROCESS_OUTPUT_STREAM_ARGUMENTS output{{{to.resource.Get(), to.subresource()}},
                                                           whole_};
  Transitions transitions;
  transitions.add(from, D3D12_RESOURCE_STATE_VIDEO_PROCESS_READ);
  transitions.add(to, D3D12_RESOURCE_STATE_VIDEO_PROCESS_WRITE);
  auto* list = commands.begin(device_);
  transitions.around(list, [&] { list->ProcessFrames(handle_.Get(), &output, 1, &input); });
  return queue_.submit(list, from.written);
}

}  // namespace gstgpu::d3d
