// Decides which frames go into a batch, and when it leaves.
#pragma once

#include "source.h"

namespace gstgpu::cuda {

struct BatchSettings : convert::Options {
  // Zero leaves each of these to the caps or the sources.
  unsigned width = 0;
  unsigned height = 0;
  unsigned batch_size = 0;
};

// It exists while the element runs, and only the aggregator's thread uses it.
class Batcher {
 public:
  Batcher(GstAggregator* element, const ContextRef& context);

  const Stream& stream() const { return *target_.stream; }

  GstFlowReturn aggregate(const BatchSettings& settings);
  // Returns the running time, less the latency, at which a live element has work.
  GstClockTime next_time() const;
  // Has the caps chosen again before the next batch.
  void renegotiate() { has_caps_ = false; }
  void flush();

 private:
  struct Waiting {
    Source* source;
    Source::Span span;
  };

  void survey(std::span<const PadRef> pads);
  std::optional<Waiting> earliest_frame();
  bool has_its_share(const Source& source) const;
  GstFlowReturn open(const BatchSettings& settings);
  bool negotiate(const BatchSettings& settings);
  void take(const Waiting& waiting);
  GstFlowReturn push();

  GstAggregator* element_;
  const Log log_;
  BatchTarget target_;
  // What survey() found. The sources are valid until the end of aggregate().
  unsigned pad_count_ = 0;
  std::vector<Source*> playing_;
  double frames_per_second_ = 0;
  bool is_live_ = false;
  // The latency of the sources and of the element together.
  GstClockTime latency_ = 0;
  GstClockTime reported_wait_ = GST_CLOCK_TIME_NONE;

  bool has_started_ = false;
  bool has_caps_ = false;
  std::array<unsigned, 3> negotiated_for_{};
  std::optional<Size> first_size_;
  convert::BatchInfo info_{};
  std::unique_ptr<MemoryPool> pool_;
  size_t pool_bytes_ = 0;
  std::unique_ptr<OpenBatch> batch_;
  // The running time at which a live batch leaves, full or not.
  GstClockTime deadline_ = 0;
  GstClockTime last_start_ = 0;
  ReleaseQueue inputs_in_use_{32};
};

}  // namespace gstgpu::cuda
