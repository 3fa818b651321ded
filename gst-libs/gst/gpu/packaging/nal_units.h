// Tells the NAL units of H.264 and H.265 apart.
#pragma once

#include "gst/gpu/codec/codec.h"

namespace gstgpu {

// The first four are in the order of H.265's NAL unit types 32 to 35.
enum NalKind { kVps, kSps, kPps, kDelimiter, kSlice, kSei, kOther };

// `header` is the first byte of the NAL unit.
inline NalKind nal_kind_of(Codec codec, uint8_t header) {
  if (codec == Codec::H264) {
    switch (const int type = header & 0x1F; type) {
      case 6: return kSei;
      case 7: return kSps;
      case 8: return kPps;
      case 9: return kDelimiter;
      default: return type <= 5 ? kSlice : kOther;
    }
  }
  const int type = header >> 1 & 0x3F;
  if (type < 32) return kSlice;
  if (type == 39) return kSei;
  return type <= 35 ? static_cast<NalKind>(type - 32) : kOther;
}

}  // namespace gstgpu
