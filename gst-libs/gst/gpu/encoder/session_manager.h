// The streaming logic of the encoder base class.
#pragma once

#include <set>

#include "gst/gpu/core/log.h"
#include "gst/gpu/encoder/collector.h"
#include "gst/gpu/encoder/frame_pusher.h"
#include "gst/gpu/encoder/frame_rate_meter.h"
#include "gst/gpu/encoder/timestamps.h"

namespace gstgpu::encoder {

// Starts, feeds, drains and replaces the sessions of an element, from PAUSED on. Calls come from
// the streaming thread. They may wait for the collector, so the caller must not hold
// GstVideoEncoder's stream lock. A `reason` is a string literal for the log.
class SessionManager {
 public:
  SessionManager(GstVideoEncoder* element, Backend& backend, Totals& totals);

  // These four take effect with the next frame. set_input() throws if the caps cannot be encoded.
  void set_input(CapsRef caps);
  void set_settings(const Settings& settings);
  // Negotiates again if downstream no longer accepts the current caps.
  void check_downstream();
  void restart(const char* reason) { restart_reason_ = reason; }

  // Corrects the buffer's PTS before GstVideoEncoder sees it. It may replace the buffer.
  void prepare(BufferRef& buffer);
  // Submits a frame. The result is downstream's answer to earlier frames.
  GstFlowReturn encode(FramePtr frame);

  // Waits until all frames in flight have been pushed.
  GstFlowReturn drain(const char* reason);
  void start_segment();
  // Takes note that no frame comes for a while.
  void start_gap();
  // Drops the frames in flight. The next frame is a key frame.
  void flush();

  // Returns how many input buffers the encoder may hold at once, or zero before there are caps.
  unsigned buffers_held() const;

 private:
  // The order of the members matters: the collector's thread ends first, then the session waits for
  // the device, and only then are the pending frames released.
  struct ActiveSession {
    ActiveSession(GstVideoEncoder* element, const Configuration& configuration,
                  Backend::StartedSession started, Totals& totals, LevelGuard& level_guard,
                  CodecDataHistory& codec_data);

    Configuration configuration;
    Pacing pacing;
    FramePusher pusher;
    std::unique_ptr<Session> session;
    Collector collector;
    uint64_t submitted = 0;
    bool needs_key = true;
    // Whether the last frame was copied. The log reports each change.
    std::optional<bool> copies_input;
    // The decode times of the pictures that are not ready yet, as running times.
    std::deque<GstClockTimeDiff> waiting;
  };

  // Returns the configuration for the current caps and settings, and negotiates only if they
  // changed.
  const Configuration& renegotiate();
  // Returns the rate that the configuration has, adapted to the timestamps and to the level.
  Rate adapted_rate(const Configuration& configuration) const;
  // Brings the session in line with both, by a change of rate or a restart.
  GstFlowReturn apply_changes(GstBuffer* buffer);
  // Returns false if the session cannot change to `rate`.
  bool change_rate(const Rate& rate);
  // Finds out whether upstream is live and how much delay it bears, if the settings depend on that.
  void ask_upstream();
  // Returns whether the session's delay is one that must not stall a default queue.
  bool has_automatic_delay() const;
  // Returns why the frames that wait for later ones must be coded now, or null. The
  // arguments describe the last of them.
  const char* reason_to_stop_waiting(GstClockTimeDiff running_time, GstClockTime duration) const;
  void guess_frame_rate(const GstBuffer& buffer);
  void start_session(const Configuration& configuration);
  // Pushes the earlier frames after Session::submit() has thrown, and ends the session.
  void end_after_failed_submit() noexcept;
  void update_latency(GstClockTime frame_duration);
  std::vector<int8_t> offsets_for(GstBuffer* buffer) const;
  InputPicture picture_of(const GstVideoCodecFrame& frame);
  // Returns the buffer's duration, or else the one that the frame rate gives.
  GstClockTime duration_or_guess(GstClockTime duration) const;
  // Returns downstream's answer to the frames that have left, and warns if they overshot the rate.
  GstFlowReturn take_outcome();
  // Posts each warning on the bus, unless the same text was posted before.
  void post(const Warnings& warnings);

  GstVideoEncoder* const element_;
  const Log log_;
  Backend& backend_;
  Totals& totals_;

  Settings settings_;
  CapsRef input_;
  // Downstream's answer to the last caps query. Null makes renegotiate() ask again.
  CapsRef downstream_;
  // The result of the last negotiation. It is stale if the caps or settings have changed since.
  std::optional<Configuration> negotiated_;
  bool stale_ = false;
  // The codec of the last session, which the next one keeps if it can.
  std::optional<Codec> codec_;
  bool negotiated_is_active_ = false;
  // Why the next frame needs a new session, or null if it does not.
  const char* restart_reason_ = nullptr;
  std::set<std::string> posted_;

  // Upstream's answer holds until the element stops, because a new delay changes the SPS.
  std::optional<bool> is_live_;
  std::optional<int> queue_time_used_;
  // Whether the next frame is the first since the start or a flush, and also takes another branch.
  bool prerolls_beside_branch_ = false;
  bool has_seen_buffer_ = false;
  bool segment_is_new_ = true;
  // The offset that GstVideoEncoder adds to output timestamps and segments to keep the DTS
  // positive.
  GstClockTime shift_ = 0;
  PtsCorrector pts_;
  // Whether `pts_` has moved the current frame's PTS, which then says nothing of the frame rate.
  bool pts_was_moved_ = false;
  // The frame rate that the first buffer's duration suggests, if the caps have none.
  std::optional<Ratio> guessed_frame_rate_;
  FrameRateMeter meter_;
  LevelGuard level_guard_;
  CodecDataHistory codec_data_;
  DtsGenerator dts_;
  // Null between sessions.
  std::unique_ptr<ActiveSession> active_;
};

}  // namespace gstgpu::encoder
