#include "plugin_cache.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/cuda/driver.h"

namespace gstgpu::python {
namespace {

// Returns a text that changes when the library with this address is replaced.
std::string stamp_of_library(const void* address) {
  Dl_info library{};
  GStatBuf status{};
  if (!address || !dladdr(address, &library) || g_stat(library.dli_fname, &status) != 0) return "-";
  return std::to_string(status.st_size) + "@" + std::to_string(status.st_mtime);
}

// Containers get the codec libraries only on request. The plugins load them anyway.
std::string stamp_of_driver(const char* library, const char* function) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  return stamp_of_library(handle ? dlsym(handle, function) : nullptr);
}

// Returns all that the cached answers depend on. GPUs of one model answer alike, so the nodes of a
// cluster share a file.
std::string describe_machine() {
  std::string text = stamp_of_library(reinterpret_cast<void*>(describe_machine));
  for (int device = 0; device < cuda::device_count(); ++device)
    text += "," + cuda::device_name(device);
  return text + "," + stamp_of_driver("libcuda.so.1", "cuInit") + "," +
         stamp_of_driver("libnvcuvid.so.1", "cuvidGetDecoderCaps") + "," +
         stamp_of_driver("libnvidia-encode.so.1", "NvEncodeAPICreateInstance");
}

std::string cache_path_for(GstPlugin* plugin) {
  try {
    const std::string digest = take_string(
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, describe_machine().c_str(), -1));
    const std::string name = gst_plugin_get_name(plugin) + ("-" + digest.substr(0, 16));
    return take_string(g_build_filename(g_get_user_cache_dir(), "gstgpu", name.c_str(), nullptr));
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

PluginCache::PluginCache(GstPlugin* plugin) : plugin_(plugin), path_(cache_path_for(plugin)) {
  gchar* contents = nullptr;
  if (path_.empty() || !g_file_get_contents(path_.c_str(), &contents, nullptr, nullptr)) return;
  text_ = take_string(contents);
  if (GstStructure* data = gst_structure_from_string(text_.c_str(), nullptr))
    gst_plugin_set_cache_data(plugin, data);
}

PluginCache::~PluginCache() {
  const GstStructure* data = gst_plugin_get_cache_data(plugin_);
  if (path_.empty() || !data) return;
  const Owned<gchar, g_free> text(gst_structure_to_string(data));
  if (text.get() == text_) return;
  const Owned<gchar, g_free> folder(g_path_get_dirname(path_.c_str()));
  g_mkdir_with_parents(folder.get(), 0700);
  // This replaces the file in one step, so processes that start together do not disturb each other.
  g_file_set_contents(path_.c_str(), text.get(), -1, nullptr);
}

}  // namespace gstgpu::python
