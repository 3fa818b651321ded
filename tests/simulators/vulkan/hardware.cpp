#include "hardware.h"

namespace simulator::vulkan {
namespace {

Hardware nvidia() {
  return {.name = "Simulated NVIDIA",
          .driver = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
          .queues = 2,
          .codecs = {{kH264, {{16, 16}, 8, 4, true}},
                     {kH265, {{32, 32}, 4, 2, true, 32}},
                     {kAv1, {{64, 64}, 4, 2, true, 64}}},
          .min_size = {144, 64},
          .buffer_alignment = 256,
          .separate_references = true,
          .detects_overflow = true,
          .max_bitrate = 160000000,
          .quality_levels = 7,
          .map_format = VK_FORMAT_R8_SINT,
          .refresh_cycle = 64,
          .reads_lists_at_submission = true};
}

Hardware radv() {
  return {.name = "Simulated RADV",
          .driver = kRadv,
          .codecs = {{kH264, {{16, 16}, 1, 1}},
                     {kH265, {{64, 16}, 1, 0, false, 64}},
                     {kAv1, {{64, 16}, 1, 0, false, 64}}},
          .min_size = {128, 128},
          .buffer_alignment = 16,
          .output_offset = 48,
          .quality_levels = 2,
          .needs_gop_position = true,
          .transform_8x8 = false,
          .tells_levels = false,
          .av1_alignment = {64, 16},
          .map_format = VK_FORMAT_R16_SINT,
          .refresh_cycle = 5};
}

Hardware anv() {
  return {.name = "Simulated ANV",
          .driver = kAnv,
          .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
          .codecs = {{kH264, {{32, 32}, 8, 2}}, {kH265, {{8, 8}, 3, 3, true, 64}}},
          .min_size = {32, 32},
          .buffer_alignment = 4096,
          .separate_references = true,
          .has_rate_control = false,
          .max_bitrate = 120000000,
          .min_qp = 10};
}

void fill_nal_capabilities(auto& out, const Hardware& gpu, const CodecHardware& codec,
                           VkFlags b_in_lists) {
  out.flags = codec.b_is_reference ? b_in_lists : 0;
  out.maxPPictureL0ReferenceCount = codec.p_references;
  out.maxBPictureL0ReferenceCount = codec.b_references;
  out.maxL1ReferenceCount = std::min(codec.b_references, 1U);
  out.minQp = gpu.min_qp;
  out.maxQp = 51;
  out.prefersGopRemainingFrames = out.requiresGopRemainingFrames = gpu.needs_gop_position;
}

void fill_codec_capabilities(void* chain, const Hardware& gpu, const CodecHardware& codec) {
  if (auto* out = find_link<VkVideoEncodeH264CapabilitiesKHR>(
          chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_CAPABILITIES_KHR)) {
    fill_nal_capabilities(*out, gpu, codec,
                          VK_VIDEO_ENCODE_H264_CAPABILITY_B_FRAME_IN_L0_LIST_BIT_KHR |
                              VK_VIDEO_ENCODE_H264_CAPABILITY_B_FRAME_IN_L1_LIST_BIT_KHR);
    out->maxLevelIdc =
        gpu.tells_levels ? STD_VIDEO_H264_LEVEL_IDC_5_2 : STD_VIDEO_H264_LEVEL_IDC_1_0;
    out->maxSliceCount = 32;
    out->maxTemporalLayerCount = 1;
    // These flags are the same for every profile, as on real drivers.
    out->stdSyntaxFlags =
        VK_VIDEO_ENCODE_H264_STD_ENTROPY_CODING_MODE_FLAG_SET_BIT_KHR |
        VK_VIDEO_ENCODE_H264_STD_ENTROPY_CODING_MODE_FLAG_UNSET_BIT_KHR |
        (gpu.transform_8x8 ? VK_VIDEO_ENCODE_H264_STD_TRANSFORM_8X8_MODE_FLAG_SET_BIT_KHR : 0);
  }
  if (auto* out = find_link<VkVideoEncodeH265CapabilitiesKHR>(
          chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_CAPABILITIES_KHR)) {
    fill_nal_capabilities(*out, gpu, codec,
                          VK_VIDEO_ENCODE_H265_CAPABILITY_B_FRAME_IN_L0_LIST_BIT_KHR |
                              VK_VIDEO_ENCODE_H265_CAPABILITY_B_FRAME_IN_L1_LIST_BIT_KHR);
    out->flags |= VK_VIDEO_ENCODE_H265_CAPABILITY_MULTIPLE_SLICE_SEGMENTS_PER_TILE_BIT_KHR;
    out->maxLevelIdc =
        gpu.tells_levels ? STD_VIDEO_H265_LEVEL_IDC_6_2 : STD_VIDEO_H265_LEVEL_IDC_1_0;
    out->maxSliceSegmentCount = 32;
    out->maxTiles = {1, 1};
    out->ctbSizes = codec.block_size / 16;
    out->transformBlockSizes = 0b1111;
    out->maxSubLayerCount = 1;
    out->stdSyntaxFlags = VK_VIDEO_ENCODE_H265_STD_SAMPLE_ADAPTIVE_OFFSET_ENABLED_FLAG_SET_BIT_KHR;
  }
  if (auto* out = find_link<VkVideoEncodeAV1CapabilitiesKHR>(
          chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_CAPABILITIES_KHR)) {
    const uint32_t b = codec.b_references;
    *out = {.sType = out->sType,
            .pNext = out->pNext,
            .maxLevel = STD_VIDEO_AV1_LEVEL_6_1,
            .codedPictureAlignment = gpu.av1_alignment,
            .maxTiles = {2, 16},
            .minTileSize = {32, 32},
            .maxTileSize = {4096, 4096},
            .superblockSizes = VK_VIDEO_ENCODE_AV1_SUPERBLOCK_SIZE_64_BIT_KHR,
            .maxSingleReferenceCount = codec.p_references,
            .singleReferenceNameMask = b > 0 ? 0b1011011U : 1U,
            .maxBidirectionalCompoundReferenceCount = b > 0 ? b + 1 : 0,
            .maxBidirectionalCompoundGroup1ReferenceCount = b,
            .maxBidirectionalCompoundGroup2ReferenceCount = std::min(b, 1U),
            .bidirectionalCompoundReferenceNameMask = b > 0 ? 0b1001001U : 0U,
            .maxTemporalLayerCount = 1,
            .maxSpatialLayerCount = 1,
            .maxOperatingPoints = 1,
            .minQIndex = 1,
            .maxQIndex = 255,
            .prefersGopRemainingFrames = gpu.needs_gop_position,
            .requiresGopRemainingFrames = gpu.needs_gop_position};
  }
}

void fill_optional_capabilities(void* chain, const Hardware& gpu) {
  if (auto* out = find_link<VkVideoEncodeQuantizationMapCapabilitiesKHR>(
          chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUANTIZATION_MAP_CAPABILITIES_KHR)) {
    out->maxQuantizationMapExtent = {512, 512};
  }
  // The three codecs' structures have the same layout.
  for (const VkStructureType type :
       {VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_QUANTIZATION_MAP_CAPABILITIES_KHR,
        VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_QUANTIZATION_MAP_CAPABILITIES_KHR,
        VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_QUANTIZATION_MAP_CAPABILITIES_KHR}) {
    if (auto* out = find_link<VkVideoEncodeH264QuantizationMapCapabilitiesKHR>(chain, type)) {
      out->maxQpDelta =
          type == VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_QUANTIZATION_MAP_CAPABILITIES_KHR ? 127 : 25;
      out->minQpDelta = -out->maxQpDelta;
    }
  }
#ifdef VK_KHR_video_encode_intra_refresh
  if (auto* out = find_link<VkVideoEncodeIntraRefreshCapabilitiesKHR>(
          chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_INTRA_REFRESH_CAPABILITIES_KHR)) {
    out->intraRefreshModes =
        gpu.refresh_cycle > 0 ? VK_VIDEO_ENCODE_INTRA_REFRESH_MODE_BLOCK_BASED_BIT_KHR : 0;
    out->maxIntraRefreshCycleDuration = gpu.refresh_cycle;
    out->maxIntraRefreshActiveReferencePictures = 1;
    out->partitionIndependentIntraRefreshRegions = out->nonRectangularIntraRefreshRegions =
        VK_FALSE;
  }
#else
  static_cast<void>(gpu);
#endif
}

VkResult check_profile(const VkVideoProfileInfoKHR& profile) {
  const VkVideoCodecOperationFlagBitsKHR codec = profile.videoCodecOperation;
  if (!hardware().codecs.contains(codec)) return VK_ERROR_VIDEO_PROFILE_OPERATION_NOT_SUPPORTED_KHR;
  const auto* h265 = find_link<VkVideoEncodeH265ProfileInfoKHR>(
      profile.pNext, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_PROFILE_INFO_KHR);
  const bool may_be_deep =
      codec == kAv1 || (h265 && h265->stdProfileIdc == STD_VIDEO_H265_PROFILE_IDC_MAIN_10);
  const VkFlags depths = VK_VIDEO_COMPONENT_BIT_DEPTH_8_BIT_KHR |
                         (may_be_deep ? VK_VIDEO_COMPONENT_BIT_DEPTH_10_BIT_KHR : 0);
  return profile.chromaSubsampling == VK_VIDEO_CHROMA_SUBSAMPLING_420_BIT_KHR &&
                 (profile.lumaBitDepth & depths) != 0
             ? VK_SUCCESS
             : VK_ERROR_VIDEO_PROFILE_FORMAT_NOT_SUPPORTED_KHR;
}

}  // namespace

Hardware hardware() {
  const Options now = options();
  const std::string name = now.text("gpu", "nvidia");
  require(name == "nvidia" || name == "radv" || name == "anv", "the GPU is nvidia, radv or anv");
  Hardware gpu = name == "nvidia" ? nvidia() : name == "radv" ? radv() : anv();
  gpu.output_offset = now.number("offset", static_cast<int>(gpu.output_offset));
  uint32_t major = 0;
  uint32_t minor = 0;
  char dot = 0;
  std::istringstream(now.text("mesa", "26.2")) >> major >> dot >> minor;
  gpu.mesa = VK_MAKE_API_VERSION(0, major, minor, 0);
  if (now.has("no-encoder")) gpu.codecs.clear();
  for (auto& [operation, codec] : gpu.codecs) {
    if (now.has("no-p-slices") && operation == kH265) codec.p_references = 0;
    if (now.has("no-references")) codec.p_references = codec.b_references = 0;
  }
  return gpu;
}

VkVideoCodecOperationFlagsKHR Hardware::operations() const {
  VkVideoCodecOperationFlagsKHR all = 0;
  for (const auto& [operation, codec] : codecs) all |= operation;
  return all;
}

std::vector<std::string> Hardware::extensions() const {
  if (codecs.empty()) return {};
  std::vector<std::string> names = {
      VK_KHR_VIDEO_QUEUE_EXTENSION_NAME, VK_KHR_VIDEO_ENCODE_QUEUE_EXTENSION_NAME,
      VK_KHR_VIDEO_MAINTENANCE_1_EXTENSION_NAME, VK_KHR_VIDEO_ENCODE_H264_EXTENSION_NAME,
      VK_KHR_VIDEO_ENCODE_H265_EXTENSION_NAME};
  if (codecs.contains(kAv1)) names.emplace_back(VK_KHR_VIDEO_ENCODE_AV1_EXTENSION_NAME);
  if (map_format != VK_FORMAT_UNDEFINED)
    names.emplace_back(VK_KHR_VIDEO_ENCODE_QUANTIZATION_MAP_EXTENSION_NAME);
#ifdef VK_KHR_video_encode_intra_refresh
  if (refresh_cycle > 0) names.emplace_back(VK_KHR_VIDEO_ENCODE_INTRA_REFRESH_EXTENSION_NAME);
#endif
  if (driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
    names.insert(names.end(), {VK_KHR_VIDEO_MAINTENANCE_2_EXTENSION_NAME,
                               VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                               VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME});
  }
  return names;
}

VkResult get_capabilities(VkPhysicalDevice /*gpu*/, const VkVideoProfileInfoKHR* profile,
                          VkVideoCapabilitiesKHR* out) {
  if (const VkResult problem = check_profile(*profile)) return problem;
  const Hardware gpu = hardware();
  const VkVideoCodecOperationFlagBitsKHR operation = profile->videoCodecOperation;
  const CodecHardware& codec = gpu.codecs.at(operation);
  const uint32_t references = std::max(codec.p_references, codec.b_references + 1);
  const bool predicts = codec.p_references + codec.b_references > 0;
  out->flags = gpu.separate_references ? VK_VIDEO_CAPABILITY_SEPARATE_REFERENCE_IMAGES_BIT_KHR : 0;
  out->minBitstreamBufferOffsetAlignment = out->minBitstreamBufferSizeAlignment =
      gpu.buffer_alignment;
  out->pictureAccessGranularity = codec.granularity;
  out->minCodedExtent = gpu.min_size;
  out->maxCodedExtent = operation == kH264 ? VkExtent2D{4096, 4096} : VkExtent2D{8192, 4352};
  out->maxDpbSlots = !predicts ? 0 : operation == kAv1 ? 8 : 17;
  out->maxActiveReferencePictures = predicts ? references : 0;
  out->stdHeaderVersion = {{}, VK_MAKE_VIDEO_STD_VERSION(1, 0, 0)};
  std::snprintf(out->stdHeaderVersion.extensionName, VK_MAX_EXTENSION_NAME_SIZE,
                "VK_STD_vulkan_video_codec_%s_encode",
                operation == kH264   ? "h264"
                : operation == kH265 ? "h265"
                                     : "av1");

  auto& encode = *find_link<VkVideoEncodeCapabilitiesKHR>(
      out, VK_STRUCTURE_TYPE_VIDEO_ENCODE_CAPABILITIES_KHR);
  encode.flags =
      (gpu.detects_overflow
           ? VK_VIDEO_ENCODE_CAPABILITY_INSUFFICIENT_BITSTREAM_BUFFER_RANGE_DETECTION_BIT_KHR
           : 0) |
      (gpu.map_format != VK_FORMAT_UNDEFINED
           ? VK_VIDEO_ENCODE_CAPABILITY_QUANTIZATION_DELTA_MAP_BIT_KHR
           : 0);
  encode.rateControlModes =
      VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR |
      (gpu.has_rate_control ? VK_VIDEO_ENCODE_RATE_CONTROL_MODE_CBR_BIT_KHR |
                                  VK_VIDEO_ENCODE_RATE_CONTROL_MODE_VBR_BIT_KHR
                            : 0);
  const auto* usage =
      find_link<VkVideoEncodeUsageInfoKHR>(profile, VK_STRUCTURE_TYPE_VIDEO_ENCODE_USAGE_INFO_KHR);
  if (usage && usage->tuningMode == VK_VIDEO_ENCODE_TUNING_MODE_LOW_LATENCY_KHR &&
      options().has("low-latency-cbr")) {
    encode.rateControlModes = VK_VIDEO_ENCODE_RATE_CONTROL_MODE_CBR_BIT_KHR;
  }
  encode.maxRateControlLayers = 1;
  encode.maxBitrate = options().number("max-bitrate", gpu.max_bitrate);
  encode.maxQualityLevels = gpu.quality_levels;
  encode.encodeInputPictureGranularity = codec.granularity;
  encode.supportedEncodeFeedbackFlags = VK_VIDEO_ENCODE_FEEDBACK_BITSTREAM_BUFFER_OFFSET_BIT_KHR |
                                        VK_VIDEO_ENCODE_FEEDBACK_BITSTREAM_BYTES_WRITTEN_BIT_KHR;
  fill_codec_capabilities(out, gpu, codec);
  fill_optional_capabilities(out, gpu);
  return VK_SUCCESS;
}

VkResult get_formats(VkPhysicalDevice /*gpu*/, const VkPhysicalDeviceVideoFormatInfoKHR* info,
                     uint32_t* count, VkVideoFormatPropertiesKHR* out) {
  const VkVideoProfileInfoKHR& profile =
      find_link<VkVideoProfileListInfoKHR>(info, VK_STRUCTURE_TYPE_VIDEO_PROFILE_LIST_INFO_KHR)
          ->pProfiles[0];
  if (const VkResult problem = check_profile(profile)) return problem;
  const Hardware gpu = hardware();
  const bool is_map =
      (info->imageUsage & VK_IMAGE_USAGE_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR) != 0;
  const bool is_reference = (info->imageUsage & VK_IMAGE_USAGE_VIDEO_ENCODE_DPB_BIT_KHR) != 0;
  const VkImageUsageFlags usage =
      is_reference ? VK_IMAGE_USAGE_VIDEO_ENCODE_DPB_BIT_KHR
                   : VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                         VK_IMAGE_USAGE_SAMPLED_BIT |
                         (is_map ? VK_IMAGE_USAGE_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR
                                 : VK_IMAGE_USAGE_VIDEO_ENCODE_SRC_BIT_KHR);
  if ((info->imageUsage & ~usage) != 0 || (is_map && gpu.map_format == VK_FORMAT_UNDEFINED)) {
    return VK_ERROR_IMAGE_USAGE_NOT_SUPPORTED_KHR;
  }
  const int block = gpu.codecs.at(profile.videoCodecOperation).block_size;
  return answer_list(1, count, out, [&](VkVideoFormatPropertiesKHR& format, uint32_t) {
    format.format = is_map ? gpu.map_format
                    : profile.lumaBitDepth == VK_VIDEO_COMPONENT_BIT_DEPTH_8_BIT_KHR
                        ? VK_FORMAT_G8_B8R8_2PLANE_420_UNORM
                        : VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16;
    format.componentMapping = {};
    // For a map, RADV lists only the usages that it is asked about.
    const bool echoes = is_map && gpu.driver == kRadv;
    format.imageCreateFlags = echoes ? VK_IMAGE_CREATE_EXTENDED_USAGE_BIT : 0;
    format.imageType = VK_IMAGE_TYPE_2D;
    format.imageTiling = VK_IMAGE_TILING_OPTIMAL;
    format.imageUsageFlags = echoes ? info->imageUsage : usage;
    if (auto* map = find_link<VkVideoFormatQuantizationMapPropertiesKHR>(
            &format, VK_STRUCTURE_TYPE_VIDEO_FORMAT_QUANTIZATION_MAP_PROPERTIES_KHR)) {
      const uint32_t texel = is_map ? std::min(block, 32) : 0;
      map->quantizationMapTexelSize = {texel, texel};
    }
    if (auto* map = find_link<VkVideoFormatH265QuantizationMapPropertiesKHR>(
            &format, VK_STRUCTURE_TYPE_VIDEO_FORMAT_H265_QUANTIZATION_MAP_PROPERTIES_KHR)) {
      map->compatibleCtbSizes = block / 16;
    }
    if (auto* map = find_link<VkVideoFormatAV1QuantizationMapPropertiesKHR>(
            &format, VK_STRUCTURE_TYPE_VIDEO_FORMAT_AV1_QUANTIZATION_MAP_PROPERTIES_KHR)) {
      map->compatibleSuperblockSizes = block / 64;
    }
  });
}

VkResult get_quality_level(VkPhysicalDevice /*gpu*/,
                           const VkPhysicalDeviceVideoEncodeQualityLevelInfoKHR* info,
                           VkVideoEncodeQualityLevelPropertiesKHR* out) {
  out->preferredRateControlMode = VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR;
  out->preferredRateControlLayerCount = 0;
  const uint32_t references = 1 + info->qualityLevel / 3;
  if (auto* own = find_link<VkVideoEncodeH264QualityLevelPropertiesKHR>(
          out, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_QUALITY_LEVEL_PROPERTIES_KHR)) {
    *own = {.sType = own->sType,
            .pNext = own->pNext,
            .preferredConstantQp = {26, 26, 26},
            .preferredMaxL0ReferenceCount = references,
            .preferredStdEntropyCodingModeFlag = info->qualityLevel > 0};
  }
  if (auto* own = find_link<VkVideoEncodeH265QualityLevelPropertiesKHR>(
          out, VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_QUALITY_LEVEL_PROPERTIES_KHR)) {
    *own = {.sType = own->sType,
            .pNext = own->pNext,
            .preferredConstantQp = {26, 26, 26},
            .preferredMaxL0ReferenceCount = references};
  }
  if (auto* own = find_link<VkVideoEncodeAV1QualityLevelPropertiesKHR>(
          out, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_QUALITY_LEVEL_PROPERTIES_KHR)) {
    *own = {.sType = own->sType,
            .pNext = own->pNext,
            .preferredConstantQIndex = {128, 128, 128},
            .preferredMaxSingleReferenceCount = references};
  }
  return VK_SUCCESS;
}

}  // namespace simulator::vulkan
