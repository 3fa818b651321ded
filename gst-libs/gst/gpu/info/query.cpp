// The functions of gstgpuinfo.h. The answers come from the plugins, which tell the library of
// themselves as they load.
#include <map>
#include <mutex>

#include "gst/gpu/gstgpuinfo.h"
#include "gst/gpu/info/report.h"

namespace gstgpu::info {
namespace {

constexpr std::array<const char*, 7> kApis = {"nvdec", "nvenc", "cuda", "vulkan", "d3d12", "vaapi"};
// The Meson options that build them, and with "gpu" in front their plugins.
constexpr std::array kOptions = {"nvcodec", "nvcodec", "cuda", "vulkan", "d3d12", "va"};

std::mutex mutex;
std::map<std::string, Describe> registered;

Describe load(const char* api, const std::string& option) {
  const std::string plugin = "gpu" + option;
  const ObjectRef<GstPlugin> loaded(gst_plugin_load_by_name(plugin.c_str()));
  const std::scoped_lock lock(mutex);
  if (registered.contains(api)) return registered[api];
  throw Error(Cause::MissingPlugin, "GStreamer does not find the plugin " + plugin +
                                        ". Build with -D" + option +
                                        "=enabled, and put its folder into GST_PLUGIN_PATH.");
}

}  // namespace

void register_api(const char* api, Describe describe) {
  const std::scoped_lock lock(mutex);
  registered[api] = std::move(describe);
}

}  // namespace gstgpu::info

const gchar* const* gst_gpu_list_apis() {
  return gstgpu::info::kApis.data();
}

GstStructure* gst_gpu_query_capabilities(const gchar* api) {
  using namespace gstgpu::info;
  for (size_t index = 0; index < kOptions.size(); ++index) {
    if (g_strcmp0(api, kApis.at(index)) != 0) continue;
    return to_structure(api,
                        report_from([&](Report& report) { load(api, kOptions.at(index))(report); }))
        .release();
  }
  return nullptr;
}
