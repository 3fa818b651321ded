// Numbers the frames of a file as FFmpeg's decoders put them out, without decoding.
#pragma once

#include <map>

#include "gst/gpu/container/track.h"

namespace gstgpu::reader {

using container::Sample;

struct Index {
  struct Frame {
    uint32_t sample = 0;
    // It counts from the first frame.
    GstClockTime time = 0;
  };

  // Reads the container's index, or else the whole file. Throws if the file has no frames.
  explicit Index(container::File& file);

  // Returns the number of the frame that is on display at `time`. Throws Cause::Settings past the
  // end.
  size_t frame_at(GstClockTime time) const;
  // Throws Cause::Settings past the end.
  const Frame& frame(uint64_t number) const;
  // The caps of the first frame.
  const GstStructure* first_format() const;
  // Whether the headers or the caps say that frames may have fields.
  bool is_interlaced() const;
  // The declared rate if the times agree with it, and else the mean rate.
  Ratio frame_rate() const;

  // They are in decoding order.
  std::vector<Sample> samples;
  std::vector<Frame> frames;
  GstClockTime duration = 0;
  std::vector<CapsRef> formats;
  // That of the first frame, as it is coded.
  Size size;
  // Whether the headers of the bitstream name a YUV matrix.
  bool names_matrix = false;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
  // Each sample is a range of the file. Otherwise only a demuxer can give the packets.
  bool has_offsets = true;
  // The parameter sets that the stream has sent, by the first starting point that has them.
  std::map<uint32_t, std::shared_ptr<const Bytes>> headers;
  // See Track::fault.
  std::string fault;

 private:
  bool take_container_index(container::File& file, container::Track& track);
  bool check_first_samples(container::File& file, container::Track& track, const CapsRef& caps);
  container::Track scan(container::File& file);
  bool keeps_declared_rate() const;
  void list_frames(const container::Track& track);
  [[noreturn]] void throw_past_end(const std::string& what) const;

  bool headers_allow_fields_ = false;
};

}  // namespace gstgpu::reader
