#include "capabilities.h"

#include <climits>

#include "gst/gpu/codec/av1_picture.h"

namespace gstgpu::vulkan {
namespace {

using encoder::CodecCapabilities;
using encoder::RateControl;

constexpr Codec kCodecs[] = {Codec::H264, Codec::H265, Codec::Av1};
constexpr unsigned kMaxBFrames = 7;

constexpr std::pair<Profile, int> kProfiles[] = {
    {Profile::H264High, 8},     {Profile::H264ProgressiveHigh, 8},
    {Profile::H264Main, 8},     {Profile::H264ConstrainedHigh, 8},
    {Profile::H264Baseline, 8}, {Profile::H264ConstrainedBaseline, 8},
    {Profile::H265Main, 8},     {Profile::H265Main10, 10},
    {Profile::Av1Main, 8},      {Profile::Av1Main, 10}};

// What Vulkan and the plugin allow, before a profile narrows it.
CodecCapabilities most_for(Codec codec) {
  return {.codec = codec,
          .min_size = {16, 16},
          .max_size = {16384, 16384},
          .max_level = INT_MAX,
          .max_b_frames = kMaxBFrames,
          .max_ref_frames = UINT_MAX,
          .odd_sizes = codec == Codec::Av1,
          .b_pyramid = true,
          .intra_refresh = true,
          .vbv_size = true,
          .qp_maps = true};
}

template <typename Number>
void lower(Number& value, auto limit) {
  if (std::cmp_less(limit, value)) value = static_cast<Number>(limit);
}

void narrow_references(CodecCapabilities& all, Profile profile, const Limits& limits) {
  // Apart from the picture that is being coded.
  const int room = std::min<int>(static_cast<int>(limits.video.maxDpbSlots),
                                 all.codec == Codec::Av1 ? kAv1Slots : 16) -
                   1;
  const int active = static_cast<int>(limits.video.maxActiveReferencePictures);
  const bool b_frames = limits.b_references > 0 && room >= 2 && active >= 2;
  const bool pyramid = b_frames && limits.b_is_reference && room >= 3;
  const int spare = room - (b_frames ? 1 : 0) - (pyramid ? 1 : 0);
  lower(all.max_ref_frames, std::max(std::min({limits.p_references, active, spare}), 0));
  if (!info_of(profile).b_frames) return;
  if (!b_frames) all.max_b_frames = 0;
  all.b_pyramid = all.b_pyramid && pyramid;
}

void narrow(CodecCapabilities& all, Profile profile, const Limits& limits) {
  narrow_references(all, profile, limits);
  const Size largest = size_of(limits.video.maxCodedExtent);
  const Size unit = limits.alignment;
  all.min_size = larger(all.min_size, size_of(limits.video.minCodedExtent));
  all.max_size = smaller(all.max_size, {largest.width / unit.width * unit.width,
                                        largest.height / unit.height * unit.height});
  lower(all.max_level, limits.max_level);
  lower(all.max_slices, std::max(limits.max_slices, 1U));
  // Older RADV says zero.
  if (limits.encode.maxBitrate > 0) lower(all.max_bitrate, limits.encode.maxBitrate / 1000);
  const int scale = encoder::qp_scale_of(all.codec);
  all.min_qp = std::max<unsigned>(all.min_qp, divide_up(limits.min_qp, scale));
  lower(all.max_qp, limits.max_qp / scale);
  all.block_size = std::max(all.block_size, limits.block_size);
  all.intra_refresh = all.intra_refresh && limits.max_refresh_cycle >= 2;
  all.qp_maps = all.qp_maps && limits.qp_maps;
}

void add_rate_controls(CodecCapabilities& all, VkVideoEncodeRateControlModeFlagsKHR modes) {
  for (const auto& [mode, bit] :
       {std::pair{RateControl::ConstantQp, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR},
        {RateControl::ConstantQuality, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR},
        {RateControl::Cbr, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_CBR_BIT_KHR},
        {RateControl::Vbr, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_VBR_BIT_KHR}}) {
    if ((modes & bit) != 0) all.rate_controls.add(mode);
  }
}

}  // namespace

Codecs capabilities_of(const Gpu& gpu) {
  Codecs codecs;
  for (const Codec codec : kCodecs) {
    CodecCapabilities all = most_for(codec);
    VkVideoEncodeRateControlModeFlagsKHR modes = ~0U;
    bool found = false;
    for (const auto& [profile, depth] : kProfiles) {
      if (info_of(profile).codec != codec) continue;
      const auto limits = limits_of(gpu, VideoProfile(profile, depth, encoder::Tune::Quality));
      if (!limits) continue;
      found = true;
      all.profiles.add(profile);
      all.max_depth = std::max(all.max_depth, depth);
      modes &= limits->encode.rateControlModes;
      narrow(all, profile, *limits);
    }
    add_rate_controls(all, modes);
    if (found) codecs.push_back(all);
  }
  return codecs;
}

Codecs every_capability() {
  Codecs codecs;
  for (const Codec codec : kCodecs) {
    CodecCapabilities& all = codecs.emplace_back(most_for(codec));
    for (const auto& [profile, depth] : kProfiles) {
      if (info_of(profile).codec != codec) continue;
      all.profiles.add(profile);
      all.max_depth = std::max(all.max_depth, depth);
    }
  }
  return codecs;
}

}  // namespace gstgpu::vulkan
