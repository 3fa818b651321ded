#include "api.h"

#include <string>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/library.h"

namespace gstgpu::nvenc {
namespace {

constexpr const char* kDriverNeeded = GST_GPU_NVENC_HEADERS_AT_LEAST(13, 0)   ? "570"
                                      : GST_GPU_NVENC_HEADERS_AT_LEAST(12, 2) ? "550"
                                      : GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1) ? "530"
                                                                              : "520";

#ifdef _WIN32
constexpr const char* kLibrary = "nvEncodeAPI64.dll";
#else
constexpr const char* kLibrary = "libnvidia-encode.so.1";
#endif

std::string name_of(NVENCSTATUS status) {
#define GST_GPU_NAME(name) \
  case NV_ENC_ERR_##name: return "NV_ENC_ERR_" #name
  switch (status) {
    GST_GPU_NAME(NO_ENCODE_DEVICE);
    GST_GPU_NAME(UNSUPPORTED_DEVICE);
    GST_GPU_NAME(INVALID_DEVICE);
    GST_GPU_NAME(DEVICE_NOT_EXIST);
    GST_GPU_NAME(INVALID_PTR);
    GST_GPU_NAME(INVALID_PARAM);
    GST_GPU_NAME(INVALID_CALL);
    GST_GPU_NAME(OUT_OF_MEMORY);
    GST_GPU_NAME(UNSUPPORTED_PARAM);
    GST_GPU_NAME(NOT_ENOUGH_BUFFER);
    GST_GPU_NAME(INVALID_VERSION);
    GST_GPU_NAME(MAP_FAILED);
    GST_GPU_NAME(ENCODER_BUSY);
    GST_GPU_NAME(GENERIC);
    GST_GPU_NAME(INCOMPATIBLE_CLIENT_KEY);
    GST_GPU_NAME(UNIMPLEMENTED);
    GST_GPU_NAME(RESOURCE_REGISTER_FAILED);
    default: return "NVENC status " + std::to_string(status);
  }
#undef GST_GPU_NAME
}

void check_loading(NVENCSTATUS status) {
  if (status == NV_ENC_SUCCESS) return;
  throw Error(Cause::MissingDriver, kLibrary + std::string(" does not start (") + name_of(status) +
                                        "). Check nvidia-smi; reboot after a driver update.");
}

NV_ENCODE_API_FUNCTION_LIST load() {
  const DriverLibrary library(
      kLibrary,
      "In a container, add \"video\" to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install the "
      "driver's encode package (libnvidia-encode).");
  // Not packed like NVENCAPI_VERSION.
  uint32_t version = 0;
  check_loading(library.function<decltype(NvEncodeAPIGetMaxSupportedVersion)>(
      "NvEncodeAPIGetMaxSupportedVersion")(&version));
  constexpr uint32_t kNeeded = NVENCAPI_MAJOR_VERSION << 4 | NVENCAPI_MINOR_VERSION;
  if (version < kNeeded) {
    const auto text = [](uint32_t packed) {
      return std::to_string(packed >> 4) + "." + std::to_string(packed & 15);
    };
    throw Error(
        Cause::MissingDriver,
        "The NVIDIA driver is too old: it has NVENC API " + text(version) +
            ", and this build needs " + text(kNeeded) + ". Update to driver " + kDriverNeeded +
            " or newer" +
            (version >= 12 << 4 ? ", or build with nv-codec-headers " + text(version) : "") + ".");
  }
  NV_ENCODE_API_FUNCTION_LIST functions{};
  functions.version = NV_ENCODE_API_FUNCTION_LIST_VER;
  check_loading(library.function<decltype(NvEncodeAPICreateInstance)>("NvEncodeAPICreateInstance")(
      &functions));
  return functions;
}

Error failure_to_open(NVENCSTATUS status) {
  const std::string code = " (" + name_of(status) + "). ";
  switch (status) {
    case NV_ENC_ERR_NO_ENCODE_DEVICE:
    case NV_ENC_ERR_UNSUPPORTED_DEVICE:
      return {Cause::MissingDevice,
              "The GPU has no NVENC" + code + "gpuenc finds an encoder that works."};
    // Older drivers give the first for the limit, newer ones the second.
    case NV_ENC_ERR_OUT_OF_MEMORY:
    case NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY:
      return {Cause::Busy,
              std::string("The NVENC session limit is reached") +
                  (status == NV_ENC_ERR_OUT_OF_MEMORY ? ", or the GPU's memory is full" : "") +
                  code +
                  "GeForce drivers allow only a few sessions on a machine. Stop another encoder; "
                  "\"nvidia-smi encodersessions\" lists them."};
    default: return {Cause::Driver, "NVENC cannot open a session" + code + "Check nvidia-smi."};
  }
}

}  // namespace

const NV_ENCODE_API_FUNCTION_LIST& api() {
  static const NV_ENCODE_API_FUNCTION_LIST functions = load();
  return functions;
}

const GUID& guid_of(Codec codec) {
  if (codec == Codec::H264) return NV_ENC_CODEC_H264_GUID;
  return codec == Codec::H265 ? NV_ENC_CODEC_HEVC_GUID : NV_ENC_CODEC_AV1_GUID;
}

Handle::Handle(NV_ENC_DEVICE_TYPE type, void* device) {
  NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS params{};
  params.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER;
  params.apiVersion = NVENCAPI_VERSION;
  params.deviceType = type;
  params.device = device;
  const NVENCSTATUS status = api().nvEncOpenEncodeSessionEx(&params, &handle_);
  if (status == NV_ENC_SUCCESS) return;
  // A failed attempt may leave a handle, which has to be destroyed too.
  if (handle_) destroy_(handle_);
  // That is also what another maker's D3D12 device gets.
  const bool foreign = type == NV_ENC_DEVICE_TYPE_DIRECTX && status == NV_ENC_ERR_INVALID_DEVICE;
  throw failure_to_open(foreign ? NV_ENC_ERR_UNSUPPORTED_DEVICE : status);
}

Handle::~Handle() {
  destroy_(handle_);
}

void Handle::check(NVENCSTATUS status, const char* action) const {
  if (status == NV_ENC_SUCCESS) return;
  const char* detail = api().nvEncGetLastErrorString(handle_);
  std::string message = std::string("NVENC cannot ") + action + " (" + name_of(status) +
                        (detail && *detail ? std::string(": ") + detail : "") + ").";
  if (status != NV_ENC_ERR_OUT_OF_MEMORY) throw Error(Cause::Driver, message);
  throw Error(Cause::OutOfMemory,
              message + " Stop other work on this GPU, or lower lookahead and b-frames.");
}

int Handle::capability(Codec codec, NV_ENC_CAPS which) const {
  NV_ENC_CAPS_PARAM params{};
  params.version = NV_ENC_CAPS_PARAM_VER;
  params.capsToQuery = which;
  int value = 0;
  check(api().nvEncGetEncodeCaps(handle_, guid_of(codec), &params, &value),
        "tell its capabilities");
  return value;
}

}  // namespace gstgpu::nvenc
