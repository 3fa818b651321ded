// The syntax of the hypothetical reference decoder of H.264 and H.265: its parameters in the VUI,
// and the SEI messages that time each picture (annexes E and D of both).
#pragma once

#include "gst/gpu/headers/bit_writer.h"
#include "gst/gpu/headers/sequence.h"

namespace gstgpu {

// Both delays are in units of a 90 kHz clock.
struct BufferingPeriod {
  uint32_t initial_cpb_removal_delay = 0;
  uint32_t initial_cpb_removal_delay_offset = 0;
};

// Returns the clock ticks of a frame at the VUI's rate. H.264 counts fields.
constexpr int ticks_per_frame(Codec codec) {
  return codec == Codec::H264 ? 2 : 1;
}

// Both delays are in clock ticks.
struct PictureTiming {
  int64_t cpb_removal_delay = 0;
  int64_t dpb_output_delay = 0;
};

// Upper bounds on the size of timing_sei(), and on what a buffering period adds to it.
inline constexpr unsigned kMaxPictureTimingBytes = 16;
inline constexpr unsigned kMaxBufferingPeriodBytes = 18;

void write_hrd_parameters(Codec codec, const Hrd& hrd, BitWriter& out);

// Returns a NAL unit with its start code. It must be the first SEI of its access unit.
Bytes timing_sei(Codec codec, const std::optional<BufferingPeriod>& period,
                 const PictureTiming& timing);

}  // namespace gstgpu
