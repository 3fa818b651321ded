// Decodes the packets that NVDEC has left to software.
#pragma once

#include <map>

#include "gst/gpu/codec/codec.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/decoder/session.h"
#include "gst/gpu/headers/h264_renumbering.h"
#include "software_element.h"

namespace gstgpu::nvdec {

// Turns SoftwareWork into the results that a hardware session would have given.
class SoftwareDecoding {
 public:
  SoftwareDecoding(Codec codec, Log log) : codec_(codec), log_(log) {}

  // Whether a software decoder is installed for a stream with these caps.
  static bool is_possible(Codec codec, const GstCaps* caps);

  // Returns the results that are ready, in output order. If no decoder is installed, it throws an
  // error that names the format and the package. `timed` has the packet's times, or is null.
  std::vector<DecodeResult> process(const SoftwareWork& work, GstBuffer* timed);
  // Drops the decoder with all that it holds.
  void reset();

  // The name of the decoder that is at work, or null.
  const char* decoder_name() const { return element_ ? element_->name() : nullptr; }

 private:
  void decode(const Packet& packet, const Error& reason, GstBuffer* timed);
  void report_missing_decoder(const Packet& packet, const Error& reason);
  void finish();
  void collect_pictures(bool finishing);
  // Gives NoPicture to the packets in the decoder whose number is below `end`.
  void give_up_before(uint64_t end);

  const Codec codec_;
  Log log_;
  std::unique_ptr<SoftwareElement> element_;
  H264Renumbering renumbering_;
  CapsRef input_caps_;
  // The caps of the latest picture, and what they say.
  CapsRef output_caps_;
  GstVideoInfo output_info_{};
  // The packets that are in the decoder, by the number that they were given.
  std::map<uint64_t, Packet> in_progress_;
  uint64_t next_number_ = 0;
  // The packet that gave the latest picture. It may give another.
  Packet last_shown_;
  std::vector<DecodeResult> results_;
};

}  // namespace gstgpu::nvdec
