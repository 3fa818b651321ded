// Reads and copies the headers that other encoders wrote. The syntax is that of H.264 7.3.2.1.1,
// H.265 7.3.2.2 and AV1 5.5.
#pragma once

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/headers/bit_writer.h"

namespace gstgpu {

// Copies a header element by element, so that some can be replaced on the way. It throws
// Cause::Damaged at the end of the header.
class HeaderCopier {
 public:
  explicit HeaderCopier(ByteSpan header) : header_(header), end_(8 * header.size()) {
    // The syntax elements end before the last one bit.
    while (end_ > 0 && !bit_at(end_ - 1)) --end_;
    if (end_ > 0) --end_;
  }

  // Reads a flag without copying it.
  bool take_flag() {
    if (position_ >= end_) throw Error(Cause::Damaged, "The header ends early.");
    return bit_at(position_++);
  }
  bool flag() {
    const bool value = take_flag();
    output.flag(value);
    return value;
  }
  // Returns the low 32 bits of the value.
  uint32_t bits(uint32_t count) {
    uint32_t value = 0;
    while (count-- > 0) value = value << 1 | static_cast<uint32_t>(flag());
    return value;
  }
  uint32_t ue() {
    uint32_t zeros = 0;
    while (!flag()) ++zeros;
    if (zeros > 31) throw Error(Cause::Damaged, "The header has an overlong code.");
    return (1U << zeros) - 1 + bits(zeros);
  }
  int se() {
    const uint32_t code = ue();
    return code % 2 != 0 ? static_cast<int>(code / 2) + 1 : -static_cast<int>(code / 2);
  }
  // Copies `count` codes of ue(v) or se(v), which have the same lengths.
  void codes(uint32_t count) {
    while (count-- > 0) ue();
  }
  bool has_more() const { return position_ < end_; }
  // Copies the rest, and returns the output with its trailing bits.
  Bytes finish() {
    while (has_more()) flag();
    output.trailing_bits();
    return output.bytes();
  }

  BitWriter output;

 private:
  bool bit_at(size_t at) const { return (header_[at / 8] >> (7 - at % 8) & 1) != 0; }

  ByteSpan header_;
  size_t end_;
  size_t position_ = 0;
};

// Copies seq_scaling_matrix_present_flag, and any of the `lists` that follow it.
void copy_h264_scaling_matrix(HeaderCopier& sps, int lists);

struct H265SequenceTools {
  bool amp = false;
  bool sample_adaptive_offset = false;
  bool pcm = false;
};

// Copies an SPS from scaling_list_enabled_flag up to the VUI.
H265SequenceTools copy_h265_tools(HeaderCopier& sps, uint32_t poc_bits);

// Copies a sequence header from timing_info_present_flag up to the size. Returns whether there is a
// decoder model.
bool copy_av1_operating_points(HeaderCopier& header);

struct Av1SequenceTools {
  Size max_frame_size;
  bool has_frame_ids = false;
  int order_hint_bits = 0;
};

// Copies a sequence header from the size up to color_config().
Av1SequenceTools copy_av1_tools(HeaderCopier& header, bool is_reduced);

}  // namespace gstgpu
