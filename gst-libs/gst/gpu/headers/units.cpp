#include "gst/gpu/headers/units.h"

#include <cstring>

#include "gst/gpu/headers/bit_writer.h"

namespace gstgpu {

void append_with_emulation_prevention(Bytes& unit, ByteSpan bytes) {
  while (!bytes.empty()) {
    if (bytes[0] <= 3 && unit.size() >= 2 && unit.end()[-1] == 0 && unit.end()[-2] == 0) {
      unit.push_back(3);
    }
    // Nothing more needs an escape up to the next zero.
    const auto* zero = static_cast<const uint8_t*>(std::memchr(bytes.data(), 0, bytes.size()));
    const size_t run = zero ? zero - bytes.data() + 1 : bytes.size();
    append(unit, bytes.first(run));
    bytes = bytes.subspan(run);
  }
}

Bytes without_emulation_prevention(ByteSpan unit) {
  Bytes bytes;
  int zeros = 0;
  for (const uint8_t byte : unit) {
    if (zeros < 2 || byte != 3) bytes.push_back(byte);
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  return bytes;
}

Bytes h264_nal_unit(int type, int nal_ref_idc, ByteSpan payload) {
  Bytes unit = {0, 0, 0, 1, static_cast<uint8_t>(nal_ref_idc << 5 | type)};
  append_with_emulation_prevention(unit, payload);
  return unit;
}

Bytes h265_nal_unit(int type, ByteSpan payload) {
  Bytes unit = {0, 0, 0, 1, static_cast<uint8_t>(type << 1), 1};
  append_with_emulation_prevention(unit, payload);
  return unit;
}

Bytes av1_obu_header(int type, size_t payload_size) {
  Bytes header = {static_cast<uint8_t>(type << 3 | 2)};
  for (; payload_size > 0x7F; payload_size >>= 7) header.push_back(payload_size | 0x80);
  header.push_back(payload_size);
  return header;
}

Bytes av1_obu(int type, ByteSpan payload) {
  Bytes unit = av1_obu_header(type, payload.size());
  append(unit, payload);
  return unit;
}

Bytes recovery_point_sei(Codec codec, int frames) {
  const bool h264 = codec == Codec::H264;
  BitWriter message;
  h264 ? message.ue(frames) : message.se(frames);
  message.flag(false);           // exact_match_flag: filters may cross the edge of the clean area
  message.flag(false);           // broken_link_flag
  if (h264) message.bits(0, 2);  // changing_slice_group_idc
  if (!message.is_aligned()) message.trailing_bits();

  constexpr uint8_t kRecoveryPoint = 6;
  Bytes payload = {kRecoveryPoint, static_cast<uint8_t>(message.bytes().size())};
  append(payload, message.bytes());
  payload.push_back(0x80);
  return h264 ? h264_nal_unit(6, 0, payload) : h265_nal_unit(39, payload);
}

}  // namespace gstgpu
