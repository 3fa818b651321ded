#include "camera_clips.h"

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <iomanip>

#include "support/real_streams.h"

namespace gstgpu::bench {
namespace {

// Returns a pipeline for the first frames of the longest camera clip among the test streams.
std::string footage(Size size, long frames) {
  for (test::Row& row : test::manifest()) {
    if (row["traits"].find("natural-source") == std::string::npos ||
        std::stol(row["frames"]) < 300) {
      continue;
    }
    return "filesrc " + test::location(test::streams_folder() + "/" + row["file"]) +
           " ! video/x-h264,framerate=30/1 ! h264parse ! gpunvdec ! identity eos-after=" +
           std::to_string(frames + 1) +
           " ! gpucudaconvert ! video/x-raw,format=I420,width=" + std::to_string(size.width) +
           ",height=" + std::to_string(size.height);
  }
  throw std::runtime_error("GST_GPU_TEST_STREAMS names no camera clip of 300 frames.");
}

}  // namespace

Film h264_clip(Size size, long frames, int gop) {
  return {footage(size, frames) +
              " ! x264enc speed-preset=veryfast pass=qual quantizer=23 bitrate=100000 bframes=3 "
              "b-pyramid=true option-string=scenecut=0 key-int-max=" +
              std::to_string(gop) + " ! video/x-h264,stream-format=avc,profile=high",
          frames};
}

Film h264_camera() {
  constexpr long kFrames = 300;
  return {
      footage({1920, 1080}, kFrames) +
          " ! x264enc speed-preset=veryfast tune=zerolatency sliced-threads=false bitrate=4000 "
          "option-string=scenecut=0 key-int-max=30 ! video/x-h264,stream-format=avc,profile=high",
      kFrames};
}

Film h265_film(long frames) {
  const std::string clip = test::test_file("references/camera_h265.mp4");
  return {"filesrc " + test::location(clip) + " ! qtdemux", frames};
}

Film joined(const Film& clip, long frames) {
  return {"filesrc " + test::location(clip.path()) + " ! qtdemux", frames};
}

std::string source_of(const Film& film, const char* parser) {
  return "filesrc " + test::location(film.path()) + " ! qtdemux ! " + parser;
}

void give_context(const test::Pipeline& pipeline, const cuda::ContextRef& context) {
  if (!context) return;
  gst_element_set_context(pipeline.get(),
                          MiniRef<GstContext>(gst_context_new_cuda_context(context.get())).get());
}

void play_here(const cuda::ContextRef& context, const std::string& description, long frames) {
  long seen = 0;
  test::Pipeline pipeline(description + " ! fakesink name=sink");
  give_context(pipeline, context);
  pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer*) { ++seen; });
  expect_success(pipeline.run());
  if (seen != frames)
    expect_success(std::to_string(seen) + " frames of " + std::to_string(frames) + ": " +
                   description);
}

double seconds_of(const std::function<void()>& work) {
  const double start = seconds_now();
  work();
  return seconds_now() - start;
}

double rate_of(int threads, const std::function<void(size_t)>& job, double warm_up_seconds) {
  constexpr double kSeconds = 2;
  const double start = seconds_now() + warm_up_seconds;
  const double end = start + kSeconds;
  std::atomic<size_t> next = 0;
  // A job counts by the part of its time that lies within the measured seconds.
  const auto work = [&] {
    double done = 0;
    for (double began = seconds_now(); began < end;) {
      job(next++);
      const double ended = seconds_now();
      done += std::max(0.0, std::min(ended, end) - std::max(began, start)) / (ended - began);
      began = ended;
    }
    return done;
  };
  std::vector<std::future<double>> workers(threads);
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  double done = 0;
  for (auto& worker : workers) done += worker.get();
  return done / kSeconds;
}

double ffmpeg_seconds(const cuda::ContextRef& context, const std::vector<PeerJob>& jobs) {
  const std::string path =
      std::filesystem::temp_directory_path() / ("gst-gpu-jobs-" + std::to_string(getpid()));
  std::ofstream list(path);
  for (const PeerJob& job : jobs) {
    list << std::quoted(job.film->path());
    for (const guint64 number : job.numbers) list << ' ' << number;
    list << '\n';
  }
  list.close();
  const Cost cost = measure(context, {test::test_file("ffmpeg-peer"), path});
  std::filesystem::remove(path);
  return cost.seconds;
}

}  // namespace gstgpu::bench
