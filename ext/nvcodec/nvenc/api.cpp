#include "api.h"

#include <algorithm>
#include <string>
#include <utility>

#include "diagnostics.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/core/library.h"

namespace gstgpu::nvenc {
namespace {

#ifdef _WIN32
constexpr const char* kLibrary = "nvEncodeAPI64.dll";
#else
constexpr const char* kLibrary = "libnvidia-encode.so.1";
#endif

void check_loading(NVENCSTATUS status) {
  if (status == NV_ENC_SUCCESS) return;
  throw Error(Cause::MissingDriver, kLibrary + std::string(" does not start (") +
                                        status_name(status) +
                                        "). Check nvidia-smi; reboot after a driver update.");
}

std::string api_text(ApiVersion version) {
  const auto packed = static_cast<uint32_t>(version);
  return std::to_string(packed >> 4) + "." + std::to_string(packed & 15);
}

// Returns the first branch of NVIDIA's driver that has the version.
const char* first_driver_with(ApiVersion version) {
  if (version >= ApiVersion::V13_0) return "570";
  if (version >= ApiVersion::V12_2) return "550";
  return version >= ApiVersion::V12_1 ? "530" : "520";
}

// Only the opening of a session refuses a version. NvEncodeAPICreateInstance() takes any.
ApiVersion choose_version(ApiVersion of_driver) {
  if (of_driver >= kOldestVersion) return std::min(of_driver, kHeaderVersion);
  throw Error(Cause::MissingDriver,
              "The NVIDIA driver is too old: it has NVENC API " + api_text(of_driver) +
                  ", and this build needs " + api_text(kOldestVersion) + ". " +
                  (of_driver < ApiVersion::V12_0
                       ? std::string("Update to driver ") + first_driver_with(ApiVersion::V12_0) +
                             " or newer."
                       : "Update the driver, or build with nv-codec-headers 13.0."));
}

struct LoadedApi {
  ApiVersion of_driver;
  ApiVersion in_use;
  NV_ENCODE_API_FUNCTION_LIST functions;
};

LoadedApi load() {
  const DriverLibrary library(
      kLibrary,
      linux_or_windows(
          "In a container, add \"video\" to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install the "
          "driver's encode package (libnvidia-encode).",
          "Install the NVIDIA driver."));
  uint32_t version = 0;
  check_loading(library.function<decltype(NvEncodeAPIGetMaxSupportedVersion)>(
      "NvEncodeAPIGetMaxSupportedVersion")(&version));
  const ApiVersion in_use = choose_version(ApiVersion{version});
  Padded<NV_ENCODE_API_FUNCTION_LIST> functions(in_use);
  check_loading(library.function<decltype(NvEncodeAPICreateInstance)>("NvEncodeAPICreateInstance")(
      &functions));
  return {ApiVersion{version}, in_use, functions};
}

const LoadedApi& loaded_api() {
  static const LoadedApi loaded = load();
  return loaded;
}

Error open_error(NVENCSTATUS status) {
  const std::string code = " (" + status_name(status) + "). ";
  switch (status) {
    case NV_ENC_ERR_NO_ENCODE_DEVICE:
    case NV_ENC_ERR_UNSUPPORTED_DEVICE:
      return {Cause::MissingDevice,
              "The GPU has no NVENC" + code + "gpuenc finds an encoder that works."};
    // At the session limit, older drivers return the first of these, and newer ones the second.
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
  return loaded_api().functions;
}

ApiVersion api_version() {
  return loaded_api().in_use;
}

void log_api_version(Log log) {
  GPU_INFO(log, "using NVENC API %s: the driver has %s, and the headers of this build %s",
           api_text(api_version()).c_str(), api_text(loaded_api().of_driver).c_str(),
           api_text(kHeaderVersion).c_str());
}

std::string what_brings(ApiVersion version) {
  if (kHeaderVersion < version) return "a build with nv-codec-headers " + api_text(version);
  return std::string("driver ") + first_driver_with(version) + " or newer";
}

std::string status_name(NVENCSTATUS status) {
#define GST_GPU_NAME(name) \
  case NV_ENC_ERR_##name: return "NV_ENC_ERR_" #name
  switch (status) {
    case NV_ENC_SUCCESS:
      return "NV_ENC_SUCCESS";
      GST_GPU_NAME(NEED_MORE_INPUT);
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

const GUID& guid_of(Codec codec) {
  if (codec == Codec::H264) return NV_ENC_CODEC_H264_GUID;
  return codec == Codec::H265 ? NV_ENC_CODEC_HEVC_GUID : NV_ENC_CODEC_AV1_GUID;
}

Handle::Handle(NV_ENC_DEVICE_TYPE type, void* device, Log log)
    : type_(type), device_(device), log_(log) {
  reopen();
}

Handle::~Handle() {
  if (handle_) destroy_(handle_);
}

void Handle::reopen() {
  if (handle_) destroy_(std::exchange(handle_, nullptr));
  auto params = versioned<NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS>();
  params.apiVersion = api_version_word(api_version());
  params.deviceType = type_;
  params.device = device_;
  const NVENCSTATUS status = api().nvEncOpenEncodeSessionEx(&params, &handle_);
  GPU_DEBUG(log_, "opening a session on %s device %p: %s",
            type_ == NV_ENC_DEVICE_TYPE_CUDA ? "CUDA" : "D3D12", device_,
            status_name(status).c_str());
  if (status == NV_ENC_SUCCESS) return;
  // A failed attempt may leave a handle, which has to be destroyed too.
  if (handle_) destroy_(std::exchange(handle_, nullptr));
  // Another vendor's D3D12 device gets INVALID_DEVICE, which then means that it has no NVENC.
  const bool foreign = type_ == NV_ENC_DEVICE_TYPE_DIRECTX && status == NV_ENC_ERR_INVALID_DEVICE;
  throw open_error(foreign ? NV_ENC_ERR_UNSUPPORTED_DEVICE : status);
}

std::string Handle::describe(NVENCSTATUS status) const {
  const char* detail = api().nvEncGetLastErrorString(handle_);
  return status_name(status) + (detail && *detail ? std::string(": ") + detail : "");
}

void Handle::check(NVENCSTATUS status, const char* action) const {
  if (status == NV_ENC_SUCCESS) return;
  const std::string message =
      std::string("NVENC cannot ") + action + " (" + describe(status) + ").";
  if (status != NV_ENC_ERR_OUT_OF_MEMORY) throw Error(Cause::Driver, message);
  throw Error(Cause::OutOfMemory,
              message + " Stop other work on this GPU, or lower lookahead and b-frames.");
}

int Handle::capability(Codec codec, NV_ENC_CAPS which) const {
  auto params = versioned<NV_ENC_CAPS_PARAM>();
  params.capsToQuery = which;
  int value = 0;
  check(api().nvEncGetEncodeCaps(handle_, guid_of(codec), &params, &value),
        "tell its capabilities");
  log_capability(log_, codec, which, value);
  return value;
}

}  // namespace gstgpu::nvenc
