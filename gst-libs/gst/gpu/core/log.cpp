#include "gst/gpu/core/log.h"

namespace gstgpu {

GstDebugCategory* log_category() {
  static GstDebugCategory* const category = [] {
    GstDebugCategory* created = nullptr;
    GST_DEBUG_CATEGORY_INIT(created, "gpu", 0, "gst-plugins-gpu");
    return created;
  }();
  return category;
}

}  // namespace gstgpu
