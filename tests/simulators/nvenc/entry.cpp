// A libnvidia-encode on x264, x265 and libaom. This file has its entry points, and fails them on
// request. It works on a real libcuda as on the simulated one.
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <set>

#include "direct3d.h"
#include "session.h"

namespace nvenc_simulator {
namespace {

struct Driver {
  std::mutex mutex;
  std::set<void*> sessions;
  // A failed attempt leaves a handle too.
  std::set<void*> stillborn;
  std::string failure;
  int calls_to_failure = 0;

  ~Driver() { assert_rule(sessions.empty() && stillborn.empty(), "every session is destroyed"); }
} driver;

thread_local std::string last_error;

// "fail=NAME:N" fails the N-th call of NAME, or "all". The count starts anew when the option
// changes.
bool is_to_fail(const Options& options, const std::string& name) {
  const std::string failure = options.text("fail");
  const std::scoped_lock lock(driver.mutex);
  if (failure != driver.failure) {
    driver.failure = failure;
    driver.calls_to_failure =
        static_cast<int>(std::strtol(failure.substr(failure.find(':') + 1).c_str(), nullptr, 10));
  }
  if (!failure.starts_with(name + ":") ||
      (!failure.ends_with(":all") && --driver.calls_to_failure != 0))
    return false;
  options.trace("failed call=" + name);
  last_error = "failed on request";
  return true;
}

NVENCSTATUS status_of(const std::function<NVENCSTATUS()>& call) {
  try {
    return call();
  } catch (const Refusal& refusal) {
    last_error = refusal.reason;
    return refusal.status;
  }
}

Session& session_at(void* handle) {
  const std::scoped_lock lock(driver.mutex);
  assert_rule(driver.sessions.contains(handle), "a session handle is live");
  return *static_cast<Session*>(handle);
}

struct InContext {
  explicit InContext(CUcontext context)
      : pushed(context && cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    if (pushed) cuCtxPopCurrent(nullptr);
  }

  const bool pushed;
};

// A release that fails on request still releases: a client could not do more about it.
template <typename Body>
NVENCSTATUS call(void* handle, std::string_view name, Body body) {
  Session& session = session_at(handle);
  const bool fails = session.options.has("fail") && is_to_fail(session.options, std::string(name));
  const auto failure =
      static_cast<NVENCSTATUS>(session.options.number("status", NV_ENC_ERR_GENERIC));
  if (fails && (name == "nvEncEncodePicture" || name == "nvEncLockBitstream"))
    session.allow_unfinished_work();
  if (fails && !name.starts_with("nvEncUn") && !name.starts_with("nvEncDestroy")) return failure;
  const InContext scope(session.context);
  const NVENCSTATUS status = status_of([&] {
    if constexpr (std::is_void_v<decltype(body(session))>) {
      body(session);
      return NV_ENC_SUCCESS;
    } else {
      return body(session);
    }
  });
  return fails ? failure : status;
}

// This variable picks the model and its driver for all the simulated NVIDIA libraries.
const Model& machine_model() {
  const char* name = std::getenv("GST_GPU_SIMULATE_MODEL");
  return model_named(name && *name ? name : "full");
}

uint32_t newest_version(const Options& options) {
  if (!options.has("api")) return machine_model().api;
  return options.number("api") << 4 | (options.text("api").back() - '0');
}

// "gpu=none/full" gives each device its own; the last counts for the rest.
std::string model_of(const Options& options, CUcontext context) {
  const InContext scope(context);
  CUdevice device = 0;
  require(cuCtxGetDevice(&device) == CUDA_SUCCESS, "the device is no CUDA context",
          NV_ENC_ERR_INVALID_DEVICE);
  std::string models = options.text("gpu", machine_model().name);
  for (; device > 0; --device) models.erase(0, models.find('/') + 1);
  return models.substr(0, models.find('/'));
}

NVENCSTATUS open_session(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS* params, void** handle) {
  const Options options = options_now();
  const NVENCSTATUS status = status_of([&] {
    const ApiVersion version(params->apiVersion);
    require(version.ordered() >= 0xC0 && version.ordered() <= newest_version(options),
            "it does not have this API version", NV_ENC_ERR_INVALID_VERSION);
    version.check(params);
    const bool on_cuda = params->deviceType == NV_ENC_DEVICE_TYPE_CUDA;
    require(params->device && (on_cuda || (params->deviceType == NV_ENC_DEVICE_TYPE_DIRECTX &&
                                           direct3d::is_device(params->device))),
            "it takes a CUDA context or a D3D12 device", NV_ENC_ERR_UNSUPPORTED_DEVICE);
    auto* context = on_cuda ? static_cast<CUcontext>(params->device) : nullptr;
    const std::string model = on_cuda ? model_of(options, context) : options.text("d3d12");
    if (model == "none") return NV_ENC_ERR_UNSUPPORTED_DEVICE;
    if (is_to_fail(options, "nvEncOpenEncodeSessionEx")) return NV_ENC_ERR_GENERIC;
    const std::scoped_lock lock(driver.mutex);
    if (std::ssize(driver.sessions) >= options.number("sessions", machine_model().sessions)) {
      return static_cast<NVENCSTATUS>(options.number("status", NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY));
    }
    const Gpu gpu{on_cuda ? model_named(model) : machine_model(), version,
                  !options.has("no-single-slice")};
    driver.sessions.insert(*handle = new Session(options, version, context, gpu));
    return NV_ENC_SUCCESS;
  });
  // Other clients do not destroy it, although the header says to, so it is made only on request.
  if (status != NV_ENC_SUCCESS && options.has("stillborn")) {
    const std::scoped_lock lock(driver.mutex);
    driver.stillborn.insert(*handle = new char);
  }
  return status;
}

NVENCSTATUS destroy_session(void* handle) {
  if (const std::scoped_lock lock(driver.mutex); driver.stillborn.erase(handle) > 0) {
    delete static_cast<char*>(handle);
    return NV_ENC_SUCCESS;
  }
  return call(handle, "nvEncDestroyEncoder", [](Session& session) {
    session.check_before_destroy();
    const std::unique_ptr<Session> ending(&session);
    const std::scoped_lock lock(driver.mutex);
    driver.sessions.erase(&session);
  });
}

template <typename Item>
void give(const std::vector<Item>& items, Item* out, uint32_t room, uint32_t* count) {
  *count = std::min<size_t>(items.size(), room);
  std::copy_n(items.begin(), *count, out);
}

void set_queries(NV_ENCODE_API_FUNCTION_LIST& list) {
#define GST_GPU_LIST(counter, lister, items)                                              \
  list.counter = [](void* handle, GUID codec, uint32_t* count) {                          \
    return call(handle, #counter, [&](Session& s) { *count = (items).size(); });          \
  };                                                                                      \
  list.lister = [](void* handle, GUID codec, auto* out, uint32_t room, uint32_t* count) { \
    return call(handle, #lister, [&](Session& s) { give(items, out, room, count); });     \
  }
  GST_GPU_LIST(nvEncGetEncodeProfileGUIDCount, nvEncGetEncodeProfileGUIDs,
               s.gpu.profiles(s.gpu.codec_of(codec)));
  GST_GPU_LIST(nvEncGetInputFormatCount, nvEncGetInputFormats,
               s.input_formats(s.gpu.codec_of(codec)));
  GST_GPU_LIST(nvEncGetEncodePresetCount, nvEncGetEncodePresetGUIDs,
               (s.gpu.codec_of(codec), preset_guids()));
#undef GST_GPU_LIST
  list.nvEncGetEncodeGUIDCount = [](void* handle, uint32_t* count) {
    return call(handle, "nvEncGetEncodeGUIDCount",
                [&](Session& s) { *count = s.gpu.codecs().size(); });
  };
  list.nvEncGetEncodeGUIDs = [](void* handle, GUID* out, uint32_t room, uint32_t* count) {
    return call(handle, "nvEncGetEncodeGUIDs",
                [&](Session& s) { give(s.gpu.codecs(), out, room, count); });
  };
  list.nvEncGetEncodeCaps = [](void* handle, GUID codec, NV_ENC_CAPS_PARAM* params, int* value) {
    return call(handle, "nvEncGetEncodeCaps", [&](Session& s) {
      s.version.check(params);
      *value = s.gpu.capability(s.gpu.codec_of(codec), params->capsToQuery);
    });
  };
  list.nvEncGetEncodePresetConfigEx = [](void* handle, GUID codec, GUID preset,
                                         NV_ENC_TUNING_INFO tuning, NV_ENC_PRESET_CONFIG* out) {
    return call(handle, "nvEncGetEncodePresetConfigEx", [&](Session& s) {
      s.version.check(out);
      s.version.check(&out->presetCfg);
      const uint32_t version = out->presetCfg.version;
      out->presetCfg = s.gpu.preset(s.gpu.codec_of(codec), preset, tuning);
      out->presetCfg.version = version;
    });
  };
  list.nvEncGetLastErrorString = [](void*) { return last_error.c_str(); };
}

void set_methods(NV_ENCODE_API_FUNCTION_LIST& list) {
#define GST_GPU_METHOD(name, method)                                                \
  list.name = [](void* handle, auto... arguments) {                                 \
    return call(handle, #name, [&](Session& s) { return s.method(arguments...); }); \
  }
  GST_GPU_METHOD(nvEncInitializeEncoder, initialize);
  GST_GPU_METHOD(nvEncReconfigureEncoder, reconfigure);
  GST_GPU_METHOD(nvEncSetIOCudaStreams, set_streams);
  GST_GPU_METHOD(nvEncGetSequenceParams, get_headers);
  GST_GPU_METHOD(nvEncCreateInputBuffer, create_input);
  GST_GPU_METHOD(nvEncLockInputBuffer, lock_input);
  GST_GPU_METHOD(nvEncUnlockInputBuffer, unlock_input);
  GST_GPU_METHOD(nvEncDestroyInputBuffer, destroy_input);
  GST_GPU_METHOD(nvEncRegisterResource, register_resource);
  GST_GPU_METHOD(nvEncMapInputResource, map);
  GST_GPU_METHOD(nvEncUnmapInputResource, unmap);
  GST_GPU_METHOD(nvEncUnregisterResource, unregister);
  GST_GPU_METHOD(nvEncCreateBitstreamBuffer, create_output);
  GST_GPU_METHOD(nvEncLockBitstream, lock_output);
  GST_GPU_METHOD(nvEncUnlockBitstream, unlock_output);
  GST_GPU_METHOD(nvEncDestroyBitstreamBuffer, destroy_output);
  GST_GPU_METHOD(nvEncEncodePicture, encode);
#undef GST_GPU_METHOD
  list.nvEncOpenEncodeSessionEx = open_session;
  list.nvEncDestroyEncoder = destroy_session;
}

}  // namespace
}  // namespace nvenc_simulator

using namespace nvenc_simulator;

extern "C" {

__attribute__((visibility("default"))) NVENCSTATUS
NvEncodeAPIGetMaxSupportedVersion(uint32_t* version) {
  const Options options = options_now();
  *version = newest_version(options);
  return is_to_fail(options, __func__) ? NV_ENC_ERR_GENERIC : NV_ENC_SUCCESS;
}

__attribute__((visibility("default"))) NVENCSTATUS
NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST* list) {
  const Options options = options_now();
  if (is_to_fail(options, __func__)) return NV_ENC_ERR_GENERIC;
  return status_of([&] {
    const ApiVersion version(list->version & 0x0F0000FF);
    // Drivers 535 and 550 take a list of any version, and refuse only to open a session with it.
    if (version.ordered() >= 0xC0) version.check(list);
    set_queries(*list);
    set_methods(*list);
    return NV_ENC_SUCCESS;
  });
}

// Tests recognise the simulator by this symbol.
__attribute__((visibility("default"))) void gst_gpu_simulated_nvenc() {}

}  // extern "C"
