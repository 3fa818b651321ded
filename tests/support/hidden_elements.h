#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu::test {

// Takes elements out of the registry for as long as it exists.
class HiddenElements {
 public:
  explicit HiddenElements(const std::function<bool(std::string_view)>& is_hidden) {
    const Owned<GList, gst_plugin_feature_list_free> all(
        gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY));
    for (const GList* item = all.get(); item; item = item->next) {
      if (!is_hidden(GST_OBJECT_NAME(item->data))) continue;
      // Loading a plugin later would register its hidden elements again.
      ObjectRef<GstPluginFeature> loaded(gst_plugin_feature_load(GST_PLUGIN_FEATURE(item->data)));
      if (loaded) features_.push_back(std::move(loaded));
    }
    for (const auto& feature : features_)
      gst_registry_remove_feature(gst_registry_get(), feature.get());
  }
  HiddenElements(const HiddenElements&) = delete;
  HiddenElements& operator=(const HiddenElements&) = delete;
  ~HiddenElements() {
    for (const auto& feature : features_)
      gst_registry_add_feature(gst_registry_get(), feature.get());
  }

 private:
  std::vector<ObjectRef<GstPluginFeature>> features_;
};

}  // namespace gstgpu::test
