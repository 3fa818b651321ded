#include "layout.h"

#include <cstring>
#include <utility>

#include "gst/gpu/core/error.h"

namespace gstgpu::d3d12 {
namespace {

template <typename Struct>
Struct take(ByteSpan& bytes) {
  Struct value;
  std::memcpy(&value, bytes.data(), sizeof(value));
  bytes = bytes.subspan(sizeof(value));
  return value;
}

std::string names_of(UINT64 flags) {
#define GST_GPU_NAME(name) \
  std::pair<UINT64, const char*>(D3D12_VIDEO_ENCODER_ENCODE_ERROR_FLAG_##name, #name)
  std::string names;
  for (const auto& [flag, name] : {GST_GPU_NAME(CODEC_PICTURE_CONTROL_NOT_SUPPORTED),
                                   GST_GPU_NAME(SUBREGION_LAYOUT_CONFIGURATION_NOT_SUPPORTED),
                                   GST_GPU_NAME(INVALID_REFERENCE_PICTURES),
                                   GST_GPU_NAME(RECONFIGURATION_REQUEST_NOT_SUPPORTED),
                                   GST_GPU_NAME(INVALID_METADATA_BUFFER_SOURCE)}) {
    if ((flags & flag) != 0) names += std::string(", ") + name;
    flags &= ~flag;
  }
#undef GST_GPU_NAME
  if (flags != 0) names += ", error flags " + std::to_string(flags);
  return names.substr(2);
}

void require(bool holds) {
  if (!holds) throw Error(Cause::Driver, "The D3D12 driver's metadata does not fit the picture.");
}

}  // namespace

Outcome read_layout(ByteSpan layout, size_t most_parts, unsigned most_qp, ByteSpan output) {
  const auto head = take<D3D12_VIDEO_ENCODER_OUTPUT_METADATA>(layout);
  if (head.EncodeErrorFlags != 0) {
    throw Error(Cause::Driver, "The D3D12 driver could not encode a picture (" +
                                   names_of(head.EncodeErrorFlags) + ").");
  }
  require(head.WrittenSubregionsCount <= most_parts);
  const UINT64 qp = head.EncodeStats.AverageQP;
  Outcome outcome{{}, qp > 0 && qp <= most_qp ? static_cast<int>(qp) : -1};
  // No flag tells of an overflow.
  const auto take_bytes = [&, room = output.size()](UINT64 size) {
    if (size >= output.size()) {
      throw Error(Cause::Driver,
                  "A coded picture does not fit " + std::to_string(room) +
                      " bytes, twice its raw size. Lower the bit rate, or raise qp-min.");
    }
    return std::exchange(output, output.subspan(size)).first(size);
  };
  for (UINT64 index = 0; index < head.WrittenSubregionsCount; ++index) {
    const auto part = take<D3D12_VIDEO_ENCODER_FRAME_SUBREGION_METADATA>(layout);
    // A driver need not describe a picture that has one part.
    if (part.bSize == 0 && head.WrittenSubregionsCount == 1) break;
    require(part.bStartOffset < part.bSize);
    outcome.parts.push_back(take_bytes(part.bSize).subspan(part.bStartOffset));
  }
  // Only then, as some of Intel's drivers are reported to miscount AV1.
  if (outcome.parts.empty()) outcome.parts = {take_bytes(head.EncodedBitstreamWrittenBytesCount)};
  require(!outcome.parts[0].empty());
  outcome.more = layout;
  return outcome;
}

}  // namespace gstgpu::d3d12
