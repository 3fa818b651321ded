// Routes a capability query to its plugin. Each plugin registers its APIs here as it loads.
#include <map>
#include <mutex>

#include "gst/gpu/info/report.h"

namespace gstgpu::info {
namespace {

std::mutex mutex;
std::map<std::string, Describe> registered;

Describe load(const char* api, const std::string& option) {
  const std::string plugin = "gpu" + option;
  const ObjectRef<GstPlugin> loaded(gst_plugin_load_by_name(plugin.c_str()));
  const std::scoped_lock lock(mutex);
  if (registered.contains(api)) return registered[api];
#ifdef _WIN32
  if (option == "vulkan" || option == "va")
    throw Error(Cause::MissingPlugin, "The plugin " + plugin + " is only for Linux.");
#endif
  throw Error(Cause::MissingPlugin, "GStreamer does not find the plugin " + plugin +
                                        ". Build with -D" + option +
                                        "=enabled, and put its folder into GST_PLUGIN_PATH.");
}

}  // namespace

void register_api(const char* api, Describe describe) {
  const std::scoped_lock lock(mutex);
  registered[api] = std::move(describe);
}

Report query(const char* api, const char* option) {
  return report_from([&](Report& report) { load(api, option)(report); });
}

}  // namespace gstgpu::info
