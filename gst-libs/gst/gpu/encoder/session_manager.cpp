#include "gst/gpu/encoder/session_manager.h"

#include <cinttypes>
#include <cmath>

#include "gst/gpu/core/bus.h"
#include "gst/gpu/encoder/delay.h"
#include "gst/gpu/encoder/fit.h"
#include "gst/gpu/encoder/regions.h"
#include "gst/gpu/encoder/summary.h"
#include "gst/gpu/encoder/upstream.h"
#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::encoder {
namespace {

// This is 1000 hours, as in x264enc.
constexpr GstClockTime kMinPtsWithReordering = GST_SECOND * 60 * 60 * 1000;

// GStreamer before 1.28 times force-key-unit events by the output's segment, which it sets only
// when that segment's first frame leaves. An event before that would come at the wrong time, or
// never.
constexpr bool kKeysAreTimedByOutput = !GST_CHECK_VERSION(1, 28, 0);

// With an automatic delay, frames stop waiting once a muxer is this far behind the input. At the
// frame rate that the delay was chosen for, that does not happen.
constexpr GstClockTimeDiff kMaxMuxerLag = 900 * GST_MSECOND;

bool leaves_delay_open(const Settings& settings) {
  return settings.b_frames == kAutomatic || settings.lookahead == kAutomatic;
}

GstClockTime frame_duration_of(const Plan& plan) {
  return std::max<GstClockTime>(gst_util_uint64_scale_ceil(GST_SECOND, plan.frame_rate.denominator,
                                                           plan.frame_rate.numerator),
                                1);
}

GstSegment shifted(GstSegment segment, GstClockTime shift) {
  segment.start += shift;
  if (GST_CLOCK_TIME_IS_VALID(segment.stop)) segment.stop += shift;
  return segment;
}

void announce_tags(GstVideoEncoder* element, const Plan& plan) {
  const GstElementFactory* factory = gst_element_get_factory(GST_ELEMENT(element));
  const MiniRef<GstTagList> tags(gst_tag_list_new(GST_TAG_ENCODER, GST_OBJECT_NAME(factory),
                                                  GST_TAG_VIDEO_CODEC, name_of(plan.codec),
                                                  nullptr));
  if (const Rate& rate = plan.settings.rate; rate.bitrate > 0) {
    gst_tag_list_add(tags.get(), GST_TAG_MERGE_REPLACE, GST_TAG_NOMINAL_BITRATE,
                     rate.bitrate * 1000, GST_TAG_MAXIMUM_BITRATE, rate.max_bitrate * 1000,
                     nullptr);
  }
  gst_video_encoder_merge_tags(element, tags.get(), GST_TAG_MERGE_REPLACE);
}

}  // namespace

SessionManager::ActiveSession::ActiveSession(GstVideoEncoder* element,
                                             const Configuration& configuration,
                                             Backend::StartedSession started, Totals& totals,
                                             LevelGuard& level_guard, CodecDataHistory& codec_data)
    : configuration(configuration),
      pacing(started.pacing),
      pusher(element, configuration, pacing, totals, level_guard, codec_data),
      session(std::move(started.session)),
      collector(pacing.capacity, pacing.delay, [this, element] {
        return guarded(element, false, [&] {
          pusher.push_next(*session);
          return true;
        });
      }) {}

SessionManager::SessionManager(GstVideoEncoder* element, Backend& backend, Totals& totals)
    : element_(element), log_(element), backend_(backend), totals_(totals) {}

void SessionManager::post(const Warnings& warnings) {
  for (const std::string& warning : warnings) {
    if (posted_.insert(warning).second) post_warning(GST_ELEMENT(element_), warning);
  }
}

void SessionManager::ask_upstream() {
  if (is_live_ || !leaves_delay_open(settings_)) return;
  const std::optional<bool> answer = query_is_live(element_->sinkpad);
  GPU_INFO(log_, "the input is %s", !answer ? "taken to be live" : *answer ? "live" : "not live");
  is_live_ = answer.value_or(true);
  queue_time_used_.reset();
  if (const auto latency = latency_beside_short_queue(element_->sinkpad)) {
    queue_time_used_ = static_cast<int>(std::min<GstClockTime>(*latency, GST_SECOND) / GST_MSECOND);
    GPU_INFO(log_, "another track's queue holds a second, of which upstream takes %d ms",
             *queue_time_used_);
  }
  stale_ = true;
}

bool SessionManager::has_automatic_delay() const {
  return active_ && leaves_delay_open(settings_) && active_->pacing.resumes &&
         active_->pacing.delay <= max_automatic_delay(active_->configuration.plan.frame_rate,
                                                      active_->pacing.reorder_depth);
}

const char* SessionManager::reason_to_stop_waiting(GstClockTimeDiff running_time,
                                                   GstClockTime duration) const {
  if (!has_automatic_delay() || active_->waiting.empty()) return nullptr;
  // Frames may lie further apart than the frame rate says, as in a screen recording.
  const auto ahead = static_cast<GstClockTimeDiff>((1 + kFramesInMuxer) * duration);
  if (running_time + ahead - active_->waiting.front() > kMaxMuxerLag)
    return "frames have waited too long";
  // A sink on another branch takes no second frame until ours has had its first. Meanwhile the tee
  // may block at once, because an allocation query waits for that branch's queue to empty.
  return prerolls_beside_branch_ ? "another branch waits for the first frame" : nullptr;
}

const Configuration& SessionManager::renegotiate() {
  if (negotiated_ && !stale_) return *negotiated_;
  // A change of settings reuses downstream's first answer, because by now downstream may list only
  // the caps that it was given.
  if (!downstream_) {
    downstream_ = CapsRef(gst_pad_peer_query_caps(element_->srcpad, nullptr));
    GPU_DEBUG(log_, "downstream accepts %" GST_PTR_FORMAT, downstream_.get());
  }
  GPU_INFO(log_, "properties: %s", summary_of(settings_).c_str());
  Warnings warnings;
  Configuration& negotiated = negotiated_.emplace(
      negotiate(backend_.offer(), settings_, input_.get(), downstream_.get(), codec_, warnings,
                {is_live_.value_or(false), guessed_frame_rate_, queue_time_used_}));
  Plan& plan = negotiated.plan;
  // A level that downstream names was not checked against the guess.
  if (negotiated.input.fps_n == 0 && guessed_frame_rate_ && !plan.level)
    plan.frame_rate = *guessed_frame_rate_;
  meter_.set_nominal(plan.frame_rate);
  stale_ = false;
  negotiated_is_active_ = false;
  GPU_INFO(log_, "plan: %s", summary_of(negotiated).c_str());
  post(warnings);
  return negotiated;
}

void SessionManager::set_input(CapsRef caps) {
  if (input_ && gst_caps_is_equal(input_.get(), caps.get())) return;
  GPU_INFO(log_, "input caps: %" GST_PTR_FORMAT, caps.get());
  input_ = std::move(caps);
  downstream_ = {};
  stale_ = true;
  ask_upstream();
  renegotiate();
}

void SessionManager::set_settings(const Settings& settings) {
  stale_ = stale_ || settings != settings_;
  settings_ = settings;
}

void SessionManager::check_downstream() {
  const CapsRef current(gst_pad_get_current_caps(element_->srcpad));
  if (current && gst_pad_peer_query_accept_caps(element_->srcpad, current.get())) return;
  if (current) GPU_INFO(log_, "downstream no longer accepts the output caps");
  downstream_ = {};
  stale_ = true;
}

unsigned SessionManager::buffers_held() const {
  return negotiated_ ? backend_.max_pictures_held(negotiated_->plan) : 0;
}

// The guess is made once, because the level follows it.
void SessionManager::guess_frame_rate(const GstBuffer& buffer) {
  const GstClockTime duration = GST_BUFFER_DURATION(&buffer);
  if (codec_ || guessed_frame_rate_ || duration < GST_SECOND / 120 || duration > GST_SECOND) return;
  guessed_frame_rate_ = {static_cast<int>((GST_SECOND + duration / 2) / duration), 1};
  stale_ = true;
}

GstClockTime SessionManager::duration_or_guess(GstClockTime duration) const {
  return GST_CLOCK_TIME_IS_VALID(duration) && duration > 0 ? duration : meter_.frame_duration();
}

void SessionManager::prepare(BufferRef& buffer) {
  if (!input_) return;
  // An element with several inputs may not have known the answer when it sent its caps.
  if (!codec_) is_live_.reset();
  ask_upstream();
  if (renegotiate().input.fps_n == 0) guess_frame_rate(*buffer.get());
  const Plan& plan = renegotiate().plan;
  pts_was_moved_ = false;
  const GstSegment& segment = element_->input_segment;
  const GstClockTime given = GST_BUFFER_PTS(buffer.get());
  if (!std::exchange(has_seen_buffer_, true)) {
    // With B-frames the first DTS lies before the first PTS. Timestamps and segments are shifted
    // up, so that it is not negative.
    const bool reorders = plan.settings.b_frames > 0 && plan.codec != Codec::Av1;
    gst_video_encoder_set_min_pts(element_, reorders ? kMinPtsWithReordering : GST_CLOCK_TIME_NONE);
    const GstClockTime first =
        std::max<GstClockTime>(GST_CLOCK_TIME_IS_VALID(given) ? given : 0, segment.start);
    shift_ = reorders && first < kMinPtsWithReordering ? kMinPtsWithReordering - first : 0;
    prerolls_beside_branch_ =
        leaves_delay_open(settings_) && has_branch_upstream(element_->sinkpad);
  }
  if (std::exchange(segment_is_new_, false) && kKeysAreTimedByOutput) {
    element_->output_segment = shifted(segment, shift_);
  }
  // In reverse playback the PTS is meant to fall.
  if (segment.rate < 0 && GST_CLOCK_TIME_IS_VALID(given)) return;
  const GstClockTime pts =
      pts_.next(given, duration_or_guess(GST_BUFFER_DURATION(buffer.get())), segment.start);
  if (pts == given) return;
  GPU_LOG(log_, "PTS %" GST_TIME_FORMAT " becomes %" GST_TIME_FORMAT, GST_TIME_ARGS(given),
          GST_TIME_ARGS(pts));
  pts_was_moved_ = GST_CLOCK_TIME_IS_VALID(given);
  if (pts_was_moved_) {
    post(
        {"The input's timestamps do not always rise. Each that does not is moved past the one "
         "before."});
  }
  buffer = BufferRef(gst_buffer_make_writable(buffer.release()));
  GST_BUFFER_PTS(buffer.get()) = pts;
}

void SessionManager::start_session(const Configuration& configuration) {
  GPU_INFO(log_, "starting a session, because %s", restart_reason_);
  // A device may limit the number of sessions, so the old one ends first.
  active_.reset();
  Warnings warnings;
  level_guard_.start(configuration.plan, configuration.device);
  active_ = std::make_unique<ActiveSession>(element_, configuration,
                                            backend_.start_session(configuration, warnings),
                                            totals_, level_guard_, codec_data_);
  const Pacing& pacing = active_->pacing;
  GPU_INFO(log_,
           "the session delays output by %u frames, reorders by %u, and has up to %u in flight",
           pacing.delay, pacing.reorder_depth, pacing.capacity);
  codec_ = configuration.plan.codec;
  totals_.add_session();
  post(warnings);
  announce_tags(element_, configuration.plan);
}

bool SessionManager::change_rate(const Rate& rate) {
  const Rate& current = active_->configuration.plan.settings.rate;
  if (rate == current) return true;
  GPU_INFO(log_, "changing the rate to %s", summary_of(rate).c_str());
  Warnings warnings;
  const bool changed = active_->session->change_rate(rate, warnings);
  if (!changed && rate.frame_rate != current.frame_rate) meter_.avoid_changes();
  if (!changed && !negotiated_is_active_)
    warnings.emplace_back("The device takes the new rate only with a key frame.");
  post(warnings);
  return changed;
}

Rate SessionManager::adapted_rate(const Configuration& configuration) const {
  Rate rate = level_guard_.limit(configuration.plan.settings.rate);
  // Constant QPs need no frame rate.
  if (rate.max_bitrate == 0 && !(rate.is_open_ended() && configuration.device.keeps_level))
    return rate;
  rate.frame_rate = meter_.frame_rate();
  if (rate.frame_rate.numerator > 0 && rate.vbv_size > 0 && settings_.rate.vbv_size == 0)
    widen_vbv(rate, rate.frame_rate);
  return rate;
}

GstFlowReturn SessionManager::apply_changes(GstBuffer* buffer) {
  if (backend_.follow(buffer)) {
    restart("the input is on another device or context");
    stale_ = true;
    log_capabilities(log_, backend_);
  }
  const Rate rate = adapted_rate(renegotiate());
  if (!active_) {
    restart("no session is open");
  } else if (!active_->session->takes_qp_offsets_now() && active_->configuration.device.qp_maps &&
             !offsets_for(buffer).empty()) {
    restart("regions of interest begin");
  }
  if (negotiated_is_active_ && !restart_reason_ &&
      rate == active_->configuration.plan.settings.rate)
    return GST_FLOW_OK;

  Configuration negotiated = renegotiate();
  negotiated.plan.settings.rate = rate;
  if (!restart_reason_) restart_reason_ = active_->configuration.reason_to_restart(negotiated);
  if (!restart_reason_) {
    if (!change_rate(rate)) restart("the session cannot change its rate");
    active_->configuration = negotiated;
  }
  GstFlowReturn flow = GST_FLOW_OK;
  if (restart_reason_) {
    flow = drain("a new session follows");
    if (flow == GST_FLOW_ERROR) return flow;
    start_session(negotiated);
  } else if (negotiated_is_active_) {
    return flow;
  }
  restart_reason_ = nullptr;
  negotiated_is_active_ = true;
  // If the caps have no frame rate, the buffer's duration stands in for it.
  update_latency(negotiated.plan.variable_frame_rate
                     ? duration_or_guess(GST_BUFFER_DURATION(buffer))
                     : frame_duration_of(negotiated.plan));
  return flow;
}

void SessionManager::update_latency(GstClockTime frame_duration) {
  const GstClockTime min = active_->pacing.delay * frame_duration;
  const GstClockTime max = active_->pacing.capacity * frame_duration;
  GPU_INFO(log_, "latency: min %" GST_TIME_FORMAT ", max %" GST_TIME_FORMAT, GST_TIME_ARGS(min),
           GST_TIME_ARGS(max));
  gst_video_encoder_set_latency(element_, min, max);
}

std::vector<int8_t> SessionManager::offsets_for(GstBuffer* buffer) const {
  const Configuration& configuration = active_->configuration;
  const Plan& plan = configuration.plan;
  if (plan.settings.tune == Tune::Lossless) return {};
  return qp_offsets_of(buffer, plan.size, configuration.device.block_size,
                       plan.settings.roi_delta_qp);
}

InputPicture SessionManager::picture_of(const GstVideoCodecFrame& frame) {
  const Configuration& configuration = active_->configuration;
  InputPicture picture{.id = active_->submitted++,
                       .buffer = BufferRef::share(frame.input_buffer),
                       .key = active_->needs_key || GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(&frame),
                       .qp_offsets = offsets_for(frame.input_buffer)};
  if (!picture.qp_offsets.empty() && !configuration.device.qp_maps) {
    post({"Regions of interest are ignored: the device takes no QP maps."});
    picture.qp_offsets.clear();
  }
  if (has_fields(configuration.input, frame.input_buffer)) {
    post({"Interlaced frames are coded whole, like progressive ones. Deinterlace them first."});
  }
  return picture;
}

GstFlowReturn SessionManager::encode(FramePtr frame) {
  // GstVideoEncoder sets `deadline` to the running time of the frame's PTS.
  const auto running_time = static_cast<GstClockTimeDiff>(frame->deadline);
  // When time jumps back, the frames before and after the jump must not be reordered with each
  // other.
  if (dts_.falls(running_time) && drain("the running time went back") == GST_FLOW_ERROR)
    return GST_FLOW_ERROR;
  meter_.add(pts_was_moved_ ? std::nullopt : std::optional(running_time));
  const GstFlowReturn flow = apply_changes(frame->input_buffer);
  if (flow == GST_FLOW_ERROR) return flow;

  ActiveSession& active = *active_;
  const unsigned in_flight = active.collector.reserve();
  if (in_flight == 0) return GST_FLOW_ERROR;
  InputPicture picture = picture_of(*frame);
  GPU_LOG(log_, "frame %" PRIu64 " in: PTS %" GST_TIME_FORMAT ", %u in flight%s%s", picture.id,
          GST_TIME_ARGS(frame->pts), in_flight, picture.key ? ", forced key frame" : "",
          picture.qp_offsets.empty() ? "" : ", with a QP map");
  // Without a duration, a muxer would end the file before the last frame has been shown.
  const GstClockTime duration = frame->duration = duration_or_guess(frame->duration);
  std::vector<Metadata> captions = caption_metadata(frame->input_buffer);
  picture.metadata = active.pusher.metadata_sizes(captions);
  const GstClockTimeDiff dts = dts_.next(running_time, active.pacing.reorder_depth, duration);
  // A sink goes by the DTS, and does not preroll on a frame that ends before its segment starts.
  if (prerolls_beside_branch_) {
    frame->duration += std::llround(static_cast<double>(running_time - dts) *
                                    std::abs(element_->input_segment.rate));
  }
  active.pusher.add_pending(
      picture.id,
      {std::move(frame), active.configuration.plan.settings.rate, duration,
       element_->input_segment.rate, std::move(captions), gst_util_get_timestamp(),
       std::exchange(active.needs_key, false), dts_.first_lead()},
      dts);
  try {
    const Session::SubmitResult submitted = active.session->submit(std::move(picture));
    if (active.copies_input != submitted.copied) {
      GPU_INFO(log_, "from frame %" PRIu64 " on, input is %s", active.submitted - 1,
               submitted.copied ? "copied or converted" : "read in place");
      active.copies_input = submitted.copied;
    }
    active.collector.make_ready(submitted.ready);
    active.waiting.push_back(dts);
    for (unsigned ready = submitted.ready; ready > 0 && !active.waiting.empty(); --ready)
      active.waiting.pop_front();
    totals_.add_submission(submitted.copied, in_flight);
  } catch (const std::exception&) {
    end_after_failed_submit();
    throw;
  }
  const char* reason = reason_to_stop_waiting(running_time, duration);
  prerolls_beside_branch_ = false;
  const GstFlowReturn outcome = reason ? drain(reason) : take_outcome();
  return flow != GST_FLOW_OK ? flow : outcome;
}

GstFlowReturn SessionManager::take_outcome() {
  if (active_->pusher.take_overshoot()) {
    post(
        {"The stream overshoots its bit rate or its VBV buffer, even at the coarsest quality. "
         "Raise bitrate, max-bitrate or vbv-buffer-size, or lower the picture size or the frame "
         "rate."});
  }
  return active_->pusher.take_flow();
}

GstFlowReturn SessionManager::drain(const char* reason) {
  if (!active_) return GST_FLOW_OK;
  GPU_INFO(log_, "draining, because %s", reason);
  active_->waiting.clear();
  try {
    active_->collector.make_ready(active_->session->flush());
  } catch (const std::exception&) {
    active_.reset();
    throw;
  }
  const bool collected = active_->collector.wait_until_empty();
  const GstFlowReturn flow = collected ? take_outcome() : GST_FLOW_ERROR;
  if (!collected || !active_->pacing.resumes) {
    GPU_INFO(log_, "ending the session, because %s",
             collected ? "it cannot resume after a drain" : "a frame could not be collected");
    active_.reset();
  }
  return flow;
}

void SessionManager::end_after_failed_submit() noexcept {
  active_->collector.cancel();
  try {
    drain("a frame could not be submitted");
  } catch (const std::exception& error) {
    GPU_WARNING(log_, "the frames in flight are lost: %s", error.what());
  }
  active_.reset();
}

void SessionManager::start_segment() {
  pts_ = {};
  segment_is_new_ = true;
  // With reordering, a frame of the new segment could overtake frames of the old one, and the
  // segment event would go out with it. prepare() also must not replace the output segment while
  // old frames are in flight.
  if (active_ && (active_->pacing.reorder_depth > 0 || kKeysAreTimedByOutput))
    drain("a new segment starts");
}

void SessionManager::start_gap() {
  if (has_automatic_delay() && !active_->waiting.empty()) drain("the input has a gap");
}

void SessionManager::flush() {
  pts_ = {};
  dts_ = {};
  has_seen_buffer_ = false;
  if (active_) active_->pusher.set_discarding(true);
  drain("a flush drops the frames in flight");
  if (!active_) return;
  active_->pusher.set_discarding(false);
  active_->needs_key = true;
}

}  // namespace gstgpu::encoder
