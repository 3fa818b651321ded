// The output thread of gpunvdec.
#pragma once

#include <gst/video/gstvideodecoder.h>

#include <atomic>
#include <map>

#include "gst/gpu/decoder/scheduler.h"
#include "gst/gpu/decoder/selection.h"
#include "lost_frames.h"
#include "message_relay.h"
#include "picture_transfer.h"
#include "software_decoding.h"

namespace gstgpu::nvdec {

using FrameRef = Ref<GstVideoCodecFrame, gst_video_codec_frame_ref, gst_video_codec_frame_unref>;

// The scheduler's consumer. Its thread runs the software decoder if there is work for one,
// negotiates caps, brings pictures into the memory that downstream needs, and pushes them.
class OutputStage {
 public:
  // A frame that is being decoded, with the input caps and the sequence that it came with.
  struct PendingFrame {
    FrameRef frame;
    CapsRef caps;
    SequenceInfo sequence;
    // The frame counts as lost if it gives no picture.
    bool expects_picture = false;
    // Its buffer may hold a second picture, as with packed B-frames.
    bool may_be_packed = false;
    // GST_VIDEO_BUFFER_FLAG_TOP_FIELD or _BOTTOM_FIELD if its picture is a single field, else 0.
    unsigned field = 0;
    // It gives no result, and waits here only for the sake of its events.
    bool is_unwanted = false;
  };

  OutputStage(GstVideoDecoder* element, Codec codec, const Selection& selection, LazyGpu& gpu,
              FrameStore& frames, DecodeScheduler& scheduler);
  OutputStage(const OutputStage&) = delete;
  OutputStage& operator=(const OutputStage&) = delete;
  ~OutputStage() { stop(); }

  // Call when the element starts to stop, before anything waits for the thread or its locks.
  void prepare_to_stop() { messages_.stop_waiting(); }
  // Closes the scheduler and ends the thread. The caller must not hold the stream lock.
  void stop();

  // Call before submitting the frame to the scheduler.
  void add_pending(PendingFrame input);
  // Call one of these two before submitting a frame that was selected, or left out.
  void set_time(uint32_t id, GstClockTime pts);
  void release_pending(uint32_t id);
  // Releases the unwanted frames that have waited for earlier ones. No frame may be on its way out.
  void release_unwanted();
  // Releases the pending frames and resets the flow return. The scheduler must be interrupted.
  void reset();
  // Forgets that downstream returned GST_FLOW_EOS, which a new stream or GstSegment undoes.
  void clear_eos();
  void end_of_stream() { lost_frames_.report(); }
  void downstream_changed() { renegotiate_ = true; }

  // The latest flow return, for the streaming thread to pass upstream.
  GstFlowReturn flow() const { return flow_; }
  // The number of pictures that software has decoded.
  uint64_t software_frames() const { return software_frames_; }

 private:
  // A result that was taken from the scheduler, and its copy in system memory if one is under way.
  struct StagedResult {
    DecodeResult result;
    PictureTransfer::Download download{};
  };

  // Everything that the output caps are built from. They are built again only when this changes,
  // because doing so for every frame would slow the fastest streams.
  struct CapsSource {
    CapsRef input_caps;
    PictureFormat format;
    Presentation presentation;
    bool interlaced;
    bool is_field;
    SequenceInfo sequence;
    bool operator==(const CapsSource& other) const;
  };

  void run();
  void read_ahead();
  GstFlowReturn handle(StagedResult& staged);
  GstFlowReturn decode_in_software(const SoftwareWork& work);
  void handle_error(const Error& error);
  GstFlowReturn push(StagedResult& staged, Picture& picture);
  GstFlowReturn finish_frame(PendingFrame input, BufferRef buffer);
  GstFlowReturn push_without_frame(BufferRef buffer);
  // Returns null if the caps cannot be negotiated.
  BufferRef output_buffer(StagedResult& staged, Picture& picture, const PendingFrame& input);
  std::optional<PendingFrame> take_pending(uint32_t id);
  // Returns null if the frame is not pending.
  BufferRef input_of(uint32_t id);
  bool negotiate(const Picture& picture, const PendingFrame& input);
  CapsRef choose_caps(const Picture& picture, bool is_field);
  void update_latency(const Picture& picture, const PendingFrame& input);

  GstVideoDecoder* element_;
  Log log_;
  const Selection& selection_;
  LazyGpu& gpu_;
  DecodeScheduler& scheduler_;
  LostFrames lost_frames_{GST_ELEMENT(element_)};
  MessageRelay messages_;

  // The mutex guards `pending_`.
  std::mutex mutex_;
  std::map<uint32_t, PendingFrame> pending_;
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;
  std::atomic<bool> renegotiate_ = true;
  std::atomic<uint64_t> software_frames_ = 0;

  // Only the output thread uses the remaining members, and reset() while that thread is idle.
  SoftwareDecoding software_;
  PictureTransfer transfer_;
  std::deque<StagedResult> staged_;
  // The caps that describe the pictures as they are decoded, in system memory.
  CapsRef caps_;
  std::optional<CapsSource> caps_source_;
  // The memory and the format that were negotiated.
  bool to_cuda_ = false;
  bool as_fields_ = false;
  GstVideoFormat format_ = GST_VIDEO_FORMAT_UNKNOWN;
  // The GPU had no room for a software decoder's picture, so system memory is preferred from now
  // on.
  bool upload_has_failed_ = false;
  // When the latest picture ends, and how long it lasts. They time a buffer's second picture.
  GstClockTime last_end_ = GST_CLOCK_TIME_NONE;
  GstClockTime last_duration_ = GST_CLOCK_TIME_NONE;
  // The base class has not seen the latest picture, and so cannot guess the time of the next.
  bool last_was_second_picture_ = false;
  bool has_packed_frames_ = false;
  // A frame that software decoded had no PTS.
  bool lacks_times_ = false;
  // The latency that was last reported, in frames, or -1 if none has been for these caps.
  int delay_ = -1;
  GstClockTime frame_duration_ = 0;
  bool has_announced_software_ = false;
  bool has_warned_ = false;
  std::thread thread_;
};

}  // namespace gstgpu::nvdec
