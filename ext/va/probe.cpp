#include "probe.h"

#include <drm_fourcc.h>

#include <array>
#include <deque>
#include <map>

#include "display.h"
#include "profiles.h"

namespace gstgpu::va {
namespace {

using info::Ability;
using Flag = std::pair<unsigned, const char*>;

info::Words names_in(unsigned bits, std::initializer_list<Flag> flags) {
  info::Words names;
  for (const auto& [flag, name] : flags) {
    if ((bits & flag) != 0) info::add_once(names, name);
  }
  return names;
}

const char* task_of(VAEntrypoint entrypoint) {
  switch (entrypoint) {
    case VAEntrypointVLD: return info::kDecode;
    case VAEntrypointEncSlice:
    case VAEntrypointEncSliceLP:
    case VAEntrypointEncPicture: return info::kEncode;
    case VAEntrypointVideoProc: return info::kConvert;
    default: return info::kOther;
  }
}

void read_render_targets(Ability& ability, unsigned bits) {
#define GST_GPU_DEPTHS(chroma) \
  (VA_RT_FORMAT_##chroma | VA_RT_FORMAT_##chroma##_10 | VA_RT_FORMAT_##chroma##_12)
  constexpr unsigned kRgb8 = VA_RT_FORMAT_RGB16 | VA_RT_FORMAT_RGB32 | VA_RT_FORMAT_RGBP;
  ability.chroma = names_in(bits, {{VA_RT_FORMAT_YUV400, "4:0:0"},
                                   {VA_RT_FORMAT_YUV411, "4:1:1"},
                                   {GST_GPU_DEPTHS(YUV420), "4:2:0"},
                                   {GST_GPU_DEPTHS(YUV422), "4:2:2"},
                                   {GST_GPU_DEPTHS(YUV444), "4:4:4"},
                                   {kRgb8 | VA_RT_FORMAT_RGB32_10, "rgb"}});
#undef GST_GPU_DEPTHS
  ability.depths.clear();
#define GST_GPU_CHROMAS(depth) \
  (VA_RT_FORMAT_YUV420##depth | VA_RT_FORMAT_YUV422##depth | VA_RT_FORMAT_YUV444##depth)
  for (const auto& [mask, depth] :
       {std::pair<unsigned, int>{
            GST_GPU_CHROMAS() | VA_RT_FORMAT_YUV400 | VA_RT_FORMAT_YUV411 | kRgb8, 8},
        {GST_GPU_CHROMAS(_10) | VA_RT_FORMAT_RGB32_10, 10},
        {GST_GPU_CHROMAS(_12), 12}}) {
    if ((bits & mask) != 0) ability.depths.push_back(depth);
  }
#undef GST_GPU_CHROMAS
}

void limit_to_profile(Ability& ability, const ProfileNames& profile) {
  std::erase_if(ability.depths, [&](int depth) { return depth > profile.depth; });
  // Compared as text, chroma formats sort by their chroma resolution, and "rgb" comes last. Only
  // JPEG codes RGB as such. For other codecs, it means that the driver can convert.
  std::erase_if(ability.chroma, [&](const std::string& chroma) {
    return chroma > profile.chroma && (chroma != "rgb" || ability.codec != "jpeg");
  });
}

info::Words rate_controls_in(unsigned bits) {
  return names_in(bits, {{VA_RC_NONE, "none"},
                         {VA_RC_CBR, "cbr"},
                         {VA_RC_VBR, "vbr"},
                         {VA_RC_VCM, "vcm"},
                         {VA_RC_CQP, "cqp"},
                         {VA_RC_VBR_CONSTRAINED, "vbr-constrained"},
                         {VA_RC_ICQ, "icq"},
                         {VA_RC_MB, "mb"},
                         {VA_RC_CFS, "cfs"},
                         {VA_RC_PARALLEL, "parallel"},
                         {VA_RC_QVBR, "qvbr"},
                         {VA_RC_AVBR, "avbr"},
                         {VA_RC_TCBRC, "tcbrc"}});
}

void read_memory_types(Ability& ability, unsigned bits) {
#define GST_GPU_TYPE(name) VA_SURFACE_ATTRIB_MEM_TYPE_##name
  // This is VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_3, which the oldest headers that we support lack.
  constexpr unsigned kPrime3 = 0x08000000;
  ability.surface_memory = names_in(bits, {{GST_GPU_TYPE(VA), "va"},
                                           {GST_GPU_TYPE(V4L2), "v4l2"},
                                           {GST_GPU_TYPE(USER_PTR), "user-pointer"},
                                           {GST_GPU_TYPE(KERNEL_DRM), "kernel-drm"},
                                           {GST_GPU_TYPE(DRM_PRIME), "drm-prime"},
                                           {GST_GPU_TYPE(DRM_PRIME_2), "drm-prime-2"},
                                           {kPrime3, "drm-prime-3"}});
  if ((bits & (GST_GPU_TYPE(DRM_PRIME) | GST_GPU_TYPE(DRM_PRIME_2) | kPrime3)) != 0)
    ability.memory.emplace_back(kDmaBuf);
#undef GST_GPU_TYPE
}

// Lowers `limit` to `other`. For both, zero means no limit.
void tighten_limit(int& limit, int other) {
  if (other > 0 && (limit == 0 || other < limit)) limit = other;
}

VASurfaceAttrib surface_attribute(VASurfaceAttribType type, unsigned value) {
  return {
      type, VA_SURFACE_ATTRIB_SETTABLE, {VAGenericValueTypeInteger, {static_cast<int32_t>(value)}}};
}

class DriverQueries {
 public:
  explicit DriverQueries(VADisplay display) : display_(display) {}

  std::vector<VAProfile> profiles() const {
    std::vector<VAProfile> found(va_.vaMaxNumProfiles(display_));
    int count = 0;
    check(va_.vaQueryConfigProfiles(display_, found.data(), &count), "list its profiles");
    found.resize(std::min<size_t>(count, found.size()));
    return found;
  }

  std::vector<VAEntrypoint> entrypoints(VAProfile profile) const {
    std::vector<VAEntrypoint> found(va_.vaMaxNumEntrypoints(display_));
    int count = 0;
    const VAStatus status = va_.vaQueryConfigEntrypoints(display_, profile, found.data(), &count);
    // A driver may list a profile that its GPU then lacks.
    if (status == VA_STATUS_ERROR_UNSUPPORTED_PROFILE) return {};
    check(status, "list its entrypoints");
    found.resize(std::min<size_t>(count, found.size()));
    return found;
  }

  Ability ability(VAProfile profile, VAEntrypoint entrypoint) {
    Ability ability{.task = task_of(entrypoint),
                    .va_profile = va_.vaProfileStr(profile),
                    .va_entrypoint = va_.vaEntrypointStr(entrypoint)};
    const ProfileNames* known = names_of(profile);
    if (known) {
      ability.codec = known->codec;
      ability.profiles = known->names;
      if (ability.task != info::kDecode && !known->names.empty()) ability.profiles.resize(1);
    }
    // Other entrypoints need attributes of their own before they can be configured.
    if (ability.task == info::kOther) return ability;

    std::array attributes = {VAConfigAttrib{VAConfigAttribRTFormat, 0},
                             VAConfigAttrib{VAConfigAttribRateControl, 0},
                             VAConfigAttrib{VAConfigAttribMaxPictureWidth, 0},
                             VAConfigAttrib{VAConfigAttribMaxPictureHeight, 0}};
    check(va_.vaGetConfigAttributes(display_, profile, entrypoint, attributes.data(),
                                    attributes.size()),
          "describe it");
    for (VAConfigAttrib& attribute : attributes) {
      if (attribute.value == VA_ATTRIB_NOT_SUPPORTED) attribute.value = 0;
    }
    auto& [targets, rate_controls, width, height] = attributes;
    read_render_targets(ability, targets.value);
    if (known) limit_to_profile(ability, *known);
    if (ability.task == info::kEncode)
      ability.rate_controls = rate_controls_in(rate_controls.value);
    ability.max_size = {static_cast<int>(width.value), static_cast<int>(height.value)};
    read_surface_attributes(ability, surface_attributes(profile, entrypoint, targets),
                            targets.value);
    return ability;
  }

 private:
  std::vector<VASurfaceAttrib> surface_attributes(VAProfile profile, VAEntrypoint entrypoint,
                                                  VAConfigAttrib targets) const {
    VAConfigID config = VA_INVALID_ID;
    check(va_.vaCreateConfig(display_, profile, entrypoint, &targets, targets.value != 0 ? 1 : 0,
                             &config),
          "configure it");
    const auto destroy = [this](const VAConfigID* id) { va_.vaDestroyConfig(display_, *id); };
    const std::unique_ptr<VAConfigID, decltype(destroy)> owned(&config, destroy);
    unsigned count = 0;
    check(va_.vaQuerySurfaceAttributes(display_, config, nullptr, &count), "describe its surfaces");
    std::vector<VASurfaceAttrib> found(count);
    check(va_.vaQuerySurfaceAttributes(display_, config, found.data(), &count),
          "describe its surfaces");
    found.resize(std::min<size_t>(count, found.size()));
    return found;
  }

  void read_surface_attributes(Ability& ability, const std::vector<VASurfaceAttrib>& attributes,
                               unsigned targets) {
    std::vector<const PixelFormat*> formats;
    ability.memory = {GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, "memory:VAMemory"};
    for (const VASurfaceAttrib& attribute : attributes) {
      if (attribute.flags == VA_SURFACE_ATTRIB_NOT_SUPPORTED ||
          attribute.value.type != VAGenericValueTypeInteger)
        continue;
      const int value = attribute.value.value.i;
      switch (attribute.type) {
        case VASurfaceAttribMinWidth: ability.min_size.width = value; break;
        case VASurfaceAttribMinHeight: ability.min_size.height = value; break;
        case VASurfaceAttribMaxWidth: tighten_limit(ability.max_size.width, value); break;
        case VASurfaceAttribMaxHeight: tighten_limit(ability.max_size.height, value); break;
        case VASurfaceAttribMemoryType: read_memory_types(ability, value); break;
        case VASurfaceAttribPixelFormat:
          info::add_once(formats, pixel_format_of(value));
          // 4:4:0 has no VA_RT_FORMAT bit, so only its pixel format reveals it.
          if (value == VA_FOURCC_422V && ability.codec == "jpeg")
            info::add_once(ability.chroma, "4:4:0");
          break;
        default: break;
      }
    }
    std::erase(formats, nullptr);
    // iHD converts formats that are deeper than all the render targets that it names.
    if (ability.task == info::kConvert) {
      for (const PixelFormat* format : formats) targets |= format->render_target;
      read_render_targets(ability, targets);
    }
    if (!ability.codec.empty() && ability.depths == std::vector{8}) {
      std::erase_if(formats, [](const PixelFormat* one) {
        return gst_video_format_get_info(one->format)->depth[0] > 8;
      });
    }
    const bool has_dma_buf = std::ranges::count(ability.memory, kDmaBuf) > 0;
    for (const PixelFormat* format : formats) {
      ability.formats.emplace_back(gst_video_format_to_string(format->format));
      if (!has_dma_buf) continue;
      const auto [known, is_new] = drm_formats_.try_emplace({format, ability.task});
      if (is_new) known->second = drm_format_of(*format, ability.task);
      if (!known->second.empty()) ability.drm_formats.push_back(known->second);
    }
  }

  // VA-API lists no modifiers, so this exports a surface and reads the one that it got.
  std::string drm_format_of(const PixelFormat& format, const std::string& task) const {
    const unsigned usage = task == info::kDecode   ? VA_SURFACE_ATTRIB_USAGE_HINT_DECODER
                           : task == info::kEncode ? VA_SURFACE_ATTRIB_USAGE_HINT_ENCODER
                                                   : VA_SURFACE_ATTRIB_USAGE_HINT_VPP_READ |
                                                         VA_SURFACE_ATTRIB_USAGE_HINT_VPP_WRITE;
    std::array attributes = {
        surface_attribute(VASurfaceAttribPixelFormat, format.fourcc),
        surface_attribute(VASurfaceAttribUsageHint, usage | VA_SURFACE_ATTRIB_USAGE_HINT_EXPORT)};
    const uint32_t drm_fourcc = gst_video_dma_drm_fourcc_from_format(format.format);
    constexpr unsigned kSide = 256;
    VASurfaceID surface = VA_INVALID_SURFACE;
    if (drm_fourcc == 0 ||
        va_.vaCreateSurfaces(display_, format.render_target, kSide, kSide, &surface, 1,
                             attributes.data(), attributes.size()) != VA_STATUS_SUCCESS) {
      return "";
    }
    const auto destroy = [this](VASurfaceID* id) { va_.vaDestroySurfaces(display_, id, 1); };
    const std::unique_ptr<VASurfaceID, decltype(destroy)> owned(&surface, destroy);
    VADRMPRIMESurfaceDescriptor exported{};
    if (va_.vaExportSurfaceHandle(display_, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                                  VA_EXPORT_SURFACE_READ_WRITE | VA_EXPORT_SURFACE_SEPARATE_LAYERS,
                                  &exported) != VA_STATUS_SUCCESS) {
      return "";
    }
    std::deque<Descriptor> files;
    for (const auto& object : std::span(exported.objects, exported.num_objects))
      files.emplace_back(object.fd);
    const uint64_t modifier = exported.objects[0].drm_format_modifier;
    return modifier == DRM_FORMAT_MOD_INVALID
               ? ""
               : take_string(gst_video_dma_drm_fourcc_to_string(drm_fourcc, modifier));
  }

  const Api& va_ = api();
  const VADisplay display_;
  std::map<std::pair<const PixelFormat*, std::string>, std::string> drm_formats_;
};

std::string summary_of(const Ability& ability) {
  std::string text = ability.va_profile + " with " + ability.va_entrypoint;
  if (ability.task == info::kOther) return text;
  text += ": " + to_string(ability.min_size) + " to " + to_string(ability.max_size);
  for (const auto& [name, values] : {std::pair{"chroma", &ability.chroma},
                                     {"formats", &ability.formats},
                                     {"DRM formats", &ability.drm_formats},
                                     {"surface memory", &ability.surface_memory},
                                     {"rate controls", &ability.rate_controls}}) {
    if (!values->empty()) text += std::string("; ") + name + " " + info::joined(*values);
  }
  return text;
}

void probe_node(info::Device& device, Log log) {
  const Display display(device.path, log);
  device.name = take_string(g_strdup(api().vaQueryVendorString(display.get())));
  device.driver = display.driver();
  device.version = "VA-API " + display.version();
  GPU_INFO(log, "%s runs the driver %s on %s: %s", device.path.c_str(), device.driver.c_str(),
           device.version.c_str(), device.name.c_str());
  const auto record_errors = [&](const std::string& subject, auto step) {
    try {
      step();
    } catch (const Error& error) {
      device.problems.push_back({error.cause(), subject + ": " + error.what()});
    }
  };
  DriverQueries queries(display.get());
  for (const VAProfile profile : queries.profiles()) {
    const std::string name = api().vaProfileStr(profile);
    record_errors(name, [&] {
      for (const VAEntrypoint entrypoint : queries.entrypoints(profile)) {
        record_errors(name + " with " + api().vaEntrypointStr(entrypoint),
                      [&] { device.abilities.push_back(queries.ability(profile, entrypoint)); });
      }
    });
  }
  GPU_INFO(log, "%s has %zu pairs of profile and entrypoint", device.path.c_str(),
           device.abilities.size());
  for (const Ability& ability : device.abilities)
    GPU_DEBUG(log, "%s has %s", device.path.c_str(), summary_of(ability).c_str());
  for (const char* task : {info::kDecode, info::kEncode}) {
    device.add_missing_codec_problem(
        task,
        "That takes a newer GPU, or a fuller build of the driver, such as "
        "intel-media-va-driver-non-free or mesa-va-drivers-freeworld.");
  }
}

}  // namespace

void probe(info::Report& report, const std::string& path, Log log) {
  const info::Words nodes = path.empty() ? render_nodes() : info::Words{path};
  GPU_INFO(log, "Probing %s", info::joined(nodes).c_str());
  for (int index = 0; const std::string& node : nodes) {
    report.add_device({.index = index++, .path = node},
                      [&](info::Device& device) { probe_node(device, log); });
    for (const info::Problem& problem : report.devices.back().problems)
      GPU_INFO(log, "%s: %s", node.c_str(), problem.message.c_str());
  }
}

}  // namespace gstgpu::va
