#pragma once

#include <condition_variable>

#include "benchmark.h"
#include "support/pipeline.h"

namespace gstgpu::bench {

// Hands buffers straight to the first element of a pipeline, so that no source is measured. Like
// a file, the input is not live.
class Feeder {
 public:
  // The first element has to be named "first". `on_output` is called on the streaming thread.
  Feeder(const cuda::ContextRef& context, const std::string& description, GstCaps* caps,
         std::function<void(GstPad*, GstBuffer*)> on_output = nullptr);
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  ~Feeder() { pipeline_.set_state(GST_STATE_NULL); }

  GstPad* pad() const { return pad_.get(); }
  // Buffers get the timestamps of 30 frames a second.
  void push(BufferRef buffer);
  // Waits until as many buffers have come out as went in. Before the end of the stream, that
  // never happens if a frame waits for a later one.
  void wait();
  void finish();
  // Pushes a whole stream, and finishes.
  void feed(const std::vector<BufferRef>& buffers);

 private:
  test::Pipeline pipeline_;
  const PadRef pad_;
  long pushed_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  long received_ = 0;
};

}  // namespace gstgpu::bench
