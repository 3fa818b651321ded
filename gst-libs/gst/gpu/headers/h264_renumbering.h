// Prepares H.264 for gst-libav, which loses a picture that follows a gap in frame_num. Such a gap
// comes wherever decoding starts at an intra picture that is no IDR, as in a recording or after a
// seek.
#pragma once

#include <gst/codecparsers/gsth264parser.h>

#include "gst/gpu/core/bytes.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu {

// Shifts frame_num from such a picture on, which changes no decoded picture. One object serves one
// decoder, from its start or its last flush.
class H264Renumbering {
 public:
  // Takes the next access unit, with start codes.
  Bytes apply(ByteSpan access_unit);

 private:
  void append_slice(Bytes& out, ByteSpan unit, GstH264NalUnit& nal);

  Owned<GstH264NalParser, gst_h264_nal_parser_free> parser_{gst_h264_nal_parser_new()};
  // Both count modulo MaxFrameNum. FFmpeg starts with a previous number of -1.
  unsigned shift_ = 0;
  unsigned previous_ = G_MAXUINT;
  // The picture has a memory_management_control_operation that restarts the numbers.
  bool restarts_ = false;
};

}  // namespace gstgpu
