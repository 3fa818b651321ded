// Converts what an encoder writes into the stream format that downstream asked for. That covers NAL
// unit framing, codec_data, repeated parameter sets, delimiters and metadata.
#pragma once

#include <memory>
#include <string>

#include "gst/gpu/codec/profiles.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/packaging/metadata.h"

namespace gstgpu {

struct StreamFormat {
  Codec codec;
  // These two are the stream-format and alignment fields of caps.
  const char* name;
  const char* alignment;
  // Whether caps carry a configuration record. NAL units then have lengths, not start codes.
  bool has_codec_data;
  // Whether the stream itself carries parameter sets.
  bool headers_in_band;
};

// The formats of each codec are in order of preference.
std::span<const StreamFormat> all_stream_formats();

// The caps fields that come from the parameter sets. An empty member is left out of the caps.
struct StreamHeaders {
  std::string level;
  std::string tier;
  Bytes codec_data;
  bool operator==(const StreamHeaders&) const = default;
};

// Packages the frames of one session, in coding order.
class Packager {
 public:
  struct Frame {
    // An access unit with start codes, or an AV1 temporal unit whose OBUs have size fields. A key
    // frame must include its parameter sets.
    ByteSpan data;
    bool key = false;
    // Asks for the parameter sets in the output, if the stream format has them in band.
    bool with_headers = false;
    std::span<const Metadata> metadata{};
    // Asks for the parameter sets in the output, whatever the stream format.
    bool forces_headers = false;
    // Only H.264 takes these two. The first is a NAL unit with a four-byte start code, which goes
    // before all other SEI. Filler data brings the output to at least `min_size` bytes.
    ByteSpan timing_sei{};
    size_t min_size = 0;
  };

  // `delimiters` starts each H.264 or H.265 frame with an access unit delimiter.
  static std::unique_ptr<Packager> create(const StreamFormat& format, Sampling sampling,
                                          bool delimiters);

  Packager() = default;
  Packager(const Packager&) = delete;
  Packager& operator=(const Packager&) = delete;
  virtual ~Packager() = default;

  // Returns a new buffer with the frame. Throws Cause::Driver if the frame is malformed.
  virtual BufferRef package(const Frame& frame) = 0;

  // Returns the caps fields for the last key frame.
  const StreamHeaders& headers() const { return headers_; }

 protected:
  // Concatenates the pieces. If `prefix` is given, each piece follows the 32-bit big-endian value
  // that it returns for the piece's size: a length or a start code.
  static BufferRef join(std::span<const ByteSpan> pieces,
                        uint32_t (*prefix)(size_t size) = nullptr);
  [[noreturn]] static void throw_malformed(const std::string& missing);

  StreamHeaders headers_;
};

std::unique_ptr<Packager> make_nal_packager(const StreamFormat& format, Sampling sampling,
                                            bool delimiters);
std::unique_ptr<Packager> make_av1_packager();

}  // namespace gstgpu
