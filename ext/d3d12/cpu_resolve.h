// "D3D12 Video Encoding CPU Resolve", for DirectX-Headers that lack it. The names are those of
// DirectX-Specs, and the numbers those of bindings that were generated from version 1.620.2.
#pragma once

#include <cstddef>

#include "gst/gpu/d3d/api.h"

#ifndef __ID3D12VideoEncoder1_INTERFACE_DEFINED__

inline constexpr auto D3D12_FEATURE_VIDEO_ENCODER_CPU_RESOLVE =
    static_cast<D3D12_FEATURE_VIDEO>(60);

enum D3D12_VIDEO_ENCODER_CPU_RESOLVE_SUPPORT_FLAGS {
  D3D12_VIDEO_ENCODER_CPU_RESOLVE_SUPPORT_FLAG_NONE = 0,
  D3D12_VIDEO_ENCODER_CPU_RESOLVE_SUPPORT_FLAG_AVAILABLE = 1,
};

struct D3D12_FEATURE_DATA_VIDEO_ENCODER_CPU_RESOLVE {
  UINT NodeIndex;
  D3D12_VIDEO_ENCODER_CODEC Codec;
  D3D12_VIDEO_ENCODER_PROFILE_DESC Profile;
  DXGI_FORMAT InputFormat;
  D3D12_VIDEO_ENCODER_PICTURE_RESOLUTION_DESC Resolution;
  D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION CodecConfiguration;
  D3D12_VIDEO_ENCODER_CPU_RESOLVE_SUPPORT_FLAGS SupportFlags;
  UINT QPMapResolvedRowPitch;
  UINT SATDMapResolvedRowPitch;
  UINT BitAllocationMapResolvedRowPitch;
};

struct D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_INPUT_ARGUMENTS {
  D3D12_VIDEO_ENCODER_PICTURE_RESOLUTION_DESC EncodedPictureEffectiveResolution;
  D3D12_VIDEO_ENCODER_ENCODE_OPERATION_METADATA_BUFFER HWLayoutMetadata;
  D3D12_VIDEO_ENCODER_OPTIONAL_METADATA_ENABLE_FLAGS OptionalMetadata;
  D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION CodecConfiguration;
};

struct D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER {
  void* pData;
  UINT64 ByteSize;
};

struct D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_ARGUMENTS {
  D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER ResolvedLayoutMetadata;
  D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER OutputQPMap;
  D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER OutputSATDMap;
  D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER OutputBitAllocationMap;
  D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER ResolvedFramePSNRData;
  D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_BUFFER ResolvedSubregionsPSNRData;
};

struct ID3D12VideoEncoder1 : ID3D12VideoEncoder {
  virtual HRESULT STDMETHODCALLTYPE ResolveEncoderOutputMetadataCPU(
      const D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_INPUT_ARGUMENTS* input,
      const D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_ARGUMENTS* output) = 0;
};

#endif

namespace gstgpu::d3d12 {

inline constexpr IID kVideoEncoder1 = {
    0xb84de40c, 0x5b43, 0x4b5f, {0x9a, 0x75, 0xda, 0x29, 0xf1, 0xb3, 0xc8, 0x33}};

using CpuResolveSupport = D3D12_FEATURE_DATA_VIDEO_ENCODER_CPU_RESOLVE;
using CpuResolveInput = D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_INPUT_ARGUMENTS;
using CpuResolveOutput = D3D12_VIDEO_ENCODER_RESOLVE_METADATA_CPU_OUTPUT_ARGUMENTS;

static_assert(sizeof(void*) != 8 ||
              (sizeof(CpuResolveSupport) == 72 && offsetof(CpuResolveSupport, Resolution) == 28 &&
               offsetof(CpuResolveSupport, CodecConfiguration) == 40 &&
               offsetof(CpuResolveSupport, SupportFlags) == 56 &&
               offsetof(CpuResolveSupport, BitAllocationMapResolvedRowPitch) == 68 &&
               sizeof(CpuResolveInput) == 48 && offsetof(CpuResolveInput, OptionalMetadata) == 24 &&
               offsetof(CpuResolveInput, CodecConfiguration) == 32 &&
               sizeof(CpuResolveOutput) == 96));

}  // namespace gstgpu::d3d12
