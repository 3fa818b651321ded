// Measures how fast gpuvkenc turns a 4K frame into the encoder's input image, beside how fast CUDA
// turns it into an NV12 surface. No encoder takes part.
#include <deque>

#include "benchmark.h"
#include "ext/vulkan/cuda_input.h"
#include "ext/vulkan/host_input.h"
#include "ext/vulkan/obstacle.h"
#include "ext/vulkan/uploader.h"
#include "ext/vulkan/video_profile.h"
#include "gst/gpu/cuda/converter.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::bench {
namespace {

using namespace vulkan;

constexpr Size kSize{3840, 2160};
// A session without B-frames has this many in-flight slots.
constexpr size_t kSlots = 4;
// This many frames do not fit in a cache.
constexpr size_t kFrames = 12;

enum class Memory { Pool, Plain, Cuda };

GstVideoInfo info_of(GstVideoFormat format) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, format, kSize.width, kSize.height);
  return info;
}

DeviceRef open_device() {
  const Gpu gpu = all_gpus().at(0);
  if (!gpu.encodes_any()) throw std::runtime_error(obstacle_of(gpu) + " Use --simulate vulkan.");
  return Device::of(gpu);
}

// Returns the microseconds for each call of `start`, which starts work in a free in-flight slot.
double pace_of(const std::function<Fence(size_t frame, size_t slot)>& start, size_t count) {
  std::vector<double> times;
  for (int round = 0; round < 7; ++round) {
    std::array<Fence, kSlots> slots;
    const double began = seconds_now();
    for (size_t index = 0; index < count; ++index) {
      slots.at(index % kSlots).wait();
      slots.at(index % kSlots) = start(index % kFrames, index % kSlots);
    }
    for (const Fence& slot : slots) slot.wait();
    times.push_back((seconds_now() - began) / static_cast<double>(count) * 1e6);
  }
  return median(times);
}

std::vector<BufferRef> frames_in(Memory memory, const GstVideoInfo& info,
                                 const std::shared_ptr<cuda::Stream>& stream,
                                 const std::function<BufferRef()>& from_pool) {
  cuda::DevicePool on_device(stream, info);
  std::vector<BufferRef> frames;
  while (frames.size() < kFrames) {
    const BufferRef& frame = frames.emplace_back(
        memory == Memory::Cuda   ? cuda::buffer_of(on_device.acquire(*stream))
        : memory == Memory::Pool ? from_pool()
                                 : BufferRef(gst_buffer_new_allocate(nullptr, info.size, nullptr)));
    // The frame is written, because untouched pages would all map to the kernel's zero page.
    if (memory != Memory::Cuda) gst_buffer_memset(frame.get(), 0, 128, info.size);
  }
  return frames;
}

// `batch` frames share a fence.
double pace_of_cuda(const cuda::ContextRef& context, Memory memory, const GstVideoInfo& input,
                    size_t count, size_t batch = 1) {
  const auto stream = cuda::Stream::create_shared(context);
  cuda::PinnedPool pinned(context, input);
  const auto frames = frames_in(memory, input, stream, [&] { return pinned.acquire(); });
  const GstVideoInfo coded = info_of(GST_VIDEO_FORMAT_NV12);
  const cuda::Surface surface(context, coded);
  cuda::Converter converter(input, coded);
  return pace_of(
             [&](size_t frame, size_t /*slot*/) {
               for (size_t index = frame; index < frame + batch; ++index)
                 converter.convert(frames[index % kFrames].get(), surface.view(), stream);
               return stream->signal();
             },
             count) /
         static_cast<double>(batch);
}

double pace_of_vulkan(const cuda::ContextRef& context, const DeviceRef& device, Memory memory,
                      const GstVideoInfo& input, size_t count) {
  const auto frames = frames_in(memory, input, cuda::Stream::create_shared(context), [&] {
    return buffer_with_layout(allocate_staging(device, input.size), input);
  });
  const Formats formats{input, info_of(GST_VIDEO_FORMAT_NV12)};
  const auto origin = cuda_origin_of(frames[0].get());
  Uploader uploader(device, formats, kSize,
                    origin ? origin->importer(device, formats, Log()) : nullptr, Log());
  const VideoProfile profile(Profile::H264High, 8, {});
  const uint32_t family = device->compute_queue().family;
  std::deque<Commands> commands;
  std::deque<Image> images;
  while (images.size() < kSlots) {
    commands.emplace_back(device, family);
    images.emplace_back(
        device, Image::Description{
                    {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, VK_IMAGE_TILING_OPTIMAL},
                    kSize,
                    1,
                    VK_IMAGE_USAGE_VIDEO_ENCODE_SRC_BIT_KHR | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                    profile.list(),
                    {family}});
  }
  Submitter queue(device, device->compute_queue(), Log());
  return pace_of(
      [&](size_t frame, size_t slot) {
        commands[slot].begin();
        return queue.submit(commands[slot], uploader.record(commands[slot], frames[frame].get(),
                                                            images[slot], slot));
      },
      count);
}

}  // namespace

void vulkan_inputs(const cuda::ContextRef& context) {
  const DeviceRef device = open_device();
  const std::tuple<const char*, Memory, size_t> kinds[] = {
      {" from the encoder's pool", Memory::Pool, 100},
      {" from other system memory", Memory::Plain, 24},
      {" from CUDA memory", Memory::Cuda, 500}};
  for (const auto& [name, memory, count] : kinds) {
    for (const GstVideoFormat format : {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_BGRx}) {
      const GstVideoInfo input = info_of(format);
      report(std::string("4K ") + GST_VIDEO_INFO_NAME(&input) + name, "us", Better::Lower,
             pace_of_vulkan(context, device, memory, input, count),
             pace_of_cuda(context, memory, input, count));
    }
  }
}

void vulkan_shader(const cuda::ContextRef& context) {
  constexpr size_t kBatch = 64;
  constexpr Access kShader{VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT, VK_ACCESS_2_SHADER_WRITE_BIT};
  const DeviceRef device = open_device();
  for (const GstVideoFormat format : {GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_I420}) {
    const GstVideoInfo input = info_of(format);
    std::deque<Buffer> sources;
    while (sources.size() < kFrames)
      sources.emplace_back(device, input.size, kSourceUsage, Place::Device);
    std::deque<Commands> slots;
    while (slots.size() < kSlots) slots.emplace_back(device, device->compute_queue().family);
    Converter converter(device, GST_VIDEO_INFO_IS_RGB(&input), info_of(GST_VIDEO_FORMAT_NV12),
                        kSize);
    Submitter queue(device, device->compute_queue(), Log());
    const double batch = pace_of(
        [&](size_t /*frame*/, size_t slot) {
          slots[slot].begin();
          for (size_t index = 0; index < kBatch; ++index) {
            slots[slot].barrier(kShader, kShader);
            converter.record(slots[slot], {&sources[index % kFrames], input, Place::Device, {}},
                             slot * kBatch + index);
          }
          return queue.submit(slots[slot], {});
        },
        24);
    report(std::string("4K shader alone, ") + GST_VIDEO_INFO_NAME(&input) + " to NV12", "us",
           Better::Lower, batch / kBatch, pace_of_cuda(context, Memory::Cuda, input, 24, kBatch));
  }
}

}  // namespace gstgpu::bench
