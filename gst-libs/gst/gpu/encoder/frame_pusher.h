// The output side of the encoder base class.
#pragma once

#include <atomic>
#include <deque>

#include "gst/gpu/encoder/backend.h"
#include "gst/gpu/encoder/cbr_buffer.h"
#include "gst/gpu/encoder/level_guard.h"
#include "gst/gpu/encoder/totals.h"

namespace gstgpu::encoder {

using FramePtr = Owned<GstVideoCodecFrame, gst_video_codec_frame_unref>;

// Matroska and FLV keep only a stream's first codec_data. Once that is out of date, each key frame
// has to carry its parameter sets. This outlasts sessions, of which one at a time uses it.
struct CodecDataHistory {
  Bytes first;
  bool has_changed = false;
};

// Turns the coded pictures of one session into buffers and caps, and pushes them downstream.
// push_next() runs on the collector's thread, and the other calls on the streaming thread.
class FramePusher {
 public:
  // A frame that has been submitted, and whose coded picture has not come back yet.
  struct PendingFrame {
    FramePtr frame;
    // The settings that the frame was submitted with, and the time that its bits stand for.
    Rate rate;
    GstClockTime duration;
    double segment_rate;
    std::vector<Metadata> captions;
    // The time of submission, from gst_util_get_timestamp().
    GstClockTime submitted;
    // True for the first frame of the session and the first after a flush, which carry the
    // parameter sets.
    bool starts_stream;
    // DtsGenerator::first_lead(), which outlasts sessions.
    GstClockTimeDiff first_lead;
    // The pusher fills this in, if it has a CbrBuffer.
    HrdClock::Times hrd_times{};
  };

  FramePusher(GstVideoEncoder* element, const Configuration& configuration, const Pacing& pacing,
              Totals& totals, LevelGuard& level_guard, CodecDataHistory& codec_data);

  // Returns the sizes for a picture with these captions.
  MetadataSizes metadata_sizes(std::span<const Metadata> captions) const;
  // Must be called before the picture `id` is submitted. `decode_time` comes from DtsGenerator.
  void add_pending(uint64_t id, PendingFrame frame, GstClockTimeDiff decode_time);
  // Collects one picture from `session`, and pushes it.
  void push_next(Session& session);

  // While this is set, collected pictures are dropped.
  void set_discarding(bool discarding) { discarding_ = discarding; }
  // Returns downstream's last answer other than GST_FLOW_OK, if there was one, and clears it.
  GstFlowReturn take_flow() { return flow_.exchange(GST_FLOW_OK); }
  // Returns whether a picture has overshot the rate since the last call.
  bool take_overshoot() { return overshoots_.exchange(false); }

 private:
  // Removes the frame from the pending ones, and sets its DTS.
  PendingFrame take_pending(uint64_t id);
  void cover_reordering(uint64_t id, const PendingFrame& pending);
  void package(const EncodedPicture& picture, const PendingFrame& pending);
  // Sets new output caps if the parameter sets call for them.
  void update_caps();

  GstVideoEncoder* const element_;
  const Configuration configuration_;
  Totals& totals_;
  LevelGuard& level_guard_;
  CodecDataHistory& codec_data_;
  std::atomic<bool> discarding_ = false;
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;
  std::atomic<bool> overshoots_ = false;

  // Guards the two queues and the clock. Frames are found by id, and decode times are used in
  // order.
  std::mutex mutex_;
  std::deque<std::pair<uint64_t, PendingFrame>> pending_;
  std::deque<GstClockTimeDiff> decode_times_;
  std::optional<HrdClock> hrd_clock_;

  // Only the collector's thread uses these.
  const std::unique_ptr<Packager> packager_;
  std::optional<CbrBuffer> cbr_buffer_;
  std::optional<StreamHeaders> headers_in_caps_;
  int frames_since_key_ = 0;
  uint64_t pictures_taken_ = 0;
  // The id and the PTS of the latest picture so far in display order.
  std::pair<uint64_t, GstClockTime> last_shown_{};
};

}  // namespace gstgpu::encoder
