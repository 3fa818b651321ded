// Picks the coded pictures out of a byte-stream, for the tests and the benchmarks.
#pragma once

#include "gst/gpu/codec/codec.h"
#include "gst/gpu/parse/start_codes.h"

namespace gstgpu::test {

// Returns the NAL units of H.264 or H.265 that are slices, one after the other.
inline Bytes slices_of(Codec codec, ByteSpan stream) {
  Bytes slices;
  for (const ByteSpan unit : split_at_start_codes(stream)) {
    const uint8_t header = unit[kStartCodeSize];
    if (codec == Codec::H265 ? header >> 1 < 32 : (header & 0x1F) <= 5) append(slices, unit);
  }
  return slices;
}

}  // namespace gstgpu::test
