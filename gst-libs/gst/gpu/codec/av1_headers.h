// The sequence header of AV1's Main profile with one operating point. Members have the names of the
// standard, and what has no member is zero or absent. That includes timing information,
// with which ANV writes no frame headers.
#pragma once

#include "gst/gpu/codec/sequence.h"

namespace gstgpu {

struct Av1Headers {
  int seq_level_idx = 0;
  bool seq_tier = false;
  Size max_frame_size;
  bool use_128x128_superblock = false;
  bool enable_filter_intra = false;
  bool enable_intra_edge_filter = false;
  int order_hint_bits = 8;
  bool enable_cdef = false;
  bool enable_restoration = false;
  int bit_depth = 8;
  Colour colour;
  bool operator==(const Av1Headers&) const = default;

  int chroma_sample_position() const;
  // frame_width_bits_minus_1 + 1, and the same for the height.
  Size size_bits() const;
};

// What an encoder can do.
struct Av1Tools {
  int superblock = 64;
  // To what it rounds up the size, once that is a multiple of 8.
  Size alignment{8, 8};
};

// They are checked. Throws Cause::Unsupported for a size that the encoder would not keep.
Av1Headers av1_headers(const Sequence& sequence, const Av1Tools& tools);
// Throws as Rules does.
void check(const Av1Headers& headers);

Bytes write_sequence_header(const Av1Headers& headers);

}  // namespace gstgpu
