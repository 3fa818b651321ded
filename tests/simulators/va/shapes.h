// What each simulated GPU answers. They are modelled on real drivers, and are no record of any.
#pragma once

#include <va/va.h>
#include <va/va_drmcommon.h>

#include <optional>
#include <string>
#include <vector>

namespace simulator::va {

struct Mode {
  VAProfile profile;
  VAEntrypoint entrypoint;
  unsigned targets;
  int min_side;
  int max_width;
  int max_height;
  unsigned rate_controls = VA_ATTRIB_NOT_SUPPORTED;
  // The driver takes the pixel formats of these render targets too, without naming the targets.
  unsigned unnamed_targets = 0;
};

struct Shape {
  std::string driver;
  std::string vendor;
  unsigned memory;
  // A driver that exports no surfaces has no modifier.
  std::optional<uint64_t> modifier;
  // If this is false, only the surface attributes tell the max size.
  bool tells_picture_size;
  std::vector<Mode> modes;
};

inline Shape shape_named(const std::string& name) {
  constexpr unsigned k8 = VA_RT_FORMAT_YUV420;
  constexpr unsigned k10 = VA_RT_FORMAT_YUV420_10;
  constexpr unsigned kRgb = VA_RT_FORMAT_RGB32;
  constexpr unsigned kRates = VA_RC_CQP | VA_RC_CBR | VA_RC_VBR;
  constexpr unsigned kPlain = VA_SURFACE_ATTRIB_MEM_TYPE_VA;
  constexpr unsigned kPrime =
      kPlain | VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME | VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2;
  constexpr auto kDecode = VAEntrypointVLD;
  constexpr auto kEncode = VAEntrypointEncSlice;
  constexpr auto kLowPower = VAEntrypointEncSliceLP;
  if (name == "intel") {
    return {"iHD",
            "Intel iHD driver for Intel(R) Gen Graphics - simulated",
            kPrime | VA_SURFACE_ATTRIB_MEM_TYPE_USER_PTR,
            0x0100000000000009,
            true,
            {{VAProfileNone, VAEntrypointVideoProc, k8 | kRgb, 16, 16384, 16384,
              VA_ATTRIB_NOT_SUPPORTED, k10},
             {VAProfileNone, VAEntrypointStats, k8, 0, 0, 0},
             // iHD names RGB wherever it can convert to or from it.
             {VAProfileMPEG2Main, kDecode, k8 | kRgb, 16, 2048, 2048},
             {VAProfileH264ConstrainedBaseline, kDecode, k8, 16, 4096, 4096},
             {VAProfileH264High, kDecode, k8, 16, 4096, 4096},
             {VAProfileH264High, kLowPower, k8, 32, 4096, 4096, kRates | VA_RC_ICQ | VA_RC_QVBR},
             {VAProfileHEVCMain, kDecode, k8, 16, 8192, 8192},
             {VAProfileHEVCMain, kLowPower, k8, 128, 8192, 8192, kRates},
             {VAProfileHEVCMain10, kDecode, k8 | k10, 16, 8192, 8192},
             {VAProfileHEVCMain10, kLowPower, k10, 128, 8192, 8192, kRates},
             {VAProfileVP9Profile2, kDecode, k10, 16, 8192, 8192},
             {VAProfileAV1Profile0, kDecode, k8 | k10, 16, 8192, 8192},
             {VAProfileJPEGBaseline, kDecode, k8 | VA_RT_FORMAT_YUV422 | kRgb, 16, 16384, 16384},
             {VAProfileJPEGBaseline, VAEntrypointEncPicture, k8, 16, 16384, 16384, VA_RC_NONE}}};
  }
  if (name == "old") {
    return {"iHD",
            "Intel \"old\" driver, \xE9 is no UTF-8\\",
            kPlain,
            std::nullopt,
            false,
            {{static_cast<VAProfile>(5), kDecode, k8, 1, 1920, 1088},
             {VAProfileH264Main, kDecode, k8, 1, 1920, 1088}}};
  }
  if (name == "amd") {
    return {"radeonsi",
            "Mesa Gallium driver for a simulated AMD Radeon (radeonsi)",
            kPrime,
            0,
            true,
            // This driver claims more formats than the profile allows.
            {{VAProfileH264High, kDecode, k8 | k10 | VA_RT_FORMAT_YUV422, 64, 4096, 4096},
             {VAProfileH264High, kEncode, k8, 128, 4096, 2304, kRates},
             {VAProfileHEVCMain, kDecode, k8, 64, 8192, 4352},
             {VAProfileHEVCMain, kEncode, k8, 130, 8192, 4352, kRates},
             {VAProfileAV1Profile0, kDecode, k8 | k10, 16, 8192, 4352},
             {VAProfileAV1Profile0, kEncode, k8 | k10, 128, 8192, 4352, kRates},
             {VAProfileNone, VAEntrypointVideoProc, k8 | k10 | kRgb, 16, 16384, 16384}}};
  }
  if (name == "nvidia") {
    return {"nvidia",
            "VA-API NVDEC driver [simulated]",
            kPlain,
            std::nullopt,
            true,
            {{VAProfileH264High, kDecode, k8, 48, 4096, 4096},
             {VAProfileHEVCMain, kDecode, k8, 144, 8192, 8192}}};
  }
  return {};
}

}  // namespace simulator::va
