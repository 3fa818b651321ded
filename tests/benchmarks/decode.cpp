// Each measurement is a process of its own. Upstream's plugin takes over a second to load, so times
// are those of the pipeline alone, from NULL to NULL, unless a line says otherwise.
#include <gst/app/gstappsrc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <iostream>

#include "benchmark.h"
#include "support/pipeline.h"

namespace gstgpu::bench {
namespace {

using test::location;
using test::Pipeline;

constexpr long kLongFileFrames = 24000;

struct Cost {
  double seconds;
  double process_seconds;
  double cpu_seconds;
  double host_mib;
  double gpu_mib;
};

double used_gpu_mib(const cuda::ContextRef& context) {
  const cuda::ContextScope scope(context);
  size_t free = 0;
  size_t total = 0;
  cuda::check(cuda::driver().cuMemGetInfo(&free, &total), "read the free memory");
  return static_cast<double>(total - free) / (1 << 20);
}

Cost measure(const cuda::ContextRef& context, std::string description, long frames) {
  std::string program = test::test_file("gst-gpu-bench");
  std::string flag = "--play";
  std::string count = std::to_string(frames);
  std::array<char*, 5> arguments = {program.data(), flag.data(), description.data(), count.data(),
                                    nullptr};
  const double idle_mib = used_gpu_mib(context);
  auto child = std::async(std::launch::async, [&] {
    const double start = seconds_now();
    pid_t pid = 0;
    int status = -1;
    rusage usage{};
    int output = -1;
    std::array<char, 32> printed{};
    if (g_spawn_async_with_pipes(nullptr, arguments.data(), nullptr, G_SPAWN_DO_NOT_REAP_CHILD,
                                 nullptr, nullptr, &pid, nullptr, &output, nullptr, nullptr)) {
      wait4(pid, &status, 0, &usage);
      if (read(output, printed.data(), printed.size() - 1) <= 0) status = -1;
      close(output);
    }
    if (status != 0) throw std::runtime_error("This pipeline failed: " + description);
    const auto seconds = [](timeval time) {
      return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return Cost{std::stod(printed.data()), seconds_now() - start,
                seconds(usage.ru_utime) + seconds(usage.ru_stime),
                static_cast<double>(usage.ru_maxrss) / 1024, 0};
  });
  double peak_mib = idle_mib;
  while (child.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
    peak_mib = std::max(peak_mib, used_gpu_mib(context));
  }
  Cost cost = child.get();
  cost.gpu_mib = peak_mib - idle_mib;
  return cost;
}

// A temporary MP4 file that repeats a clip.
class Film {
 public:
  Film(const std::string& codec, int gop, long frames)
      : codec_(codec),
        frames_(frames),
        path_(std::filesystem::temp_directory_path() /
              ("gst-gpu-" + std::to_string(getpid()) + ".mp4")) {
    const std::string clip =
        test::test_file("benchmark-clips/" + codec + "_" + std::to_string(gop) + ".mp4");
    std::vector<BufferRef> buffers;
    CapsRef caps;
    Pipeline reader("filesrc " + location(clip) + " ! qtdemux ! fakesink name=sink");
    reader.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
      caps = CapsRef(gst_pad_get_current_caps(pad));
      buffers.push_back(BufferRef::share(buffer));
    });
    expect_success(reader.run());

    Pipeline writer("appsrc name=source format=time ! mux.video_0  mp4mux name=mux ! filesink " +
                    location(path_));
    const ElementRef source = writer.element("source");
    gst_app_src_set_caps(GST_APP_SRC(source.get()), caps.get());
    gst_element_set_state(writer.get(), GST_STATE_PLAYING);
    for (long frame = 0; frame < frames; ++frame) {
      const size_t index = frame % buffers.size();
      GstBuffer* copy = gst_buffer_copy(buffers[index].get());
      const GstClockTime shift = (frame - index) * GST_SECOND / 30;
      copy->pts += shift;
      copy->dts += shift;
      gst_app_src_push_buffer(GST_APP_SRC(source.get()), copy);
    }
    gst_app_src_end_of_stream(GST_APP_SRC(source.get()));
    expect_success(writer.run());
  }
  Film(const Film&) = delete;
  Film& operator=(const Film&) = delete;
  ~Film() { unlink(path_.c_str()); }

  Cost decode(const cuda::ContextRef& context, bool ours, const char* caps, int streams = 1) const {
    std::string description;
    for (int stream = 0; stream < streams; ++stream) {
      description += "filesrc " + location(path_) + " ! qtdemux ! " + codec_ + "parse ! " +
                     (ours ? "gpunvdec" : "nv" + codec_ + "dec") + " ! " + caps +
                     " ! fakesink name=sink" + std::to_string(stream) + " ";
    }
    return measure(context, description, frames_ * streams);
  }

 private:
  static void expect_success(const std::string& error) {
    if (!error.empty()) throw std::runtime_error(error);
  }

  std::string codec_;
  long frames_;
  std::string path_;
};

void compare(const cuda::ContextRef& context, const Film& film, const std::string& name,
             const char* caps) {
  const Cost ours = film.decode(context, true, caps);
  const Cost peer = film.decode(context, false, caps);
  constexpr double kFrames = kLongFileFrames;
  report(name, "frames/s", Better::Higher, kFrames / ours.seconds, kFrames / peer.seconds);
  report("  the whole process", "frames/s", Better::Higher, kFrames / ours.process_seconds,
         kFrames / peer.process_seconds);
  report("  CPU time a frame", "ms", Better::Lower, ours.cpu_seconds / kFrames * 1e3,
         peer.cpu_seconds / kFrames * 1e3);
  report("  peak GPU memory, with the context", "MiB", Better::Lower, ours.gpu_mib, peer.gpu_mib);
}

const std::array<std::string, 2> kCodecs = {"h264", "h265"};

}  // namespace

int play(const std::string& description, long frames) {
  std::atomic<long> seen = 0;
  Pipeline pipeline(description);
  for (int sink = 0; pipeline.element(("sink" + std::to_string(sink)).c_str()); ++sink) {
    pipeline.on_buffer(("sink" + std::to_string(sink)).c_str(), "sink",
                       [&](GstPad*, GstBuffer*) { ++seen; });
  }
  const double start = seconds_now();
  const std::string error = pipeline.run(600 * GST_SECOND);
  pipeline.set_state(GST_STATE_NULL);
  std::cout << seconds_now() - start << "\n";
  if (!error.empty() || seen != frames) {
    throw std::runtime_error(std::to_string(seen) + " frames of " + std::to_string(frames) + ". " +
                             error);
  }
  return 0;
}

void decode_long_files(const cuda::ContextRef& context) {
  for (const std::string& codec : kCodecs) {
    const Film film(codec, 60, kLongFileFrames);
    compare(context, film, codec + " 1080p, GOP 60, to CUDA memory", kCuda);
    compare(context, film, codec + " 1080p, GOP 60, to system memory", "video/x-raw");
  }
}

void decode_long_gops(const cuda::ContextRef& context) {
  for (const std::string& codec : kCodecs) {
    compare(context, Film(codec, 250, kLongFileFrames), codec + " 1080p, GOP 250, to CUDA memory",
            kCuda);
  }
}

void decode_short_clips(const cuda::ContextRef& context) {
  for (const std::string& codec : kCodecs) {
    const Film film(codec, 60, 120);
    std::vector<Cost> ours;
    std::vector<Cost> peer;
    for (int round = 0; round < 5; ++round) {
      ours.push_back(film.decode(context, true, kCuda));
      peer.push_back(film.decode(context, false, kCuda));
    }
    const auto typical = [](const std::vector<Cost>& costs, double Cost::* time) {
      std::vector<double> times(costs.size());
      std::ranges::transform(costs, times.begin(), time);
      return median(times) * 1e3;
    };
    for (const auto& [name, time] :
         {std::pair{codec + " 1080p, 120 frames, median of 5", &Cost::seconds},
          {"  the whole process", &Cost::process_seconds}}) {
      report(name, "ms", Better::Lower, typical(ours, time), typical(peer, time));
    }
  }
}

void decode_many_streams(const cuda::ContextRef& context) {
  constexpr int kStreams = 32;
  constexpr int kFewer = 16;
  constexpr long kFrames = 1800;
  for (const std::string& codec : kCodecs) {
    const Film film(codec, 60, kFrames);
    const Cost ours = film.decode(context, true, kCuda, kStreams);
    const Cost peer = film.decode(context, false, kCuda, kStreams);
    report(codec + " 1080p, 32 streams", "frames/s", Better::Higher,
           kStreams * kFrames / ours.seconds, kStreams * kFrames / peer.seconds);
    // The difference from a run with fewer leaves out what the process and the context take.
    const Cost ours_base = film.decode(context, true, kCuda, kFewer);
    const Cost peer_base = film.decode(context, false, kCuda, kFewer);
    const auto per_stream = [&](const char* name, double Cost::* memory) {
      report(name, "MiB", Better::Lower, (ours.*memory - ours_base.*memory) / (kStreams - kFewer),
             (peer.*memory - peer_base.*memory) / (kStreams - kFewer));
    };
    per_stream("  GPU memory of a further stream", &Cost::gpu_mib);
    per_stream("  host memory of a further stream", &Cost::host_mib);
  }
}

}  // namespace gstgpu::bench
