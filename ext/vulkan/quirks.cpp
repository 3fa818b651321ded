#include "quirks.h"

#include "gst/gpu/headers/h264_headers.h"

namespace gstgpu::vulkan {
namespace {

// Such an ANV ends a slice header with trailing bits, which CAVLC would read as macroblocks. It
// also leaves transform_8x8_mode_flag out of the PPS, while its encoder obeys it.
bool has_old_h264_headers(const Gpu& gpu) {
  return gpu.is_before(kAnv, 25, 3);
}

void apply_anv_h264_quirks(Limits& limits, const Gpu& gpu) {
  // ANV takes the end of the last slice from the image, and not from the SPS.
  limits.image_granularity = limits.alignment;
  limits.quirks.push_back("ANV gets H.264 images of exactly the coded size");
  if (!has_old_h264_headers(gpu)) return;
  limits.h264.stdSyntaxFlags = VK_VIDEO_ENCODE_H264_STD_ENTROPY_CODING_MODE_FLAG_SET_BIT_KHR;
  limits.quirks.push_back("ANV before 25.3 always gets CABAC, and never the 8x8 transform");
}

void apply_anv_quirks(Limits& limits, const Gpu& gpu, Codec codec) {
  // ANV offers more references than it programs, and keeps only 8 bits of an H.265 reference's POC.
  limits.p_references = std::min(limits.p_references, codec == Codec::H264 ? 2 : 1);
  limits.b_references = std::min(limits.b_references, codec == Codec::H265 ? 0 : 1);
  limits.quirks.push_back(
      "ANV gets at most 2 references for an H.264 P-picture and else 1, and no H.265 B-pictures");
  if (codec == Codec::H264) apply_anv_h264_quirks(limits, gpu);
  // ANV turns P slices into B slices, but makes their list 1 itself only from 25.3 on.
  if (codec == Codec::H265 && gpu.is_before(kAnv, 25, 3)) {
    limits.needs_list1_for_p = true;
    limits.quirks.push_back("ANV before 25.3 gets a list 1 for P-pictures");
  }
}

void apply_radv_quirks(Limits& limits, const Gpu& gpu, Codec codec) {
  // Each picture refreshes the same number of rows, rounded up, even if none are left.
  limits.refreshes_equal_rows = true;
  limits.quirks.push_back("RADV gets no intra refresh cycle that would run past the last row");
  if (codec == Codec::Av1) {
    // The specification keeps a size that ends in the last 8x8 block of an aligned size.
    limits.aligns_av1_exactly = true;
    // On VCN 5 it writes one increment_tile_rows_log2 too many where no more rows are possible.
    limits.miswrites_uniform_tiles = true;
    limits.quirks.push_back(
        "RADV gets AV1 at a multiple of codedPictureAlignment, and the sizes of tiles that are one "
        "superblock high");
  }
  // RADV always sets cu_qp_delta_enabled_flag in the PPS, but before 25.1.7 it tells the firmware
  // only from VCN 3 on. Those are the encoders with transform skip.
  if (codec == Codec::H265 && gpu.is_before(kRadv, 25, 1, 7) &&
      (limits.h265.stdSyntaxFlags &
       VK_VIDEO_ENCODE_H265_STD_TRANSFORM_SKIP_ENABLED_FLAG_SET_BIT_KHR) == 0) {
    limits.needs_rate_control_for_qp_deltas = true;
    limits.quirks.push_back("RADV before 25.1.7 has QP deltas on VCN 2 only under rate control");
  }
}

}  // namespace

const char* flaw_in(const Gpu& gpu, const VideoProfile& profile) {
  if (has_old_h264_headers(gpu) && profile.codec == Codec::H264 &&
      h264_profile_idc(profile.profile) == H264Headers::kBaseline) {
    return "ANV before 25.3 writes broken slice headers for CAVLC";
  }
  if (gpu.is_before(kAnv, 26, 2) && profile.depth > 8) {
    return "ANV before 26.2 reads all pictures as having 8 bits";
  }
  return nullptr;
}

void apply_quirks(Limits& limits, const Gpu& gpu, Codec codec) {
  if (gpu.driver == kAnv) apply_anv_quirks(limits, gpu, codec);
  if (gpu.driver == kRadv) apply_radv_quirks(limits, gpu, codec);
}

}  // namespace gstgpu::vulkan
