// Finds the tracks of an input. A muxer must know all of them before it starts, and it would wait
// for ever for one that has no data.
#pragma once

#include <vector>

#include "container_check.h"

namespace gstgpu::transcode {

struct Track {
  enum class Kind { Video, Audio, Subtitle, Data };

  // Its index in a Pipeline.
  size_t index = 0;
  Kind kind = Kind::Data;
  CapsRef caps;
  // As in "audio track 2 (Vorbis, de)".
  std::string name;
  // It is empty if the file does not give it.
  std::string language;
  // Subtitles may start late, so they are not waited for and never count as empty.
  bool is_empty = false;
  bool has_frame_per_packet = false;
  // How long before the start of its segment the first packet begins, as with an edit list.
  GstClockTime lead_in = 0;
  // How much later the audio is stamped than it is to be heard.
  GstClockTime codec_delay = 0;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;

  std::string_view media_type() const;
};

struct Contents {
  // They are in the order of the file.
  std::vector<Track> tracks;
  // The demuxers of Matroska and FLV start new segments in the midst of a file, which shift its
  // tracks and close its pauses. For them this is the start of one segment to use instead.
  std::optional<GstClockTime> origin;
  // The demuxer does not show them.
  size_t hidden_tracks = 0;
  bool has_chapters = false;
  bool has_cover = false;
  bool has_attachments = false;
};

// Reads the file up to the first packet of each video and audio track.
Contents find_tracks(const std::string& path, const ContainerFacts& facts);

Track::Kind kind_of(GstPad* pad);

bool can_decode(const Track& track);

}  // namespace gstgpu::transcode
