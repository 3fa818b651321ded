// The elements within gpuenc that carry out one Attempt:
//
//   [converter ! capsfilter] ! [edge padder] ! encoder ! capsfilter ! [parser]
#pragma once

#include "encoder_choice.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/encoder/totals.h"

namespace gstgpu {

class EncoderChain {
 public:
  // Makes the elements, and leaves them in the NULL state. A foreign encoder's output is counted in
  // `totals`. `takes_over` says that another chain has begun the stream. Throws Error if an element
  // is missing.
  EncoderChain(Log log, const Attempt& attempt, const InputFormat& input, const GstCaps* downstream,
               bool takes_over, encoder::Totals& totals);
  EncoderChain(const EncoderChain&) = delete;
  EncoderChain& operator=(const EncoderChain&) = delete;

  const Attempt& attempt() const { return attempt_; }
  // The bin has the ghost pads "sink" and "src".
  GstElement* bin() const { return bin_.get(); }
  GstElement* encoder() const { return encoder_.get(); }

  // These two pass gpuenc's properties to the encoder, and throw Error if it cannot work with them.
  void set_device(int device) const;
  encoder::Warnings configure(const encoder::Settings& settings, const GstVideoInfo& input) const;

  // Whether a chain that was made for other input is as good for this one.
  bool suits(const InputFormat& input) const;
  // Readies the converter for the input, or returns why the encoder cannot take it. The bin must be
  // linked, and at least in the READY state.
  std::optional<Rejection> prepare(const InputFormat& input) const;
  // Whether the CPU maps the input's GPU memory, which the elements then take for system memory.
  bool maps_gpu_memory(const InputFormat& input) const;
  // Returns a warning for each way in which the elements before the encoder change the input.
  encoder::Warnings changes_to(const InputFormat& input) const;

  // Whether the encoder may wait for more frames before it puts out the first. Ask after that
  // frame.
  bool holds_first_frame() const;
  // Puts out all pending frames. The chain takes no more after that.
  void finish() const;

 private:
  bool needs_padding(const GstVideoInfo& input) const;
  void add_converter(const InputFormat& input);
  void add_output_filter(const GstCaps* downstream, bool takes_over);
  // These two put an element at the end of the chain.
  GstElement* append(const ElementRef& element);
  GstElement* append(const std::string& factory, const char* package);

  const Log log_;
  const Attempt attempt_;
  const InputFormat first_input_;
  const ElementRef encoder_;
  const ElementRef bin_;
  // The bin owns these. The filter is null without a conversion.
  GstElement* last_ = nullptr;
  GstElement* input_filter_ = nullptr;
};

}  // namespace gstgpu
