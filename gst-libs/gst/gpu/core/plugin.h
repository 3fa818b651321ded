#pragma once

#include <gst/gst.h>

// Defines a plugin. `register_elements` takes the GstPlugin and returns whether it succeeded.
#define GST_GPU_PLUGIN(name, description, register_elements)                                     \
  GST_PLUGIN_DEFINE(                                                                             \
      GST_VERSION_MAJOR, GST_VERSION_MINOR, name, description,                                   \
      [](GstPlugin* plugin) noexcept -> gboolean { return register_elements(plugin); }, VERSION, \
      "MIT/X11", PACKAGE, PACKAGE)
