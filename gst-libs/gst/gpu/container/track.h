// The packets of a video stream, as a container or a pass through the file lists them.
#pragma once

#include <map>
#include <optional>

#include "gst/gpu/container/source.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/core/geometry.h"

namespace gstgpu::container {

// This is six days at 30 frames a second.
inline constexpr size_t kMaxFrames = size_t{1} << 24;

// Throws Cause::Unsupported for more than kMaxFrames.
inline void check_frame_count(uint64_t count) {
  if (count <= kMaxFrames) return;
  throw Error(Cause::Unsupported,
              "The file has more than " + std::to_string(kMaxFrames) + " frames. Split it.");
}

// One packet.
struct Sample {
  // Whether decoding can start at a sample.
  enum class Start : uint8_t {
    No,
    // The container calls it a key frame, and its headers have not been read.
    Marked,
    // Its picture, and those that are shown after it, come out as in a decode of the whole stream.
    Exact,
    // The pictures converge to those of a decode of the whole stream, as with intra refresh.
    Gradual,
  };

  uint64_t offset = 0;
  // The presentation time, in the track's ticks.
  int64_t time = 0;
  uint32_t size = 0;
  // The pictures of the track are shown in the order of this value.
  uint32_t rank = 0;
  // An index into the track's formats.
  uint16_t format = 0;
  Start start = Start::No;
  // It gives no picture, as with a second field, or a frame whose references the file lacks.
  bool hidden = false;
  // A frame that it may refer to has been lost from the stream.
  bool follows_loss = false;
};

// An entry of MP4's edit list. It plays the frames whose times are from `start` and before `end`.
struct Edit {
  int64_t start = 0;
  int64_t end = 0;
};

// An MP4 sample description.
struct Description {
  Size size;
  Bytes codec_data;
};

struct Track {
  // They are in decoding order.
  std::vector<Sample> samples;
  uint32_t ticks_per_second = GST_SECOND;
  // Without edits, all frames play.
  std::vector<Edit> edits;
  // This is empty unless the format changes.
  std::vector<Description> descriptions;
  // It is set where the demuxer does not pass it on.
  std::optional<GstVideoOrientationMethod> direction;
  // How long the last frame is shown, in ticks. Zero means unknown.
  int64_t last_duration = 0;
  // Matroska's CodecDelay of the file's audio tracks in nanoseconds, by track number.
  std::map<uint64_t, uint64_t> codec_delays;
  // Says that the file goes on where it cannot be read. It completes "The file ...".
  std::string fault;
};

// These read the container's index for its first video track. They return nothing for another
// container, or for a file whose packets they cannot locate.
std::optional<Track> read_mp4(File& file);
std::optional<Track> read_matroska(File& file);

}  // namespace gstgpu::container
