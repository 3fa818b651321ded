#include "capabilities.h"

#include <algorithm>
#include <map>

#include "gst/gpu/core/error.h"

namespace gstgpu::nvdec {
namespace {

struct Candidate {
  Codec codec;
  int max_depth;
  bool beyond_420;
};

constexpr Candidate kCandidates[] = {
    {Codec::H264, 10, true},  {Codec::H265, 12, true},  {Codec::Vp9, 12, true},
    {Codec::Av1, 12, true},   {Codec::Vp8, 8, false},   {Codec::Mpeg1, 8, false},
    {Codec::Mpeg2, 8, false}, {Codec::Mpeg4, 8, false}, {Codec::Vc1, 8, false},
    {Codec::Jpeg, 8, true},
};

std::optional<Capability> ask(Codec codec, cudaVideoChromaFormat chroma, int depth) {
  CUVIDDECODECAPS caps{};
  caps.eCodecType = to_cuvid(codec);
  caps.eChromaFormat = chroma;
  caps.nBitDepthMinus8 = depth - 8;
  const CUresult result = cuvid().cuvidGetDecoderCaps(&caps);
  // "No" is remembered, so it must not stand for "not now".
  if (result == CUDA_ERROR_OUT_OF_MEMORY) cuda::throw_out_of_memory("ask what NVDEC can decode");
  if (result != CUDA_SUCCESS || !caps.bIsSupported) return std::nullopt;
  const auto offers = [&](cudaVideoChromaFormat output) {
    return (caps.nOutputFormatMask >> surface_format_for(output, depth) & 1) != 0;
  };
  if (!offers(chroma) && !offers(cudaVideoChromaFormat_420)) return std::nullopt;
  return Capability{codec,
                    chroma,
                    depth,
                    std::max<int>(caps.nNumNVDECs, 1),
                    caps.nMinWidth,
                    caps.nMinHeight,
                    static_cast<int>(caps.nMaxWidth),
                    static_cast<int>(caps.nMaxHeight),
                    static_cast<int>(caps.nMaxMBCount),
                    offers(chroma)};
}

Capabilities probe(const cuda::ContextRef& context) {
  const cuda::ContextScope scope(context);
  Capabilities found;
  for (const auto& [codec, max_depth, beyond_420] : kCandidates) {
    for (const auto chroma : {cudaVideoChromaFormat_420, cudaVideoChromaFormat_Monochrome,
                              cudaVideoChromaFormat_422, cudaVideoChromaFormat_444}) {
      for (int depth = 8; depth <= max_depth; depth += 2) {
        const auto capability = ask(codec, chroma, depth);
        if (!capability) break;
        found.push_back(*capability);
      }
      if (!beyond_420) break;
    }
  }
  return found;
}

// In the registry a GPU is an array of these.
using Row = std::array<int32_t, 10>;
constexpr const char* kCacheName = "nvdec-capabilities-1";

Row to_row(const Capability& c) {
  return {static_cast<int>(c.codec),
          c.chroma,
          c.depth,
          c.engines,
          c.min_width,
          c.min_height,
          c.max_width,
          c.max_height,
          c.max_macroblocks,
          c.keeps_chroma};
}

Capability from_row(const Row& r) {
  return {static_cast<Codec>(r[0]),
          static_cast<cudaVideoChromaFormat>(r[1]),
          r[2],
          r[3],
          r[4],
          r[5],
          r[6],
          r[7],
          r[8],
          r[9] != 0};
}

std::string field_of(int device) {
  return "device-" + std::to_string(device);
}

void store(GstStructure* cache, int device, const Capabilities& capabilities) {
  std::vector<Row> rows(capabilities.size());
  std::ranges::transform(capabilities, rows.begin(), to_row);
  const std::string text = take_string(
      g_base64_encode(reinterpret_cast<const guchar*>(rows.data()), rows.size() * sizeof(Row)));
  gst_structure_set(cache, field_of(device).c_str(), G_TYPE_STRING, text.c_str(), nullptr);
}

std::optional<Capabilities> restore(const GstStructure* cache, int device) {
  const char* text = gst_structure_get_string(cache, field_of(device).c_str());
  if (!text) return std::nullopt;
  gsize size = 0;
  const Owned<guchar, g_free> bytes(g_base64_decode(text, &size));
  Capabilities capabilities;
  for (const Row& row : std::span(reinterpret_cast<const Row*>(bytes.get()), size / sizeof(Row))) {
    capabilities.push_back(from_row(row));
  }
  return capabilities;
}

std::mutex known_mutex;
std::map<int, Capabilities> known;

// A GPU that is full or taken is left out.
StructurePtr probe_all() {
  StructurePtr cache(gst_structure_new_empty(kCacheName));
  for (int device = 0; device < cuda::device_count(); ++device) {
    if (const cuda::ContextRef context{gst_cuda_context_new(device)}) {
      store(cache.get(), device, probe(context));
    }
  }
  return cache;
}

}  // namespace

const Capability* find(const Capabilities& capabilities, Codec codec, cudaVideoChromaFormat chroma,
                       int depth) {
  const auto found = std::ranges::find_if(capabilities, [&](const Capability& capability) {
    return capability.codec == codec && capability.chroma == chroma && capability.depth == depth;
  });
  return found == capabilities.end() ? nullptr : &*found;
}

const Capabilities& capabilities_of(const cuda::ContextRef& context) {
  const int device = cuda::device_of(context);
  const std::scoped_lock lock(known_mutex);
  if (!known.contains(device)) known[device] = probe(context);
  return known[device];
}

Capabilities load_capabilities(GstPlugin* plugin) {
  Capabilities all;
  if (!cuda::watch_for_gpu(plugin)) return all;
  try {
    cuvid();
    const GstStructure* cache = gst_plugin_get_cache_data(plugin);
    if (!cache || !gst_structure_has_name(cache, kCacheName) ||
        gst_structure_n_fields(cache) != cuda::device_count()) {
      gst_plugin_set_cache_data(plugin, probe_all().release());
      cache = gst_plugin_get_cache_data(plugin);
    }
    const std::scoped_lock lock(known_mutex);
    for (int device = 0; device < cuda::device_count(); ++device) {
      if (const auto capabilities = restore(cache, device)) {
        known[device] = *capabilities;
        all.insert(all.end(), capabilities->begin(), capabilities->end());
      }
    }
  } catch (const Error& error) {
    gst_plugin_add_status_info(plugin, error.what());
  }
  return all;
}

}  // namespace gstgpu::nvdec
