#include "profile_limits.h"

#include <bit>

#include "gst/gpu/codec/levels.h"
#include "gst/gpu/gop/intra_refresh.h"
#include "gst/gpu/headers/av1_picture.h"
#include "quirks.h"

namespace gstgpu::vulkan {
namespace {

void take_max_level(Limits& limits, Codec codec, size_t ordinal) {
  limits.max_level = level_at(codec, ordinal).code;
  if (ordinal > 0) return;
  // RADV passes on a zero from the kernel, which would be level 1.
  limits.max_level = codec == Codec::H264 ? 52 : 183;
  limits.quirks.push_back("maxLevelIdc is zero, and is taken as 5.2 for H.264 or 6.1 for H.265");
}

// The two codecs' structures have these members in common.
void take_nal_limits(Limits& limits, Codec codec, const auto& own, VkFlags b_in_both_lists) {
  limits.p_references = static_cast<int>(own.maxPPictureL0ReferenceCount);
  limits.b_references =
      own.maxL1ReferenceCount > 0 ? static_cast<int>(own.maxBPictureL0ReferenceCount) : 0;
  limits.b_is_reference = (own.flags & b_in_both_lists) == b_in_both_lists;
  limits.min_qp = std::max(own.minQp, 0);
  limits.max_qp = own.maxQp;
  take_max_level(limits, codec, own.maxLevelIdc);
  limits.wants_gop_position = own.prefersGopRemainingFrames || own.requiresGopRemainingFrames;
}

void take_h264_limits(Limits& limits) {
  take_nal_limits(limits, Codec::H264, limits.h264,
                  VK_VIDEO_ENCODE_H264_CAPABILITY_B_FRAME_IN_L0_LIST_BIT_KHR |
                      VK_VIDEO_ENCODE_H264_CAPABILITY_B_FRAME_IN_L1_LIST_BIT_KHR);
  limits.max_slices = limits.h264.maxSliceCount;
  limits.alignment = {16, 16};
}

void take_h265_limits(Limits& limits) {
  const VkVideoEncodeH265CapabilitiesKHR& own = limits.h265;
  take_nal_limits(limits, Codec::H265, own,
                  VK_VIDEO_ENCODE_H265_CAPABILITY_B_FRAME_IN_L0_LIST_BIT_KHR |
                      VK_VIDEO_ENCODE_H265_CAPABILITY_B_FRAME_IN_L1_LIST_BIT_KHR);
  limits.p_as_b = limits.p_references == 0 && limits.b_is_reference;
  if (limits.p_as_b) {
    limits.p_references = limits.b_references;
    limits.quirks.push_back(
        "there are no P slices, so P-pictures have B slices that only look back");
  }
  const bool slices_share_a_tile =
      (own.flags & VK_VIDEO_ENCODE_H265_CAPABILITY_MULTIPLE_SLICE_SEGMENTS_PER_TILE_BIT_KHR) != 0;
  limits.max_slices = slices_share_a_tile ? own.maxSliceSegmentCount : 1;
  limits.block_size = 8 << std::bit_width(own.ctbSizes);
  // RADV codes whole units of this size, whatever the SPS says.
  limits.alignment = componentwise_max(size_of(limits.video.pictureAccessGranularity), {8, 8});
}

void take_av1_limits(Limits& limits) {
  const VkVideoEncodeAV1CapabilitiesKHR& own = limits.av1;
  limits.p_references = std::min({static_cast<int>(own.maxSingleReferenceCount),
                                  std::popcount(own.singleReferenceNameMask), 4});
  const uint32_t usable_refs = own.bidirectionalCompoundReferenceNameMask;
  if (own.maxBidirectionalCompoundReferenceCount >= 2 &&
      own.maxBidirectionalCompoundGroup2ReferenceCount > 0 &&
      (usable_refs & kAv1BackwardRefs) != 0) {
    limits.b_references =
        std::min({static_cast<int>(own.maxBidirectionalCompoundGroup1ReferenceCount),
                  static_cast<int>(own.maxBidirectionalCompoundReferenceCount) - 1,
                  std::popcount(usable_refs & kAv1ForwardRefs)});
  }
  limits.b_is_reference = true;
  // An index of zero means lossless.
  limits.min_qp = std::max(static_cast<int>(own.minQIndex), 1);
  limits.max_qp = static_cast<int>(own.maxQIndex);
  limits.max_level = std::min<int>(own.maxLevel, levels_of(Codec::Av1).back().code);
  limits.max_slices = own.maxTiles.height;
  limits.block_size =
      (own.superblockSizes & VK_VIDEO_ENCODE_AV1_SUPERBLOCK_SIZE_64_BIT_KHR) != 0 ? 64 : 128;
  limits.wants_gop_position = own.prefersGopRemainingFrames || own.requiresGopRemainingFrames;
}

struct FoundFormat {
  VkVideoFormatPropertiesKHR image{.sType = VK_STRUCTURE_TYPE_VIDEO_FORMAT_PROPERTIES_KHR};
  VkVideoFormatQuantizationMapPropertiesKHR map{
      .sType = VK_STRUCTURE_TYPE_VIDEO_FORMAT_QUANTIZATION_MAP_PROPERTIES_KHR};
  VkVideoFormatH265QuantizationMapPropertiesKHR h265{
      .sType = VK_STRUCTURE_TYPE_VIDEO_FORMAT_H265_QUANTIZATION_MAP_PROPERTIES_KHR};
  VkVideoFormatAV1QuantizationMapPropertiesKHR av1{
      .sType = VK_STRUCTURE_TYPE_VIDEO_FORMAT_AV1_QUANTIZATION_MAP_PROPERTIES_KHR};

  // RADV does not always list transfers among a video format's usages. Extended usage allows them.
  ImageFormat format() const {
    const bool is_uploaded = (image.imageUsageFlags & VK_IMAGE_USAGE_TRANSFER_DST_BIT) != 0;
    return {image.format, image.imageTiling,
            is_uploaded ? image.imageCreateFlags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT : 0};
  }
};

// Returns the formats in the driver's order, without those that need a DRM modifier.
std::vector<FoundFormat> formats_for(const Gpu& gpu, const VideoProfile& profile,
                                     VkImageUsageFlags usage) {
  const VkPhysicalDeviceVideoFormatInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_FORMAT_INFO_KHR,
      .pNext = profile.list(),
      .imageUsage = usage};
  const auto query = gpu.instance.vkGetPhysicalDeviceVideoFormatPropertiesKHR;
  uint32_t count = 0;
  if (query(gpu.handle, &info, &count, nullptr) != VK_SUCCESS) return {};
  std::vector<FoundFormat> found(count);
  std::vector<VkVideoFormatPropertiesKHR> heads;
  for (FoundFormat& format : found) {
    VkVideoFormatPropertiesKHR& head = heads.emplace_back(format.image);
    if ((usage & VK_IMAGE_USAGE_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR) == 0) continue;
    chain(head, format.map);
    if (profile.codec == Codec::H265) chain(head, format.h265);
    if (profile.codec == Codec::Av1) chain(head, format.av1);
  }
  check(query(gpu.handle, &info, &count, heads.data()), "list the encoder's formats");
  for (size_t index = 0; index < found.size(); ++index) found[index].image = heads[index];
  std::erase_if(found, [&](const FoundFormat& format) {
    return format.image.imageTiling == VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT ||
           (format.image.imageUsageFlags & usage) != usage;
  });
  return found;
}

bool find_picture_formats(Limits& limits, const Gpu& gpu, const VideoProfile& profile) {
  const VkFormat wanted = profile.depth > 8 ? VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16
                                            : VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
  const auto is_wanted = [&](const FoundFormat& found) { return found.image.format == wanted; };
  const auto inputs = formats_for(
      gpu, profile, VK_IMAGE_USAGE_VIDEO_ENCODE_SRC_BIT_KHR | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
  const auto references = formats_for(gpu, profile, VK_IMAGE_USAGE_VIDEO_ENCODE_DPB_BIT_KHR);
  const auto input = std::ranges::find_if(inputs, is_wanted);
  const auto reference = std::ranges::find_if(references, is_wanted);
  if (input == inputs.end() || (references.empty() && limits.video.maxDpbSlots > 0)) return false;
  limits.input_format = limits.reference_format = input->format();
  if (!references.empty()) {
    limits.reference_format = (reference == references.end() ? references[0] : *reference).format();
  }
  return true;
}

// Finds the QP map format with the largest texels that suit the block size.
std::optional<QpMapLimits> find_map_format(const Limits& limits, const Gpu& gpu,
                                           const VideoProfile& profile, QpMapLimits map) {
  const int block = limits.block_size;
  std::optional<QpMapLimits> best;
  for (const FoundFormat& found :
       formats_for(gpu, profile,
                   VK_IMAGE_USAGE_VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR |
                       VK_IMAGE_USAGE_TRANSFER_DST_BIT)) {
    map.format = found.format();
    map.texel = size_of(found.map.quantizationMapTexelSize);
    map.texel_bytes = map.format.format == VK_FORMAT_R8_SINT    ? 1
                      : map.format.format == VK_FORMAT_R16_SINT ? 2
                      : map.format.format == VK_FORMAT_R32_SINT ? 4
                                                                : 0;
    const bool suits_block = profile.codec == Codec::H264 ||
                             (found.h265.compatibleCtbSizes & block / 16) != 0 ||
                             (found.av1.compatibleSuperblockSizes & block / 64) != 0;
    if (map.texel_bytes > 0 && suits_block && map.texel.contains({1, 1}) &&
        round_up({block, block}, map.texel) == Size{block, block} &&
        (!best || map.texel.width > best->texel.width)) {
      best = map;
    }
  }
  return best;
}

std::string text_of(VkExtent2D extent) {
  return to_string(size_of(extent));
}

void log_codec_capabilities(Log log, const char* name, const auto& own) {
  GPU_DEBUG(log,
            "%s: codec flags 0x%x, stdSyntaxFlags 0x%x, maxLevelIdc %d, references P %u, B %u, L1 "
            "%u, QP %d to %d, GOP remaining frames preferred %u, required %u",
            name, own.flags, own.stdSyntaxFlags, own.maxLevelIdc, own.maxPPictureL0ReferenceCount,
            own.maxBPictureL0ReferenceCount, own.maxL1ReferenceCount, own.minQp, own.maxQp,
            own.prefersGopRemainingFrames, own.requiresGopRemainingFrames);
}

void log_codec_capabilities(Log log, const char* name, const VkVideoEncodeAV1CapabilitiesKHR& own) {
  GPU_DEBUG(log,
            "%s: codec flags 0x%x, stdSyntaxFlags 0x%x, maxLevel %d, single references %u (mask "
            "0x%x), bidirectional %u (groups %u and %u, mask 0x%x), Q index %u to %u, GOP "
            "remaining frames preferred %u, required %u",
            name, own.flags, own.stdSyntaxFlags, own.maxLevel, own.maxSingleReferenceCount,
            own.singleReferenceNameMask, own.maxBidirectionalCompoundReferenceCount,
            own.maxBidirectionalCompoundGroup1ReferenceCount,
            own.maxBidirectionalCompoundGroup2ReferenceCount,
            own.bidirectionalCompoundReferenceNameMask, own.minQIndex, own.maxQIndex,
            own.prefersGopRemainingFrames, own.requiresGopRemainingFrames);
  GPU_DEBUG(log,
            "%s: codedPictureAlignment %s, superblockSizes 0x%x, up to %s tiles of %s to %s, "
            "maxOperatingPoints %u",
            name, text_of(own.codedPictureAlignment).c_str(), own.superblockSizes,
            text_of(own.maxTiles).c_str(), text_of(own.minTileSize).c_str(),
            text_of(own.maxTileSize).c_str(), own.maxOperatingPoints);
}

void log_capabilities(Log log, const VideoProfile& profile, const Limits& limits) {
  const char* name = profile.name.c_str();
  const VkVideoCapabilitiesKHR& video = limits.video;
  GPU_DEBUG(log,
            "%s: flags 0x%x, coded extent %s to %s, pictureAccessGranularity %s, maxDpbSlots %u, "
            "maxActiveReferencePictures %u, bitstream alignment %s (offset) and %s (size), Std "
            "header 0x%x",
            name, video.flags, text_of(video.minCodedExtent).c_str(),
            text_of(video.maxCodedExtent).c_str(), text_of(video.pictureAccessGranularity).c_str(),
            video.maxDpbSlots, video.maxActiveReferencePictures,
            std::to_string(video.minBitstreamBufferOffsetAlignment).c_str(),
            std::to_string(video.minBitstreamBufferSizeAlignment).c_str(),
            video.stdHeaderVersion.specVersion);
  const VkVideoEncodeCapabilitiesKHR& encode = limits.encode;
  GPU_DEBUG(log,
            "%s: encode flags 0x%x, rateControlModes 0x%x, maxBitrate %s, maxQualityLevels %u, "
            "encodeInputPictureGranularity %s, feedback flags 0x%x, slices %u, intra refresh cycle "
            "%d",
            name, encode.flags, encode.rateControlModes, std::to_string(encode.maxBitrate).c_str(),
            encode.maxQualityLevels, text_of(encode.encodeInputPictureGranularity).c_str(),
            encode.supportedEncodeFeedbackFlags, limits.max_slices, limits.max_refresh_cycle);
  if (profile.codec == Codec::H264) log_codec_capabilities(log, name, limits.h264);
  if (profile.codec == Codec::Av1) log_codec_capabilities(log, name, limits.av1);
  if (profile.codec == Codec::H265) {
    log_codec_capabilities(log, name, limits.h265);
    GPU_DEBUG(log, "%s: ctbSizes 0x%x, transformBlockSizes 0x%x", name, limits.h265.ctbSizes,
              limits.h265.transformBlockSizes);
  }
  if (const auto& maps = limits.qp_maps) {
    GPU_DEBUG(log, "%s: QP maps of VkFormat %d, texels of %s, up to %s texels, deltas %d to %d",
              name, maps->format.format, to_string(maps->texel).c_str(),
              to_string(maps->max_extent).c_str(), maps->min_delta, maps->max_delta);
  }
}

}  // namespace

std::optional<Limits> limits_of(const Gpu& gpu, const VideoProfile& profile, Log log) {
  const Codec codec = profile.codec;
  if (!gpu.encodes(codec)) return std::nullopt;
  if (const char* flaw = flaw_in(gpu, profile)) {
    GPU_INFO(log, "%s is left out: %s", profile.name.c_str(), flaw);
    return std::nullopt;
  }
  Limits limits;
  VkVideoEncodeQuantizationMapCapabilitiesKHR map{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUANTIZATION_MAP_CAPABILITIES_KHR};
  VkVideoEncodeH264QuantizationMapCapabilitiesKHR h264_map{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_QUANTIZATION_MAP_CAPABILITIES_KHR};
  VkVideoEncodeH265QuantizationMapCapabilitiesKHR h265_map{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_QUANTIZATION_MAP_CAPABILITIES_KHR};
  VkVideoEncodeAV1QuantizationMapCapabilitiesKHR av1_map{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_QUANTIZATION_MAP_CAPABILITIES_KHR};
  const bool has_maps = gpu.has(VK_KHR_VIDEO_ENCODE_QUANTIZATION_MAP_EXTENSION_NAME);
  const auto ask_for = [&](auto& own, auto& own_map) {
    chain(limits.video, own);
    chain(limits.video, limits.encode);
    if (!has_maps) return;
    chain(limits.video, own_map);
    chain(limits.video, map);
  };
  if (codec == Codec::H264) ask_for(limits.h264, h264_map);
  if (codec == Codec::H265) ask_for(limits.h265, h265_map);
  if (codec == Codec::Av1) ask_for(limits.av1, av1_map);
#ifdef VK_KHR_video_encode_intra_refresh
  VkVideoEncodeIntraRefreshCapabilitiesKHR refresh{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_INTRA_REFRESH_CAPABILITIES_KHR};
  if (gpu.has(kIntraRefreshExtension)) chain(limits.video, refresh);
#endif

  const VkResult result = gpu.instance.vkGetPhysicalDeviceVideoCapabilitiesKHR(
      gpu.handle, profile.info(), &limits.video);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    check(result, "ask what the encoder can do");
  }
  if (result != VK_SUCCESS) {
    GPU_DEBUG(log, "%s: the driver refuses the profile with VkResult %d", profile.name.c_str(),
              result);
    return std::nullopt;
  }
  if (!find_picture_formats(limits, gpu, profile)) {
    GPU_DEBUG(log, "%s: the driver has no usable input or DPB format", profile.name.c_str());
    return std::nullopt;
  }
  if (limits.encode.maxBitrate == 0)
    limits.quirks.push_back("maxBitrate is zero, and is taken as no limit");
  limits.video.pNext = limits.encode.pNext = nullptr;
  limits.image_granularity =
      componentwise_max(componentwise_max(size_of(limits.video.pictureAccessGranularity), {1, 1}),
                        size_of(limits.encode.encodeInputPictureGranularity));

  (codec == Codec::H264   ? take_h264_limits
   : codec == Codec::H265 ? take_h265_limits
                          : take_av1_limits)(limits);
  apply_quirks(limits, gpu, codec);
  if (has_maps &&
      (limits.encode.flags & VK_VIDEO_ENCODE_CAPABILITY_QUANTIZATION_DELTA_MAP_BIT_KHR) != 0) {
    limits.qp_maps = find_map_format(
        limits, gpu, profile,
        {.max_extent = size_of(map.maxQuantizationMapExtent),
         .min_delta = h264_map.minQpDelta + h265_map.minQpDelta + av1_map.minQIndexDelta,
         .max_delta = h264_map.maxQpDelta + h265_map.maxQpDelta + av1_map.maxQIndexDelta});
  }
#ifdef VK_KHR_video_encode_intra_refresh
  // The other mode, per-picture partition, needs a slice for each picture of the cycle.
  if ((refresh.intraRefreshModes & VK_VIDEO_ENCODE_INTRA_REFRESH_MODE_BLOCK_BASED_BIT_KHR) != 0 &&
      refresh.maxIntraRefreshActiveReferencePictures > 0 && !limits.p_as_b) {
    limits.max_refresh_cycle =
        static_cast<int>(std::min(refresh.maxIntraRefreshCycleDuration, IntraRefresh::kMaxFrames));
    limits.refreshes_slices = refresh.partitionIndependentIntraRefreshRegions;
  }
#endif
  log_capabilities(log, profile, limits);
  return limits;
}

Quality quality_of(const Gpu& gpu, const VideoProfile& profile, const Limits& limits, int preset) {
  const uint32_t max_level = std::max(limits.encode.maxQualityLevels, 1U) - 1;
  const VkPhysicalDeviceVideoEncodeQualityLevelInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VIDEO_ENCODE_QUALITY_LEVEL_INFO_KHR,
      .pVideoProfile = profile.info(),
      .qualityLevel = encoder::quality_level_of(preset, max_level)};
  VkVideoEncodeQualityLevelPropertiesKHR properties{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUALITY_LEVEL_PROPERTIES_KHR};
  VkVideoEncodeH264QualityLevelPropertiesKHR h264{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_QUALITY_LEVEL_PROPERTIES_KHR};
  VkVideoEncodeH265QualityLevelPropertiesKHR h265{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_QUALITY_LEVEL_PROPERTIES_KHR};
  VkVideoEncodeAV1QualityLevelPropertiesKHR av1{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_QUALITY_LEVEL_PROPERTIES_KHR};
  if (profile.codec == Codec::H264) chain(properties, h264);
  if (profile.codec == Codec::H265) chain(properties, h265);
  if (profile.codec == Codec::Av1) chain(properties, av1);
  check(gpu.instance.vkGetPhysicalDeviceVideoEncodeQualityLevelPropertiesKHR(gpu.handle, &info,
                                                                             &properties),
        "ask about the encoder's quality level");
  return {info.qualityLevel,
          static_cast<int>(
              std::max({h264.preferredMaxL0ReferenceCount, h265.preferredMaxL0ReferenceCount,
                        av1.preferredMaxSingleReferenceCount})),
          // CABAC saves a tenth of the bits, and some drivers leave their preference blank.
          h264.preferredStdEntropyCodingModeFlag || preset > 1};
}

}  // namespace gstgpu::vulkan
