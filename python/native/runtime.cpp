#include "runtime.h"

#include <cstdlib>
#include <string_view>
#include <vector>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/core/log.h"
#include "linked_plugins.h"
#include "plugin_cache.h"

#define GST_GPU_DECLARE_PLUGIN(name) extern "C" const GstPluginDesc* gst_plugin_##name##_get_desc();
GST_GPU_GPU_PLUGINS(GST_GPU_DECLARE_PLUGIN)
GST_GPU_HOST_PLUGINS(GST_GPU_DECLARE_PLUGIN)
#define GST_GPU_DESCRIBE_PLUGIN(name) gst_plugin_##name##_get_desc(),

// A GStreamer inside the package calls this in place of g_getenv(). It has no registry file, and
// the variables that name plugins, tracers and modules are meant for the system's GStreamer.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __wrap_g_getenv(const char* variable) {
  const std::string_view name = variable;
  if (name == "GST_REGISTRY_DISABLE") return "yes";
  for (const char* foreign : {"GST_PLUGIN_", "GST_REGISTRY", "GST_TRACERS", "GIO_"}) {
    if (name.starts_with(foreign)) return nullptr;
  }
  return std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
}

namespace gstgpu::python {
namespace {

using Plugins = std::vector<const GstPluginDesc*>;

Plugins gpu_plugins() {
  return {GST_GPU_GPU_PLUGINS(GST_GPU_DESCRIBE_PLUGIN)};
}

void register_plugin(const GstPluginDesc* plugin, GstPluginInitFullFunc initialise) {
  GPU_INFO(Log(), "the built-in plugin %s is under %s", plugin->name, plugin->license);
  if (!gst_plugin_register_static_full(plugin->major_version, plugin->minor_version, plugin->name,
                                       plugin->description, initialise, plugin->version,
                                       plugin->license, plugin->source, plugin->package,
                                       plugin->origin, const_cast<GstPluginDesc*>(plugin))) {
    throw Error(Cause::MissingPlugin,
                std::string("The plugin ") + plugin->name + " did not start.");
  }
}

gboolean initialise_plugin(GstPlugin* plugin, gpointer description) {
  return static_cast<const GstPluginDesc*>(description)->plugin_init(plugin);
}

gboolean initialise_with_cache(GstPlugin* plugin, gpointer description) {
  const PluginCache cache(plugin);
  return initialise_plugin(plugin, description);
}

// The system may have our plugins too. Two copies cannot register their types in one GStreamer.
void hide_installed_plugins() {
  const Owned<GList, gst_plugin_list_free> plugins(
      gst_registry_get_plugin_list(gst_registry_get()));
  for (const GList* item = plugins.get(); item; item = item->next) {
    auto* plugin = GST_PLUGIN(item->data);
    if (g_strcmp0(gst_plugin_get_source(plugin), PACKAGE) != 0) continue;
    if (gst_plugin_is_loaded(plugin)) {
      throw Error(
          Cause::Settings,
          std::string("This process has already loaded ") + gst_plugin_get_filename(plugin) +
              ". Use gstgpu first, or install its wheel, which has a GStreamer of its own.");
    }
    gst_registry_remove_plugin(gst_registry_get(), plugin);
  }
}

// Unlike std::call_once, a static variable's initialiser may throw on every C library.
bool start() {
  Owned<GError, g_error_free> error;
  if (GError* raw = nullptr; !gst_init_check(nullptr, nullptr, &raw)) {
    error.reset(raw);
    throw Error(Cause::MissingPlugin,
                std::string("GStreamer did not start. ") + (error ? error->message : ""));
  }
  if (!gpu_plugins().empty()) hide_installed_plugins();
  for (const GstPluginDesc* plugin : Plugins{GST_GPU_HOST_PLUGINS(GST_GPU_DESCRIBE_PLUGIN)})
    register_plugin(plugin, initialise_plugin);
  return true;
}

bool load() {
  start_gstreamer();
  for (const GstPluginDesc* plugin : gpu_plugins()) register_plugin(plugin, initialise_with_cache);
  return true;
}

}  // namespace

void start_gstreamer() {
  [[maybe_unused]] static const bool started = start();
}

void load_gpu_plugins() {
  [[maybe_unused]] static const bool loaded = load();
}

}  // namespace gstgpu::python
