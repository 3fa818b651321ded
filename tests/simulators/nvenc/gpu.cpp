#include "gpu.h"

#include <algorithm>
#include <utility>

namespace nvenc_simulator {

const Model& model_named(const std::string& name) {
  constexpr int kUnlimited = 1000;
  // The drivers are 535 for the GTX 1060, 550 for the T4, and 570 or later for the others.
  static constexpr Model kModels[] = {{"full", Generation::Blackwell, 2, 0xD0, kUnlimited},
                                      {"gtx1060", Generation::Pascal, 1, 0xC1, 5},
                                      {"t4", Generation::Turing, 1, 0xC2, kUnlimited},
                                      {"rtx4070", Generation::Ada, 1, 0xD0, 8}};
  const auto* found = std::ranges::find(kModels, name, &Model::name);
  assert_rule(found != std::end(kModels), "the model is full, gtx1060, t4 or rtx4070");
  return *found;
}

bool Gpu::has_newest_formats() const {
  return is_at_least(Generation::Blackwell) && version.ordered() >= 0xD0;
}

std::vector<GUID> Gpu::codecs() const {
  if (!is_at_least(Generation::Ada)) return {NV_ENC_CODEC_H264_GUID, NV_ENC_CODEC_HEVC_GUID};
  return {NV_ENC_CODEC_H264_GUID, NV_ENC_CODEC_HEVC_GUID, NV_ENC_CODEC_AV1_GUID};
}

Codec Gpu::codec_of(const GUID& guid) const {
  const std::vector<GUID> all = codecs();
  const auto found = std::ranges::find_if(all, [&](const GUID& one) { return same(one, guid); });
  // Clients may ask in order to find out, so this is not logged as a mistake.
  if (found == all.end()) throw Refusal{NV_ENC_ERR_UNSUPPORTED_PARAM, "the GPU lacks this codec"};
  return static_cast<Codec>(found - all.begin());
}

std::vector<GUID> Gpu::profiles(Codec codec) const {
  const GUID& any = NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID;
  if (codec == Codec::Av1) return {any, NV_ENC_AV1_PROFILE_MAIN_GUID};
  // A profile may be listed although the capabilities rule it out.
  if (codec == Codec::H265) {
    return {any, NV_ENC_HEVC_PROFILE_MAIN_GUID, NV_ENC_HEVC_PROFILE_MAIN10_GUID,
            NV_ENC_HEVC_PROFILE_FREXT_GUID};
  }
  std::vector all = {any, NV_ENC_H264_PROFILE_BASELINE_GUID, NV_ENC_H264_PROFILE_MAIN_GUID,
                     NV_ENC_H264_PROFILE_HIGH_GUID, NV_ENC_H264_PROFILE_HIGH_444_GUID};
#if NVENCAPI_MAJOR_VERSION >= 13
  if (version.ordered() >= 0xD0)
    all.insert(all.end(), {NV_ENC_H264_PROFILE_HIGH_10_GUID, NV_ENC_H264_PROFILE_HIGH_422_GUID});
#endif
  return all;
}

std::vector<NV_ENC_BUFFER_FORMAT> Gpu::input_formats(Codec codec) const {
  std::vector formats = {NV_ENC_BUFFER_FORMAT_NV12, NV_ENC_BUFFER_FORMAT_YV12,
                         NV_ENC_BUFFER_FORMAT_IYUV};
  const bool deep = codec != Codec::H264 || has_newest_formats();
  if (deep) formats.push_back(NV_ENC_BUFFER_FORMAT_YUV420_10BIT);
  if (codec == Codec::Av1) return formats;
  formats.push_back(NV_ENC_BUFFER_FORMAT_YUV444);
  if (deep) formats.push_back(NV_ENC_BUFFER_FORMAT_YUV444_10BIT);
#if NVENCAPI_MAJOR_VERSION >= 13
  if (has_newest_formats())
    formats.insert(formats.end(), {NV_ENC_BUFFER_FORMAT_NV16, NV_ENC_BUFFER_FORMAT_P210});
#endif
  return formats;
}

// The values are those of NVIDIA's support matrix and guide, and those that real drivers report on
// GPUs of each generation.
int Gpu::capability(Codec codec, NV_ENC_CAPS which) const {
  require(std::cmp_less(static_cast<int>(which), version.of(layouts::kCapabilities)),
          "this API version has no such capability");
  const auto by_codec = [&](int h264, int h265, int av1) {
    return codec == Codec::H264 ? h264 : codec == Codec::H265 ? h265 : av1;
  };
  const bool is_pascal = model.generation == Generation::Pascal;
  const bool blackwell = is_at_least(Generation::Blackwell);
  switch (which) {
    case NV_ENC_CAPS_WIDTH_MIN: return is_pascal ? by_codec(33, 65, 0) : by_codec(145, 129, 192);
    case NV_ENC_CAPS_HEIGHT_MIN: return by_codec(is_pascal ? 17 : 49, 33, 128);
    case NV_ENC_CAPS_WIDTH_MAX:
    case NV_ENC_CAPS_HEIGHT_MAX: return by_codec(4096, 8192, 8192);
    case NV_ENC_CAPS_MB_NUM_MAX: return by_codec(65536, 262144, 262144);
    case NV_ENC_CAPS_LEVEL_MIN: return by_codec(10, 30, 0);
    case NV_ENC_CAPS_LEVEL_MAX: return by_codec(62, 186, 23);
    case NV_ENC_CAPS_NUM_MAX_BFRAMES: return by_codec(4, is_pascal ? 0 : 5, blackwell ? 31 : 7);
    // The upper bits stand for modes that the headers no longer have.
    case NV_ENC_CAPS_SUPPORTED_RATECONTROL_MODES: return by_codec(63, 63, 3);
    case NV_ENC_CAPS_NUM_ENCODER_ENGINES: return model.engines;
    case NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE: return is_pascal ? by_codec(2, 0, 0) : 3;
    case NV_ENC_CAPS_SUPPORT_CABAC:
    case NV_ENC_CAPS_SUPPORT_ADAPTIVE_TRANSFORM:
    case NV_ENC_CAPS_SUPPORT_DYNAMIC_SLICE_MODE:
    case NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE:
    case NV_ENC_CAPS_SUPPORT_INTRA_REFRESH:
    case NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE:
    case NV_ENC_CAPS_SUPPORT_LOOKAHEAD: return 1;
    case NV_ENC_CAPS_SINGLE_SLICE_INTRA_REFRESH: return single_slice_refresh;
    case NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ: return !is_pascal || codec == Codec::H264;
    case NV_ENC_CAPS_SUPPORT_10BIT_ENCODE: return blackwell || codec != Codec::H264;
    case NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES: return !is_pascal;
    case NV_ENC_CAPS_SUPPORT_YUV444_ENCODE:
    case NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE: return codec != Codec::Av1;
#if GST_GPU_HEADERS_HAVE_12_1
    case NV_ENC_CAPS_OUTPUT_BLOCK_STATS: return is_at_least(Generation::Ada);
#endif
#if NVENCAPI_MAJOR_VERSION >= 13
    case NV_ENC_CAPS_SUPPORT_YUV422_ENCODE: return blackwell && codec != Codec::Av1;
#endif
    default: return 0;
  }
}

std::vector<GUID> preset_guids() {
  return {NV_ENC_PRESET_P1_GUID, NV_ENC_PRESET_P2_GUID, NV_ENC_PRESET_P3_GUID,
          NV_ENC_PRESET_P4_GUID, NV_ENC_PRESET_P5_GUID, NV_ENC_PRESET_P6_GUID,
          NV_ENC_PRESET_P7_GUID};
}

int preset_number(const GUID& guid) {
  const std::vector<GUID> all = preset_guids();
  const auto found = std::ranges::find_if(all, [&](const GUID& one) { return same(one, guid); });
  require(found != all.end(), "there is no such preset");
  return static_cast<int>(found - all.begin()) + 1;
}

// The presets turn on B-frames and a lookahead, to catch a client that does not override them.
NV_ENC_CONFIG Gpu::preset(Codec codec, const GUID& preset, NV_ENC_TUNING_INFO tuning) const {
  require(tuning > NV_ENC_TUNING_INFO_UNDEFINED && tuning < NV_ENC_TUNING_INFO_COUNT,
          "tuningInfo is invalid");
  const int number = preset_number(preset);
  const bool low_latency =
      tuning == NV_ENC_TUNING_INFO_LOW_LATENCY || tuning == NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
  NV_ENC_CONFIG config{};
  config.profileGUID = NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID;
  config.gopLength = low_latency ? NVENC_INFINITE_GOPLENGTH : 250;
  const bool b_frames =
      !low_latency && number >= 3 && capability(codec, NV_ENC_CAPS_NUM_MAX_BFRAMES) > 0;
  config.frameIntervalP = b_frames ? 4 : 1;
  config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
  NV_ENC_RC_PARAMS& rate = config.rcParams;
  rate.rateControlMode = low_latency ? NV_ENC_PARAMS_RC_CBR : NV_ENC_PARAMS_RC_VBR;
  rate.constQP = {28, 31, 25};
  if (low_latency) rate.multiPass = NV_ENC_TWO_PASS_QUARTER_RESOLUTION;
  if (tuning == NV_ENC_TUNING_INFO_LOSSLESS) {
    rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
    rate.constQP = {};
  } else if (!low_latency && number >= 6) {
    rate.enableLookahead = 1;
    rate.lookaheadDepth = 16;
  }
  NV_ENC_CODEC_CONFIG& own = config.encodeCodecConfig;
  if (codec == Codec::H264) own.h264Config.chromaFormatIDC = 1;
  if (codec == Codec::H265) own.hevcConfig.chromaFormatIDC = 1;
  if (codec == Codec::Av1) {
    own.av1Config.chromaFormatIDC = 1;
    own.av1Config.level = NV_ENC_LEVEL_AV1_AUTOSELECT;
  }
  return config;
}

}  // namespace nvenc_simulator
