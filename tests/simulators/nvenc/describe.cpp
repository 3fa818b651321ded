#include <sstream>

#include "setup.h"

namespace nvenc_simulator {
namespace {

// Pairs the names in a stringified argument list, without their structs, with the values.
std::string words(const char* names, std::initializer_list<int64_t> values) {
  std::istringstream list(names);
  std::string text;
  for (const int64_t value : values) {
    std::string name;
    std::getline(list, name, ',');
    text += " " + name.substr(name.find('.') + 1) + "=" + std::to_string(value);
  }
  return text;
}

#define GST_GPU_WORDS(...) words(#__VA_ARGS__, {__VA_ARGS__})

std::string describe_rate(const NV_ENC_RC_PARAMS& r) {
  return GST_GPU_WORDS(r.rateControlMode, r.constQP.qpIntra, r.constQP.qpInterP, r.constQP.qpInterB,
                       r.averageBitRate, r.maxBitRate, r.vbvBufferSize, r.vbvInitialDelay,
                       r.enableMinQP, r.minQP.qpInterP, r.enableMaxQP, r.maxQP.qpInterP,
                       r.enableInitialRCQP, r.enableAQ, r.aqStrength, r.enableTemporalAQ,
                       r.enableLookahead, r.lookaheadDepth, r.disableIadapt, r.disableBadapt,
                       r.zeroReorderDelay, r.enableNonRefP, r.strictGOPTarget, r.targetQuality,
                       r.targetQualityLSB, r.lowDelayKeyFrameScale, r.qpMapMode, r.multiPass,
                       r.cbQPIndexOffset, r.crQPIndexOffset);
}

std::string describe_vui(const NV_ENC_CONFIG_H264_VUI_PARAMETERS& v) {
  return GST_GPU_WORDS(v.overscanInfoPresentFlag, v.videoSignalTypePresentFlag, v.videoFormat,
                       v.videoFullRangeFlag, v.colourDescriptionPresentFlag, v.colourPrimaries,
                       v.transferCharacteristics, v.colourMatrix, v.chromaSampleLocationFlag,
                       v.chromaSampleLocationTop, v.bitstreamRestrictionFlag,
                       v.timingInfoPresentFlag);
}

std::string describe_common(const auto& c) {
  return GST_GPU_WORDS(c.level, c.idrPeriod, c.chromaFormatIDC, c.useBFramesAsRef,
                       c.enableIntraRefresh, c.intraRefreshPeriod, c.intraRefreshCnt);
}

std::string describe_h26x(const auto& c) {
  return describe_common(c) + GST_GPU_WORDS(c.outputAUD, c.disableSPSPPS, c.repeatSPSPPS,
                                            c.outputBufferingPeriodSEI, c.outputPictureTimingSEI,
                                            c.enableFillerDataInsertion, c.sliceMode,
                                            c.sliceModeData, c.numRefL0, c.numRefL1, c.enableLTR,
                                            c.useConstrainedIntraPred, c.enableConstrainedEncoding,
                                            c.singleSliceIntraRefresh);
}

std::string describe_codec(const NV_ENC_CODEC_CONFIG& config, Codec codec) {
  if (codec == Codec::H264) {
    const NV_ENC_CONFIG_H264& c = config.h264Config;
    return describe_h26x(c) + describe_vui(c.h264VUIParameters) +
           GST_GPU_WORDS(c.outputRecoveryPointSEI, c.outputFramePackingSEI, c.enableTimeCode,
                         c.enableVFR, c.qpPrimeYZeroTransformBypassFlag, c.adaptiveTransformMode,
                         c.fmoMode, c.bdirectMode, c.entropyCodingMode, c.maxNumRefFrames,
                         c.disableDeblockingFilterIDC, c.hierarchicalPFrames,
                         c.hierarchicalBFrames);
  }
  if (codec == Codec::H265) {
    const NV_ENC_CONFIG_HEVC& c = config.hevcConfig;
    return describe_h26x(c) + describe_vui(c.hevcVUIParameters) +
           GST_GPU_WORDS(c.tier, c.minCUSize, c.maxCUSize, c.maxNumRefFramesInDPB);
  }
  const NV_ENC_CONFIG_AV1& c = config.av1Config;
  return describe_common(c) +
         GST_GPU_WORDS(c.tier, c.minPartSize, c.maxPartSize, c.enableTimingInfo, c.disableSeqHdr,
                       c.repeatSeqHdr, c.enableBitstreamPadding, c.maxNumRefFramesInDPB,
                       c.numTileColumns, c.numTileRows, c.colorPrimaries, c.transferCharacteristics,
                       c.matrixCoefficients, c.colorRange, c.chromaSamplePosition, c.numFwdRefs,
                       c.numBwdRefs);
}

}  // namespace

std::string describe(const NV_ENC_INITIALIZE_PARAMS& p, Codec codec) {
  const NV_ENC_CONFIG& c = *p.encodeConfig;
  return " preset=" + std::to_string(preset_number(p.presetGUID)) +
         GST_GPU_WORDS(p.tuningInfo, p.encodeWidth, p.encodeHeight, p.maxEncodeWidth,
                       p.maxEncodeHeight, p.darWidth, p.darHeight, p.frameRateNum, p.frameRateDen,
                       p.enableWeightedPrediction, p.reportSliceOffsets, c.profileGUID.Data1,
                       c.gopLength, c.frameIntervalP, c.mvPrecision) +
#if GST_GPU_HEADERS_HAVE_12_1
         GST_GPU_WORDS(p.splitEncodeMode) +
#endif
         describe_rate(c.rcParams) + describe_codec(c.encodeCodecConfig, codec);
}

}  // namespace nvenc_simulator
