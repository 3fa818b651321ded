// Camera footage as the short clips and long files that data loaders have, and ways to time them.
#pragma once

#include <functional>

#include "film.h"
#include "gst/gpu/core/geometry.h"
#include "support/pipeline.h"

namespace gstgpu::bench {

inline constexpr int kThreads = 14;

// Codes `frames` of the footage as x264 veryfast does, with 3 B-frames and a pyramid.
Film h264_clip(Size size, long frames, int gop);
// The footage at 1080p as a camera codes it: 4 Mbit/s, no B-frames, and a key frame each second.
Film h264_camera();
// The footage at 1600x900, with a GOP of 30 and no B-frames, repeated up to `frames`.
Film h265_film(long frames);
// Repeats a clip.
Film joined(const Film& clip, long frames);

// Returns "filesrc ! qtdemux ! PARSER" for a file.
std::string source_of(const Film& film, const char* parser = "h264parse");
// The context may be null.
void give_context(const test::Pipeline& pipeline, const cuda::ContextRef& context);
// Plays a pipeline whose sink is named "sink", and fails unless that gets `frames`.
void play_here(const cuda::ContextRef& context, const std::string& description, long frames);

double seconds_of(const std::function<void()>& work);
// Calls `job` with rising numbers on each thread for some seconds, and returns the calls a second.
// The first seconds, in which decoders open, are not counted.
double rate_of(int threads, const std::function<void(size_t)>& job, double warm_up_seconds = 1);

struct PeerJob {
  const Film* film;
  // With none, the whole file is decoded.
  std::vector<guint64> numbers{};
};
// Returns the seconds that ffmpeg-peer takes.
double ffmpeg_seconds(const cuda::ContextRef& context, const std::vector<PeerJob>& jobs);

}  // namespace gstgpu::bench
