#include "transcoding.h"

#include <chrono>
#include <filesystem>
#include <set>

#include "decoder.h"
#include "gst/gpu/core/elements.h"
#include "gst/gpu/mux/output_file.h"
#include "gst/gpu/video/caps_info.h"
#include "interruption.h"
#include "muxer_queues.h"
#include "side_tracks.h"
#include "video_branch.h"

namespace gstgpu::transcode {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Track::Kind;

constexpr auto kTick = std::chrono::milliseconds(100);
// Ticks are counted, and not seconds, so that a process that was suspended does not seem stalled.
constexpr int kStalledTicks = 3000;

// Damage ends the job unless the user has asked to salvage the file.
class Warnings {
 public:
  Warnings(const Options& options, const Listener& listener)
      : salvages_(options.salvage), listener_(listener) {}

  void warn(const std::string& text) {
    if (given_.insert(text).second) listener_.on_warning(text);
  }
  void report_damage(const std::string& text) {
    if (!salvages_) throw Failure(Status::Damaged, text + " --salvage writes what can be read.");
    warn(text);
  }

 private:
  const bool salvages_;
  const Listener& listener_;
  std::set<std::string> given_;
};

const Track& choose_video(const Contents& contents) {
  const Track* chosen = nullptr;
  for (const Track& track : contents.tracks) {
    if (track.kind != Kind::Video || track.is_empty) continue;
    // A track of images before the video is likely to be a cover or a preview.
    if (!chosen || (chosen->media_type().starts_with("image/") &&
                    track.media_type().starts_with("video/") && can_decode(track)))
      chosen = &track;
  }
  if (!chosen) throw Failure(Status::BadInput, "The file has no video.");
  if (!can_decode(*chosen)) {
    throw Failure(Status::BadInput, "No installed element decodes " + chosen->name +
                                        ". Install GStreamer's libav and bad plugins.");
  }
  return *chosen;
}

// The muxer needs it before a frame shows whether the video is interlaced.
Ratio highest_frame_rate(const Track& track, const Options& options) {
  Ratio rate = frame_rate_in(track.caps.get());
  if (options.deinterlace == "field")
    gst_util_fraction_multiply(rate.numerator, rate.denominator, 2, 1, &rate.numerator,
                               &rate.denominator);
  return rate;
}

// The pipeline of one job, from the input's tracks to the muxer.
class Transcoding {
 public:
  Transcoding(const Job& job, const Options& options, const Contents& contents, const Track& video,
              mux::Storage& output, Warnings& warnings)
      : job_(job),
        options_(options),
        warnings_(warnings),
        pipeline_(job.input, [this](GstPad* pad, size_t index) { link_track(pad, index); }),
        muxer_(pipeline_.element(), *job.container, output),
        video_(pipeline_, video, *job.container, options),
        inputs_(contents.tracks.size()) {
    inputs_.at(video.index) = video_.first();
    queues_.add(pipeline_, video_.last(), muxer_.add_video(highest_frame_rate(video, options)));
    for (const Kind kind : {Kind::Video, Kind::Audio, Kind::Subtitle, Kind::Data}) {
      for (const Track& track : contents.tracks) {
        if (track.kind == kind && &track != &video) add_side_track(track);
      }
    }
    if (contents.origin) use_one_segment(*contents.origin);
  }
  Transcoding(const Transcoding&) = delete;
  Transcoding& operator=(const Transcoding&) = delete;
  ~Transcoding() { pipeline_.stop(); }

  void run(const Listener& listener) {
    pipeline_.start();
    Clock::time_point next_tick = Clock::now() + kTick;
    while (true) {
      const MessageRef message = pipeline_.next_message();
      if (message && message->type == GST_MESSAGE_EOS) break;
      if (message) handle(message);
      if (Clock::now() < next_tick) continue;
      next_tick = Clock::now() + kTick;
      supervise();
      listener.on_progress(video_.fraction_done().value_or(pipeline_.fraction_read()),
                           video_.tally().frames());
    }
    pipeline_.stop();
    listener.on_progress(1, video_.tally().frames());
    check_result();
  }

  mux::Muxer& muxer() { return muxer_; }

  Summary summary() const {
    Summary summary{video_.describe_output(), {}};
    if (options_.verbose) summary.details = video_.describe_elements();
    summary.details.insert(summary.details.end(), treatments_.begin(), treatments_.end());
    return summary;
  }

 private:
  Branch add_branch(const Track& track) {
    if (track.is_empty) return {.treatment = "it is empty"};
    switch (track.kind) {
      case Kind::Audio: return add_audio_branch(pipeline_, track, *job_.container, options_);
      case Kind::Subtitle: return add_subtitle_branch(pipeline_, track, *job_.container);
      case Kind::Video: return {.treatment = "only one video track is kept"};
      case Kind::Data: break;
    }
    return {.treatment = "it is neither video, audio nor subtitles"};
  }

  void add_side_track(const Track& track) {
    if (track.kind == Kind::Audio && options_.audio == AudioMode::None) return;
    const Branch branch = add_branch(track);
    if (!branch.first)
      return warnings_.warn("Dropped " + track.name + ": " + branch.treatment + ".");
    inputs_.at(track.index) = branch.first;
    if (track.language.empty() && job_.container->family == mux::Container::Family::Matroska)
      mark_language_unknown(branch);
    queues_.add(
        pipeline_, branch.last,
        track.kind == Kind::Audio ? muxer_.add_audio(branch.priming) : muxer_.add_subtitles());
    treatments_.push_back(track.name + ": " + branch.treatment);
  }

  void use_one_segment(GstClockTime origin) {
    for (GstElement* input : inputs_) {
      if (!input) continue;
      edit_segments(pad_of(input, "sink").get(), [origin](GstSegment& segment) {
        gst_segment_init(&segment, GST_FORMAT_TIME);
        segment.start = segment.position = origin;
      });
    }
  }

  void link_track(GstPad* pad, size_t index) {
    if (index < inputs_.size() && inputs_[index]) return link(pad, inputs_[index]);
    if (index >= inputs_.size()) ++(kind_of(pad) == Kind::Video ? late_videos_ : late_others_);
    add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
              [](GstPadProbeInfo*) { return GST_PAD_PROBE_DROP; });
  }

  void handle(const MessageRef& message) {
    if (message->type == GST_MESSAGE_ELEMENT) return video_.watch(message);
    const bool is_error = message->type == GST_MESSAGE_ERROR;
    if (!is_error && message->type != GST_MESSAGE_WARNING) return;
    if (!is_error && video_.tally().take_warning(message.get())) return;
    const bool is_from_demuxer = pipeline_.is_from_demuxer(message.get());
    if (is_from_demuxer || is_from_decoder(message.get())) {
      const Failure failure = input_failure(message.get());
      const bool is_damage = failure.status() == Status::Damaged;
      // A demuxer that gives up still ends its tracks, but a decoder does not.
      if (is_error && (!is_damage || (options_.salvage && !is_from_demuxer)))
        throw Failure(failure);
      if (is_damage) warnings_.report_damage(failure.what());
      return;
    }
    const Error error = error_in(message.get());
    if (!is_error) return warnings_.warn(error.what());
    // The pipeline's only other sink is the muxer's.
    if (GST_IS_ELEMENT(message->src) && GST_OBJECT_FLAG_IS_SET(message->src, GST_ELEMENT_FLAG_SINK))
      throw Failure(Status::BadOutput, error.what());
    throw Failure(Status::Failed, error.what());
  }

  void supervise() {
    queues_.make_room();
    if (!options_.salvage) check_frames(false);
    if (pipeline_.has_stopped_reading()) end_open_tracks();
    const uint64_t activity = queues_.activity() + video_.tally().frames();
    idle_ticks_ = std::exchange(activity_, activity) == activity ? idle_ticks_ + 1 : 0;
    if (idle_ticks_ > kStalledTicks)
      throw Failure(Status::Failed, "Nothing was read, decoded or encoded for five minutes.");
  }

  void end_open_tracks() {
    for (GstElement* input : inputs_) {
      const PadRef pad = input ? pad_of(input, "sink") : PadRef();
      if (!pad || GST_PAD_IS_EOS(pad.get())) continue;
      warnings_.report_damage("The file is damaged: it cannot be read to its end.");
      gst_pad_send_event(pad.get(), gst_event_new_eos());
    }
  }

  void check_frames(bool has_ended) {
    if (const std::string damage = video_.tally().describe_damage(has_ended); !damage.empty())
      warnings_.report_damage("The file is damaged: " + damage + ".");
  }

  void check_result() {
    if (video_.tally().frames() == 0)
      throw Failure(Status::Damaged, "No frame of the video decodes.");
    check_frames(true);
    if (video_.tally().has_dropped_first_frames())
      warnings_.warn("Dropped the first frames, which lack the frames that they refer to.");
    if (late_videos_ > 0)
      warnings_.report_damage("The video goes on in another track, as in files that were joined.");
    if (late_others_ > 0) warnings_.warn("Dropped the tracks that first appear midway.");
    if (video_.is_h264_high_10())
      warnings_.warn("Few players decode H.264 of 10 bits. --sdr writes 8 bits.");
  }

  const Job& job_;
  const Options& options_;
  Warnings& warnings_;
  Pipeline pipeline_;
  mux::Muxer muxer_;
  VideoBranch video_;
  MuxerQueues queues_;
  // The element that takes each track, by the track's index. It is null for one that is dropped.
  std::vector<GstElement*> inputs_;
  std::vector<std::string> treatments_;
  std::atomic<int> late_videos_ = 0;
  std::atomic<int> late_others_ = 0;
  uint64_t activity_ = 0;
  int idle_ticks_ = 0;
};

// Names what the input has beside the tracks that its demuxer shows, and the output will lack.
void warn_of_extras(const Contents& contents, const mux::Container& container, Warnings& warnings) {
  using Family = mux::Container::Family;
  if (contents.has_cover && container.family != Family::Mp4) warnings.warn("Dropped the cover.");
  if (contents.has_attachments) warnings.warn("Dropped the attached files.");
  if (contents.has_chapters && container.family != Family::Matroska)
    warnings.warn("Dropped the chapters, which only Matroska (.mkv) keeps.");
  if (const size_t hidden = contents.hidden_tracks; hidden > 0) {
    warnings.warn("Dropped " + (hidden == 1 ? "a track" : std::to_string(hidden) + " tracks") +
                  " of timecodes, chapters or other data.");
  }
}

void refuse_existing(const Job& job, const Options& options) {
  std::error_code ignored;
  if (options.overwrite || !exists(std::filesystem::symlink_status(job.output, ignored))) return;
  throw Failure(Status::BadOutput, job.output + " exists already. --overwrite replaces it.");
}

template <typename Body>
auto writing_output(Body body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Failure(Status::BadOutput, error.what());
  }
}

}  // namespace

Summary transcode_file(const Job& job, const Options& options, const Listener& listener) {
  const Clock::time_point start = Clock::now();
  Warnings warnings(options, listener);
  refuse_existing(job, options);
  const ContainerFacts facts = check_container(job.input);
  if (!facts.fault.empty()) warnings.report_damage("The file " + facts.fault + ".");
  const Contents contents = find_tracks(job.input, facts);
  const Track& video = choose_video(contents);

  const auto output = writing_output([&] { return std::make_unique<mux::OutputFile>(job.output); });
  Transcoding transcoding(job, options, contents, video, *output, warnings);
  warn_of_extras(contents, *job.container, warnings);
  transcoding.run(listener);
  writing_output([&] {
    transcoding.muxer().finish();
    throw_if_interrupted();
    // Another program may have made the file in the meantime.
    refuse_existing(job, options);
    output->commit();
  });

  Summary summary = transcoding.summary();
  summary.result += take_string(
      g_strdup_printf(", in %.1f s", std::chrono::duration<double>(Clock::now() - start).count()));
  return summary;
}

}  // namespace gstgpu::transcode
