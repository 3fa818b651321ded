// What each GPU's engines can do. Asking takes a CUDA context, which is slow to make, so the
// answers are kept in the registry.
#pragma once

#include <map>
#include <vector>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/registry_cache.h"
#include "gst/gpu/cuda/context.h"

namespace gstgpu {

template <typename Row>
class ProbeCache {
 public:
  using Rows = std::vector<Row>;
  // Its answer is remembered, so it throws when the answer is "not now".
  using Probe = Rows (*)(const cuda::ContextRef&);

  ProbeCache(const char* name, Probe probe) : name_(name), probe_(probe) {}

  const Rows& of(const cuda::ContextRef& context) {
    const int device = cuda::device_of(context);
    const std::scoped_lock lock(mutex_);
    if (!known_.contains(device)) known_[device] = probe_(context);
    return known_[device];
  }

  Rows of(int device) {
    if (const std::scoped_lock lock(mutex_); known_.contains(device)) return known_[device];
    const cuda::ContextRef context(gst_cuda_context_new(device));
    if (!context) cuda::throw_out_of_memory("create a CUDA context");
    return of(context);
  }

  // By device number. A GPU that is full or taken is left out, and asked again the next time.
  std::map<int, Rows> load(GstPlugin* plugin) {
    const std::scoped_lock lock(mutex_);
    for (int device = 0; device < cuda::device_count(); ++device) {
      const std::string key = name_ + ("-" + std::to_string(device));
      if (auto rows = read_cache<Row>(plugin, key)) {
        known_[device] = std::move(*rows);
      } else if (const cuda::ContextRef context{gst_cuda_context_new(device)}) {
        try {
          write_cache(plugin, key, known_[device] = probe_(context));
        } catch (const Error& error) {
          gst_plugin_add_status_info(plugin, error.what());
        }
      }
    }
    return known_;
  }

 private:
  const char* name_;
  Probe probe_;
  std::mutex mutex_;
  std::map<int, Rows> known_;
};

}  // namespace gstgpu
