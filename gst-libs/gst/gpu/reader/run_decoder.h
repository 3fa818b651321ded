// Pushes the packets of runs through a decoder and a converter, into the slots of a batch.
#pragma once

#include <set>

#include "gst/gpu/core/elements.h"
#include "gst/gpu/reader/runs.h"
#include "gst/gpu/reader/software_stream.h"
#include "gst/gpu/reader/target.h"
#include "gst/gpu/reader/video.h"
#include "gst/gpu/sync/release_queue.h"

namespace gstgpu::reader {

// It serves one file, on one thread. Its frames are complete once it is destroyed.
class RunDecoder {
 public:
  // `memory` is the most GPU memory that the decoder should hold.
  RunDecoder(Video& video, const Target& target, size_t memory);
  RunDecoder(const RunDecoder&) = delete;
  RunDecoder& operator=(const RunDecoder&) = delete;
  ~RunDecoder();

  const Video& video() const { return video_; }
  // Throws unless every wanted frame came out whole. It is of no more use then.
  void decode(const Run& run);

 private:
  void add_decoder(size_t memory);
  void add_deinterlacer();
  void add_converter();
  void add_probe(const ElementRef& element, GstPadProbeType type,
                 GstPadProbeReturn (RunDecoder::*handler)(GstPadProbeInfo*));
  BufferRef packet(const Run& run, uint32_t place);
  GstPadProbeReturn on_decoded(GstPadProbeInfo* info);
  GstPadProbeReturn on_deinterlaced(GstPadProbeInfo* info);
  GstPadProbeReturn on_converted(GstPadProbeInfo* info);
  [[noreturn]] void throw_failure();

  Video& video_;
  const Index& index_;
  const Target& target_;
  const bool deinterlaces_ = target_.deinterlaces && index_.is_interlaced();
  container::File file_;
  // This is null for a batch on the host.
  std::shared_ptr<cuda::Stream> stream_;
  cuda::WriterWatch writer_;
  ReleaseQueue being_copied_{4};
  std::optional<uint16_t> format_;
  // This is empty for gpunvdec.
  std::optional<SoftwareStream> software_;
  // The decoder's output thread has these four while a run is in progress.
  const Run* run_ = nullptr;
  std::set<uint32_t> missing_ranks_;
  uint32_t last_rank_ = 0;
  std::exception_ptr exception_;
  PadRef input_;
  ElementChain chain_;
};

// Throws Cause::Settings unless gpucudaconvert has such a property and takes that value.
void check_converter_option(const std::string& name, const std::string& value);

}  // namespace gstgpu::reader
