#include "capabilities.h"

#include "gst/gpu/core/error.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "setup.h"

namespace gstgpu::d3d12 {
namespace {

using encoder::CodecCapabilities;
using Mode = encoder::RateControl;

void narrow(CodecCapabilities& all, Profile profile, const Limits& limits) {
  all.min_size = componentwise_max(all.min_size, limits.min_size);
  const Size unit = limits.multiple;
  all.max_size =
      componentwise_min(all.max_size, {limits.max_size.width / unit.width * unit.width,
                                       limits.max_size.height / unit.height * unit.height});
  // The other codecs crop, and any stream in 4:2:0 has an even size.
  if (all.codec == Codec::Av1 && unit != Size{2, 2})
    all.size_multiple = componentwise_max(all.size_multiple, unit);
  all.max_level = std::min(all.max_level, limits.max_level);
  all.high_tier = all.high_tier && limits.high_tier;
  all.max_ref_frames = std::min<unsigned>(all.max_ref_frames, limits.p_references);
  if (info_of(profile).b_frames && limits.b_references == 0) all.max_b_frames = 0;
  all.intra_refresh = all.intra_refresh && limits.intra_refresh;
}

void add_rate_controls(CodecCapabilities& all, const Limits& limits) {
  for (const auto& [mode, own] :
       {std::pair{Mode::ConstantQp, D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE_CQP},
        {Mode::ConstantQuality, D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE_CQP},
        {Mode::Cbr, D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE_CBR},
        {Mode::Vbr, D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE_VBR}}) {
    if (limits.rate_controls.has(own)) all.rate_controls.add(mode);
  }
}

// The driver reports the remaining capabilities only for a whole configuration, so this asks about
// a typical one.
void probe_typical_plan(CodecCapabilities& all, const Com<ID3D12VideoDevice3>& video,
                        Profile profile, int depth, const Limits& limits, Log log) {
  encoder::Plan plan{
      .codec = all.codec,
      .profile = profile,
      .sampling = {Chroma::C420, depth},
      .size =
          round_up(componentwise_max(componentwise_min({1920, 1088}, all.max_size), all.min_size),
                   limits.multiple),
      .frame_rate = {30, 1},
      .pixel_aspect = {1, 1}};
  plan.settings.b_pyramid = false;
  if (all.max_ref_frames == 0) plan.settings.gop_size = 1;
  encoder::Rate& rate = plan.settings.rate;
  rate.mode = all.rate_controls.has(Mode::Cbr)   ? Mode::Cbr
              : all.rate_controls.has(Mode::Vbr) ? Mode::Vbr
                                                 : Mode::ConstantQp;
  if (rate.mode != Mode::ConstantQp) rate.bitrate = rate.max_bitrate = 4000;
  all.qp_maps = false;
  all.block_size = 64;
  encoder::Warnings unused;
  GPU_DEBUG(log, "Probing %s with typical settings", name_of(all.codec));
  const Setup setup(video, plan, all, unused, log);

  all.block_size = setup.block_size();
  const bool has_subregions =
      std::ranges::any_of(all.codec == Codec::Av1 ? kTileLayouts : kSliceLayouts,
                          [&](auto mode) { return limits.layouts.has(mode); });
  all.max_slices = has_subregions ? setup.max_subregions() : 1;
#define GST_GPU_OFFERS(name) setup.offers(D3D12_VIDEO_ENCODER_SUPPORT_FLAG_##name##_AVAILABLE)
  all.vbv_size = GST_GPU_OFFERS(RATE_CONTROL_VBV_SIZE_CONFIG);
  all.qp_maps = setup.takes_qp_maps();
  for (const auto& [statistic, offered] :
       {std::pair{encoder::kQpMap, GST_GPU_OFFERS(PER_BLOCK_QP_MAP_METADATA)},
        {encoder::kSatdMap, GST_GPU_OFFERS(PER_BLOCK_SATD_MAP_METADATA)},
        {encoder::kBitsMap, GST_GPU_OFFERS(PER_BLOCK_RC_BIT_ALLOCATION_MAP_METADATA)},
        {encoder::kPsnr, GST_GPU_OFFERS(FRAME_PSNR_METADATA)},
        {encoder::kSlicePsnr, GST_GPU_OFFERS(SUBREGIONS_PSNR_METADATA)}}) {
    if (offered) all.statistics |= statistic;
  }
#undef GST_GPU_OFFERS

  // Some drivers offer intra refresh, but only with a cycle of one picture.
  plan.settings.intra_refresh = true;
  try {
    if (all.intra_refresh) Setup(video, plan, all, unused, log);
  } catch (const Error& error) {
    GPU_INFO(log, "%s intra refresh is not offered: %s", name_of(all.codec), error.what());
    all.intra_refresh = false;
  }
}

}  // namespace

Codecs capabilities_of(const Device& device, Log log) {
  const auto video = as<ID3D12VideoDevice3>(device.get());
  Codecs codecs;
  if (!video) return codecs;
  for (CodecCapabilities all : encoder::planned_capabilities()) {
    all.profiles = {};
    all.max_depth = 8;
    std::vector<std::tuple<Profile, int, Limits>> found;
    for (const auto& [profile, depth] : encoder::kPlannedProfiles) {
      if (info_of(profile).codec != all.codec) continue;
      const std::optional<Limits> limits =
          limits_of(video.Get(), VideoProfile(profile, depth), log);
      if (!limits) continue;
      found.emplace_back(profile, depth, *limits);
      all.profiles.add(profile);
      all.max_depth = std::max(all.max_depth, depth);
      narrow(all, profile, *limits);
    }
    if (found.empty()) continue;
    const auto& [profile, depth, limits] = found.front();
    add_rate_controls(all, limits);
    all.min_qp = all.codec == Codec::Av1 ? 1 : 0;
    try {
      probe_typical_plan(all, video, profile, depth, limits, log);
    } catch (const Error& error) {
      GPU_INFO(log, "%s is offered without slices, VBV size or statistics: %s", name_of(all.codec),
               error.what());
      // The user's own settings may still work. If not, the error gives the driver's reason.
      all.max_slices = 1;
      all.vbv_size = false;
    }
    codecs.push_back(all);
  }
  // Queries on a removed device only fail, which would look like a device without an encoder.
  device.check(device->GetDeviceRemovedReason(), "ask what the encoder can do");
  return codecs;
}

}  // namespace gstgpu::d3d12
