#include "gst/gpu/container/short_tracks.h"

#include <algorithm>

#include "gst/gpu/container/mp4_box.h"
#include "gst/gpu/core/error.h"

namespace gstgpu::container {
namespace {

// What a movie header or a media header says, and where in the file its duration is.
struct HeaderDuration {
  explicit HeaderDuration(const Box& header) {
    Fields fields = header.fields();
    fields.read_flags();
    size = fields.time_size();
    fields.skip(2 * size);
    const auto ticks_per_second = static_cast<double>(std::max<uint64_t>(fields.read(4), 1));
    seconds = static_cast<double>(fields.read(size)) / ticks_per_second;
    offset = header.payload + 8 + 2 * size;
  }

  double seconds;
  uint64_t offset;
  size_t size;
};

}  // namespace

DurationMask::DurationMask(File& file) {
  if (!starts_as_mp4(file)) return;
  try {
    const Box moov = Box{.file = &file, .end = file.size()}.get("moov");
    const HeaderDuration movie(moov.get("mvhd"));
    bool has_long_video = false;
    bool has_other_short_track = false;
    for (const Box& trak : moov.children()) {
      if (trak.type != "trak") continue;
      const bool is_short = 5 * HeaderDuration(trak.get("mdia/mdhd")).seconds <= movie.seconds;
      has_long_video |= !is_short && has_handler(trak, "vide");
      has_other_short_track |= is_short && (has_handler(trak, "soun") || has_handler(trak, "sbtl"));
    }
    if (has_long_video && !has_other_short_track) return;
    start_ = movie.offset;
    end_ = movie.offset + movie.size;
  } catch (const Error&) {
    // The demuxer says what is wrong with the file.
    return;
  }
}

void DurationMask::apply(uint64_t offset, Bytes& bytes) const {
  for (uint64_t at = std::max(start_, offset); at < std::min(end_, offset + bytes.size()); ++at)
    bytes[at - offset] = 0;
}

}  // namespace gstgpu::container
