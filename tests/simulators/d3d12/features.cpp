// The answers of CheckFeatureSupport().
#include "cpu_resolve.h"
#include "hardware.h"

namespace simulator::d3d12 {
namespace {

#define DATA(name) D3D12_FEATURE_DATA_VIDEO_ENCODER_##name
#define LAYOUT(name) D3D12_VIDEO_ENCODER_FRAME_SUBREGION_LAYOUT_MODE_##name
#define AV1_FEATURE(name) D3D12_VIDEO_ENCODER_AV1_FEATURE_FLAG_##name
#define RATE_FLAG(name) D3D12_VIDEO_ENCODER_RATE_CONTROL_FLAG_ENABLE_##name
#define OFFER(name) D3D12_VIDEO_ENCODER_SUPPORT_FLAG_RATE_CONTROL_##name

constexpr Size kMinSize{64, 64};
constexpr Size kMaxSize{8192, 4352};
// In MinGW, the operators of flags are not constexpr.
const auto kAv1Required = AV1_FEATURE(CDEF_FILTERING) | AV1_FEATURE(ORDER_HINT_TOOLS) |
                          AV1_FEATURE(ALLOW_HIGH_PRECISION_MV);
const auto kAv1Features =
    kAv1Required | AV1_FEATURE(LOOP_FILTER_DELTAS) | AV1_FEATURE(QUANTIZATION_DELTAS);

bool has_codec(const Hardware& gpu, D3D12_VIDEO_ENCODER_CODEC codec) {
  return gpu.encodes && (codec != kAv1 || !gpu.old);
}

// Returns the maximum bit depth of a profile, or zero.
int depth_of(const Hardware& gpu, const auto& data) {
  const D3D12_VIDEO_ENCODER_PROFILE_DESC& profile = data.Profile;
  if (!has_codec(gpu, data.Codec)) return 0;
  if (data.Codec == kH264) return sized(profile.DataSize, profile.pH264Profile) <= 1 ? 8 : 0;
  if (data.Codec == kAv1) return sized(profile.DataSize, profile.pAV1Profile) == 0 ? 10 : 0;
  const int number = sized(profile.DataSize, profile.pHEVCProfile);
  return number == 0 ? 8 : number == 1 && !gpu.old ? 10 : 0;
}

bool has_rate_control(const Hardware& gpu, D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE mode) {
  return mode != D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE_ABSOLUTE_QP_MAP &&
         (mode != D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE_QVBR || !gpu.old);
}

bool has_layout(const Hardware& gpu, D3D12_VIDEO_ENCODER_CODEC codec,
                D3D12_VIDEO_ENCODER_FRAME_SUBREGION_LAYOUT_MODE mode) {
  return mode == LAYOUT(FULL_FRAME) ||
         mode == (codec == kAv1 ? LAYOUT(UNIFORM_GRID_PARTITION)
                  : gpu.old     ? LAYOUT(UNIFORM_PARTITIONING_ROWS_PER_SUBREGION)
                                : LAYOUT(UNIFORM_PARTITIONING_SUBREGIONS_PER_FRAME));
}

bool has_b_frames(const Hardware& gpu, D3D12_VIDEO_ENCODER_CODEC codec) {
  return !gpu.old || codec == kH264;
}

bool has_blocks(const Hardware& gpu, const auto& own) {
  return own.MinLumaCodingUnitSize == (gpu.old ? 1 : 0) &&
         own.MaxLumaCodingUnitSize == (gpu.old ? 3 : 2) && own.MinLumaTransformUnitSize == 0 &&
         own.MaxLumaTransformUnitSize == 3 && own.max_transform_hierarchy_depth_inter == 3 &&
         own.max_transform_hierarchy_depth_intra == 3;
}

// Returns a bit for each value of disable_deblocking_filter_idc that the driver takes.
int deblocking_modes() {
  return options().number("deblocking", 1);
}

bool has_configuration(const Hardware& gpu, D3D12_VIDEO_ENCODER_CODEC codec,
                       const D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION& given) {
  if (codec == kH264) {
    const auto& own = sized(given.DataSize, given.pH264Config);
    return (own.ConfigurationFlags & ~(gpu.old ? 0b100 : 0b110)) == 0 &&
           (!gpu.old || own.DirectModeConfig == 0) &&
           (deblocking_modes() >> own.DisableDeblockingFilterConfig & 1) != 0;
  }
  if (codec == kH265) {
    const auto& own = sized(given.DataSize, given.pHEVCConfig);
    // Asymmetric partitions are required, and only the full GPU has SAO.
    return has_blocks(gpu, own) && (own.ConfigurationFlags & 0x10) != 0 &&
           (own.ConfigurationFlags & ~(gpu.old ? 0x30 : 0x34)) == 0;
  }
  const auto features = sized(given.DataSize, given.pAV1Config).FeatureFlags;
  return has(features, kAv1Required) && has(kAv1Features, features);
}

bool has_rate_flags(const Hardware& gpu, D3D12_VIDEO_ENCODER_RATE_CONTROL_FLAGS flags) {
  if ((flags & options().number("refuse-rate-flags")) != 0) return false;
  for (const auto& [flag, offer] :
       {std::pair{RATE_FLAG(DELTA_QP), OFFER(DELTA_QP_AVAILABLE)},
        {RATE_FLAG(QP_RANGE), OFFER(ADJUSTABLE_QP_RANGE_AVAILABLE)},
        {RATE_FLAG(VBV_SIZES), OFFER(VBV_SIZE_CONFIG_AVAILABLE)},
        {RATE_FLAG(EXTENSION1_SUPPORT), OFFER(EXTENSION1_SUPPORT)},
        {RATE_FLAG(QUALITY_VS_SPEED), OFFER(QUALITY_VS_SPEED_AVAILABLE)}}) {
    if (has(gpu.support_flags(), offer)) flags &= ~flag;
  }
  return flags == 0;
}

void fill(const Hardware& gpu, DATA(CODEC) & data) {
  data.IsSupported = has_codec(gpu, data.Codec);
}

void fill(const Hardware& gpu, DATA(PROFILE_LEVEL) & data) {
  data.IsSupported = depth_of(gpu, data) > 0;
  const auto& [size, level] = std::pair(data.MaxSupportedLevel.DataSize, data.MaxSupportedLevel);
  const bool high_tier = !options().has("main-tier");
  if (data.Codec == kH264) {
    sized(size, level.pH264LevelSetting) = D3D12_VIDEO_ENCODER_LEVELS_H264_52;
  } else if (data.Codec == kH265) {
    sized(size, level.pHEVCLevelSetting) = {D3D12_VIDEO_ENCODER_LEVELS_HEVC_61,
                                            static_cast<D3D12_VIDEO_ENCODER_TIER_HEVC>(high_tier)};
  } else {
    sized(size, level.pAV1LevelSetting) = {D3D12_VIDEO_ENCODER_AV1_LEVELS_6_1,
                                           static_cast<D3D12_VIDEO_ENCODER_AV1_TIER>(high_tier)};
  }
}

void fill(const Hardware& gpu, DATA(INPUT_FORMAT) & data) {
  const int depth = depth_of(gpu, data);
  // H.265's Main 10 takes only P010.
  data.IsSupported = data.Format == DXGI_FORMAT_P010
                         ? depth == 10
                         : data.Format == DXGI_FORMAT_NV12 && (depth == 8 || data.Codec == kAv1);
}

void fill(const Hardware& /*gpu*/, DATA(OUTPUT_RESOLUTION_RATIOS_COUNT) & data) {
  data.ResolutionRatiosCount = 1;
}

void fill(const Hardware& gpu, DATA(OUTPUT_RESOLUTION) & data) {
  require(data.ResolutionRatiosCount == 1 && data.pResolutionRatios,
          "there is room for the ratios");
  data.pResolutionRatios[0] = {16, 9};
  data.IsSupported = has_codec(gpu, data.Codec);
  data.MinResolutionSupported = {kMinSize.width, kMinSize.height};
  data.MaxResolutionSupported = {kMaxSize.width, kMaxSize.height};
  data.ResolutionWidthMultipleRequirement = gpu.multiple(data.Codec).width;
  data.ResolutionHeightMultipleRequirement = gpu.multiple(data.Codec).height;
}

void fill(const Hardware& gpu, DATA(RATE_CONTROL_MODE) & data) {
  data.IsSupported = has_rate_control(gpu, data.RateControlMode);
}

void fill(const Hardware& gpu, DATA(INTRA_REFRESH_MODE) & data) {
  data.IsSupported = !gpu.old;
}

void fill(const Hardware& gpu, DATA(FRAME_SUBREGION_LAYOUT_MODE) & data) {
  data.IsSupported = has_layout(gpu, data.Codec, data.SubregionMode);
}

void fill(const Hardware& gpu, DATA(FRAME_SUBREGION_LAYOUT_CONFIG) & data) {
  auto& own = sized(data.CodecSupport.DataSize, data.CodecSupport.pAV1Support);
  own.TileSizeBytesMinus1 = kTileSizeBytes - 1;
  data.IsSupported =
      has_layout(gpu, data.Codec, data.SubregionMode) &&
      own.TilesConfiguration.RowCount * own.TilesConfiguration.ColCount <= kMaxSubregions;
}

void fill(const Hardware& gpu, DATA(CODEC_CONFIGURATION_SUPPORT) & data) {
  const auto& given = data.CodecSupportLimits;
  data.IsSupported = TRUE;
  if (data.Codec == kH264) {
    // Every GPU has CABAC. The full one also has 8x8 transforms and spatial direct prediction.
    sized(given.DataSize, given.pH264Support) = {
        static_cast<D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION_SUPPORT_H264_FLAGS>(gpu.old ? 0x01
                                                                                        : 0x19),
        static_cast<D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION_H264_SLICES_DEBLOCKING_MODE_FLAGS>(
            deblocking_modes())};
  } else if (data.Codec == kH265) {
    auto& own = sized(given.DataSize, given.pHEVCSupport);
    data.IsSupported = has_blocks(gpu, own);
    own.SupportFlags = static_cast<D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION_SUPPORT_HEVC_FLAGS>(
        gpu.old                        ? 0x60
        : options().has("low-delay-b") ? 0x178
                                       : 0x78);
  } else {
    // The driver offers only the tools to which libaom can be restricted.
    auto& own = sized(given.DataSize, given.pAV1Support);
    own = {kAv1Features, kAv1Required, D3D12_VIDEO_ENCODER_AV1_INTERPOLATION_FILTERS_FLAG_EIGHTTAP};
    std::ranges::fill(own.SupportedTxModes, D3D12_VIDEO_ENCODER_AV1_TX_MODE_FLAG_LARGEST);
    own.PostEncodeValuesFlags = static_cast<D3D12_VIDEO_ENCODER_AV1_POST_ENCODE_VALUES_FLAGS>(
        options().has("fixed-q") ? 0xFC : 0xFF);
  }
}

void fill(const Hardware& gpu, DATA(CODEC_PICTURE_CONTROL_SUPPORT) & data) {
  const auto& given = data.PictureSupport;
  const UINT p = gpu.references();
  const UINT later = has_b_frames(gpu, data.Codec) ? 1 : 0;
  const UINT b = later * (p + 1) / 2;
  data.IsSupported = TRUE;
  if (data.Codec == kH264)
    sized(given.DataSize, given.pH264Support) = {p, b, later, 0, gpu.dpb_capacity()};
  if (data.Codec == kH265)
    sized(given.DataSize, given.pHEVCSupport) = {p, b, later, 0, gpu.dpb_capacity()};
  if (data.Codec != kAv1) return;
  auto& own = sized(given.DataSize, given.pAV1Support);
  own.MaxUniqueReferencesPerFrame = own.PredictionMode == 0 ? p : b + later;
  own.SupportedFrameTypes = D3D12_VIDEO_ENCODER_AV1_FRAME_TYPE_FLAG_KEY_FRAME |
                            D3D12_VIDEO_ENCODER_AV1_FRAME_TYPE_FLAG_INTER_FRAME;
}

void fill(const Hardware& gpu, DATA(SUPPORT1) & data) {
  require(data.SuggestedProfile.pH264Profile && data.SuggestedLevel.pH264LevelSetting &&
              data.ResolutionsListCount == 1 && data.pResolutionDependentSupport,
          "there is room for the answers");
  data.ValidationFlags = objections(gpu, data);
  if (data.ValidationFlags != 0) return;
  data.SupportFlags = gpu.support_flags();
  *data.pResolutionDependentSupport = {
      kMaxSubregions,
      gpu.old                              ? 0U
      : options().has("one-frame-refresh") ? 1U
                                           : 6U,
      static_cast<UINT>(options().has("small-blocks") ? 16 : gpu.block_size(data.Codec)),
      data.Codec == kAv1 ? 64 : kQpMapUnit};
  data.MaxQualityVsSpeed = gpu.old ? 0 : kBestQuality;
}

void fill(const Hardware& gpu, DATA(RESOURCE_REQUIREMENTS1) & data) {
  require((data.OptionalMetadata != 0) == (data.CodecConfiguration.DataSize != 0),
          "the configuration comes with optional metadata, and only then");
  data.IsSupported = depth_of(gpu, data) > 0;
  data.CompressedBitstreamBufferAccessAlignment = kOutputAlignment;
  data.EncoderMetadataBufferAccessAlignment = kMetadataAlignment;
  data.MaxEncoderOutputMetadataBufferSize = kMetadataSize;
  for (int map = 0; auto* out : {&data.EncoderOutputMetadataQPMapTextureDimensions,
                                 &data.EncoderOutputMetadataSATDMapTextureDimensions,
                                 &data.EncoderOutputMetadataBitAllocationMapTextureDimensions}) {
    const auto [width, height] =
        statistics_size(data.Codec, map, size_of(data.PictureTargetResolution));
    if ((data.OptionalMetadata >> map++ & 1) != 0)
      *out = {static_cast<UINT>(width), static_cast<UINT>(height)};
  }
  data.EncoderOutputMetadataFramePSNRComponentsNumber = 3;
  data.EncoderOutputMetadataSubregionsPSNRComponentsNumber = 1;
  data.EncoderOutputMetadataSubregionsPSNRResolvedMetadataBufferSize =
      kMaxSubregions * sizeof(Psnr);
}

void fill(const Hardware& gpu, CpuResolveSupport& data) {
  if (!gpu.has_cpu_resolve || depth_of(gpu, data) == 0 ||
      !has_configuration(gpu, data.Codec, data.CodecConfiguration)) {
    return;
  }
  data.SupportFlags = 1;
  for (int map = 0; map < kMaps; ++map)
    data.pitches[map] = statistics_pitch(data.Codec, map, size_of(data.Resolution));
}

// The structure of an older query, `Asked`, is a prefix of the newer one, `Data`.
template <typename Data, typename Asked = Data>
HRESULT answer_as(const Hardware& gpu, void* given, UINT size) {
  if (size != sizeof(Asked)) return E_INVALIDARG;
  Data data{};
  std::memcpy(&data, given, size);
  fill(gpu, data);
  std::memcpy(given, &data, size);
  return S_OK;
}

}  // namespace

D3D12_VIDEO_ENCODER_VALIDATION_FLAGS objections(const Hardware& gpu,
                                                const DATA(SUPPORT1) & wanted) {
  D3D12_VIDEO_ENCODER_VALIDATION_FLAGS flags{};
#define REQUIRE(condition, name) \
  if (!(condition)) flags |= D3D12_VIDEO_ENCODER_VALIDATION_FLAG_##name
  const Size size = size_of(*wanted.pResolutionList);
  // The three codecs' structures start alike.
  const UINT period = wanted.CodecGopSequence.pH264GroupOfPictures->PPicturePeriod;
  const UINT length = wanted.CodecGopSequence.pH264GroupOfPictures->GOPLength;
  REQUIRE(has_codec(gpu, wanted.Codec), CODEC_NOT_SUPPORTED);
  REQUIRE(has_configuration(gpu, wanted.Codec, wanted.CodecConfiguration),
          CODEC_CONFIGURATION_NOT_SUPPORTED);
  REQUIRE(has_rate_control(gpu, wanted.RateControl.Mode), RATE_CONTROL_MODE_NOT_SUPPORTED);
  REQUIRE(has_rate_flags(gpu, wanted.RateControl.Flags), RATE_CONTROL_CONFIGURATION_NOT_SUPPORTED);
  REQUIRE(wanted.IntraRefresh == 0 || (!gpu.old && length == 0 && period == 1),
          INTRA_REFRESH_MODE_NOT_SUPPORTED);
  REQUIRE(has_layout(gpu, wanted.Codec, wanted.SubregionFrameEncoding),
          SUBREGION_LAYOUT_MODE_NOT_SUPPORTED);
  REQUIRE(size.contains(kMinSize) && kMaxSize.contains(size) &&
              round_up(size, gpu.multiple(wanted.Codec)) == size,
          RESOLUTION_NOT_SUPPORTED_IN_LIST);
  REQUIRE((period <= 1 || (has_b_frames(gpu, wanted.Codec) && !options().has("refuse-b"))) &&
              (period > 0 || length == 1),
          GOP_STRUCTURE_NOT_SUPPORTED);
#undef REQUIRE
  return flags;
}

HRESULT answer(const Hardware& gpu, D3D12_FEATURE_VIDEO feature, void* data, UINT size) {
  if (gpu.old && feature > D3D12_FEATURE_VIDEO_ENCODER_RESOURCE_REQUIREMENTS) return E_INVALIDARG;
#define ANSWER(name) \
  case D3D12_FEATURE_VIDEO_ENCODER_##name: return answer_as<DATA(name)>(gpu, data, size)
  switch (static_cast<int>(feature)) {
    ANSWER(CODEC);
    ANSWER(PROFILE_LEVEL);
    ANSWER(INPUT_FORMAT);
    ANSWER(OUTPUT_RESOLUTION_RATIOS_COUNT);
    ANSWER(OUTPUT_RESOLUTION);
    ANSWER(RATE_CONTROL_MODE);
    ANSWER(INTRA_REFRESH_MODE);
    ANSWER(FRAME_SUBREGION_LAYOUT_MODE);
    ANSWER(FRAME_SUBREGION_LAYOUT_CONFIG);
    ANSWER(CODEC_CONFIGURATION_SUPPORT);
    ANSWER(CODEC_PICTURE_CONTROL_SUPPORT);
    ANSWER(SUPPORT1);
    ANSWER(RESOURCE_REQUIREMENTS1);
    case D3D12_FEATURE_VIDEO_ENCODER_SUPPORT:
      return answer_as<DATA(SUPPORT1), DATA(SUPPORT)>(gpu, data, size);
    case D3D12_FEATURE_VIDEO_ENCODER_RESOURCE_REQUIREMENTS:
      return answer_as<DATA(RESOURCE_REQUIREMENTS1), DATA(RESOURCE_REQUIREMENTS)>(gpu, data, size);
    case kCpuResolveFeature:
      return gpu.knows_cpu_resolve ? answer_as<CpuResolveSupport>(gpu, data, size) : E_INVALIDARG;
    default: return E_INVALIDARG;
  }
#undef ANSWER
}

}  // namespace simulator::d3d12
