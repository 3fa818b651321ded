#include "footage.h"

#include <cstring>
#include <filesystem>
#include <future>

#include "feeder.h"
#include "gst/gpu/video/mapped_frame.h"
#include "support/real_streams.h"

namespace gstgpu::bench {
namespace {

constexpr size_t kFrames = 60;
constexpr Size kTimedSize{1920, 1080};

// The frames keep their stored orientation and their colours. Deeper samples are cut to 8 bits.
Frames decode(const cuda::ContextRef& context, const std::string& path) {
  Frames frames;
  test::Pipeline reader(
      "filesrc " + test::location(path) +
      " ! parsebin ! gpunvdec engines=1 ! gpucudaconvert ! video/x-raw,format=NV12"
      " ! fakesink name=sink");
  gst_element_set_context(reader.get(),
                          MiniRef<GstContext>(gst_context_new_cuda_context(context.get())).get());
  reader.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
    if (frames.buffers.size() == kFrames) return;
    if (!frames.caps) frames.caps = CapsRef(gst_pad_get_current_caps(pad));
    // A deep copy keeps the pool from running dry.
    frames.buffers.emplace_back(gst_buffer_copy_deep(buffer));
  });
  expect_success(reader.run());
  if (frames.buffers.size() < 2) throw std::runtime_error(path + " has fewer than two frames.");
  frames.caps = CapsRef(gst_caps_copy(frames.caps.get()));
  gst_caps_set_simple(frames.caps.get(), "framerate", GST_TYPE_FRACTION, 30, 1, nullptr);
  return frames;
}

Frames upload(const cuda::ContextRef& context, const Frames& frames,
              const std::string& format = "NV12") {
  Frames uploaded;
  Feeder uploader(context,
                  std::string("gpucudaconvert name=first ! ") + kCuda + ",format=" + format,
                  frames.caps.get(), [&](GstPad* pad, GstBuffer* buffer) {
                    uploaded.caps = CapsRef(gst_pad_get_current_caps(pad));
                    uploaded.buffers.push_back(BufferRef::share(buffer));
                  });
  uploader.feed(frames.buffers);
  return uploaded;
}

Frames tile(const Frames& frames, Size size) {
  Frames tiled{CapsRef(gst_caps_copy(frames.caps.get())), {}};
  gst_caps_set_simple(tiled.caps.get(), "width", G_TYPE_INT, size.width, "height", G_TYPE_INT,
                      size.height, nullptr);
  const GstVideoInfo from = frames.info();
  const GstVideoInfo to = tiled.info();
  for (const BufferRef& buffer : frames.buffers) {
    tiled.buffers.emplace_back(gst_buffer_new_allocate(nullptr, to.size, nullptr));
    const MappedFrame source(from, buffer.get(), GST_MAP_READ);
    const MappedFrame target(to, tiled.buffers.back().get(), GST_MAP_WRITE);
    for (unsigned plane = 0; plane < 2; ++plane) {
      auto* row = static_cast<uint8_t*>(target->data[plane]);
      for (int y = 0; y < to.height >> plane; ++y, row += target->info.stride[plane]) {
        for (int x = 0; x < to.width; x += from.width) {
          std::memcpy(row + x, source.sample(plane, 0, y % (from.height >> plane)),
                      std::min(from.width, to.width - x));
        }
      }
    }
  }
  return tiled;
}

Footage load(const cuda::ContextRef& context, const std::string& folder, test::Row row) {
  Footage footage{std::filesystem::path(row["file"]).stem().string().substr(0, 17),
                  row["content"].starts_with("screen"),
                  row["content"].find("fine detail") != std::string::npos,
                  decode(context, folder + "/" + row["file"]),
                  {}};
  footage.on_device = upload(context, footage.on_host);
  return footage;
}

}  // namespace

GstVideoInfo Frames::info() const {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps.get());
  return info;
}

const BufferRef& Frames::looped(size_t number) const {
  const size_t period = 2 * (buffers.size() - 1);
  return buffers[std::min(number % period, period - number % period)];
}

std::vector<Footage> load_footage(const cuda::ContextRef& context) {
  std::vector<std::future<Footage>> work;
  const auto start = [&](const std::string& folder, const test::Row& row) {
    work.push_back(std::async(std::launch::async, load, std::cref(context), folder, row));
  };
  if (const char* folder = g_getenv("GST_GPU_TEST_FOOTAGE")) {
    for (const test::Row& row : test::manifest_in(folder)) start(folder, row);
  }
  for (test::Row& row : test::manifest()) {
    if (row["traits"].find("natural-source") != std::string::npos)
      start(test::streams_folder(), row);
  }
  if (work.empty())
    throw std::runtime_error("Neither GST_GPU_TEST_FOOTAGE nor GST_GPU_TEST_STREAMS names a clip.");
  std::vector<Footage> clips(work.size());
  std::ranges::transform(work, clips.begin(), &std::future<Footage>::get);
  return clips;
}

Footage tiled(const cuda::ContextRef& context, const Footage& clip, Size size) {
  const Frames frames = tile(clip.on_host, size);
  return {clip.name + " tiled", clip.is_screen, clip.has_fine_detail, frames,
          upload(context, frames)};
}

Footage with_10_bits(const cuda::ContextRef& context, Footage clip) {
  clip.name += ", P010";
  clip.on_device = upload(context, clip.on_host, "P010_10LE");
  return clip;
}

std::vector<Footage> timed_footage(const cuda::ContextRef& context,
                                   const std::vector<Footage>& clips) {
  std::vector<Footage> timed;
  std::ranges::copy_if(clips, std::back_inserter(timed), [](const Footage& clip) {
    return !clip.has_fine_detail && clip.on_host.info().height == kTimedSize.height;
  });
  for (const Footage& clip : clips) {
    if (clip.has_fine_detail) timed.push_back(tiled(context, clip, kTimedSize));
  }
  if (timed.empty()) throw std::runtime_error("The footage has no 1080p clip.");
  return timed;
}

}  // namespace gstgpu::bench
