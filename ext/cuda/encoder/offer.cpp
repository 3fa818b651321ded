#include "offer.h"

#include "gst/gpu/cuda/context.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "h265/ctu.h"

namespace gstgpu::cudaenc {
namespace {

encoder::CodecCapabilities capabilities(Codec codec) {
  using enum encoder::RateControl;
  const std::vector<encoder::CodecCapabilities> planned = encoder::planned_capabilities();
  encoder::CodecCapabilities own =
      *std::ranges::find(planned, codec, &encoder::CodecCapabilities::codec);
  own.min_size = {2, 2};
  own.max_size = codec == Codec::H265 ? Size{8192, 4352} : Size{4096, 4096};
  own.block_size = codec == Codec::H265 ? h265::kCtuSize : 16;
  for (const auto mode : {ConstantQp, ConstantQuality, Cbr, Vbr}) own.rate_controls.add(mode);
  own.keeps_level = true;
  own.needs_cbr_buffer = true;
  own.max_lookahead = 64;
  own.pyramid_levels = 2;
  own.max_ref_frames = kMaxRefs;
  own.statistics = encoder::kQpMap | encoder::kPsnr | encoder::kSlicePsnr;
  return own;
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
                                    {capabilities(Codec::H264), capabilities(Codec::H265)}};
  return offer;
}

}  // namespace gstgpu::cudaenc
