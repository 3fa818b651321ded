// Compares gpucudaenc, fed from device memory, with x264 and x265 on all cores, fed from system
// memory.
#include <cstdio>
#include <span>

#include "encoder_trials.h"
#include "film.h"
#include "support/pipeline.h"

namespace gstgpu::bench {
namespace {

constexpr int kDefaultPreset = 4;

EncoderSetup ours(int preset = kDefaultPreset) {
  const std::string name = "p" + std::to_string(preset);
  return {name, "gpucudaenc preset=" + name, "quality", true};
}

// This is `x264 --preset PRESET --crf QUALITY`. The properties undo the bit rate limit and the GOP
// size that x264enc puts in place of x264's defaults.
EncoderSetup x264(const std::string& preset) {
  return {"x264 " + preset,
          "x264enc speed-preset=" + preset + " pass=qual vbv-buf-capacity=0 key-int-max=250",
          "quantizer", false};
}

// Many encodes run at once, so each needs few threads. A fixed number also gives the same sizes on
// every machine.
EncoderSetup x264_tuned_for(Metric metric, const std::string& preset) {
  return x264(preset).with(metric == Metric::Psnr ? "threads=4 psy-tune=psnr"
                                                  : "threads=4 psy-tune=ssim");
}

EncoderSetup ours_h265(int preset = kDefaultPreset, const std::string& profile = "main") {
  EncoderSetup setup = ours(preset);
  setup.name = "H.265 " + setup.name;
  setup.caps = "video/x-h265,profile=" + profile;
  return setup;
}

// This is `x265 --preset medium --crf QUALITY`.
EncoderSetup x265() {
  return {"x265 medium", "x265peer", "crf", false, "video/x-h265"};
}

EncoderSetup x265_tuned_for(Metric metric) {
  return x265().with(metric == Metric::Psnr ? "tune=psnr" : "tune=ssim");
}

// Each is the size at equal quality, in percent of the peer's.
struct Sizes {
  std::vector<double> of_clips;
  double natural_mean;
};

Sizes sizes_beside(const cuda::ContextRef& context, const EncoderSetup& setup,
                   const EncoderSetup& peer, const std::vector<Footage>& clips, Metric metric) {
  const std::vector<RateCurve> curves = rate_curves(context, setup, clips, metric);
  const std::vector<RateCurve> anchors = rate_curves(context, peer, clips, metric);
  Sizes sizes{};
  double sum = 0;
  for (size_t i = 0; i < clips.size(); ++i) {
    sizes.of_clips.push_back(100 + bd_rate(curves[i], anchors[i]));
    if (!clips[i].is_screen) sum += sizes.of_clips.back();
  }
  sizes.natural_mean =
      sum / static_cast<double>(std::ranges::count(clips, false, &Footage::is_screen));
  return sizes;
}

void report_size(const std::string& name, double percent) {
  report("  " + name, "%", Better::Lower, percent, 100);
}

void report_screen_sizes(const std::vector<Footage>& clips, const Sizes& sizes) {
  for (size_t i = 0; i < clips.size(); ++i) {
    if (clips[i].is_screen) report_size("size of " + clips[i].name, sizes.of_clips[i]);
  }
}

void report_sizes(const std::string& title, const std::vector<Footage>& clips, const Sizes& sizes) {
  std::printf("%s\n", title.c_str());
  for (size_t i = 0; i < clips.size(); ++i) {
    if (!clips[i].is_screen) report_size("size of " + clips[i].name, sizes.of_clips[i]);
  }
  report_size("mean size of the natural clips", sizes.natural_mean);
  report_screen_sizes(clips, sizes);
}

void report_speed(const std::string& name, const Speed& own, const Speed& peer) {
  report(name, "frames/s", Better::Higher, own.fps, peer.fps);
  report("  CPU", "cores", Better::Lower, own.cores, peer.cores);
  report("  bit rate", "Mbit/s", Better::Lower, own.megabits_per_second, peer.megabits_per_second);
}

// The short GOP gives several key frames to time.
constexpr const char* kOurLatencyRate = "bitrate=8000 gop-size=50";
constexpr const char* kX264LatencyRate =
    "pass=cbr bitrate=8000 vbv-buf-capacity=250 key-int-max=50";

// The peer's setup already has its rate.
void report_latencies(const cuda::ContextRef& context, const EncoderSetup& setup,
                      const EncoderSetup& peer_setup, const Footage& clip) {
  const EncoderSetup cbr = setup.with(kOurLatencyRate);
  const Latencies own = latencies_of(context, cbr, clip);
  const Latencies peer = latencies_of(context, peer_setup, clip);
  const auto report_percentile = [](const char* name, const std::vector<double>& own_times,
                                    const std::vector<double>& peer_times, size_t percent) {
    report(name, "ms", Better::Lower, own_times.at((own_times.size() - 1) * percent / 100),
           peer_times.at((peer_times.size() - 1) * percent / 100));
  };
  report_percentile("  latency of P-frames, median", own.of_other_frames, peer.of_other_frames, 50);
  report_percentile("    99th percentile", own.of_other_frames, peer.of_other_frames, 99);
  report_percentile("  latency of key frames, median", own.of_key_frames, peer.of_key_frames, 50);
  report_percentile("    worst", own.of_key_frames, peer.of_key_frames, 100);
  report_percentile("    worst with slices=8",
                    latencies_of(context, cbr.with("slices=8"), clip).of_key_frames,
                    peer.of_key_frames, 100);
}

// Reports each of our presets and then a peer, all beside x264 medium.
void report_presets(const cuda::ContextRef& context, EncoderSetup (*own)(int),
                    const EncoderSetup& peer_for_speed, const EncoderSetup& peer_for_size) {
  const std::vector<Footage> clips = load_footage(context);
  const Footage timed = timed_footage(context, clips).back();
  const auto report_preset = [&](const EncoderSetup& for_speed, const EncoderSetup& for_size) {
    report(for_speed.name + ", beside x264 medium", "frames/s", Better::Higher,
           speed_of(context, for_speed, timed).fps, speed_of(context, x264("medium"), timed).fps);
    const Sizes sizes = sizes_beside(context, for_size, x264_tuned_for(Metric::Psnr, "medium"),
                                     clips, Metric::Psnr);
    report_size("mean size of the natural clips", sizes.natural_mean);
    report_screen_sizes(clips, sizes);
  };
  std::printf("Speed on %s, and size at equal PSNR\n", timed.name.c_str());
  for (int preset = 1; preset <= 7; ++preset) report_preset(own(preset), own(preset));
  report_preset(peer_for_speed, peer_for_size);
}

}  // namespace

void cuda_encoder_speed(const cuda::ContextRef& context) {
  for (const Footage& clip : timed_footage(context, load_footage(context))) {
    const Speed medium = speed_of(context, x264("medium"), clip);
    report_speed(clip.name + ", cq beside x264 medium", speed_of(context, ours(), clip), medium);
    report_speed(clip.name + ", vbr beside the same",
                 speed_of(context, ours().with("bitrate=8000"), clip), medium);
  }
}

void cuda_encoder_size(const cuda::ContextRef& context) {
  const std::vector<Footage> clips = load_footage(context);
  for (const auto& [metric, name, setup] :
       {std::tuple{Metric::Psnr, "PSNR", ours()},
        {Metric::Ssim, "SSIM", ours().with("spatial-aq=true")}}) {
    for (const char* preset : {"veryfast", "medium"}) {
      const EncoderSetup peer = x264_tuned_for(metric, preset);
      report_sizes(std::string("At equal ") + name + ", beside " + peer.name, clips,
                   sizes_beside(context, setup, peer, clips, metric));
    }
  }
}

void cuda_encoder_presets(const cuda::ContextRef& context) {
  report_presets(
      context, [](int preset) { return ours(preset); }, x264("veryfast"),
      x264_tuned_for(Metric::Psnr, "veryfast"));
}

void cuda_h265_speed(const cuda::ContextRef& context) {
  const std::vector<Footage> timed = timed_footage(context, load_footage(context));
  for (const Footage& clip : timed) {
    const Speed medium = speed_of(context, x265(), clip);
    report_speed(clip.name + ", cq beside x265 medium", speed_of(context, ours_h265(), clip),
                 medium);
    report_speed(clip.name + ", vbr beside the same",
                 speed_of(context, ours_h265().with("bitrate=5000"), clip), medium);
  }
  const Footage& detailed = timed.back();
  report_speed(
      "Main 10, beside Main",
      speed_of(context, ours_h265(kDefaultPreset, "main-10"), with_10_bits(context, detailed)),
      speed_of(context, ours_h265(), detailed));
  const Footage large = tiled(context, detailed, {3840, 2160});
  report_speed("3840x2160, cq beside x265 medium", speed_of(context, ours_h265(), large),
               speed_of(context, x265(), large));
  const EncoderSetup quick = ours_h265().with("tune=low-latency");
  const EncoderSetup peer = ours().with("tune=low-latency");
  report_speed("tune=low-latency, beside our H.264", speed_of(context, quick, detailed),
               speed_of(context, peer, detailed));
  report_latencies(context, quick, peer.with(kOurLatencyRate), detailed);
}

void cuda_h265_size(const cuda::ContextRef& context) {
  const std::vector<Footage> clips = load_footage(context);
  const auto report_beside = [&](const std::string& title, const EncoderSetup& setup,
                                 const EncoderSetup& peer, Metric metric) {
    report_sizes("H.265 at equal " + title, clips,
                 sizes_beside(context, setup, peer, clips, metric));
  };
  report_beside("PSNR, beside x265 medium", ours_h265(), x265_tuned_for(Metric::Psnr),
                Metric::Psnr);
  report_beside("PSNR, beside our H.264", ours_h265(), ours(), Metric::Psnr);
  report_beside("SSIM, beside x265 medium", ours_h265().with("spatial-aq=true"),
                x265_tuned_for(Metric::Ssim), Metric::Ssim);
  report_beside("PSNR, beside our H.264, both with tune=low-latency",
                ours_h265().with("tune=low-latency"), ours().with("tune=low-latency"),
                Metric::Psnr);
}

void cuda_h265_presets(const cuda::ContextRef& context) {
  report_presets(
      context, [](int preset) { return ours_h265(preset); }, x265(), x265_tuned_for(Metric::Psnr));
}

void cuda_encoder_latency(const cuda::ContextRef& context) {
  const std::vector<Footage> clips = load_footage(context);
  const EncoderSetup setup = ours().with("tune=low-latency");
  const auto zerolatency = [](const char* preset) {
    return x264(preset).with("tune=zerolatency psy-tune=psnr");
  };
  report_sizes("tune=low-latency at equal PSNR, beside x264 veryfast with zerolatency", clips,
               sizes_beside(context, setup, zerolatency("veryfast"), clips, Metric::Psnr));
  const std::vector<Footage> timed = timed_footage(context, clips);
  // The last two are a camera's stream and the detailed clip.
  for (const Footage& clip : std::span(timed).last(std::min<size_t>(2, timed.size()))) {
    std::printf("%s, beside x264 ultrafast\n", clip.name.c_str());
    report_speed("tune=low-latency, beside zerolatency", speed_of(context, setup, clip),
                 speed_of(context, zerolatency("ultrafast"), clip));
    report_latencies(context, setup, zerolatency("ultrafast").with(kX264LatencyRate), clip);
    report_speed("p1, with neither tuned for latency", speed_of(context, ours(1), clip),
                 speed_of(context, x264("ultrafast"), clip));
  }
}

void cuda_transcode(const cuda::ContextRef& context) {
  constexpr long kFrames = 6000;
  const Film film("h264", 60, kFrames);
  const Cost own = measure(
      context,
      "filesrc " + test::location(film.path()) +
          " ! qtdemux ! h264parse ! gpunvdec ! gpucudaconvert ! gpucudaenc ! fakesink name=sink0",
      kFrames);
  // x264 needs fewer frames to reach its pace.
  for (const auto& [preset, frames] : {std::pair{"veryfast", 2000}, {"medium", 1000}}) {
    const Cost peer = measure(context, {"ffmpeg", "-nostdin", "-v", "error", "-hwaccel", "cuda",
                                        "-i", film.path(), "-frames:v", std::to_string(frames),
                                        "-c:v", "libx264", "-preset", preset, "-f", "null", "-"});
    report(std::string("1080p transcode, beside FFmpeg with ") + preset, "frames/s", Better::Higher,
           kFrames / own.process_seconds, frames / peer.process_seconds);
    report("  CPU time a frame", "ms", Better::Lower, 1e3 * own.cpu_seconds / kFrames,
           1e3 * peer.cpu_seconds / frames);
  }
}

}  // namespace gstgpu::bench
