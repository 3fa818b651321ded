// Decodes, converts and encodes the video.
#pragma once

#include <optional>

#include "frame_tally.h"
#include "gst/gpu/mux/containers.h"
#include "options.h"
#include "pipeline.h"

namespace gstgpu::transcode {

// It must outlive the pipeline's streaming.
class VideoBranch {
 public:
  VideoBranch(Pipeline& pipeline, const Track& track, const mux::Container& container,
              const Options& options);

  GstElement* first() const { return first_; }
  GstElement* last() const { return last_; }

  FrameTally& tally() { return tally_; }
  const FrameTally& tally() const { return tally_; }
  // It is unknown while the track's duration is.
  std::optional<double> fraction_done() const;

  // Takes note of gpuenc's choice.
  void watch(const MessageRef& message);
  // As in "H.264 (High Profile), 1280x720, 250 frames".
  std::string describe_output() const;
  bool is_h264_high_10() const;
  // Returns lines that name the elements which did the work, and say why better ones did not.
  std::vector<std::string> describe_elements() const;

 private:
  void link_decoded(GstPad* pad);
  GstPadProbeReturn on_converted_event(GstPadProbeInfo* info);
  GstPadProbeReturn on_coded_event(GstPadProbeInfo* info);

  Pipeline& pipeline_;
  const GstVideoOrientationMethod direction_;
  const Options& options_;
  GstElement* first_ = nullptr;
  // The first element that gets decoded frames.
  GstElement* entry_ = nullptr;
  GstElement* filter_ = nullptr;
  GstElement* last_ = nullptr;
  MessageRef selection_;
  FrameTally tally_;
  // These belong to the streaming threads until those have stopped.
  std::string decoder_;
  CapsRef converted_;
  CapsRef coded_;
  uint64_t output_frames_ = 0;
};

}  // namespace gstgpu::transcode
