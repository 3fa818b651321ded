#include "diagnostics.h"

#include <initializer_list>

namespace gstgpu::nvenc {
namespace {

struct NamedValue {
  const char* name;
  int64_t value;
};

// Returns " name=value" for each.
std::string values_text(std::initializer_list<NamedValue> values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += std::string(" ") + name + "=" + std::to_string(value);
  return text;
}

// Makes a NamedValue of a member of the struct `params`.
#define GST_GPU_MEMBER(name) \
  NamedValue {               \
    #name, params.name       \
  }

template <typename CodecConfig>
std::string common_config_text(const CodecConfig& params) {
  std::string text = values_text(
      {GST_GPU_MEMBER(level), GST_GPU_MEMBER(idrPeriod), GST_GPU_MEMBER(chromaFormatIDC),
       GST_GPU_MEMBER(useBFramesAsRef), GST_GPU_MEMBER(enableIntraRefresh),
       GST_GPU_MEMBER(intraRefreshPeriod), GST_GPU_MEMBER(intraRefreshCnt)});
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 2)
  if (api_version() >= ApiVersion::V12_2)
    text += values_text({GST_GPU_MEMBER(inputBitDepth), GST_GPU_MEMBER(outputBitDepth)});
#endif
  return text;
}

template <typename CodecConfig>
std::string h26x_config_text(const CodecConfig& params) {
  return common_config_text(params) +
         values_text({GST_GPU_MEMBER(numRefL0), GST_GPU_MEMBER(numRefL1), GST_GPU_MEMBER(sliceMode),
                      GST_GPU_MEMBER(sliceModeData), GST_GPU_MEMBER(singleSliceIntraRefresh),
                      GST_GPU_MEMBER(enableFillerDataInsertion)});
}

std::string config_text(const NV_ENC_CONFIG_H264& params) {
  return h26x_config_text(params) +
         values_text({GST_GPU_MEMBER(maxNumRefFrames), GST_GPU_MEMBER(entropyCodingMode),
                      GST_GPU_MEMBER(adaptiveTransformMode),
                      GST_GPU_MEMBER(qpPrimeYZeroTransformBypassFlag), GST_GPU_MEMBER(enableVFR)});
}

std::string config_text(const NV_ENC_CONFIG_HEVC& params) {
  return h26x_config_text(params) +
         values_text({GST_GPU_MEMBER(tier), GST_GPU_MEMBER(maxNumRefFramesInDPB),
                      GST_GPU_MEMBER(minCUSize), GST_GPU_MEMBER(maxCUSize)});
}

std::string config_text(const NV_ENC_CONFIG_AV1& params) {
  return common_config_text(params) +
         values_text({GST_GPU_MEMBER(tier), GST_GPU_MEMBER(maxNumRefFramesInDPB),
                      GST_GPU_MEMBER(numFwdRefs), GST_GPU_MEMBER(numBwdRefs),
                      GST_GPU_MEMBER(numTileColumns), GST_GPU_MEMBER(numTileRows),
                      GST_GPU_MEMBER(enableBitstreamPadding)});
}

std::string config_text(const NV_ENC_CONFIG& params, Codec codec) {
  const NV_ENC_CODEC_CONFIG& own = params.encodeCodecConfig;
  return values_text({GST_GPU_MEMBER(gopLength), GST_GPU_MEMBER(frameIntervalP),
                      GST_GPU_MEMBER(mvPrecision)}) +
         (codec == Codec::H264   ? config_text(own.h264Config)
          : codec == Codec::H265 ? config_text(own.hevcConfig)
                                 : config_text(own.av1Config));
}

}  // namespace

void log_capability(Log log, Codec codec, NV_ENC_CAPS which, int value) {
  std::string name = std::to_string(which);
#define GST_GPU_NAME(own) \
  if (which == NV_ENC_CAPS_##own) name = #own
  GST_GPU_NAME(NUM_ENCODER_ENGINES);
  GST_GPU_NAME(WIDTH_MIN);
  GST_GPU_NAME(HEIGHT_MIN);
  GST_GPU_NAME(WIDTH_MAX);
  GST_GPU_NAME(HEIGHT_MAX);
  GST_GPU_NAME(LEVEL_MAX);
  GST_GPU_NAME(SUPPORTED_RATECONTROL_MODES);
  GST_GPU_NAME(NUM_MAX_BFRAMES);
  GST_GPU_NAME(SUPPORT_BFRAME_REF_MODE);
  GST_GPU_NAME(SUPPORT_MULTIPLE_REF_FRAMES);
  GST_GPU_NAME(SUPPORT_10BIT_ENCODE);
  GST_GPU_NAME(SUPPORT_YUV444_ENCODE);
  GST_GPU_NAME(SUPPORT_LOSSLESS_ENCODE);
  GST_GPU_NAME(SUPPORT_INTRA_REFRESH);
  GST_GPU_NAME(SINGLE_SLICE_INTRA_REFRESH);
  GST_GPU_NAME(SUPPORT_CUSTOM_VBV_BUF_SIZE);
  GST_GPU_NAME(SUPPORT_DYN_BITRATE_CHANGE);
  GST_GPU_NAME(SUPPORT_LOOKAHEAD);
  GST_GPU_NAME(SUPPORT_TEMPORAL_AQ);
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)
  GST_GPU_NAME(OUTPUT_BLOCK_STATS);
#endif
#if GST_GPU_NVENC_HEADERS_AT_LEAST(13, 0)
  GST_GPU_NAME(SUPPORT_YUV422_ENCODE);
#endif
#undef GST_GPU_NAME
  GPU_DEBUG(log, "NV_ENC_CAPS_%s for %s: %d", name.c_str(), name_of(codec), value);
}

void log_initialize_params(Log log, Codec codec, const NV_ENC_INITIALIZE_PARAMS& params) {
  if (!log.is_enabled(Log::Level::Debug)) return;
  std::string text = values_text(
      {GST_GPU_MEMBER(encodeWidth), GST_GPU_MEMBER(encodeHeight), GST_GPU_MEMBER(darWidth),
       GST_GPU_MEMBER(darHeight), GST_GPU_MEMBER(frameRateNum), GST_GPU_MEMBER(frameRateDen),
       GST_GPU_MEMBER(tuningInfo), GST_GPU_MEMBER(enablePTD), GST_GPU_MEMBER(bufferFormat)});
#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)
  text += values_text({GST_GPU_MEMBER(splitEncodeMode), GST_GPU_MEMBER(enableOutputStats)});
#endif
  // The first field of a GUID is enough to find it in the header.
  GPU_DEBUG(log, "NV_ENC_INITIALIZE_PARAMS: presetGUID=0x%x%s",
            static_cast<unsigned>(params.presetGUID.Data1), text.c_str());
  const NV_ENC_CONFIG& config = *params.encodeConfig;
  GPU_DEBUG(log, "NV_ENC_CONFIG: profileGUID=0x%x%s",
            static_cast<unsigned>(config.profileGUID.Data1), config_text(config, codec).c_str());
}

void log_rc_params(Log log, const NV_ENC_RC_PARAMS& params) {
  // We give all picture types the same QPs, so those of P-frames stand for the others.
  GPU_DEBUG(log, "NV_ENC_RC_PARAMS:%s",
            values_text({GST_GPU_MEMBER(rateControlMode),  GST_GPU_MEMBER(averageBitRate),
                         GST_GPU_MEMBER(maxBitRate),       GST_GPU_MEMBER(vbvBufferSize),
                         GST_GPU_MEMBER(vbvInitialDelay),  GST_GPU_MEMBER(targetQuality),
                         GST_GPU_MEMBER(targetQualityLSB), GST_GPU_MEMBER(constQP.qpInterP),
                         GST_GPU_MEMBER(enableMinQP),      GST_GPU_MEMBER(minQP.qpInterP),
                         GST_GPU_MEMBER(enableMaxQP),      GST_GPU_MEMBER(maxQP.qpInterP),
                         GST_GPU_MEMBER(enableLookahead),  GST_GPU_MEMBER(lookaheadDepth),
                         GST_GPU_MEMBER(disableIadapt),    GST_GPU_MEMBER(disableBadapt),
                         GST_GPU_MEMBER(zeroReorderDelay), GST_GPU_MEMBER(enableAQ),
                         GST_GPU_MEMBER(aqStrength),       GST_GPU_MEMBER(enableTemporalAQ),
                         GST_GPU_MEMBER(multiPass),        GST_GPU_MEMBER(qpMapMode)})
                .c_str());
}

#undef GST_GPU_MEMBER

}  // namespace gstgpu::nvenc
