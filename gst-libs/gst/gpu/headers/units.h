// The framing of syntax structures: NAL units and OBUs.
#pragma once

#include "gst/gpu/codec/codec.h"

namespace gstgpu {

// Appends `bytes` with the emulation prevention bytes that keep start codes out of a NAL unit.
void append_with_emulation_prevention(Bytes& unit, ByteSpan bytes);
Bytes without_emulation_prevention(ByteSpan unit);

// These two return a NAL unit with its start code. The payload is an RBSP.
Bytes h264_nal_unit(int type, int nal_ref_idc, ByteSpan payload);
Bytes h265_nal_unit(int type, ByteSpan payload);
// These two return an OBU, or only its header, with obu_has_size_field set.
Bytes av1_obu(int type, ByteSpan payload);
Bytes av1_obu_header(int type, size_t payload_size);

// Returns a recovery point SEI NAL unit. A decoder that starts at this picture has correct output
// `frames` pictures later.
Bytes recovery_point_sei(Codec codec, int frames);

}  // namespace gstgpu
