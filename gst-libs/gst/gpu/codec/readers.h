// The readers behind BitstreamReader::create(), and what they share.
#pragma once

#include "gst/gpu/codec/bitstream_reader.h"

namespace gstgpu {

std::unique_ptr<BitstreamReader> make_h264_reader();
std::unique_ptr<BitstreamReader> make_h265_reader();
std::unique_ptr<BitstreamReader> make_vp8_reader();
std::unique_ptr<BitstreamReader> make_vp9_reader();
std::unique_ptr<BitstreamReader> make_av1_reader();
std::unique_ptr<BitstreamReader> make_mpeg2_reader();
std::unique_ptr<BitstreamReader> make_mpeg4_reader();
std::unique_ptr<BitstreamReader> make_vc1_reader();
std::unique_ptr<BitstreamReader> make_jpeg_reader();

inline constexpr size_t kStartCodeSize = 3;

// The units of a stream with 00 00 01 start codes. Each has its start code and at least a byte
// more.
std::vector<ByteSpan> split_at_start_codes(ByteSpan stream);

// A frame that is one picture and needs no rewriting.
CodedFrame whole_frame(ByteSpan buffer, Role role);

}  // namespace gstgpu
