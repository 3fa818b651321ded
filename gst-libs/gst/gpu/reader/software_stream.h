// Makes up for the faults of GStreamer's software decoders, where the reader uses one directly.
#pragma once

#include "gst/gpu/headers/h264_renumbering.h"
#include "gst/gpu/parse/bitstream_reader.h"
#include "gst/gpu/video/left_crop.h"

namespace gstgpu::reader {

// Throws Cause::MissingPlugin if none is installed.
ElementRef software_decoder_for(const GstCaps* caps);

// Adjusts what goes into a decoder, and what comes out of it, from its start to its next flush.
class SoftwareStream {
 public:
  CapsRef input_caps(const CapsRef& caps);
  BufferRef input(BufferRef packet);

  CapsRef output_caps(const GstCaps* caps);
  BufferRef output(BufferRef frame) const;

  void flush();

 private:
  // A meta cannot hold GST_CLOCK_TIME_NONE.
  static constexpr GstClockTime kNever = GST_CLOCK_TIME_NONE - 1;

  CapsRef own_times_{gst_caps_new_empty_simple("timestamp/x-gst-gpu-reader")};
  std::optional<Codec> codec_;
  std::unique_ptr<BitstreamReader> reader_;
  H264Renumbering renumbering_;
  GstClockTime latest_time_ = kNever;
  bool is_first_ = true;
  // The container's, or else the bitstream's. gst-libav loses it, depending on the container.
  GstVideoChromaSite chroma_site_{};
  LeftCrop left_crop_;
};

}  // namespace gstgpu::reader
