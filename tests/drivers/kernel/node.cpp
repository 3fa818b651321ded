// The functions of the C library that the stand-in replaces, and the ioctls of DRM itself.
#include <dlfcn.h>
#include <glob.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <mutex>

#include "kernel.h"
#include "memory.h"

#define NEXT(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

extern "C" int ioctl(int file, unsigned long request, void* argument);

namespace stand_in {
namespace {

auto& timeline_points = *new std::map<uint32_t, uint64_t>;

int tell_version(int node, unsigned long request, drm_version& version) {
  const int result = shim_ioctl(node, request, &version);
  if (!options().has("i915")) {
    // Drivers ask for the video engine's features only from a kernel that is new enough.
    version.version_minor = 59;
    return result;
  }
  constexpr std::string_view kName = "i915";
  version.name_len = version.name ? kName.copy(version.name, version.name_len) : kName.size();
  return result;
}

void query_timelines(const drm_syncobj_timeline_array& query) {
  auto point = items_at<uint64_t>(query.points, query.count_handles).begin();
  for (const uint32_t syncobj : items_at<uint32_t>(query.handles, query.count_handles)) {
    *point++ = timeline_points[syncobj];
  }
}

int drm_ioctl(int node, unsigned long request, void* argument) {
  const unsigned number = _IOC_NR(request);
  if (number >= DRM_COMMAND_BASE && number < DRM_COMMAND_END) {
    return options().has("i915") ? i915_ioctl(request, argument)
                                 : amdgpu_ioctl(node, request, argument);
  }
  static uint32_t syncobjs = 0;
  switch (number) {
    case _IOC_NR(DRM_IOCTL_VERSION):
      return tell_version(node, request, *static_cast<drm_version*>(argument));
    case _IOC_NR(DRM_IOCTL_GET_CLIENT): static_cast<drm_client*>(argument)->auth = 1; return 0;
    case _IOC_NR(DRM_IOCTL_GET_CAP):
      if (auto& query = *static_cast<drm_get_cap*>(argument);
          query.capability == DRM_CAP_ADDFB2_MODIFIERS) {
        query.value = 1;
        return 0;
      }
      return shim_ioctl(node, request, argument);
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE):
      close_buffer(static_cast<drm_gem_close*>(argument)->handle);
      return 0;
    case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD):
      // A client can export a buffer and read its layout, but the file is empty.
      static_cast<drm_prime_handle*>(argument)->fd = memfd_create("dmabuf", MFD_CLOEXEC);
      return 0;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE):
      static_cast<drm_syncobj_create*>(argument)->handle = ++syncobjs;
      return 0;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_QUERY):
      query_timelines(*static_cast<drm_syncobj_timeline_array*>(argument));
      return 0;
    default: return shim_ioctl(node, request, argument);
  }
}

// The shim's sysfs describes an AMD GPU. For Intel's, this returns a file with the right PCI ID.
FILE* open_pci_id(std::string_view path) {
  if (!path.starts_with("/sys/") || !options().has("i915")) return nullptr;
  const bool is_vendor = path.ends_with("/device/vendor");
  if (!is_vendor && !path.ends_with("/device/device")) return nullptr;
  const std::string id = is_vendor ? "0x8086" : options().text("i915");
  FILE* file = fmemopen(nullptr, id.size() + 1, "w+");
  std::fputs(id.c_str(), file);
  std::fseek(file, 0, SEEK_SET);
  return file;
}

}  // namespace

const simulator::Options& options() {
  static const auto& options =
      *new auto(simulator::Options::from_environment("GST_GPU_SIMULATE_KERNEL"));
  return options;
}

void fault(const std::string& what) {
  std::fprintf(stderr, "GPU fault: %s\n", what.c_str());
  std::abort();
}

int shim_ioctl(int node, unsigned long request, void* argument) {
  static const auto next = NEXT(ioctl);
  return next(node, request, argument);
}

void signal_timeline(uint32_t syncobj, uint64_t point) {
  timeline_points[syncobj] = point;
}

}  // namespace stand_in

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int ioctl(int file, unsigned long request, void* argument) {
  if (_IOC_TYPE(request) != DRM_IOCTL_BASE) return stand_in::shim_ioctl(file, request, argument);
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // Some callers pass the request as an int, whose sign is then extended.
  return stand_in::drm_ioctl(file, static_cast<uint32_t>(request), argument);
}

void* mmap64(void* address, size_t size, int protection, int flags, int file,
             off64_t offset) noexcept {
  static const auto next = NEXT(mmap64);
  return next(address, size, protection, flags, stand_in::file_to_map(file, offset), offset);
}

FILE* fopen64(const char* path, const char* mode) {
  FILE* id = stand_in::open_pci_id(path);
  return id ? id : NEXT(fopen64)(path, mode);
}

// With large file support, the plain names mean the functions above in this file. Some drivers call
// the plain symbols.
decltype(mmap64) plain_mmap asm("mmap");
void* plain_mmap(void* address, size_t size, int protection, int flags, int file,
                 off64_t offset) noexcept {
  return mmap64(address, size, protection, flags, file, offset);
}

decltype(fopen64) plain_fopen asm("fopen");
FILE* plain_fopen(const char* path, const char* mode) {
  return fopen64(path, mode);
}

// The C library's glob() reads folders with calls of its own, which the shim does not see.
int glob64(const char* pattern, int flags, int (*on_error)(const char*, int),
           glob64_t* found) noexcept {
  const bool lists_nodes = std::strcmp(pattern, "/dev/dri/renderD*") == 0;
  return NEXT(glob64)(lists_nodes ? "/dev/dri/renderD128" : pattern,
                      lists_nodes ? flags | GLOB_NOCHECK : flags, on_error, found);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
