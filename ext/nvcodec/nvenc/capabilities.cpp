#include "capabilities.h"

#include "level.h"

namespace gstgpu::nvenc {
namespace {

using encoder::CodecCapabilities;
using encoder::RateControl;

constexpr Codec kCodecs[] = {Codec::H264, Codec::H265, Codec::Av1};

bool contains_guid(const std::vector<GUID>& guids, const GUID& wanted) {
  return std::ranges::any_of(guids, [&](const GUID& guid) { return same(guid, wanted); });
}

// Calls one of the API's pairs of functions that count and then list GUIDs.
template <typename Count, typename List, typename... Key>
std::vector<GUID> list_guids(const Handle& handle, Count count_them, List list_them, Key... key) {
  uint32_t count = 0;
  handle.check(count_them(handle.get(), key..., &count), "count its codecs or profiles");
  std::vector<GUID> guids(count);
  handle.check(list_them(handle.get(), key..., guids.data(), count, &count),
               "list its codecs or profiles");
  guids.resize(count);
  return guids;
}

// Returns the size of a macroblock, of NVENC's CTB, or of a superblock.
int block_size_of(Codec codec) {
  if (codec == Codec::H264) return 16;
  return codec == Codec::H265 ? 32 : 64;
}

encoder::EnumSet<Profile> profiles_of(const Handle& handle, Codec codec, int max_depth) {
  const auto listed = list_guids(handle, api().nvEncGetEncodeProfileGUIDCount,
                                 api().nvEncGetEncodeProfileGUIDs, guid_of(codec));
  const bool has_444 = handle.capability(codec, NV_ENC_CAPS_SUPPORT_YUV444_ENCODE) != 0;
#if GST_GPU_NVENC_HEADERS_AT_LEAST(13, 0)
  const bool has_422 = api_version() >= ApiVersion::V13_0 &&
                       handle.capability(codec, NV_ENC_CAPS_SUPPORT_YUV422_ENCODE) != 0;
#else
  const bool has_422 = false;
#endif
  encoder::EnumSet<Profile> profiles;
  for (const ProfileInfo& profile : all_profiles()) {
    const GUID* guid = guid_of(profile.profile);
    const bool has_chroma =
        profile.chroma == Chroma::C420 || (profile.chroma == Chroma::C422 ? has_422 : has_444);
    if (profile.codec == codec && guid && contains_guid(listed, *guid) && has_chroma &&
        profile.min_depth <= max_depth) {
      profiles.add(profile.profile);
    }
  }
  return profiles;
}

CodecCapabilities codec_capabilities(const Handle& handle, Codec codec) {
  const auto value = [&](NV_ENC_CAPS which) { return handle.capability(codec, which); };
  CodecCapabilities found;
  found.codec = codec;
  const bool can_ask_for_depth = codec != Codec::H264 || api_version() >= ApiVersion::V13_0;
  found.max_depth = can_ask_for_depth && value(NV_ENC_CAPS_SUPPORT_10BIT_ENCODE) ? 10 : 8;
  found.profiles = profiles_of(handle, codec, found.max_depth);
  found.min_size = {std::max(value(NV_ENC_CAPS_WIDTH_MIN), 1),
                    std::max(value(NV_ENC_CAPS_HEIGHT_MIN), 1)};
  found.max_size = {value(NV_ENC_CAPS_WIDTH_MAX), value(NV_ENC_CAPS_HEIGHT_MAX)};
  found.max_level = value(NV_ENC_CAPS_LEVEL_MAX);
  found.usable_bitrate_fraction = usable_bitrate_fraction(codec);
  found.keeps_level = true;

  // The mask is the OR of the modes' values, so constant QP, whose value is 0, has no bit.
  const int modes = value(NV_ENC_CAPS_SUPPORTED_RATECONTROL_MODES);
  found.rate_controls.add(RateControl::ConstantQp);
  if ((modes & NV_ENC_PARAMS_RC_CBR) != 0) found.rate_controls.add(RateControl::Cbr);
  if ((modes & NV_ENC_PARAMS_RC_VBR) != 0) {
    found.rate_controls.add(RateControl::Vbr);
    found.rate_controls.add(RateControl::ConstantQuality);
  }

  // Newer drivers report more for AV1, which only a hierarchical mode can use.
  found.max_b_frames = std::min(value(NV_ENC_CAPS_NUM_MAX_BFRAMES), 7);
  found.pyramid_levels =
      (value(NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE) & NV_ENC_BFRAME_REF_MODE_MIDDLE) != 0 ? 1 : 0;
  if (value(NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES)) {
    found.max_ref_frames = codec == Codec::H264 ? 7 : codec == Codec::H265 ? 6 : 4;
  }
  found.block_size = block_size_of(codec);
  found.lossless = value(NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE) != 0;
  found.intra_refresh = value(NV_ENC_CAPS_SUPPORT_INTRA_REFRESH) != 0;
  found.vbv_size = value(NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE) != 0;
  found.qp_maps = true;
  found.engines = value(NV_ENC_CAPS_NUM_ENCODER_ENGINES);
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)
  if (api_version() >= ApiVersion::V12_1 && value(NV_ENC_CAPS_OUTPUT_BLOCK_STATS)) {
    found.statistics = encoder::kQpMap | encoder::kBitsMap;
    if (api_version() >= ApiVersion::V13_0) found.statistics |= encoder::kSatdMap;
  }
#endif
  return found;
}

}  // namespace

const GUID* guid_of(Profile profile) {
  switch (profile) {
    // NVENC's Baseline streams use no tool that Constrained Baseline lacks.
    case Profile::H264ConstrainedBaseline:
    case Profile::H264Baseline: return &NV_ENC_H264_PROFILE_BASELINE_GUID;
    case Profile::H264Main: return &NV_ENC_H264_PROFILE_MAIN_GUID;
    case Profile::H264High: return &NV_ENC_H264_PROFILE_HIGH_GUID;
    case Profile::H264ProgressiveHigh: return &NV_ENC_H264_PROFILE_PROGRESSIVE_HIGH_GUID;
    case Profile::H264ConstrainedHigh: return &NV_ENC_H264_PROFILE_CONSTRAINED_HIGH_GUID;
#if GST_GPU_NVENC_HEADERS_AT_LEAST(13, 0)
    case Profile::H264High10: return &NV_ENC_H264_PROFILE_HIGH_10_GUID;
    case Profile::H264High422: return &NV_ENC_H264_PROFILE_HIGH_422_GUID;
#endif
    case Profile::H264High444: return &NV_ENC_H264_PROFILE_HIGH_444_GUID;
    case Profile::H265Main: return &NV_ENC_HEVC_PROFILE_MAIN_GUID;
    case Profile::H265Main10: return &NV_ENC_HEVC_PROFILE_MAIN10_GUID;
    case Profile::H265Main422_10:
    case Profile::H265Main444:
    case Profile::H265Main444_10: return &NV_ENC_HEVC_PROFILE_FREXT_GUID;
    case Profile::Av1Main: return &NV_ENC_AV1_PROFILE_MAIN_GUID;
    default: return nullptr;
  }
}

std::vector<CodecCapabilities> capabilities_of(const Handle& handle) {
  const auto listed = list_guids(handle, api().nvEncGetEncodeGUIDCount, api().nvEncGetEncodeGUIDs);
  std::vector<CodecCapabilities> found;
  for (const Codec codec : kCodecs) {
    if (contains_guid(listed, guid_of(codec))) found.push_back(codec_capabilities(handle, codec));
  }
  return found;
}

std::vector<CodecCapabilities> every_capability() {
  std::vector<CodecCapabilities> all;
  for (const Codec codec : kCodecs) {
    CodecCapabilities& any = all.emplace_back();
    any.codec = codec;
    any.max_depth = 10;
    any.min_size = {16, 16};
    any.max_size = {8192, 8192};
    for (const ProfileInfo& profile : all_profiles()) {
      if (profile.codec == codec && guid_of(profile.profile)) any.profiles.add(profile.profile);
    }
  }
  return all;
}

}  // namespace gstgpu::nvenc
