#include "video_profile.h"

#include "gst/gpu/headers/h264_headers.h"

namespace gstgpu::vulkan {

VideoProfile::VideoProfile(Profile profile, int depth, encoder::Tune tune)
    : profile(profile),
      codec(info_of(profile).codec),
      depth(depth),
      name(std::string(name_of(codec)) + " " + info_of(profile).name + ", " +
           std::to_string(depth) + " bits"),
      info_{.sType = VK_STRUCTURE_TYPE_VIDEO_PROFILE_INFO_KHR,
            .videoCodecOperation = operation_of(codec),
            .chromaSubsampling = VK_VIDEO_CHROMA_SUBSAMPLING_420_BIT_KHR},
      list_{.sType = VK_STRUCTURE_TYPE_VIDEO_PROFILE_LIST_INFO_KHR,
            .profileCount = 1,
            .pProfiles = &info_},
      usage_{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_USAGE_INFO_KHR,
             .tuningMode = tune == encoder::Tune::LowLatency
                               ? VK_VIDEO_ENCODE_TUNING_MODE_LOW_LATENCY_KHR
                               : VK_VIDEO_ENCODE_TUNING_MODE_DEFAULT_KHR},
      h264_{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_PROFILE_INFO_KHR,
            .stdProfileIdc = static_cast<StdVideoH264ProfileIdc>(h264_profile_idc(profile))},
      h265_{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_PROFILE_INFO_KHR,
            .stdProfileIdc = profile == Profile::H265Main ? STD_VIDEO_H265_PROFILE_IDC_MAIN
                                                          : STD_VIDEO_H265_PROFILE_IDC_MAIN_10},
      av1_{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_PROFILE_INFO_KHR,
           .stdProfile = STD_VIDEO_AV1_PROFILE_MAIN} {
  info_.lumaBitDepth = info_.chromaBitDepth =
      depth > 8 ? VK_VIDEO_COMPONENT_BIT_DEPTH_10_BIT_KHR : VK_VIDEO_COMPONENT_BIT_DEPTH_8_BIT_KHR;
  chain(info_, usage_);
  if (codec == Codec::H264) chain(info_, h264_);
  if (codec == Codec::H265) chain(info_, h265_);
  if (codec == Codec::Av1) chain(info_, av1_);
}

}  // namespace gstgpu::vulkan
