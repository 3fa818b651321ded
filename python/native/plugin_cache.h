// Keeps what a plugin has learnt from the driver in a file, as GStreamer's registry does for
// plugins that are files of their own. Asking again would cost each process a CUDA context on every
// GPU.
#pragma once

#include <gst/gst.h>

#include <string>

namespace gstgpu::python {

// Gives the plugin its cached data, and at the end of the scope saves what has changed. The cache
// is only an aid: without a file that can be read and written, the plugin asks the driver.
class PluginCache {
 public:
  explicit PluginCache(GstPlugin* plugin);
  PluginCache(const PluginCache&) = delete;
  PluginCache& operator=(const PluginCache&) = delete;
  ~PluginCache();

 private:
  GstPlugin* plugin_;
  // This is empty on a machine without a GPU.
  std::string path_;
  std::string text_;
};

}  // namespace gstgpu::python
