#include "profiles.h"

#include <algorithm>

namespace gstgpu::va {

std::span<const CodecCaps> all_codecs() {
  static constexpr CodecCaps kCodecs[] = {
      {"h264", "video/x-h264"},
      {"h265", "video/x-h265"},
      {"h266", "video/x-h266"},
      {"av1", "video/x-av1"},
      {"vp8", "video/x-vp8"},
      {"vp9", "video/x-vp9"},
      {"jpeg", "image/jpeg"},
      {"mpeg2", "video/mpeg, mpegversion=2, systemstream=false"},
      {"mpeg4", "video/mpeg, mpegversion=4, systemstream=false"},
      {"vc1", "video/x-wmv, wmvversion=3"},
      {"h263", "video/x-h263"}};
  return kCodecs;
}

const ProfileNames* names_of(VAProfile profile) {
  // The numbers are for profiles that are deprecated, or newer than the headers that we need.
  const auto numbered = [](int number) { return static_cast<VAProfile>(number); };
  // Encoders write "baseline" for streams that keep to its constrained form.
  static const ProfileNames kProfiles[] = {
      {VAProfileH264ConstrainedBaseline, "h264", {"constrained-baseline", "baseline"}},
      {numbered(5), "h264", {"baseline", "constrained-baseline"}},
      {VAProfileH264Main, "h264", {"main", "constrained-baseline"}},
      {VAProfileH264High,
       "h264",
       {"high", "progressive-high", "constrained-high", "main", "constrained-baseline"}},
      {numbered(36), "h264", {"high-10", "high-10-intra", "progressive-high-10"}, 10},
      {numbered(40), "h264", {"high-4:2:2", "high-4:2:2-intra"}, 10, "4:2:2"},
      {VAProfileH264MultiviewHigh, "h264", {"multiview-high"}},
      {VAProfileH264StereoHigh, "h264", {"stereo-high"}},
      {VAProfileHEVCMain, "h265", {"main", "main-still-picture", "main-intra"}},
      {VAProfileHEVCMain10, "h265", {"main-10", "main-10-intra"}, 10},
      {VAProfileHEVCMain12, "h265", {"main-12", "main-12-intra"}, 12},
      {VAProfileHEVCMain422_10, "h265", {"main-422-10", "main-422-10-intra"}, 10, "4:2:2"},
      {VAProfileHEVCMain422_12, "h265", {"main-422-12", "main-422-12-intra"}, 12, "4:2:2"},
      {VAProfileHEVCMain444,
       "h265",
       {"main-444", "main-444-intra", "main-444-still-picture"},
       8,
       "4:4:4"},
      {VAProfileHEVCMain444_10, "h265", {"main-444-10", "main-444-10-intra"}, 10, "4:4:4"},
      {VAProfileHEVCMain444_12, "h265", {"main-444-12", "main-444-12-intra"}, 12, "4:4:4"},
      {VAProfileHEVCSccMain, "h265", {"screen-extended-main"}},
      {VAProfileHEVCSccMain10, "h265", {"screen-extended-main-10"}, 10},
      {VAProfileHEVCSccMain444, "h265", {"screen-extended-main-444"}, 8, "4:4:4"},
      {VAProfileHEVCSccMain444_10, "h265", {"screen-extended-main-444-10"}, 10, "4:4:4"},
      {numbered(37), "h266", {"main-10", "main-10-still-picture"}, 10},
      {numbered(38), "h266", {"multilayer-main-10"}, 10},
      {VAProfileAV1Profile0, "av1", {"main"}, 10},
      {VAProfileAV1Profile1, "av1", {"high"}, 10, "4:4:4"},
      {numbered(39), "av1", {"professional"}, 12, "4:4:4"},
      {VAProfileVP8Version0_3, "vp8", {}},
      {VAProfileVP9Profile0, "vp9", {"0"}},
      {VAProfileVP9Profile1, "vp9", {"1"}, 8, "4:4:4"},
      {VAProfileVP9Profile2, "vp9", {"2"}, 12},
      {VAProfileVP9Profile3, "vp9", {"3"}, 12, "4:4:4"},
      {VAProfileJPEGBaseline, "jpeg", {}, 8, "4:4:4"},
      {VAProfileMPEG2Simple, "mpeg2", {"simple"}},
      {VAProfileMPEG2Main, "mpeg2", {"main", "simple"}},
      {VAProfileMPEG4Simple, "mpeg4", {"simple"}},
      {VAProfileMPEG4AdvancedSimple, "mpeg4", {"advanced-simple", "simple"}},
      {VAProfileMPEG4Main, "mpeg4", {"main", "simple"}},
      {VAProfileVC1Simple, "vc1", {"simple"}},
      {VAProfileVC1Main, "vc1", {"main", "simple"}},
      {VAProfileVC1Advanced, "vc1", {"advanced"}},
      {VAProfileH263Baseline, "h263", {}}};
  const auto* found = std::ranges::find(kProfiles, profile, &ProfileNames::profile);
  return found == std::end(kProfiles) ? nullptr : found;
}

const PixelFormat* pixel_format_of(uint32_t fourcc) {
#define GST_GPU_FORMAT(fourcc, format, target)                           \
  {                                                                      \
    VA_FOURCC_##fourcc, GST_VIDEO_FORMAT_##format, VA_RT_FORMAT_##target \
  }
  static constexpr PixelFormat kFormats[] = {GST_GPU_FORMAT(NV12, NV12, YUV420),
                                             GST_GPU_FORMAT(NV21, NV21, YUV420),
                                             GST_GPU_FORMAT(I420, I420, YUV420),
                                             GST_GPU_FORMAT(YV12, YV12, YUV420),
                                             GST_GPU_FORMAT(P010, P010_10LE, YUV420_10),
                                             GST_GPU_FORMAT(I010, I420_10LE, YUV420_10),
                                             GST_GPU_FORMAT(P012, P012_LE, YUV420_12),
                                             GST_GPU_FORMAT(P016, P016_LE, YUV420_12),
                                             GST_GPU_FORMAT(YUY2, YUY2, YUV422),
                                             GST_GPU_FORMAT(UYVY, UYVY, YUV422),
                                             GST_GPU_FORMAT(422H, Y42B, YUV422),
                                             GST_GPU_FORMAT(Y210, Y210, YUV422_10),
                                             GST_GPU_FORMAT(Y212, Y212_LE, YUV422_12),
                                             GST_GPU_FORMAT(AYUV, VUYA, YUV444),
                                             GST_GPU_FORMAT(444P, Y444, YUV444),
                                             GST_GPU_FORMAT(Y410, Y410, YUV444_10),
                                             GST_GPU_FORMAT(Y412, Y412_LE, YUV444_12),
                                             GST_GPU_FORMAT(411P, Y41B, YUV411),
                                             GST_GPU_FORMAT(Y800, GRAY8, YUV400),
                                             GST_GPU_FORMAT(RGBA, RGBA, RGB32),
                                             GST_GPU_FORMAT(RGBX, RGBx, RGB32),
                                             GST_GPU_FORMAT(BGRA, BGRA, RGB32),
                                             GST_GPU_FORMAT(BGRX, BGRx, RGB32),
                                             GST_GPU_FORMAT(ARGB, ARGB, RGB32),
                                             GST_GPU_FORMAT(XRGB, xRGB, RGB32),
                                             GST_GPU_FORMAT(ABGR, ABGR, RGB32),
                                             GST_GPU_FORMAT(XBGR, xBGR, RGB32),
                                             GST_GPU_FORMAT(RGBP, RGBP, RGBP),
                                             GST_GPU_FORMAT(BGRP, BGRP, RGBP),
                                             GST_GPU_FORMAT(RGB565, RGB16, RGB16),
                                             GST_GPU_FORMAT(A2R10G10B10, BGR10A2_LE, RGB32_10),
                                             GST_GPU_FORMAT(A2B10G10R10, RGB10A2_LE, RGB32_10)};
#undef GST_GPU_FORMAT
  const auto* found = std::ranges::find(kFormats, fourcc, &PixelFormat::fourcc);
  return found == std::end(kFormats) ? nullptr : found;
}

}  // namespace gstgpu::va
