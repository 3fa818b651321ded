#include "parameters.h"

#include <algorithm>
#include <tuple>

#include "capabilities.h"

namespace gstgpu::nvenc {
namespace {

using encoder::Plan;
using encoder::RateControl;
using encoder::Settings;
using encoder::Tune;

const GUID& preset_of(const Settings& settings) {
  static const GUID* const kPresets[] = {&NV_ENC_PRESET_P1_GUID, &NV_ENC_PRESET_P2_GUID,
                                         &NV_ENC_PRESET_P3_GUID, &NV_ENC_PRESET_P4_GUID,
                                         &NV_ENC_PRESET_P5_GUID, &NV_ENC_PRESET_P6_GUID,
                                         &NV_ENC_PRESET_P7_GUID};
  return *kPresets[settings.preset - 1];
}

NV_ENC_TUNING_INFO tuning_of(const Settings& settings) {
  if (settings.tune == Tune::Lossless) return NV_ENC_TUNING_INFO_LOSSLESS;
  return settings.tune == Tune::LowLatency ? NV_ENC_TUNING_INFO_LOW_LATENCY
                                           : NV_ENC_TUNING_INFO_HIGH_QUALITY;
}

void set_gop(NV_ENC_CONFIG& config, const Settings& settings) {
  config.gopLength = settings.gop_size;
  config.frameIntervalP = settings.gop_size == 1 ? 0 : static_cast<int>(settings.b_frames) + 1;
  if (settings.gop_size == encoder::kInfiniteGop || settings.intra_refresh) {
    // The header allows no B-frames in an infinite GOP, so they get one of 200 days at 60 Hz.
    config.gopLength = settings.b_frames > 0 ? 1U << 30 : NVENC_INFINITE_GOPLENGTH;
  }
}

void set_analysis(NV_ENC_RC_PARAMS& params, const Settings& settings, const Options& options) {
  // Presets may have a lookahead of their own, which would make the reported latency false.
  params.enableLookahead = options.lookahead > 0;
  params.lookaheadDepth = options.lookahead;
  // The lookahead must not add I-frames at scene changes: HLS and DASH expect key frames where
  // gop-size puts them.
  params.disableIadapt = options.lookahead > 0;
  params.zeroReorderDelay = settings.tune == Tune::LowLatency;
  params.enableAQ = options.spatial_aq;
  params.aqStrength = options.aq_strength;
  params.enableTemporalAQ = options.temporal_aq;
  if (options.multipass == Multipass::Off) params.multiPass = NV_ENC_MULTI_PASS_DISABLED;
  if (options.multipass == Multipass::Quarter)
    params.multiPass = NV_ENC_TWO_PASS_QUARTER_RESOLUTION;
  if (options.multipass == Multipass::Full) params.multiPass = NV_ENC_TWO_PASS_FULL_RESOLUTION;
  // Any frame may bring a region of interest, and the mode cannot be switched on then.
  if (settings.tune != Tune::Lossless) params.qpMapMode = NV_ENC_QP_MAP_DELTA;
}

void set_vui(NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui, const Colour& colour) {
  vui.videoSignalTypePresentFlag = 1;
  vui.videoFormat = NV_ENC_VUI_VIDEO_FORMAT_UNSPECIFIED;
  vui.videoFullRangeFlag = colour.full_range;
  vui.colourDescriptionPresentFlag = 1;
  vui.colourPrimaries = static_cast<NV_ENC_VUI_COLOR_PRIMARIES>(colour.primaries);
  vui.transferCharacteristics = static_cast<NV_ENC_VUI_TRANSFER_CHARACTERISTIC>(colour.transfer);
  vui.colourMatrix = static_cast<NV_ENC_VUI_MATRIX_COEFFS>(colour.matrix);
  vui.chromaSampleLocationFlag = colour.chroma_location.has_value();
  vui.chromaSampleLocationTop = vui.chromaSampleLocationBot = colour.chroma_location.value_or(0);
}

// Sets the members that the three codecs' structs name alike.
template <typename CodecConfig>
void set_common(CodecConfig& codec, const Plan& plan, uint32_t gop_length) {
  const Settings& settings = plan.settings;
  codec.idrPeriod = gop_length;
  codec.chromaFormatIDC = static_cast<uint32_t>(plan.sampling.chroma);
  codec.useBFramesAsRef =
      settings.b_pyramid ? NV_ENC_BFRAME_REF_MODE_MIDDLE : NV_ENC_BFRAME_REF_MODE_DISABLED;
  if (settings.intra_refresh) {
    codec.enableIntraRefresh = 1;
    codec.intraRefreshPeriod = settings.gop_size;
    codec.intraRefreshCnt = settings.gop_size - 1;
  }
  set_bit_depth(codec, plan.sampling.depth, api_version());
}

// NVENC writes parameter sets with every IDR, and no delimiters. The Packager then applies the
// repeat-headers and aud properties.
template <typename CodecConfig>
void set_h26x(CodecConfig& codec, const Plan& plan, const Options& options) {
  constexpr uint32_t kSlicesInPicture = 3;
  codec.level = plan.level.value_or(NV_ENC_LEVEL_AUTOSELECT);
  codec.disableSPSPPS = 0;
  codec.repeatSPSPPS = 1;
  codec.outputAUD = 0;
  codec.sliceMode = kSlicesInPicture;
  codec.sliceModeData = plan.settings.slices;
  codec.singleSliceIntraRefresh = options.single_slice_refresh;
  codec.outputRecoveryPointSEI = plan.settings.intra_refresh;
  // Without filler data, still pictures fall far below a constant rate.
  codec.enableFillerDataInsertion = plan.settings.rate.mode == RateControl::Cbr;
}

// With B-frames the DPB size is left to the driver, which knows how many more pictures it needs.
void set_references(NV_ENC_NUM_REF_FRAMES& list_size, uint32_t& dpb_size, const Handle& handle,
                    const Plan& plan) {
  const Settings& settings = plan.settings;
  if (settings.ref_frames == 0) return;
  if (settings.b_frames == 0) dpb_size = settings.ref_frames;
  if (handle.capability(plan.codec, NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES)) {
    list_size = static_cast<NV_ENC_NUM_REF_FRAMES>(settings.ref_frames);
  }
}

void set_h264(NV_ENC_CONFIG_H264& h264, const Handle& handle, const Plan& plan) {
  set_references(h264.numRefL0, h264.maxNumRefFrames, handle, plan);
  set_vui(h264.h264VUIParameters, plan.colour);
  // This signals max_num_reorder_frames. Without it, some decoders output nothing until the DPB is
  // full.
  h264.h264VUIParameters.bitstreamRestrictionFlag = 1;
  h264.enableVFR = plan.variable_frame_rate;
  h264.qpPrimeYZeroTransformBypassFlag = plan.settings.tune == Tune::Lossless;

  // A preset does not depend on the profile, so it may enable tools that the profile lacks.
  const bool baseline =
      plan.profile == Profile::H264Baseline || plan.profile == Profile::H264ConstrainedBaseline;
  if (baseline) h264.entropyCodingMode = NV_ENC_H264_ENTROPY_CODING_MODE_CAVLC;
  if (baseline || plan.profile == Profile::H264Main) {
    h264.adaptiveTransformMode = NV_ENC_H264_ADAPTIVE_TRANSFORM_DISABLE;
  }
}

void set_h265(NV_ENC_CONFIG_HEVC& h265, const Handle& handle, const Plan& plan) {
  set_references(h265.numRefL0, h265.maxNumRefFramesInDPB, handle, plan);
  set_vui(h265.hevcVUIParameters, plan.colour);
  h265.tier = plan.high_tier ? NV_ENC_TIER_HEVC_HIGH : NV_ENC_TIER_HEVC_MAIN;
}

void set_av1(NV_ENC_CONFIG_AV1& av1, const Handle& handle, const Plan& plan) {
  // AV1 always has eight DPB slots.
  uint32_t unused = 0;
  set_references(av1.numFwdRefs, unused, handle, plan);
  av1.level = plan.level.value_or(NV_ENC_LEVEL_AV1_AUTOSELECT);
  av1.tier = plan.high_tier ? NV_ENC_TIER_AV1_1 : NV_ENC_TIER_AV1_0;
  av1.outputAnnexBFormat = 0;
  av1.disableSeqHdr = 0;
  av1.repeatSeqHdr = 1;
  av1.enableBitstreamPadding = plan.settings.rate.mode == RateControl::Cbr;
  if (plan.settings.slices > 1) av1.numTileRows = plan.settings.slices;
  const Colour& colour = plan.colour;
  av1.colorPrimaries = static_cast<NV_ENC_VUI_COLOR_PRIMARIES>(colour.primaries);
  av1.transferCharacteristics = static_cast<NV_ENC_VUI_TRANSFER_CHARACTERISTIC>(colour.transfer);
  av1.matrixCoefficients = static_cast<NV_ENC_VUI_MATRIX_COEFFS>(colour.matrix);
  av1.colorRange = colour.full_range;
  av1.chromaSamplePosition = colour.av1_chroma_position();
}

// Returns darWidth and darHeight: a ratio for H.264 and H.265, but the render size in pixels for
// AV1.
std::pair<uint32_t, uint32_t> display_aspect(const Plan& plan) {
  if (plan.codec == Codec::Av1) {
    const Size size = av1_render_size(plan.size, plan.pixel_aspect);
    return {size.width, size.height};
  }
  const Ratio shape = reduced(int64_t{plan.size.width} * plan.pixel_aspect.numerator,
                              int64_t{plan.size.height} * plan.pixel_aspect.denominator, 1 << 20);
  return {shape.numerator, shape.denominator};
}

}  // namespace

NV_ENC_BUFFER_FORMAT buffer_format_of(Sampling sampling) {
  const bool deep = sampling.depth > 8;
#if GST_GPU_NVENC_HEADERS_AT_LEAST(13, 0)
  if (sampling.chroma == Chroma::C422) {
    return deep ? NV_ENC_BUFFER_FORMAT_P210 : NV_ENC_BUFFER_FORMAT_NV16;
  }
#endif
  if (sampling.chroma == Chroma::C444) {
    return deep ? NV_ENC_BUFFER_FORMAT_YUV444_10BIT : NV_ENC_BUFFER_FORMAT_YUV444;
  }
  return deep ? NV_ENC_BUFFER_FORMAT_YUV420_10BIT : NV_ENC_BUFFER_FORMAT_NV12;
}

void set_rate(NV_ENC_RC_PARAMS& params, Codec codec, const encoder::Rate& rate,
              encoder::Warnings& warnings) {
  const auto for_all_types = [&](unsigned qp) {
    const uint32_t scaled = qp * encoder::qp_scale_of(codec);
    return NV_ENC_QP{scaled, scaled, scaled};
  };
  params.rateControlMode =
      rate.mode == RateControl::Cbr ? NV_ENC_PARAMS_RC_CBR : NV_ENC_PARAMS_RC_VBR;
  params.averageBitRate = rate.bitrate * 1000;
  params.maxBitRate = rate.max_bitrate * 1000;
  params.vbvBufferSize = rate.vbv_size * 1000;
  params.enableMinQP = rate.qp_min > 0;
  params.enableMaxQP = rate.qp_max < encoder::kMaxQp;
  params.minQP = params.enableMinQP ? for_all_types(rate.qp_min) : NV_ENC_QP{};
  params.maxQP = params.enableMaxQP ? for_all_types(rate.qp_max) : NV_ENC_QP{};
  if (rate.mode == RateControl::ConstantQp) {
    params.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
    params.constQP = for_all_types(rate.quality);
  } else if (rate.mode == RateControl::ConstantQuality) {
    if (rate.quality == 0)
      encoder::warn_of_change(warnings, "quality", "0", "1", "NVENC's cq has no 0");
    // The target is in 8.8 fixed point, and for AV1 its scale ends at 63.
    const unsigned max_quality = codec == Codec::Av1 ? 63 : encoder::kMaxQp;
    const unsigned target = std::max(rate.quality, 1U) * 256 * max_quality / encoder::kMaxQp;
    params.targetQuality = target >> 8;
    params.targetQualityLSB = target & 0xFF;
  }
}

NV_ENC_CONFIG make_config(const Handle& handle, const Plan& plan, const Options& options) {
  auto preset = versioned<NV_ENC_PRESET_CONFIG>();
  preset.presetCfg.version = struct_version<NV_ENC_CONFIG>(api_version());
  handle.check(api().nvEncGetEncodePresetConfigEx(handle.get(), guid_of(plan.codec),
                                                  preset_of(plan.settings),
                                                  tuning_of(plan.settings), &preset),
               "give the preset's settings");
  NV_ENC_CONFIG config = preset.presetCfg;
  config.version = struct_version<NV_ENC_CONFIG>(api_version());
  // Lossless 4:2:0 H.264 gets the high 4:4:4 profile by itself, and may fail when asked for it.
  const bool implied = plan.profile == Profile::H264High444 && plan.sampling.chroma != Chroma::C444;
  config.profileGUID = implied ? NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID : *guid_of(plan.profile);
  config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
  set_gop(config, plan.settings);
  set_analysis(config.rcParams, plan.settings, options);

  NV_ENC_CODEC_CONFIG& codec = config.encodeCodecConfig;
  if (plan.codec == Codec::H264) {
    set_common(codec.h264Config, plan, config.gopLength);
    set_h26x(codec.h264Config, plan, options);
    set_h264(codec.h264Config, handle, plan);
  } else if (plan.codec == Codec::H265) {
    set_common(codec.hevcConfig, plan, config.gopLength);
    set_h26x(codec.hevcConfig, plan, options);
    set_h265(codec.hevcConfig, handle, plan);
  } else {
    set_common(codec.av1Config, plan, config.gopLength);
    set_av1(codec.av1Config, handle, plan);
  }
  return config;
}

Padded<NV_ENC_INITIALIZE_PARAMS> make_initialize_params(const Plan& plan,
                                                        [[maybe_unused]] const Options& options,
                                                        NV_ENC_CONFIG& config) {
  auto params = versioned<NV_ENC_INITIALIZE_PARAMS>();
  params.encodeGUID = guid_of(plan.codec);
  params.presetGUID = preset_of(plan.settings);
  params.tuningInfo = tuning_of(plan.settings);
  params.encodeWidth = plan.size.width;
  params.encodeHeight = plan.size.height;
  std::tie(params.darWidth, params.darHeight) = display_aspect(plan);
  params.frameRateNum = plan.frame_rate.numerator;
  params.frameRateDen = plan.frame_rate.denominator;
  params.enablePTD = 1;
  params.encodeConfig = &config;
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)
  // In API 12.0, these bits mean other things.
  if (plan.codec != Codec::H264 && api_version() >= ApiVersion::V12_1)
    params.splitEncodeMode = static_cast<uint32_t>(options.split_frame);
  if (plan.settings.statistics != 0) {
    params.enableOutputStats = 1;
    params.outputStatsLevel = NV_ENC_OUTPUT_STATS_BLOCK_LEVEL;
  }
#endif
  return params;
}

}  // namespace gstgpu::nvenc
