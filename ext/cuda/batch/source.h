// A sink pad of gpucudabatch, and the stream that arrives on it.
#pragma once

#include <gst/base/gstaggregator.h>

#include "gst/gpu/cuda/converter.h"
#include "gst/gpu/video/orientation_tags.h"
#include "open_batch.h"

namespace gstgpu::cuda {

GType gst_gpu_cuda_batch_pad_get_type();

// What all sources convert their frames with.
struct BatchTarget {
  GstVideoInfo frame;
  // Its direction may be "auto".
  convert::Options options;
  std::shared_ptr<Stream> stream;
  std::shared_ptr<Kernels> kernels;
  Log log;
};

// The pad owns it. Only the aggregator's thread uses it, but for crop().
class Source {
 public:
  explicit Source(GstAggregatorPad* pad) : pad_(pad) {}
  static Source& of(gpointer pad);

  GstAggregatorPad* pad() const { return pad_; }
  unsigned number() const;
  // Returns the pad's crop properties. The object lock guards them.
  convert::Options& crop() { return crop_; }

  void watch(GstEvent* event);
  // Forgets the stream, and frees what it held on the GPU.
  void reset();

  // Returns the size of the picture with square pixels, or nothing if there are no usable caps.
  std::optional<Size> natural_size(const convert::Options& options) const;
  // This is a guess if the caps have no frame rate.
  double frames_per_second() const { return 1.0 * GST_SECOND / static_cast<double>(frame_time_); }

  // These are running times.
  struct Span {
    GstClockTime start, end;
  };
  // Returns the time of the next frame, or nothing if none is waiting. It drops gaps, and frames
  // that lie outside the segment.
  std::optional<Span> peek();
  // No later frame is expected to start before this running time.
  GstClockTime position() const { return position_; }

  // Takes the next frame from the pad. `span` is what peek() returned.
  BufferRef pop(Span span);
  // Converts that frame into the batch. The caller keeps it until the stream has read it.
  void add_to(OpenBatch& batch, GstBuffer* frame, Span span, const BatchTarget& target);

  // Whether the last frame failed, so that a run of failures gets one warning.
  bool is_failing = false;

 private:
  convert::Options own_options(convert::Options options) const;

  GstAggregatorPad* pad_;
  convert::Options crop_;
  CapsRef caps_;
  OrientationTags tags_;
  static constexpr GstClockTime kUsualFrameTime = GST_SECOND / 30;
  GstClockTime frame_time_ = kUsualFrameTime;
  bool has_frame_rate_ = false;
  GstClockTime last_start_ = GST_CLOCK_TIME_NONE;
  GstClockTime position_ = 0;
  uint64_t frames_ = 0;
  // The converter, and what it was made for.
  std::optional<Converter> converter_;
  GstVideoInfo from_{};
  GstVideoInfo to_{};
  unsigned tagged_peak_ = 0;
  convert::Options options_;
};

}  // namespace gstgpu::cuda
