// Checks that memory, threads and file descriptors do not grow with time. A long run is compared
// with its own start.
#include <malloc.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <random>

#include "film.h"
#include "gst/gpu/cuda/spares.h"
#include "support/pipeline.h"

namespace gstgpu::bench {
namespace {

using test::Pipeline;

constexpr int kTranscodes = 32;
constexpr int kRounds = 10;
constexpr double kRoundSeconds = 30;

constexpr std::array kClips = {"h264.mp4",          "h264_open_gop.mkv", "h265.mp4",
                               "h265_open_gop.mp4", "h265_hdr10.mp4",    "vp8.webm",
                               "vp9.webm",          "mpeg4.mp4"};
constexpr std::array kSizes = {"width=176,height=144", "width=256,height=144",
                               "width=320,height=180"};
// A batch of one frame is a tensor, which the converter takes.
constexpr std::array kFilters = {"", "gpucudadeinterlace force=true ! ", "timeoverlay ! ",
                                 "gpucudabatch ! "};
constexpr std::array kSettings = {"preset=p1", "bitrate=300", "tune=low-latency bitrate=500"};

// Transcodes a random clip. At random it plays to the end, stops early, or seeks.
void transcode(const cuda::ContextRef& context, std::mt19937& random, std::atomic<long>& frames) {
  const auto any = [&](const auto& list) { return std::string(list[random() % list.size()]); };
  std::string description = "filesrc " + test::location(test::test_file("clips/" + any(kClips)));
  description += " ! parsebin ! gpunvdec ! " + any(kFilters) + "gpucudaconvert ! " + kCuda +
                 ",format=NV12," + any(kSizes);
  Pipeline pipeline(description + " ! gpuenc " + any(kSettings) + " ! fakesink name=sink");
  const MiniRef<GstContext> shared(gst_context_new_cuda_context(context.get()));
  gst_element_set_context(pipeline.get(), shared.get());
  pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer*) { ++frames; });
  const unsigned scenario = random() % 3;
  if (scenario > 0 && pipeline.set_state(GST_STATE_PLAYING)) {
    g_usleep(random() % 20'000);
    if (scenario == 1) return;
    gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                            static_cast<gint64>(random() % 300) * GST_MSECOND);
  }
  expect_success(pipeline.run(600 * GST_SECOND));
}

double entries_of(const char* folder) {
  return static_cast<double>(std::ranges::distance(std::filesystem::directory_iterator(folder)));
}

constexpr std::array kUses = {"resident MiB", "allocated MiB", "GPU MiB", "threads", "descriptors"};
using Uses = std::array<double, kUses.size()>;

// Measures the resources in use while no pipeline exists.
Uses use_at_rest(const cuda::ContextRef& context) {
  // What is kept warm varies by hundreds of MiB, and would hide a leak.
  cuda::drop_spares(cuda::device_of(context));
  // GLib counts a pool's thread as unused only after half a second.
  g_usleep(700'000);
  g_thread_pool_stop_unused_threads();
  g_usleep(200'000);
  const HostMemory host = host_memory_in_use();
  return {host.resident_mib, host.allocated_mib, used_gpu_mib(context),
          entries_of("/proc/self/task"), entries_of("/proc/self/fd")};
}

}  // namespace

void soak(const cuda::ContextRef& context) {
  // Unless the threshold is set, glibc raises it, and each thread's arena keeps freed memory that
  // would hide a leak.
  mallopt(M_TRIM_THRESHOLD, 128 << 10);
  std::atomic<long> pipelines = 0;
  std::atomic<long> frames = 0;
  std::vector<Uses> uses;
  const double start = seconds_now();
  for (int round = 1; round <= kRounds && seconds_now() < start + kRounds * kRoundSeconds;
       ++round) {
    const double end = seconds_now() + kRoundSeconds;
    std::array<std::future<void>, kTranscodes> workers;
    for (int index = 0; index < kTranscodes; ++index) {
      workers.at(index) = std::async(std::launch::async, [&, index] {
        std::mt19937 random(round * kTranscodes + index);
        for (; seconds_now() < end; ++pipelines) transcode(context, random, frames);
      });
    }
    for (auto& worker : workers) worker.get();
    const Uses& now = uses.emplace_back(use_at_rest(context));
    std::printf("%4.0f s, %ld pipelines, %ld frames", seconds_now() - start, pipelines.load(),
                frames.load());
    for (size_t index = 0; index < kUses.size(); ++index)
      std::printf(", %.1f %s", now.at(index), kUses.at(index));
    std::puts("");
    std::fflush(stdout);
  }
  for (size_t index = 0; index < kUses.size(); ++index) {
    report(std::string("At the end, beside the first rest: ") + kUses.at(index), "", Better::Lower,
           uses.back().at(index), uses.front().at(index));
  }
}

void transcode_lengths(const cuda::ContextRef& context) {
  // A longer file gives the decoder's lead more chances to peak. The limit tells that from a leak.
  constexpr std::array kDecoders = {"gpunvdec", "gpunvdec max-memory=1536"};
  std::array<Cost, kDecoders.size()> first{};
  for (const int times : {1, 10, 20}) {
    const long frames = 6000L * times;
    const Film film("h264", 60, frames);
    for (size_t index = 0; index < kDecoders.size(); ++index) {
      const std::string decoder = kDecoders.at(index);
      const Cost cost = measure(context,
                                "filesrc " + test::location(film.path()) + " ! qtdemux ! " +
                                    decoder + " ! gpuenc ! fakesink name=sink0",
                                frames);
      Cost& once = first.at(index);
      if (times == 1) {
        once = cost;
        continue;
      }
      report(decoder + ", " + std::to_string(times) + " times 6,000 frames", "s", Better::Lower,
             cost.seconds, once.seconds * times);
      report("  peak host memory, beside 6,000", "MiB", Better::Lower, cost.host_mib,
             once.host_mib);
      report("  resident at the end, beside 6,000", "MiB", Better::Lower, cost.at_end.resident_mib,
             once.at_end.resident_mib);
      report("  allocated at the end, beside 6,000", "MiB", Better::Lower,
             cost.at_end.allocated_mib, once.at_end.allocated_mib);
      report("  peak GPU memory, beside 6,000", "MiB", Better::Lower, cost.gpu_mib, once.gpu_mib);
    }
  }
}

}  // namespace gstgpu::bench
