// Short clips, with a plain pipeline for each, in one process.
#include "camera_clips.h"

namespace gstgpu::bench {
namespace {

using Clips = std::vector<const Film*>;

double clips_a_second(const cuda::ContextRef& context, const Clips& clips, int threads,
                      const std::string& rest, double warm_up_seconds = 1) {
  const auto play = [&](size_t number) {
    const Film& clip = *clips[number % clips.size()];
    play_here(context, source_of(clip) + " ! " + rest, clip.frames());
  };
  return rate_of(threads, play, warm_up_seconds);
}

// The limit is gpunvdec's own rate on the clips joined into one file, where decoders stay open.
double limit_for(const cuda::ContextRef& context, const Clips& clips, long repeats) {
  double seconds = 0;
  for (const Film* clip : clips) {
    const Film film = joined(*clip, repeats * clip->frames());
    const auto play = [&] {
      play_here(context, source_of(film) + " ! gpunvdec ! " + kCuda, film.frames());
    };
    seconds += std::min(seconds_of(play), seconds_of(play));
  }
  return static_cast<double>(repeats * std::ssize(clips)) / seconds;
}

void compare(const cuda::ContextRef& context, const std::string& name, const Clips& clips,
             long repeats) {
  const std::string ours = std::string("gpunvdec ! ") + kCuda;
  const double rate = clips_a_second(context, clips, kThreads, ours);
  report(name + ", beside upstream", "clips/s", Better::Higher, rate,
         clips_a_second(context, clips, kThreads, std::string("nvh264dec ! ") + kCuda));
  std::vector<PeerJob> jobs(repeats * clips.size());
  for (size_t job = 0; job < jobs.size(); ++job) jobs[job].film = clips[job % clips.size()];
  report("  beside FFmpeg on all cores", "clips/s", Better::Higher, rate,
         static_cast<double>(jobs.size()) / ffmpeg_seconds(context, jobs));
  report("  beside the limit", "clips/s", Better::Higher, rate, limit_for(context, clips, repeats));
}

}  // namespace

void decode_clips(const cuda::ContextRef& context) {
  const Film small = h264_clip({360, 240}, 90, 250);
  const Film medium = h264_clip({720, 1280}, 60, 250);
  const Film large = h264_clip({1280, 720}, 300, 250);
  compare(context, "360x240, 90 frames", {&small}, 320);
  const std::string ours = std::string("gpunvdec ! ") + kCuda;
  report("  with no shared context, beside one", "clips/s", Better::Higher,
         clips_a_second({}, {&small}, kThreads, ours),
         clips_a_second(context, {&small}, kThreads, ours));
  report("  on one thread, beside upstream", "clips/s", Better::Higher,
         clips_a_second(context, {&small}, 1, ours),
         clips_a_second(context, {&small}, 1, std::string("nvh264dec ! ") + kCuda));
  compare(context, "720p, 300 frames", {&large}, 48);
  compare(context, "those two and a portrait clip", {&small, &large, &medium}, 32);
}

// The peer is what upstream's elements can do on any GPU with NVDEC.
void transcode_clips(const cuda::ContextRef& context) {
  const Film clip = h264_clip({1280, 720}, 300, 250);
  const auto rate_through = [&](const std::string& elements) {
    // Each thread's first clip opens a decoder and an encoder, and lasts for seconds.
    constexpr double kWarmUpSeconds = 4;
    return clips_a_second(context, {&clip}, kThreads, elements + " ! h264parse", kWarmUpSeconds);
  };
  const double peer = rate_through("nvh264dec ! x264enc speed-preset=veryfast pass=qual");
  for (const std::string encoder :
       {"gpucudaenc", "gpuenc", "gpucudaenc preset=p2", "gpucudaenc b-frames=0"}) {
    report("720p clips through " + encoder + ", beside x264 veryfast", "clips/s", Better::Higher,
           rate_through("gpunvdec ! " + encoder), peer);
  }
}

}  // namespace gstgpu::bench
