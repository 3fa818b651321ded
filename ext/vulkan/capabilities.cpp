#include "capabilities.h"

#include <tuple>

#include "gst/gpu/encoder/fit.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "gst/gpu/headers/av1_picture.h"

namespace gstgpu::vulkan {
namespace {

using encoder::CodecCapabilities;
using Mode = encoder::RateControl;

template <typename Number>
void clamp_to(Number& value, auto limit) {
  if (std::cmp_less(limit, value)) value = static_cast<Number>(limit);
}

void narrow_references(CodecCapabilities& all, Profile profile, const Limits& limits) {
  // One DPB slot is for the picture that is being coded.
  const int max_references = std::min<int>(static_cast<int>(limits.video.maxDpbSlots),
                                           all.codec == Codec::Av1 ? kAv1NumRefFrames : 16) -
                             1;
  const int active = static_cast<int>(limits.video.maxActiveReferencePictures);
  const bool b_frames = limits.b_references > 0 && max_references >= 2 && active >= 2;
  const bool pyramid = b_frames && limits.b_is_reference && max_references >= 3;
  const int spare = max_references - (b_frames ? 1 : 0) - (pyramid ? 1 : 0);
  clamp_to(all.max_ref_frames, std::max(std::min({limits.p_references, active, spare}), 0));
  if (!info_of(profile).b_frames) return;
  if (!b_frames) all.max_b_frames = 0;
  if (!pyramid) all.pyramid_levels = 0;
}

void narrow_av1_sizes(CodecCapabilities& all, const Limits& limits) {
  const Size alignment = size_of(limits.av1.codedPictureAlignment);
  all.odd_sizes = all.odd_sizes && !limits.aligns_av1_exactly;
  // AV1 itself codes whole blocks of 8x8.
  if (limits.aligns_av1_exactly || !Size{8, 8}.contains(alignment)) {
    all.size_multiple = componentwise_max(all.size_multiple, alignment);
  }
}

void narrow(CodecCapabilities& all, Profile profile, const Limits& limits) {
  narrow_references(all, profile, limits);
  const Size max_extent = size_of(limits.video.maxCodedExtent);
  if (all.codec == Codec::Av1) narrow_av1_sizes(all, limits);
  const Size unit = componentwise_max(limits.alignment, all.size_multiple);
  all.min_size = componentwise_max(all.min_size, size_of(limits.video.minCodedExtent));
  all.max_size = componentwise_min(all.max_size, {max_extent.width / unit.width * unit.width,
                                                  max_extent.height / unit.height * unit.height});
  clamp_to(all.max_level, limits.max_level);
  clamp_to(all.max_slices, std::max(limits.max_slices, 1U));
  // Older RADV reports zero, which is taken as no limit.
  if (limits.encode.maxBitrate > 0) clamp_to(all.max_bitrate, limits.encode.maxBitrate / 1000);
  const int scale = encoder::qp_scale_of(all.codec);
  all.min_qp = std::max<unsigned>(all.min_qp, divide_up(limits.min_qp, scale));
  clamp_to(all.max_qp, limits.max_qp / scale);
  all.block_size = std::max(all.block_size, limits.block_size);
  all.intra_refresh = all.intra_refresh && limits.max_refresh_cycle >= 2;
  all.qp_maps = all.qp_maps && limits.qp_maps;
}

void add_rate_controls(CodecCapabilities& all, VkVideoEncodeRateControlModeFlagsKHR modes) {
  for (const auto& [mode, bit] :
       {std::pair{Mode::ConstantQp, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR},
        {Mode::ConstantQuality, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_DISABLED_BIT_KHR},
        {Mode::Cbr, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_CBR_BIT_KHR},
        {Mode::Vbr, VK_VIDEO_ENCODE_RATE_CONTROL_MODE_VBR_BIT_KHR}}) {
    if ((modes & bit) != 0) all.rate_controls.add(mode);
  }
}

}  // namespace

Codecs capabilities_of(const Gpu& gpu, Log log) {
  Codecs codecs;
  for (CodecCapabilities all : every_capability()) {
    const Codec codec = all.codec;
    all.profiles = {};
    all.max_depth = 8;
    VkVideoEncodeRateControlModeFlagsKHR modes = ~0U;
    bool found = false;
    for (const auto& [profile, depth] : encoder::kPlannedProfiles) {
      if (info_of(profile).codec != codec) continue;
      const auto limits = limits_of(gpu, VideoProfile(profile, depth, encoder::Tune::Quality), log);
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

bool Tuning::allows(const encoder::Plan& plan) const {
  if (!capabilities.rate_controls.has(plan.settings.rate.mode) ||
      !plan.size.contains(capabilities.min_size) || !capabilities.max_size.contains(plan.size)) {
    return false;
  }
  encoder::Plan fitted = plan;
  encoder::Warnings changes;
  encoder::fit_settings(fitted, capabilities, changes);
  return fitted == plan;
}

Tuning tuning_for(const Gpu& gpu, const encoder::Plan& plan, const CodecCapabilities& device,
                  encoder::Warnings& warnings, Log log) {
  if (plan.settings.tune != encoder::Tune::LowLatency) return {plan.settings.tune, device};
  Tuning tuning{plan.settings.tune, device};
  if (const auto limits =
          limits_of(gpu, VideoProfile(plan.profile, plan.sampling.depth, tuning.tune), log)) {
    CodecCapabilities& tuned = tuning.capabilities;
    narrow(tuned, plan.profile, *limits);
    tuned.rate_controls = {};
    add_rate_controls(tuned, limits->encode.rateControlModes);
    // The level, the size and the grid of QP offsets have been settled for `device`.
    const auto settled = [](const CodecCapabilities& of) {
      return std::tie(of.max_level, of.size_multiple, of.block_size);
    };
    if (settled(tuned) == settled(device) && tuning.allows(plan)) return tuning;
  }
  warnings.emplace_back(
      "The driver runs in its default mode, as its low-latency mode lacks what these settings "
      "need. The rest of tune=low-latency applies.");
  return {encoder::Tune::Quality, device};
}

Codecs every_capability() {
  Codecs codecs = encoder::planned_capabilities();
  for (CodecCapabilities& all : codecs) all.odd_sizes = all.codec == Codec::Av1;
  return codecs;
}

}  // namespace gstgpu::vulkan
