#pragma once

#include <condition_variable>
#include <mutex>

#include "support/ffmpeg_player.h"

namespace gstgpu::test {

inline constexpr const char* kUsualInput = "format=NV12,width=256,height=144,framerate=30/1";

// Gives a pipeline the tests' CUDA context, if there is a GPU, as a new one takes long to make.
void share_context(GstElement* pipeline);

// A pipeline that the test feeds by hand. Its first element is named "encoder".
class EncoderRun : public Pipeline {
 public:
  // Unless `has_sink`, what leaves the description is recorded.
  explicit EncoderRun(const std::string& description, bool has_sink = false);
  EncoderRun(const EncoderRun&) = delete;
  EncoderRun& operator=(const EncoderRun&) = delete;
  ~EncoderRun() { set_state(GST_STATE_NULL); }

  GstElement* encoder() const { return encoder_.get(); }
  GstPad* feeder() const { return feeder_.get(); }
  void set(const char* property, const std::string& value) const;
  double statistic(const char* field) const;

  // Makes the feeder answer latency queries. Without an answer, encoders take it to be live.
  void set_live(bool is_live) const;
  // Goes to PLAYING, and sends the first events. `fields` are those of raw caps.
  bool start(const std::string& fields = kUsualInput,
             const std::string& media_type = "video/x-raw");
  bool set_input(const std::string& fields, const std::string& media_type = "video/x-raw");
  void start_segment(GstClockTime start = 0, GstClockTime base = 0);
  bool send(GstEvent* event) const { return gst_pad_push_event(feeder(), event); }

  // The pool that is returned is not active yet.
  ObjectRef<GstBufferPool> proposed_pool(guint* min_buffers = nullptr) const;
  BufferRef next_frame() { return pattern.frame(info, next_number++); }
  GstFlowReturn push(BufferRef buffer) const { return gst_pad_push(feeder(), buffer.release()); }
  // Stops at the first frame that the pipeline refuses.
  GstFlowReturn push_frames(int count);
  // Ends the stream. Returns the first error, or nothing.
  std::string finish();
  // Does start(), push_frames() and finish().
  std::string encode(int frames, const std::string& fields = kUsualInput);

  // Returns false if the buffers do not come in time.
  bool wait_for_outputs(size_t count);
  CodedStream output() const;
  std::string output_field(const char* name) const;
  // These give the timestamps of the recorded buffers, as running times.
  std::vector<std::pair<GstClockTimeDiff, GstClockTimeDiff>> dts_and_pts() const;

  // These return what the bus has had so far. Each warning is on a line of its own.
  std::string error();
  std::string warnings();

  Pattern pattern;
  GstVideoInfo info{};
  int next_number = 0;

 private:
  void read_bus();

  const ElementRef encoder_;
  const PadRef feeder_;
  std::string error_;
  std::string warnings_;

  mutable std::mutex mutex_;
  std::condition_variable recorded_;
  CodedStream output_;
  std::vector<std::pair<GstClockTimeDiff, GstClockTimeDiff>> times_;
};

// Whether DTS rises and never passes PTS.
testing::AssertionResult decodable_in_time(const EncoderRun& run);

}  // namespace gstgpu::test
