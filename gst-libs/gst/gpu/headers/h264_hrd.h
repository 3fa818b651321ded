// The syntax of H.264's hypothetical reference decoder: its parameters in the VUI (E.1.2), and the
// SEI messages that time each picture (D.1.2 and D.1.3).
#pragma once

#include "gst/gpu/headers/bit_writer.h"
#include "gst/gpu/headers/sequence.h"

namespace gstgpu {

// Both delays are in units of a 90 kHz clock.
struct BufferingPeriod {
  uint32_t initial_cpb_removal_delay = 0;
  uint32_t initial_cpb_removal_delay_offset = 0;
};

// Both delays are in clock ticks, of which a frame at the VUI's rate has two.
struct PictureTiming {
  int64_t cpb_removal_delay = 0;
  int64_t dpb_output_delay = 0;
};

// Upper bounds on the size of timing_sei(), and on what a buffering period adds to it.
inline constexpr unsigned kMaxPictureTimingBytes = 15;
inline constexpr unsigned kMaxBufferingPeriodBytes = 14;

void write_hrd_parameters(const Hrd& hrd, BitWriter& out);

// Returns a NAL unit with its start code. It must be the first SEI of its access unit.
Bytes timing_sei(const std::optional<BufferingPeriod>& period, const PictureTiming& timing);

}  // namespace gstgpu
