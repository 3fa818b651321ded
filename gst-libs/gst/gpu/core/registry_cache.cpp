#include "gst/gpu/core/registry_cache.h"

#include "gst/gpu/core/handles.h"

namespace gstgpu {
namespace {

constexpr const char* kCacheName = "capabilities";

const GstStructure* cache_of(GstPlugin* plugin) {
  const GstStructure* cache = gst_plugin_get_cache_data(plugin);
  return cache && gst_structure_has_name(cache, kCacheName) ? cache : nullptr;
}

}  // namespace

std::optional<std::vector<uint8_t>> read_cached_bytes(GstPlugin* plugin, const std::string& key) {
  const GstStructure* cache = cache_of(plugin);
  const char* text = cache ? gst_structure_get_string(cache, key.c_str()) : nullptr;
  if (!text) return std::nullopt;
  gsize size = 0;
  const Owned<guchar, g_free> bytes(g_base64_decode(text, &size));
  return std::vector<uint8_t>(bytes.get(), bytes.get() + size);
}

void write_cached_bytes(GstPlugin* plugin, const std::string& key,
                        std::span<const std::byte> bytes) {
  const GstStructure* old = cache_of(plugin);
  GstStructure* cache = old ? gst_structure_copy(old) : gst_structure_new_empty(kCacheName);
  const std::string text =
      take_string(g_base64_encode(reinterpret_cast<const guchar*>(bytes.data()), bytes.size()));
  gst_structure_set(cache, key.c_str(), G_TYPE_STRING, text.c_str(), nullptr);
  gst_plugin_set_cache_data(plugin, cache);
}

}  // namespace gstgpu
