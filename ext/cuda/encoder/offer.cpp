#include "offer.h"

#include "gst/gpu/cuda/context.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "kernel/macroblock.h"

namespace gstgpu::cudaenc {
namespace {

encoder::CodecCapabilities capabilities() {
  using enum encoder::RateControl;
  encoder::CodecCapabilities h264 = encoder::planned_capabilities().front();
  h264.min_size = {2, 2};
  h264.max_size = {4096, 4096};
  for (const auto mode : {ConstantQp, ConstantQuality, Cbr, Vbr}) h264.rate_controls.add(mode);
  h264.keeps_level = true;
  h264.needs_cbr_buffer = true;
  h264.max_lookahead = 64;
  h264.pyramid_levels = 2;
  h264.max_ref_frames = kMaxRefs;
  h264.statistics = encoder::kQpMap | encoder::kPsnr | encoder::kSlicePsnr;
  return h264;
}

}  // namespace

const encoder::Offer& constant_offer() {
  static const std::vector<GstVideoFormat> formats = {
      GST_VIDEO_FORMAT_NV12,    GST_VIDEO_FORMAT_I420,      GST_VIDEO_FORMAT_YV12,
      GST_VIDEO_FORMAT_NV21,    GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420_10LE,
      GST_VIDEO_FORMAT_P012_LE, GST_VIDEO_FORMAT_RGBA,      GST_VIDEO_FORMAT_BGRA,
      GST_VIDEO_FORMAT_RGBx,    GST_VIDEO_FORMAT_BGRx};
  static const encoder::Offer offer{{{GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY, formats},
                                     {GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, formats}},
                                    {capabilities()}};
  return offer;
}

}  // namespace gstgpu::cudaenc
