// Runs one of GStreamer's software decoders outside a pipeline.
#pragma once

#include <gst/video/gstvideodecoder.h>

#include <mutex>
#include <optional>
#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu::nvdec {

// A decoder element between two pads of our own. The caller numbers its input in rising order, and
// gets the numbers back on the output.
class SoftwareElement {
 public:
  struct Output {
    // It is empty if the decoder has not kept the number.
    std::optional<uint64_t> number;
    BufferRef buffer;
    CapsRef caps;
  };

  // Whether a software decoder that decodebin would use is installed for `caps`.
  static bool exists_for(const CapsRef& caps);
  // Starts the one of highest rank. Returns null if none takes the caps.
  static std::unique_ptr<SoftwareElement> start(const CapsRef& caps, bool live, bool at_open_gop);

  SoftwareElement(ElementRef element, bool live);
  SoftwareElement(const SoftwareElement&) = delete;
  SoftwareElement& operator=(const SoftwareElement&) = delete;
  ~SoftwareElement();

  const char* name() const;

  // Returns false if the decoder refuses the caps.
  bool set_caps(const CapsRef& caps);
  // Returns the decoder's error if it has given up.
  std::optional<std::string> decode(BufferRef buffer, uint64_t number);
  // Makes the decoder output all that it holds. It takes no input after this.
  void finish();

  std::vector<Output> take_output();
  // Input with a lower number will give no more output. It is empty if that holds for all input.
  std::optional<uint64_t> oldest_in_progress() const;

 private:
  static GstFlowReturn receive(GstPad* pad, GstObject* parent, GstBuffer* buffer);
  static gboolean answer(GstPad* pad, GstObject* parent, GstQuery* query);
  bool begin_stream(const CapsRef& caps);
  std::optional<uint64_t> number_of(GstBuffer* buffer) const;

  const ElementRef element_;
  const bool live_;
  const ObjectRef<GstBus> bus_{gst_bus_new()};
  const PadRef feeder_;
  const PadRef receiver_;
  // Names the reference timestamp meta that carries a buffer's number through the decoder.
  const CapsRef number_reference_{gst_caps_new_empty_simple("timestamp/x-gpunvdec-packet")};
  // The mutex guards `output_`, as a decoder may push from a thread of its own.
  std::mutex mutex_;
  std::vector<Output> output_;
};

}  // namespace gstgpu::nvdec
