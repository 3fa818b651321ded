// Lets code that is compiled with one nvEncodeAPI.h talk to drivers with an older API. This header
// needs no GStreamer.
//
// From API 12.0 to 13.0, the members that we use keep their offsets. Three things differ: the
// structs' revisions, the sizes of three structs, and the place of the bit depth.
#pragma once

#if GST_GPU_HAVE_D3D && !defined(_WIN32)
// Both headers would define GUID.
#include <wsl/winadapter.h>
#define GUID_DEFINED
#endif
#include <ffnvcodec/nvEncodeAPI.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define GST_GPU_NVENC_HEADERS_AT_LEAST(major, minor) \
  (NVENCAPI_MAJOR_VERSION * 16 + NVENCAPI_MINOR_VERSION >= (major) * 16 + (minor))

namespace gstgpu::nvenc {

// The values are major << 4 | minor, as NvEncodeAPIGetMaxSupportedVersion() reports them.
enum class ApiVersion : uint32_t { V12_0 = 0xC0, V12_1 = 0xC1, V12_2 = 0xC2, V13_0 = 0xD0 };

inline constexpr ApiVersion kHeaderVersion{NVENCAPI_MAJOR_VERSION << 4 | NVENCAPI_MINOR_VERSION};
// Headers that are newer than this file may have moved members, so they get only their own API.
inline constexpr ApiVersion kOldestVersion =
    kHeaderVersion > ApiVersion::V13_0 ? kHeaderVersion : ApiVersion::V12_0;

// Returns the version in the layout of NVENCAPI_VERSION.
constexpr uint32_t api_version_word(ApiVersion api) {
  return static_cast<uint32_t>(api) >> 4 | (static_cast<uint32_t>(api) & 15) << 24;
}

// A struct's `version` member as our headers have it, and as APIs 12.0 and 12.1 have it if they
// differ from 12.2 and 13.0. Those two hold only the revision and the flag in the top bit.
struct Revisions {
  uint32_t in_headers;
  uint32_t in_12_0 = in_headers & 0x80FF0000;
  uint32_t in_12_1 = in_12_0;
};

constexpr uint32_t revision(uint32_t number, bool top_bit = false) {
  return number << 16 | (top_bit ? 1U << 31 : 0);
}

// A struct that is missing here does not compile.
template <typename Struct>
constexpr Revisions revisions_of() = delete;

#define GST_GPU_REVISIONS(Struct, ...)                \
  template <>                                         \
  constexpr Revisions revisions_of<Struct>() {        \
    return {Struct##_VER __VA_OPT__(, ) __VA_ARGS__}; \
  }
GST_GPU_REVISIONS(NV_ENCODE_API_FUNCTION_LIST)
GST_GPU_REVISIONS(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS)
GST_GPU_REVISIONS(NV_ENC_CAPS_PARAM)
GST_GPU_REVISIONS(NV_ENC_CREATE_BITSTREAM_BUFFER)
GST_GPU_REVISIONS(NV_ENC_MAP_INPUT_RESOURCE)
GST_GPU_REVISIONS(NV_ENC_FENCE_POINT_D3D12)
GST_GPU_REVISIONS(NV_ENC_INPUT_RESOURCE_D3D12)
GST_GPU_REVISIONS(NV_ENC_OUTPUT_RESOURCE_D3D12)
GST_GPU_REVISIONS(NV_ENC_CONFIG, revision(8, true))
GST_GPU_REVISIONS(NV_ENC_PRESET_CONFIG, revision(4, true))
GST_GPU_REVISIONS(NV_ENC_INITIALIZE_PARAMS, revision(5, true), revision(6, true))
GST_GPU_REVISIONS(NV_ENC_RECONFIGURE_PARAMS, revision(1, true))
GST_GPU_REVISIONS(NV_ENC_REGISTER_RESOURCE, revision(4))
GST_GPU_REVISIONS(NV_ENC_PIC_PARAMS, revision(6, true))
GST_GPU_REVISIONS(NV_ENC_LOCK_BITSTREAM, revision(2), revision(1, true))
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)
GST_GPU_REVISIONS(NV_ENC_OUTPUT_STATS_BLOCK)
#endif
#undef GST_GPU_REVISIONS

// Returns the value of the struct's `version` member.
template <typename Struct>
constexpr uint32_t struct_version(ApiVersion api) {
  constexpr Revisions kRevisions = revisions_of<Struct>();
  constexpr uint32_t kMarker = 7U << 28;
  uint32_t own = kRevisions.in_headers & 0x80FF0000;
  if (api == ApiVersion::V12_0) own = kRevisions.in_12_0;
  if (api == ApiVersion::V12_1) own = kRevisions.in_12_1;
  return own | kMarker | api_version_word(api);
}

// A struct that is all zeros but for its version, with room for any API's form of it. Up to
// API 12.1, NV_ENC_INITIALIZE_PARAMS and NV_ENC_RECONFIGURE_PARAMS are 8 bytes longer than later,
// and in 12.1 so is NV_ENC_LOCK_BITSTREAM. Such a driver reads its flags resetEncoder and forceIDR
// from those bytes.
template <typename Struct>
struct Padded : Struct {
  explicit Padded(ApiVersion api) {
    std::memset(static_cast<Struct*>(this), 0, sizeof(Struct));
    this->version = struct_version<Struct>(api);
  }

  uint64_t spare = 0;
};

// Sets the bit depth of both the input and the stream. Before API 12.2, H.264 has only 8 bits.
template <typename CodecConfig>
void set_bit_depth(CodecConfig& config, int depth, [[maybe_unused]] ApiVersion api) {
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 2)
  if (api >= ApiVersion::V12_2) {
    config.inputBitDepth = config.outputBitDepth = static_cast<NV_ENC_BIT_DEPTH>(depth);
    return;
  }
#endif
  // The older APIs have pixelBitDepthMinus8 and, for AV1, inputPixelBitDepthMinus8 among the bit
  // fields before idrPeriod. Later headers reserve those bits, or give them another meaning.
  if constexpr (!std::is_same_v<CodecConfig, NV_ENC_CONFIG_H264>) {
    constexpr uint32_t kLowestBits =
        std::is_same_v<CodecConfig, NV_ENC_CONFIG_AV1> ? 1U << 12 | 1U << 15 : 1U << 11;
    std::byte* const place =
        reinterpret_cast<std::byte*>(&config) + offsetof(CodecConfig, idrPeriod) - sizeof(uint32_t);
    uint32_t fields = 0;
    std::memcpy(&fields, place, sizeof(fields));
    fields = (fields & ~(7 * kLowestBits)) | (depth - 8) * kLowestBits;
    std::memcpy(place, &fields, sizeof(fields));
  }
}

}  // namespace gstgpu::nvenc
