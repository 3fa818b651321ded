// What the simulated adapters can do.
#pragma once

#include "gst/gpu/core/geometry.h"

#include "object.h"

namespace simulator::d3d12 {

struct Hardware {
  // "full" has all that we use. "old" is a driver of the first Windows 11: no AV1, statistics, CPU
  // resolve, QP maps or changes of rate; one reference in an array; sizes in steps of 16; no video
  // processor. "none" has a video processor and no encoder.
  explicit Hardware(const std::string& model);

  bool encodes;
  bool old;
  bool has_processor;
  // These say whether the runtime has ID3D12VideoEncoder1, and whether the driver has CPU resolve.
  bool knows_cpu_resolve;
  bool has_cpu_resolve;

  UINT references() const { return old ? 1 : 4; }
  // Returns MaxDPBCapacity, which limits the pictures in the two lists together.
  UINT dpb_capacity() const;
  // Whether a new rate takes effect, which support_flags() need not say.
  bool follows_new_rates() const { return !old && !options().has("fixed-rate"); }
  Size multiple(D3D12_VIDEO_ENCODER_CODEC codec) const;
  int block_size(D3D12_VIDEO_ENCODER_CODEC codec) const;
  D3D12_VIDEO_ENCODER_SUPPORT_FLAGS support_flags() const;
};

inline constexpr auto kH264 = D3D12_VIDEO_ENCODER_CODEC_H264;
inline constexpr auto kH265 = D3D12_VIDEO_ENCODER_CODEC_HEVC;
inline constexpr auto kAv1 = D3D12_VIDEO_ENCODER_CODEC_AV1;

// These values are unusual on purpose, to catch a client that assumes the usual ones.
inline constexpr UINT kMaxSubregions = 24;
inline constexpr UINT kMetadataSize = 1000;
inline constexpr UINT kMetadataAlignment = 768;
inline constexpr UINT kOutputAlignment = 512;
inline constexpr UINT kQpMapUnit = 16;
inline constexpr UINT kBestQuality = 12;
inline constexpr UINT kTileSizeBytes = 3;

inline Size size_of(D3D12_VIDEO_ENCODER_PICTURE_RESOLUTION_DESC resolution) {
  return {static_cast<int>(resolution.Width), static_cast<int>(resolution.Height)};
}

// Returns how far the QPs reach below zero.
inline int qp_bd_offset(D3D12_VIDEO_ENCODER_CODEC codec, DXGI_FORMAT format) {
  return codec == kH265 && format == DXGI_FORMAT_P010 ? 12 : 0;
}

// Returns the codec's structure behind a union of pointers, after checking its DataSize.
template <typename Value>
Value& sized(UINT size, Value* pointer) {
  require(pointer && size == sizeof(Value), "DataSize is that of the codec's structure");
  return *pointer;  // NOLINT(clang-analyzer-core.uninitialized.UndefReturn): require() has aborted.
}

// The optional metadata is three maps (QP, SATD and bits), then the PSNR of the frame and of its
// slices or tiles.
inline constexpr int kMaps = 3;
int statistics_block(D3D12_VIDEO_ENCODER_CODEC codec, int map);
Size statistics_size(D3D12_VIDEO_ENCODER_CODEC codec, int map, Size picture);
UINT statistics_pitch(D3D12_VIDEO_ENCODER_CODEC codec, int map, Size picture);
size_t layout_size(D3D12_VIDEO_ENCODER_CODEC codec);

// Implements ID3D12VideoDevice::CheckFeatureSupport().
HRESULT answer(const Hardware& gpu, D3D12_FEATURE_VIDEO feature, void* data, UINT size);

// Returns a flag for each unsupported part of a configuration. Encoding requires that none is set.
D3D12_VIDEO_ENCODER_VALIDATION_FLAGS objections(
    const Hardware& gpu, const D3D12_FEATURE_DATA_VIDEO_ENCODER_SUPPORT1& wanted);

}  // namespace simulator::d3d12
