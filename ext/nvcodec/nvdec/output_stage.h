#pragma once

#include <gst/video/gstvideodecoder.h>

#include <atomic>
#include <unordered_map>

#include "frame_store.h"
#include "gst/gpu/decoder/scheduler.h"

namespace gstgpu::nvdec {

using FrameRef = Ref<GstVideoCodecFrame, gst_video_codec_frame_ref, gst_video_codec_frame_unref>;

// The scheduler's consumer: a thread that negotiates, downloads if it must, and pushes.
class OutputStage {
 public:
  // What went in with a packet.
  struct Input {
    FrameRef frame;
    CapsRef caps;
    SequenceFacts sequence;
  };

  OutputStage(GstVideoDecoder* element, const cuda::ContextRef& context, FrameStore& frames,
              DecodeScheduler& scheduler);
  OutputStage(const OutputStage&) = delete;
  OutputStage& operator=(const OutputStage&) = delete;
  ~OutputStage() { stop(); }

  // Closes the scheduler and ends the thread. The caller must not hold the stream lock.
  void stop();

  void expect(Input input);
  // Forgets what was expected, and how downstream last answered. The scheduler must be interrupted.
  void reset();
  // A new segment may be welcome where the last one was not.
  void forget_end_of_segment();
  void downstream_changed() { renegotiate_ = true; }
  // Posts the error that no later picture has shown to be mere damage.
  void end_of_stream();

  GstFlowReturn flow() const { return flow_; }

 private:
  struct Staged {
    Output output;
    BufferRef download{};
    Fence downloaded{};
  };

  // All that output caps are made from. Building caps for every frame would slow the fastest
  // streams.
  struct Description {
    CapsRef input_caps;
    PictureFormat format;
    Presentation presentation;
    bool interlaced;
    SequenceFacts sequence;
    bool operator==(const Description& other) const;
  };

  void run();
  void read_ahead();
  GstFlowReturn handle(Staged& staged);
  GstFlowReturn push(Staged& staged, Picture& picture);
  void report(const Error& error);
  std::optional<Input> take_input(uint32_t id);
  bool negotiate(const Picture& picture, const Input& input);
  bool downstream_takes_cuda(const CapsRef& caps) const;
  void update_latency(const Picture& picture, const Input& input);
  void start_download(Staged& staged, const Picture& picture);

  GstVideoDecoder* element_;
  cuda::ContextRef context_;
  FrameStore& frames_;
  DecodeScheduler& scheduler_;

  std::mutex mutex_;
  std::unordered_map<uint32_t, Input> inputs_;
  std::optional<Error> unsupported_;
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;
  std::atomic<bool> renegotiate_ = true;

  // The thread's own.
  std::deque<Staged> staged_;
  CapsRef caps_;
  std::optional<Description> described_;  // by `caps_`
  bool to_cuda_ = false;
  std::optional<cuda::PinnedPool> pinned_;
  PictureFormat pinned_format_;
  int delay_ = -1;
  GstClockTime frame_duration_ = 0;
  bool has_shown_ = false;
  bool has_warned_ = false;
  std::thread thread_;
};

}  // namespace gstgpu::nvdec
