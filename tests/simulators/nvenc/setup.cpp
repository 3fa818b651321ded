#include "setup.h"

#include <algorithm>

#include "level_limit.h"

namespace nvenc_simulator {
namespace {

template <typename CodecConfig>
void read_common(Setup& setup, const CodecConfig& own, const NV_ENC_CONFIG& config) {
  setup.chroma = static_cast<int>(own.chromaFormatIDC);
  setup.level = own.level;
  setup.idr_period = own.idrPeriod > 0 ? own.idrPeriod : config.gopLength;
  setup.b_pyramid = own.useBFramesAsRef != NV_ENC_BFRAME_REF_MODE_DISABLED;
  if (own.enableIntraRefresh) {
    require(config.gopLength == NVENC_INFINITE_GOPLENGTH && setup.b_frames == 0,
            "intra refresh is ignored with a finite GOP or with B-frames");
    require(own.intraRefreshCnt < own.intraRefreshPeriod, "intraRefreshCnt reaches the period");
    setup.intra_refresh_period = static_cast<int>(own.intraRefreshPeriod);
  }
}

template <typename CodecConfig>
void read_h26x(Setup& setup, const CodecConfig& own) {
  setup.delimiters = own.outputAUD;
  setup.headers = !own.disableSPSPPS;
  setup.repeat_headers = own.repeatSPSPPS;
  setup.references = own.numRefL0;
  setup.filler = own.enableFillerDataInsertion;
  if (own.sliceMode == 3) setup.slices = static_cast<int>(own.sliceModeData);
  require(setup.slices >= 1 && setup.slices * setup.block_columns() <= setup.blocks(),
          "the number of slices does not suit the picture");
}

void read_h264(Setup& setup, const NV_ENC_CONFIG& config) {
  const NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  read_common(setup, h264, config);
  read_h26x(setup, h264);
  setup.vui = h264.h264VUIParameters;
  require(!setup.b_pyramid || h264.maxNumRefFrames == 0 || h264.maxNumRefFrames >= 3,
          "B-frames as references need a DPB of three");
  const auto is = [&](const GUID& profile) { return same(config.profileGUID, profile); };
  const bool any = is(NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID);
  const bool baseline = is(NV_ENC_H264_PROFILE_BASELINE_GUID);
  const bool main = is(NV_ENC_H264_PROFILE_MAIN_GUID);
  const bool high_444 = is(NV_ENC_H264_PROFILE_HIGH_444_GUID);
  setup.profile = baseline ? "baseline" : main ? "main" : "high444";
  setup.lossless = h264.qpPrimeYZeroTransformBypassFlag;

  require(!baseline || (setup.b_frames == 0 &&
                        h264.entropyCodingMode != NV_ENC_H264_ENTROPY_CODING_MODE_CABAC),
          "the baseline profile has neither B-frames nor CABAC");
  require(
      !(baseline || main) || h264.adaptiveTransformMode != NV_ENC_H264_ADAPTIVE_TRANSFORM_ENABLE,
      "the 8x8 transform needs the high profile");
  require(!(baseline || main || is(NV_ENC_H264_PROFILE_HIGH_GUID)) ||
              (setup.chroma == 1 && setup.depth == 8),
          "the profile is for 8-bit 4:2:0");
  require(any || high_444 || (setup.chroma != 3 && !setup.lossless),
          "4:4:4 and lossless need the high 4:4:4 profile");
}

void read_h265(Setup& setup, const NV_ENC_CONFIG& config) {
  const NV_ENC_CONFIG_HEVC& h265 = config.encodeCodecConfig.hevcConfig;
  read_common(setup, h265, config);
  read_h26x(setup, h265);
  setup.vui = h265.hevcVUIParameters;
  setup.high_tier = h265.tier == NV_ENC_TIER_HEVC_HIGH;
  require(!setup.high_tier || setup.level == 0 || setup.level >= NV_ENC_LEVEL_HEVC_4,
          "the high tier starts at level 4");
  const auto is = [&](const GUID& profile) { return same(config.profileGUID, profile); };
  require(!is(NV_ENC_HEVC_PROFILE_MAIN_GUID) || setup.depth == 8, "the main profile has 8 bits");
  require(is(NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID) ||
              is(NV_ENC_HEVC_PROFILE_FREXT_GUID) == (setup.chroma > 1),
          "the range extensions are for 4:2:2 and 4:4:4, and those need them");
}

void read_av1(Setup& setup, const NV_ENC_CONFIG& config) {
  const NV_ENC_CONFIG_AV1& av1 = config.encodeCodecConfig.av1Config;
  read_common(setup, av1, config);
  require(!av1.outputAnnexBFormat, "Annex B is not simulated", NV_ENC_ERR_UNIMPLEMENTED);
  require(av1.numFwdRefs <= 4 && av1.numBwdRefs <= 3, "AV1 has fewer references");
  setup.high_tier = av1.tier == NV_ENC_TIER_AV1_1;
  setup.references = av1.numFwdRefs;
  setup.filler = av1.enableBitstreamPadding;
  setup.slices = std::max(static_cast<int>(av1.numTileRows), 1);
  setup.vui.colourPrimaries = av1.colorPrimaries;
  setup.vui.transferCharacteristics = av1.transferCharacteristics;
  setup.vui.colourMatrix = av1.matrixCoefficients;
  setup.vui.videoFullRangeFlag = av1.colorRange;
  setup.vui.chromaSampleLocationTop = av1.chromaSamplePosition;
}

void check_rate(const Setup& setup) {
  const NV_ENC_RC_PARAMS& rate = setup.rate;
  const bool av1 = setup.codec == Codec::Av1;
  const auto in_range = [&](const NV_ENC_QP& qp) {
    return std::max({qp.qpIntra, qp.qpInterP, qp.qpInterB}) <= (av1 ? 255U : 51U);
  };
  require(rate.rateControlMode <= NV_ENC_PARAMS_RC_CBR, "there is no such rate control");
  require(in_range(rate.constQP) && in_range(rate.minQP) && in_range(rate.maxQP) &&
              rate.targetQuality <= (av1 ? 63 : 51),
          "a QP is out of range");
  require(!rate.enableMinQP || !rate.enableMaxQP || rate.minQP.qpInterP <= rate.maxQP.qpInterP,
          "minQP is above maxQP");
  require(rate.rateControlMode != NV_ENC_PARAMS_RC_VBR || rate.maxBitRate == 0 ||
              rate.maxBitRate >= rate.averageBitRate,
          "maxBitRate is below averageBitRate");
  require(!setup.lossless ||
              (rate.rateControlMode == NV_ENC_PARAMS_RC_CONSTQP && rate.constQP.qpInterP == 0),
          "lossless needs a constant QP of 0");
  require(setup.lookahead + setup.b_frames <= 31, "the lookahead is too deep");
  require(!rate.zeroReorderDelay || setup.b_frames == 0, "zeroReorderDelay rules out B-frames");
  require(rate.qpMapMode == NV_ENC_QP_MAP_DISABLED || rate.qpMapMode == NV_ENC_QP_MAP_DELTA,
          "only maps of QP offsets are simulated", NV_ENC_ERR_UNIMPLEMENTED);
}

void check_capabilities(const Setup& setup, const Gpu& gpu) {
  const auto value = [&](NV_ENC_CAPS which) { return gpu.capability(setup.codec, which); };
  const auto needs = [&](bool used, NV_ENC_CAPS which, const char* reason) {
    require(!used || value(which) != 0, reason, NV_ENC_ERR_UNSUPPORTED_PARAM);
  };
  require(setup.width >= value(NV_ENC_CAPS_WIDTH_MIN) &&
              setup.width <= value(NV_ENC_CAPS_WIDTH_MAX) &&
              setup.height >= value(NV_ENC_CAPS_HEIGHT_MIN) &&
              setup.height <= value(NV_ENC_CAPS_HEIGHT_MAX),
          "the size is beyond the limits");
  require(setup.chroma >= 1 && (setup.chroma == 3 || setup.width % 2 == 0) &&
              (setup.chroma != 1 || setup.height % 2 == 0),
          "subsampled chroma needs an even size");
  require(setup.b_frames <= std::min(value(NV_ENC_CAPS_NUM_MAX_BFRAMES), 7), "too many B-frames");
  const bool any_level = setup.codec == Codec::Av1 && setup.level == NV_ENC_LEVEL_AV1_AUTOSELECT;
  require(any_level || static_cast<int>(setup.level) <= value(NV_ENC_CAPS_LEVEL_MAX),
          "the level is too high");
  needs(setup.b_pyramid, NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE, "no B-frames as references");
  needs(setup.depth > 8, NV_ENC_CAPS_SUPPORT_10BIT_ENCODE, "no 10 bits");
  needs(setup.chroma > 1, NV_ENC_CAPS_SUPPORT_YUV444_ENCODE, "only 4:2:0");
  require(gpu.has_newest_formats() ||
              (setup.chroma != 2 && (setup.codec != Codec::H264 || setup.depth == 8)),
          "no 4:2:2 or 10-bit H.264", NV_ENC_ERR_UNSUPPORTED_PARAM);
  needs(setup.lossless, NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE, "no lossless");
  needs(setup.lookahead > 0, NV_ENC_CAPS_SUPPORT_LOOKAHEAD, "no lookahead");
  needs(setup.rate.enableTemporalAQ, NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ, "no temporal AQ");
  needs(setup.intra_refresh_period > 0, NV_ENC_CAPS_SUPPORT_INTRA_REFRESH, "no intra refresh");
  needs(setup.references > 0, NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES, "no choice of references");
  needs(setup.rate.vbvBufferSize > 0, NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE, "no choice of VBV");
}

// Under API 12.0, the lowest bit of splitEncodeMode is enableOutputInVidmem, and the rest of these
// members are reserved.
void read_newer_members([[maybe_unused]] Setup& setup,
                        [[maybe_unused]] const NV_ENC_INITIALIZE_PARAMS& params,
                        [[maybe_unused]] const Gpu& gpu) {
#if GST_GPU_HEADERS_HAVE_12_1
  setup.block_statistics = params.enableOutputStats;
  require(!params.enableOutputStats ||
              (gpu.capability(setup.codec, NV_ENC_CAPS_OUTPUT_BLOCK_STATS) != 0 &&
               params.outputStatsLevel == NV_ENC_OUTPUT_STATS_BLOCK_LEVEL),
          "no such statistics", NV_ENC_ERR_UNSUPPORTED_PARAM);
  const uint32_t split = params.splitEncodeMode;
  require(split == 0 || (setup.codec != Codec::H264 && gpu.version.ordered() >= 0xC1),
          "neither H.264 nor API 12.0 has split frames");
  require(split <= gpu.version.of({0, 3, 3, 4}) || split == NV_ENC_SPLIT_DISABLE_MODE,
          "this API version has no such split");
#endif
}

}  // namespace

Setup read_setup(const NV_ENC_INITIALIZE_PARAMS& params, const Gpu& gpu, ApiVersion version) {
  version.check(&params);
  require(!params.enableEncodeAsync, "asynchronous mode is for Windows",
          NV_ENC_ERR_UNSUPPORTED_PARAM);
  require(params.enablePTD && params.encodeConfig,
          "only enablePTD with an encodeConfig is simulated", NV_ENC_ERR_UNIMPLEMENTED);
  const NV_ENC_CONFIG& config = *params.encodeConfig;
  version.check(&config);
  require(!params.privData && params.privDataSize == 0, "a reserved member is not zero");

  Setup setup;
  setup.codec = gpu.codec_of(params.encodeGUID);
  version.check(setup.codec, config.encodeCodecConfig);
  gpu.preset(setup.codec, params.presetGUID, params.tuningInfo);
  require(std::ranges::any_of(gpu.profiles(setup.codec),
                              [&](const GUID& one) { return same(one, config.profileGUID); }),
          "the codec has no such profile");
  require(config.frameFieldMode == NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME, "no field coding",
          NV_ENC_ERR_UNSUPPORTED_PARAM);
  setup.width = static_cast<int>(params.encodeWidth);
  setup.height = static_cast<int>(params.encodeHeight);
  setup.display_width = params.darWidth > 0 ? params.darWidth : params.encodeWidth;
  setup.display_height = params.darHeight > 0 ? params.darHeight : params.encodeHeight;
  if (params.frameRateNum > 0 && params.frameRateDen > 0) {
    setup.rate_numerator = params.frameRateNum;
    setup.rate_denominator = params.frameRateDen;
  }
  std::tie(setup.input_depth, setup.depth) =
      version.bit_depths(setup.codec, config.encodeCodecConfig);
  require(setup.input_depth <= setup.depth && setup.depth <= 10, "no such conversion of depth");
  setup.b_frames = std::max(config.frameIntervalP - 1, 0);
  require(setup.b_frames == 0 || config.gopLength > static_cast<uint32_t>(config.frameIntervalP),
          "the GOP is no longer than frameIntervalP");
  require(config.gopLength != NVENC_INFINITE_GOPLENGTH || config.frameIntervalP == 1,
          "an infinite GOP needs a frameIntervalP of 1");
  setup.rate = config.rcParams;
  setup.lookahead = setup.rate.enableLookahead ? setup.rate.lookaheadDepth : 0;
  setup.lossless = params.tuningInfo == NV_ENC_TUNING_INFO_LOSSLESS;
  read_newer_members(setup, params, gpu);
  if (setup.codec == Codec::H264) read_h264(setup, config);
  if (setup.codec == Codec::H265) read_h265(setup, config);
  if (setup.codec == Codec::Av1) read_av1(setup, config);
  check_rate(setup);
  check_capabilities(setup, gpu);
  apply_level(setup);
  setup.spoils_b_frames =
      setup.b_frames >= 3 && !setup.b_pyramid && preset_number(params.presetGUID) >= 5;
  return setup;
}

}  // namespace nvenc_simulator
