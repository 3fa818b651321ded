// Caches the capabilities of each GPU's engines. Probing them needs a CUDA context, which is slow
// to create, so the results are kept in GStreamer's registry.
#pragma once

#include <map>
#include <vector>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/core/registry_cache.h"
#include "gst/gpu/cuda/context.h"

namespace gstgpu {

// Returns the number of GPUs that the plugin found when the registry was made, or 0 if it is being
// made now. Starting the driver takes longer than decoding a still picture, so loading the plugin
// does without it.
inline int registered_gpu_count(GstPlugin* plugin) {
  const auto count = read_cache<int>(plugin, "gpus");
  return count && !count->empty() ? count->front() : 0;
}

inline void register_gpu_count(GstPlugin* plugin) {
  write_cache(plugin, "gpus", std::vector{cuda::device_count()});
}

// `Row` is one capability, such as the limits of a codec. All methods are thread-safe.
template <typename Row>
class ProbeCache {
 public:
  using Rows = std::vector<Row>;
  // The result is cached, so a probe must throw on a temporary failure, not return fewer rows.
  using Probe = Rows (*)(const cuda::ContextRef&);

  ProbeCache(const char* name, Probe probe) : name_(name), probe_(probe) {}

  // Returns the rows of the context's GPU, and probes it if they are not cached.
  const Rows& of(const cuda::ContextRef& context) {
    const int device = cuda::device_of(context);
    const std::scoped_lock lock(mutex_);
    if (!known_.contains(device)) known_[device] = probe_(context);
    return known_[device];
  }

  Rows of(int device) {
    if (const std::scoped_lock lock(mutex_); known_.contains(device)) return known_[device];
    const cuda::ContextRef context = new_context(device);
    if (!context) cuda::throw_out_of_memory("create a CUDA context");
    return of(context);
  }

  // Whether the registry has the rows of every GPU, so that load() needs no driver.
  bool is_complete(GstPlugin* plugin) const {
    for (int device = 0; device < registered_gpu_count(plugin); ++device) {
      if (!read_cache<Row>(plugin, key_of(device))) return false;
    }
    return true;
  }

  // Returns the rows of all GPUs by device number, from the registry where possible. A GPU that is
  // out of memory or in exclusive use is left out, and probed again the next time.
  std::map<int, Rows> load(GstPlugin* plugin) {
    const std::scoped_lock lock(mutex_);
    for (int device = 0; device < registered_gpu_count(plugin); ++device) {
      const std::string key = key_of(device);
      if (auto rows = read_cache<Row>(plugin, key)) {
        known_[device] = std::move(*rows);
        GPU_DEBUG(Log(), "%s: %zu capabilities from the registry", key.c_str(),
                  known_[device].size());
      } else if (const cuda::ContextRef context = new_context(device)) {
        try {
          write_cache(plugin, key, known_[device] = probe_(context));
          GPU_DEBUG(Log(), "%s: %zu capabilities from the driver", key.c_str(),
                    known_[device].size());
        } catch (const Error& error) {
          GPU_WARNING(Log(), "%s: probing failed: %s", key.c_str(), error.what());
          gst_plugin_add_status_info(plugin, error.what());
        }
      } else {
        GPU_WARNING(Log(), "%s: not probed, as no CUDA context can be created", key.c_str());
      }
    }
    return known_;
  }

 private:
  // The primary context costs nothing where the application already uses it.
  static cuda::ContextRef new_context(int device) {
    cuda::driver();
    try {
      return cuda::primary_context(device);
    } catch (const Error&) {
      return {};
    }
  }

  std::string key_of(int device) const { return name_ + ("-" + std::to_string(device)); }

  const char* name_;
  Probe probe_;
  std::mutex mutex_;
  std::map<int, Rows> known_;
};

}  // namespace gstgpu
