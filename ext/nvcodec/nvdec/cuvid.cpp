#include "cuvid.h"

#include "gst/gpu/core/library.h"

namespace gstgpu::nvdec {

const Cuvid& cuvid() {
  static const Cuvid api = [] {
    const DriverLibrary library(
        linux_or_windows("libnvcuvid.so.1", "nvcuvid.dll"),
        linux_or_windows(
            "In a container, add \"video\" to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install the "
            "driver's decode package (libnvidia-decode or libnvcuvid1).",
            "Install the NVIDIA driver."));
    Cuvid loaded{};
#define GST_GPU_LOAD(name) loaded.name = library.function<t##name>(#name);
    GST_GPU_CUVID_FUNCTIONS(GST_GPU_LOAD)
#undef GST_GPU_LOAD
    return loaded;
  }();
  return api;
}

cudaVideoCodec to_cuvid(Codec codec) {
  switch (codec) {
    case Codec::Mpeg1: return cudaVideoCodec_MPEG1;
    case Codec::Mpeg2: return cudaVideoCodec_MPEG2;
    case Codec::Mpeg4: return cudaVideoCodec_MPEG4;
    case Codec::Vc1: return cudaVideoCodec_VC1;
    case Codec::Jpeg: return cudaVideoCodec_JPEG;
    case Codec::H264: return cudaVideoCodec_H264;
    case Codec::H265: return cudaVideoCodec_HEVC;
    case Codec::Vp8: return cudaVideoCodec_VP8;
    case Codec::Vp9: return cudaVideoCodec_VP9;
    case Codec::Av1: break;
  }
  return cudaVideoCodec_AV1;
}

cudaVideoSurfaceFormat surface_format_for(cudaVideoChromaFormat chroma, int depth) {
  // Headers before 13.0 lack cudaVideoSurfaceFormat_NV16.
  constexpr int kNv16 = 4;
  int format = cudaVideoSurfaceFormat_NV12;
  if (chroma == cudaVideoChromaFormat_444) format = cudaVideoSurfaceFormat_YUV444;
  if (chroma == cudaVideoChromaFormat_422) format = kNv16;
  // In the enum, each 8-bit format is followed by its 16-bit form.
  return static_cast<cudaVideoSurfaceFormat>(format + (depth > 8 ? 1 : 0));
}

}  // namespace gstgpu::nvdec
