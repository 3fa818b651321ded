// The sequence header of AV1's Main profile with one operating point. Members have the names of the
// standard, and what has no member is zero or absent. That includes timing information,
// with which ANV writes no frame headers.
#pragma once

#include "gst/gpu/headers/bit_writer.h"
#include "gst/gpu/headers/sequence.h"

namespace gstgpu {

struct Av1Headers {
  int seq_level_idx = 0;
  bool seq_tier = false;
  Size max_frame_size;
  bool use_128x128_superblock = false;
  bool enable_filter_intra = false;
  bool enable_intra_edge_filter = false;
  bool enable_interintra_compound = false;
  bool enable_masked_compound = false;
  bool enable_warped_motion = false;
  bool enable_dual_filter = false;
  // Zero means that enable_order_hint is off.
  int order_hint_bits = 8;
  bool enable_jnt_comp = false;
  bool enable_ref_frame_mvs = false;
  bool seq_force_screen_content_tools = false;
  bool enable_superres = false;
  bool enable_cdef = false;
  bool enable_restoration = false;
  int bit_depth = 8;
  Colour colour;
  bool separate_uv_delta_q = false;
  bool operator==(const Av1Headers&) const = default;

  // frame_width_bits_minus_1 + 1, and the same for the height.
  Size size_bits() const;
};

// What an encoder can do.
struct Av1Tools {
  int superblock = 64;
  // The encoder rounds the size up to a multiple of 8, and then to a multiple of this.
  Size alignment{8, 8};
};

// Throws Cause::Unsupported unless `unaligned`, the coded size before the encoder aligns it, is a
// multiple of `alignment`. AV1 has no cropping, and players ignore its render size.
void check_av1_size(Size size, Size unaligned, Size alignment);
// Builds the sequence header, and checks both it and the size.
Av1Headers av1_headers(const Sequence& sequence, const Av1Tools& tools);
// Throws Cause::Settings if the header breaks a rule of the standard.
void check(const Av1Headers& headers);

Bytes write_sequence_header(const Av1Headers& headers);
// These write what comes before and after the size and the coding tools, which are the fields from
// frame_width_bits_minus_1 to enable_restoration.
BitWriter start_sequence_header(const Av1Headers& headers);
Bytes finish_sequence_header(const Av1Headers& headers, BitWriter out);

}  // namespace gstgpu
