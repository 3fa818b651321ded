//     planning threads: index, plan_runs()  ->  RunQueue  ->  decoding threads: RunDecoder
#include "gst/gpu/reader/batch.h"

#include <atomic>
#include <deque>
#include <thread>

#include "gst/gpu/container/demuxer.h"
#include "gst/gpu/reader/decoder_quota.h"
#include "gst/gpu/reader/run_decoder.h"

namespace gstgpu::reader {
namespace {

constexpr uint64_t kNone = G_MAXUINT64;

// A decoder's surfaces and tables, and a few frames on their way to the converter.
size_t decoder_memory(const GstCaps* caps) {
  constexpr size_t kFixedBytes = 16 << 20;
  constexpr size_t kFrames = 20;
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  Size size{1920, 1080};
  guint depth = 8;
  gst_structure_get_int(fields, "width", &size.width);
  gst_structure_get_int(fields, "height", &size.height);
  gst_structure_get_uint(fields, "bit-depth-luma", &depth);
  const bool is_444 = g_strcmp0(gst_structure_get_string(fields, "chroma-format"), "4:4:4") == 0;
  return kFixedBytes + kFrames * size.width * size.height * (is_444 ? 6 : 3) / (depth > 8 ? 1 : 2);
}

class Reading {
 public:
  explicit Reading(Batch& batch)
      : batch_(batch),
        quota_(batch.target.context ? DecoderQuota::of_device(cuda::device_of(batch.target.context))
                                    : DecoderQuota::of_host()) {}

  void run() {
    std::vector<std::jthread> planners(
        std::min<size_t>(batch_.clips.size(), quota_.max_decoders()) - 1);
    for (std::jthread& planner : planners) planner = std::jthread([this] { plan_clips(); });
    plan_clips();
  }

  // The decoding threads finish the queue, and are joined with the members.
  ~Reading() {
    const std::scoped_lock lock(mutex_);
    is_planned_ = true;
    changed_.notify_all();
  }
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

 private:
  struct Job {
    Clip* clip;
    Run run;
  };

  // Calls `work`, and makes its exception the clip's error.
  bool for_clip(Clip& clip, auto work) {
    try {
      batch_.target.throw_if_cancelled();
      work();
      return true;
    } catch (const std::exception& error) {
      const std::scoped_lock lock(mutex_);
      if (!clip.error) clip.error = clip.video->named(error);
      return false;
    }
  }

  void plan_clips() {
    for (size_t place = next_clip_++; place < batch_.clips.size(); place = next_clip_++)
      for_clip(batch_.clips[place], [&] { plan(batch_.clips[place]); });
  }

  void plan(Clip& clip) {
    const Index& index = clip.video->index();
    const size_t count = clip.values.size();
    if (clip.by == Clip::By::EvenSpacing && !index.fault.empty())
      throw Error(Cause::Damaged, "The file " + index.fault + ".");
    const std::span numbers = std::span(batch_.numbers).subspan(clip.first_slot, count);
    for (size_t at = 0; at < count; ++at) {
      numbers[at] = clip.by == Clip::By::Number ? clip.values[at]
                    : clip.by == Clip::By::Time
                        ? index.frame_at(clip.values[at])
                        : at * (index.frames.size() - 1) / std::max<size_t>(count - 1, 1);
      batch_.times[clip.first_slot + at] = index.frame(numbers[at]).time;
    }
    container::File file(clip.video->source());
    std::vector<Run> runs = plan_runs(index, file, numbers, clip.first_slot,
                                      batch_.target.deinterlaces && index.is_interlaced());
    if (!index.has_offsets && count > 0) return demux_runs(clip, file, runs);
    // With the longest runs first, the decoders finish together.
    std::ranges::sort(runs, std::greater(), [](auto& run) { return run.end - run.begin; });
    for (Run& run : runs) submit({&clip, std::move(run)});
  }

  void demux_runs(Clip& clip, container::File& file, std::vector<Run>& runs) {
    const std::vector<Sample>& samples = clip.video->index().samples;
    uint32_t place = 0;
    size_t open = runs.size();
    auto first = runs.begin();
    container::demux(file, [&](const container::DemuxedPacket& packet) {
      if (gst_buffer_get_size(packet.buffer.get()) != samples[place].size) return false;
      while (first->end <= place) ++first;
      for (auto run = first; run != runs.end() && run->begin <= place; ++run) {
        if (place < run->end) run->packets.push_back(packet.buffer);
        if (place + 1 != run->end) continue;
        submit({&clip,
                {run->begin, run->end, std::move(run->slots), std::move(run->neighbours),
                 std::move(run->packets)}});
        --open;
      }
      ++place;
      return open > 0;
    });
    if (open > 0) throw Error(Cause::Damaged, "The file has changed since it was opened.");
  }

  // It waits while the queue is long, as runs may hold their packets.
  void submit(Job job) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return queue_.size() < size_t{2} * quota_.max_decoders(); });
    queue_.push_back(std::move(job));
    if (queue_.size() > idle_decoders_ && decoders_.size() < quota_.max_decoders())
      decoders_.emplace_back([this] { decode_jobs(); });
    changed_.notify_all();
  }

  std::optional<Job> next_job() {
    std::unique_lock lock(mutex_);
    ++idle_decoders_;
    changed_.wait(lock, [&] {
      if (std::erase_if(queue_, [](Job& job) { return job.clip->error.has_value(); }) > 0)
        changed_.notify_all();
      return !queue_.empty() || is_planned_;
    });
    --idle_decoders_;
    if (queue_.empty()) return std::nullopt;
    Job job = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return job;
  }

  bool has_jobs() {
    const std::scoped_lock lock(mutex_);
    return !queue_.empty();
  }

  void decode_jobs() {
    // It is kept for the next run of its file, but not through a wait, as it holds GPU memory.
    std::optional<RunDecoder> decoder;
    while (std::optional<Job> job = next_job()) {
      Video& video = *job->clip->video;
      const bool succeeded = for_clip(*job->clip, [&] {
        const Index& index = video.index();
        const size_t memory =
            decoder_memory(index.formats[index.samples[job->run.begin].format].get());
        DecoderQuota::Permit permit = quota_.try_acquire(memory);
        if (!permit || (decoder && &decoder->video() != &video)) decoder.reset();
        if (!permit) permit = quota_.acquire(memory);
        if (!decoder) decoder.emplace(video, batch_.target, memory);
        decoder->decode(job->run);
      });
      if (!succeeded || !has_jobs()) decoder.reset();
    }
  }

  Batch& batch_;
  DecoderQuota& quota_;
  std::atomic<size_t> next_clip_ = 0;
  // The mutex guards the members below it, and the errors of the clips.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> queue_;
  bool is_planned_ = false;
  size_t idle_decoders_ = 0;
  std::vector<std::jthread> decoders_;
};

void clear_frames(const Target& target, std::span<uint8_t> frames) {
  if (!target.context) return std::fill(frames.begin(), frames.end(), 0);
  const auto stream = cuda::Stream::create_private(target.context);
  stream->enqueue_wait(target.writable);
  cuda::fill_with_zeros(frames, *stream);
  stream->finish();
}

}  // namespace

size_t Batch::add(std::shared_ptr<Video> video, Clip::By by, std::vector<uint64_t> values) {
  const size_t first_slot = numbers.size();
  numbers.resize(first_slot + values.size(), kNone);
  times.resize(numbers.size(), kNone);
  clips.push_back({std::move(video), by, std::move(values), first_slot});
  return clips.size() - 1;
}

void Batch::clear() {
  *target.is_cancelled = false;
  clips.clear();
  numbers.clear();
  times.clear();
}

void Batch::fail(const Error& error) {
  for (Clip& clip : clips) clip.error = error;
  std::ranges::fill(numbers, kNone);
  std::ranges::fill(times, kNone);
}

void Batch::read() {
  if (clips.empty()) return;
  for (Clip& clip : clips) clip.error.reset();
  Reading(*this).run();
  for (const Clip& clip : clips) {
    if (!clip.error || clip.values.empty()) continue;
    std::fill_n(&numbers[clip.first_slot], clip.values.size(), kNone);
    std::fill_n(&times[clip.first_slot], clip.values.size(), kNone);
    clear_frames(target, {target.slot(clip.first_slot).planes[0],
                          clip.values.size() * target.frame_bytes()});
  }
}

}  // namespace gstgpu::reader
