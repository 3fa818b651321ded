// Checks the product's and the simulator's knowledge of NVENC's API versions against nvEncodeAPI.h.
// A build checks the version of its own headers. This file needs only GoogleTest, so that it can
// be compiled alone with each of the others:
//
//   c++ -std=c++20 -I . -I tests -I HEADERS/include THIS_FILE -lgtest -lgtest_main
#include <gtest/gtest.h>

#include <cstddef>
#include <cstring>

#include "ext/nvcodec/nvenc/versions.h"
#include "simulators/nvenc/layouts.h"

namespace gstgpu::test {
namespace {

namespace layouts = nvenc_simulator::layouts;
using nvenc::ApiVersion;
using nvenc::kHeaderVersion;

constexpr ApiVersion kApiVersions[] = {ApiVersion::V12_0, ApiVersion::V12_1, ApiVersion::V12_2,
                                       ApiVersion::V13_0};

uint32_t in_api(const layouts::ByApi& values, ApiVersion api = kHeaderVersion) {
  return values.at(layouts::index_of(static_cast<uint32_t>(api)));
}

uint32_t version_from(const layouts::Layout& layout, ApiVersion api) {
  const auto ordered = static_cast<uint32_t>(api);
  return ordered >> 4 | (ordered & 15) << 24 | 7U << 28 | in_api(layout.revision, api) << 16;
}

// The simulator's row for our headers must equal them. The product must then agree with the
// simulator on each version that it may use, and leave room for all that the driver reads.
template <typename Struct>
void check_struct(const layouts::Layout& layout, uint32_t version_in_headers) {
  EXPECT_EQ(version_from(layout, kHeaderVersion), version_in_headers);
  if (in_api(layout.size) > 0) {
    EXPECT_EQ(in_api(layout.size), sizeof(Struct));
  }
  for (const ApiVersion api : kApiVersions) {
    if (api > kHeaderVersion) break;
    EXPECT_EQ(nvenc::Padded<Struct>(api).version, version_from(layout, api));
    EXPECT_GE(sizeof(nvenc::Padded<Struct>), in_api(layout.size, api));
  }
}

// Returns the word of bit fields of a struct that has nothing but what `set` writes.
template <typename Struct>
uint32_t flags_after(const layouts::Layout& layout, void (*set)(Struct&)) {
  Struct value;
  std::memset(&value, 0, sizeof(value));
  set(value);
  uint32_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&value) + in_api(layout.flags), sizeof(word));
  return word;
}

// Subtracting one from an empty bit field fills it.
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a type.
#define GST_GPU_BITS(Struct, layout, member) \
  flags_after<Struct>(layouts::layout, [](Struct& value) { value.member -= 1; })
// NOLINTEND(bugprone-macro-parentheses)

TEST(NvencHeaders, HaveTheRevisionsAndSizesOfBothTables) {
#define GST_GPU_CHECK(Struct, layout)                    \
  {                                                      \
    SCOPED_TRACE(#Struct);                               \
    check_struct<Struct>(layouts::layout, Struct##_VER); \
  }
  GST_GPU_CHECK(NV_ENCODE_API_FUNCTION_LIST, kFunctionList)
  GST_GPU_CHECK(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS, kFirstRevision)
  GST_GPU_CHECK(NV_ENC_CAPS_PARAM, kFirstRevision)
  GST_GPU_CHECK(NV_ENC_CREATE_BITSTREAM_BUFFER, kFirstRevision)
  GST_GPU_CHECK(NV_ENC_FENCE_POINT_D3D12, kFirstRevision)
  GST_GPU_CHECK(NV_ENC_INPUT_RESOURCE_D3D12, kFirstRevision)
  GST_GPU_CHECK(NV_ENC_OUTPUT_RESOURCE_D3D12, kFirstRevision)
  GST_GPU_CHECK(NV_ENC_MAP_INPUT_RESOURCE, kMap)
  GST_GPU_CHECK(NV_ENC_PRESET_CONFIG, kPreset)
  GST_GPU_CHECK(NV_ENC_CONFIG, kConfig)
  GST_GPU_CHECK(NV_ENC_INITIALIZE_PARAMS, kInitialize)
  GST_GPU_CHECK(NV_ENC_RECONFIGURE_PARAMS, kReconfigure)
  GST_GPU_CHECK(NV_ENC_REGISTER_RESOURCE, kRegister)
  GST_GPU_CHECK(NV_ENC_PIC_PARAMS, kPicture)
  GST_GPU_CHECK(NV_ENC_LOCK_BITSTREAM, kLock)
#undef GST_GPU_CHECK
  EXPECT_EQ(version_from(layouts::kCreateInput, kHeaderVersion), NV_ENC_CREATE_INPUT_BUFFER_VER);
  EXPECT_EQ(nvenc::api_version_word(kHeaderVersion), NVENCAPI_VERSION);
  EXPECT_EQ(in_api(layouts::kCapabilities), NV_ENC_CAPS_EXPOSED_COUNT);
  EXPECT_EQ(in_api(layouts::kH264.size), sizeof(NV_ENC_CONFIG_H264));
  EXPECT_EQ(in_api(layouts::kH265.size), sizeof(NV_ENC_CONFIG_HEVC));
  EXPECT_EQ(in_api(layouts::kAv1.size), sizeof(NV_ENC_CONFIG_AV1));
}

// Both sides rely on this. The members are the last of their structs that either side uses.
TEST(NvencHeaders, KeepTheMembersThatWeUseInPlace) {
  EXPECT_EQ(offsetof(NV_ENCODE_API_FUNCTION_LIST, nvEncGetEncodePresetConfigEx), 320U);
  EXPECT_EQ(offsetof(NV_ENC_PRESET_CONFIG, presetCfg), 8U);
  EXPECT_EQ(offsetof(NV_ENC_RECONFIGURE_PARAMS, reInitEncodeParams), 8U);
  EXPECT_EQ(offsetof(NV_ENC_INITIALIZE_PARAMS, encodeConfig), 88U);
  EXPECT_EQ(offsetof(NV_ENC_INITIALIZE_PARAMS, bufferFormat), 140U);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG, encodeCodecConfig), 168U);
  EXPECT_EQ(offsetof(NV_ENC_RC_PARAMS, multiPass), 100U);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_H264, numRefL1), 208U);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_HEVC, numRefL1), 188U);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_AV1, numBwdRefs), 108U);
  EXPECT_EQ(offsetof(NV_ENC_REGISTER_RESOURCE, pInputFencePoint), 48U);
  EXPECT_EQ(offsetof(NV_ENC_PIC_PARAMS, qpDeltaMapSize), 1720U);
  EXPECT_EQ(offsetof(NV_ENC_LOCK_BITSTREAM, frameAvgQP), 72U);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_H264, kH264, singleSliceIntraRefresh), 1U << 20);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_HEVC, kH265, outputRecoveryPointSEI), 1U << 18);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_AV1, kAv1, enableBitstreamPadding), 1U << 9);
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)
  EXPECT_EQ(offsetof(NV_ENC_INITIALIZE_PARAMS, outputStatsLevel), 148U);
  EXPECT_EQ(offsetof(NV_ENC_LOCK_BITSTREAM, outputStatsPtr), 120U);
  EXPECT_EQ(sizeof(NV_ENC_OUTPUT_STATS_BLOCK), 64U);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_INITIALIZE_PARAMS, kInitialize, splitEncodeMode), 15U << 5);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_INITIALIZE_PARAMS, kInitialize, enableOutputStats), 1U << 11);
#endif
}

TEST(NvencHeaders, ReserveWhatTheSimulatorRefuses) {
  EXPECT_EQ(offsetof(NV_ENC_CONFIG, reserved), in_api(layouts::kConfig.reserved));
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_H264, reserved1), in_api(layouts::kH264.reserved));
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_HEVC, reserved1), in_api(layouts::kH265.reserved));
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_AV1, reserved1), in_api(layouts::kAv1.reserved));
  EXPECT_EQ(offsetof(NV_ENC_REGISTER_RESOURCE, reserved1), in_api(layouts::kRegister.reserved));
  EXPECT_EQ(offsetof(NV_ENC_PIC_PARAMS, reserved3), in_api(layouts::kPicture.reserved));
  EXPECT_EQ(offsetof(NV_ENC_LOCK_BITSTREAM, reserved1), in_api(layouts::kLock.reserved));
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_RECONFIGURE_PARAMS, kReconfigure, forceIDR), 2U);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_INITIALIZE_PARAMS, kInitialize, reservedBitFields),
            in_api(layouts::kInitialize.reserved_flags));
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_H264, kH264, reservedBitFields),
            in_api(layouts::kH264.reserved_flags));
  uint32_t h265 = GST_GPU_BITS(NV_ENC_CONFIG_HEVC, kH265, reserved);
  uint32_t av1 = GST_GPU_BITS(NV_ENC_CONFIG_AV1, kAv1, reserved);
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 2)
  h265 |= GST_GPU_BITS(NV_ENC_CONFIG_HEVC, kH265, reserved3);
  av1 |= GST_GPU_BITS(NV_ENC_CONFIG_AV1, kAv1, reserved4);
  EXPECT_EQ(offsetof(NV_ENC_INITIALIZE_PARAMS, reserved1), in_api(layouts::kInitialize.reserved));
#else
  EXPECT_EQ(offsetof(NV_ENC_INITIALIZE_PARAMS, reserved), in_api(layouts::kInitialize.reserved));
#endif
  EXPECT_EQ(h265, in_api(layouts::kH265.reserved_flags));
  EXPECT_EQ(av1, in_api(layouts::kAv1.reserved_flags));
}

TEST(NvencHeaders, HaveTheBitDepthWhereBothSidesPutIt) {
  NV_ENC_CONFIG_HEVC h265{};
  NV_ENC_CONFIG_AV1 av1{};
  nvenc::set_bit_depth(h265, 10, kHeaderVersion);
  nvenc::set_bit_depth(av1, 10, kHeaderVersion);
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 2)
  EXPECT_EQ(h265.outputBitDepth, NV_ENC_BIT_DEPTH_10);
  EXPECT_EQ(av1.inputBitDepth, NV_ENC_BIT_DEPTH_10);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_H264, outputBitDepth), layouts::kOutputDepth[0]);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_HEVC, outputBitDepth), layouts::kOutputDepth[1]);
  EXPECT_EQ(offsetof(NV_ENC_CONFIG_AV1, outputBitDepth), layouts::kOutputDepth[2]);
#else
  EXPECT_EQ(h265.pixelBitDepthMinus8, 2U);
  EXPECT_EQ(av1.pixelBitDepthMinus8, 2U);
  EXPECT_EQ(av1.inputPixelBitDepthMinus8, 2U);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_HEVC, kH265, pixelBitDepthMinus8),
            7U << layouts::kH265DepthBit);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_AV1, kAv1, pixelBitDepthMinus8),
            7U << layouts::kAv1DepthBit);
  EXPECT_EQ(GST_GPU_BITS(NV_ENC_CONFIG_AV1, kAv1, inputPixelBitDepthMinus8),
            7U << layouts::kAv1InputDepthBit);
#endif
}

#undef GST_GPU_BITS

}  // namespace
}  // namespace gstgpu::test
