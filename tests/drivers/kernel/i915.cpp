// The ioctls of i915, as far as ANV and iHD need them. Any other one succeeds and does nothing.
#include <i915_drm.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "kernel.h"
#include "memory.h"
#include "vdbox.h"

namespace stand_in {
namespace {

constexpr int kSubslices = 6;
constexpr int kEusPerSubslice = 16;
constexpr uint64_t kMemorySize = uint64_t{4} << 30;

// This maps each context to the classes of the engines that it has chosen.
auto& engines_of_context = *new std::map<uint32_t, std::vector<uint16_t>>;

int parameter(int name) {
  switch (name) {
    case I915_PARAM_CHIPSET_ID: return std::stoi(options().text("i915"), nullptr, 16);
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY: return 19'200'000;
    case I915_PARAM_MMAP_GTT_VERSION: return 4;
    case I915_PARAM_HAS_ALIASING_PPGTT: return I915_GEM_PPGTT_FULL;
    case I915_PARAM_EU_TOTAL: return kSubslices * kEusPerSubslice;
    case I915_PARAM_SUBSLICE_TOTAL: return kSubslices;
    case I915_PARAM_HAS_USERPTR_PROBE:
    case I915_PARAM_PERF_REVISION: return 0;
    // The rest ask whether the kernel has a feature.
    default: return 1;
  }
}

// Returns the bytes of a header that is followed by an array.
template <typename Item>
gstgpu::Bytes with_items(const auto& header, const std::vector<Item>& items) {
  gstgpu::Bytes bytes(sizeof(header) + items.size() * sizeof(Item));
  std::memcpy(bytes.data(), &header, sizeof(header));
  std::memcpy(bytes.data() + sizeof(header), items.data(), items.size() * sizeof(Item));
  return bytes;
}

gstgpu::Bytes topology() {
  // The masks are of one slice, of its subslices, and of the execution units of each.
  std::vector<uint8_t> masks = {1, (1 << kSubslices) - 1};
  masks.insert(masks.end(), kSubslices * kEusPerSubslice / 8, 0xff);
  return with_items(drm_i915_query_topology_info{.max_slices = 1,
                                                 .max_subslices = kSubslices,
                                                 .max_eus_per_subslice = kEusPerSubslice,
                                                 .subslice_offset = 1,
                                                 .subslice_stride = 1,
                                                 .eu_offset = 2,
                                                 .eu_stride = kEusPerSubslice / 8},
                    masks);
}

gstgpu::Bytes engines() {
  const std::vector<drm_i915_engine_info> all = {
      {.engine = {I915_ENGINE_CLASS_RENDER}},
      {.engine = {I915_ENGINE_CLASS_COPY}},
      {.engine = {I915_ENGINE_CLASS_VIDEO},
       .capabilities =
           I915_VIDEO_CLASS_CAPABILITY_HEVC | I915_VIDEO_AND_ENHANCE_CLASS_CAPABILITY_SFC},
      {.engine = {I915_ENGINE_CLASS_VIDEO_ENHANCE},
       .capabilities = I915_VIDEO_AND_ENHANCE_CLASS_CAPABILITY_SFC}};
  return with_items(drm_i915_query_engine_info{.num_engines = static_cast<uint32_t>(all.size())},
                    all);
}

gstgpu::Bytes memory_regions() {
  return with_items<drm_i915_memory_region_info>(
      drm_i915_query_memory_regions{.num_regions = 1},
      {{.probed_size = kMemorySize, .unallocated_size = kMemorySize}});
}

void answer(drm_i915_query_item& query) {
  gstgpu::Bytes bytes;
  switch (query.query_id) {
    case DRM_I915_QUERY_TOPOLOGY_INFO:
    case DRM_I915_QUERY_GEOMETRY_SUBSLICES: bytes = topology(); break;
    case DRM_I915_QUERY_ENGINE_INFO: bytes = engines(); break;
    case DRM_I915_QUERY_MEMORY_REGIONS: bytes = memory_regions(); break;
    default: query.length = -EINVAL; return;
  }
  // With a length of zero, the client asks how much room the answer needs.
  if (query.length > 0) std::memcpy(&item_at<char>(query.data_ptr), bytes.data(), bytes.size());
  query.length = static_cast<int>(bytes.size());
}

void set_parameter(uint32_t context, const drm_i915_gem_context_param& setting) {
  if (setting.param != I915_CONTEXT_PARAM_ENGINES) return;
  std::vector<uint16_t>& classes = engines_of_context[context];
  classes.clear();
  for (size_t at = sizeof(i915_context_param_engines); at < setting.size;
       at += sizeof(i915_engine_class_instance)) {
    classes.push_back(item_at<i915_engine_class_instance>(setting.value + at).engine_class);
  }
}

void create_context(unsigned long request, drm_i915_gem_context_create_ext& creation) {
  static uint32_t contexts = 0;
  creation.ctx_id = ++contexts;
  // The older form of the request has the same number, and no extensions.
  if (_IOC_SIZE(request) < sizeof(creation)) return;
  for (uint64_t next = creation.extensions; next != 0;) {
    const auto& extension = item_at<drm_i915_gem_context_create_ext_setparam>(next);
    set_parameter(creation.ctx_id, extension.param);
    next = extension.base.next_extension;
  }
}

// iHD names no engine but lets the kernel choose. Its work depends on Intel's firmware, and is not
// run.
bool is_for_video_engine(const drm_i915_gem_execbuffer2& work) {
  const std::vector<uint16_t>& classes = engines_of_context[i915_execbuffer2_get_context_id(work)];
  const size_t ring = work.flags & I915_EXEC_RING_MASK;
  return ring < classes.size() && classes[ring] == I915_ENGINE_CLASS_VIDEO;
}

void execute(const drm_i915_gem_execbuffer2& work) {
  const auto objects = items_at<drm_i915_gem_exec_object2>(work.buffers_ptr, work.buffer_count);
  if (is_for_video_engine(work)) {
    for (const auto& object : objects) bind_buffer(object.handle, object.offset);
    const auto& batch =
        (work.flags & I915_EXEC_BATCH_FIRST) != 0 ? objects.front() : objects.back();
    run_on_vdbox(batch.offset + work.batch_start_offset);
    for (const auto& object : objects) unbind_buffer_at(object.offset);
  }
  if ((work.flags & I915_EXEC_USE_EXTENSIONS) == 0) return;
  const auto& fences = item_at<drm_i915_gem_execbuffer_ext_timeline_fences>(work.cliprects_ptr);
  auto point = items_at<uint64_t>(fences.values_ptr, fences.fence_count).begin();
  for (const auto& fence :
       items_at<drm_i915_gem_exec_fence>(fences.handles_ptr, fences.fence_count)) {
    if ((fence.flags & I915_EXEC_FENCE_SIGNAL) != 0) signal_timeline(fence.handle, *point);
    ++point;
  }
}

// The argument of an ioctl, whose type depends on the request.
struct Argument {
  template <typename Request>
  Request& as() const {
    return *static_cast<Request*>(pointer);
  }
  void* pointer;
};

}  // namespace

int i915_ioctl(unsigned long request, void* pointer) {
  const Argument argument{pointer};
  switch (driver_command_of(request)) {
    case DRM_I915_GETPARAM: {
      const auto& query = argument.as<drm_i915_getparam_t>();
      *query.value = parameter(query.param);
      break;
    }
    case DRM_I915_QUERY: {
      const auto& list = argument.as<drm_i915_query>();
      for (auto& item : items_at<drm_i915_query_item>(list.items_ptr, list.num_items)) answer(item);
      break;
    }
    case DRM_I915_GEM_GET_APERTURE:
      argument.as<drm_i915_gem_get_aperture>() = {kMemorySize, kMemorySize};
      break;
    case DRM_I915_GEM_CREATE:
    case DRM_I915_GEM_CREATE_EXT: {
      auto& creation = argument.as<drm_i915_gem_create>();
      creation.handle = create_buffer(creation.size);
      break;
    }
    case DRM_I915_GEM_MMAP_GTT: {
      auto& mapping = argument.as<drm_i915_gem_mmap_gtt>();
      mapping.offset = mmap_offset_of(mapping.handle);
      break;
    }
    case DRM_I915_GEM_MMAP: {
      auto& mapping = argument.as<drm_i915_gem_mmap>();
      mapping.addr_ptr = reinterpret_cast<uintptr_t>(map_buffer(mapping.handle));
      break;
    }
    case DRM_I915_GEM_VM_CREATE: argument.as<drm_i915_gem_vm_control>().vm_id = 1; break;
    case DRM_I915_GEM_CONTEXT_CREATE:
      create_context(request, argument.as<drm_i915_gem_context_create_ext>());
      break;
    case DRM_I915_GEM_CONTEXT_SETPARAM: {
      const auto& setting = argument.as<drm_i915_gem_context_param>();
      set_parameter(setting.ctx_id, setting);
      break;
    }
    case DRM_I915_GEM_CONTEXT_GETPARAM: {
      auto& query = argument.as<drm_i915_gem_context_param>();
      // For SSEU the value is a pointer.
      if (query.param == I915_CONTEXT_PARAM_SSEU) break;
      query.value = query.param == I915_CONTEXT_PARAM_GTT_SIZE ? uint64_t{1} << 48 : 0;
      break;
    }
    case DRM_I915_GEM_EXECBUFFER2: execute(argument.as<drm_i915_gem_execbuffer2>()); break;
    // iHD tries this request of Intel's own kernel, to find out which kernel it runs on.
    case DRM_COMMAND_END - DRM_COMMAND_BASE - 1: errno = EINVAL; return -1;
    default: break;
  }
  return 0;
}

}  // namespace stand_in
