// A VA-API driver that answers questions and codes nothing.
#include <sys/mman.h>
#include <va/va_backend.h>

#include <algorithm>
#include <iostream>
#include <span>
#include <utility>

#include "nodes.h"
#include "shapes.h"

namespace simulator::va {
namespace {

void require(bool holds, const char* rule) {
  if (holds) return;
  std::cerr << "simulated VA-API: a client broke the rule that " << rule << "\n";
  std::abort();
}

struct Driver {
  const Mode* find(VAProfile profile, VAEntrypoint entrypoint) const {
    const auto found = std::ranges::find_if(shape.modes, [&](const Mode& mode) {
      return mode.profile == profile && mode.entrypoint == entrypoint;
    });
    return found == shape.modes.end() ? nullptr : &*found;
  }
  bool fails(const std::string& call) {
    return options().text("fail") == call + ":" + std::to_string(++calls[call]);
  }

  const Shape shape;
  std::map<VAConfigID, Mode> configs{};
  // This maps each surface to its format.
  std::map<VASurfaceID, uint32_t> surfaces{};
  std::map<std::string, int> calls{};
  unsigned last_id = 0;
};

Driver& driver_of(VADriverContextP context) {
  return *static_cast<Driver*>(context->pDriverData);
}

std::string shape_of(VADriverContextP context) {
  return shape_behind(static_cast<drm_state*>(context->drm_state)->fd);
}

#define MAY_FAIL(call) \
  if (driver_of(context).fails(call)) return VA_STATUS_ERROR_OPERATION_FAILED

std::vector<uint32_t> formats_of(unsigned targets) {
  std::vector<uint32_t> formats;
  for (const auto& [target, fourcc] :
       {std::pair<unsigned, uint32_t>{VA_RT_FORMAT_YUV420, VA_FOURCC_NV12},
        {VA_RT_FORMAT_YUV420_10, VA_FOURCC_P010},
        {VA_RT_FORMAT_YUV422, VA_FOURCC_YUY2},
        {VA_RT_FORMAT_RGB32, VA_FOURCC_BGRA}}) {
    if ((targets & target) != 0) formats.push_back(fourcc);
  }
  return formats;
}

VAStatus terminate(VADriverContextP context) {
  require(driver_of(context).configs.empty() && driver_of(context).surfaces.empty(),
          "configurations and surfaces are destroyed");
  require(!shape_of(context).empty(), "the node stays open until the end");
  delete &driver_of(context);
  return VA_STATUS_SUCCESS;
}

VAStatus list_profiles(VADriverContextP context, VAProfile* profiles, int* count) {
  MAY_FAIL("vaQueryConfigProfiles");
  *count = 0;
  for (const Mode& mode : driver_of(context).shape.modes) {
    if (std::count(profiles, profiles + *count, mode.profile) == 0)
      profiles[(*count)++] = mode.profile;
  }
  // The old GPU lists a profile that it lacks.
  if (shape_of(context) == "old") profiles[(*count)++] = VAProfileVC1Simple;
  return VA_STATUS_SUCCESS;
}

VAStatus list_entrypoints(VADriverContextP context, VAProfile profile, VAEntrypoint* entrypoints,
                          int* count) {
  MAY_FAIL("vaQueryConfigEntrypoints");
  *count = 0;
  for (const Mode& mode : driver_of(context).shape.modes) {
    if (mode.profile == profile) entrypoints[(*count)++] = mode.entrypoint;
  }
  return *count > 0 ? VA_STATUS_SUCCESS : VA_STATUS_ERROR_UNSUPPORTED_PROFILE;
}

VAStatus get_attributes(VADriverContextP context, VAProfile profile, VAEntrypoint entrypoint,
                        VAConfigAttrib* attributes, int count) {
  MAY_FAIL("vaGetConfigAttributes");
  const Mode* mode = driver_of(context).find(profile, entrypoint);
  if (!mode) return VA_STATUS_ERROR_UNSUPPORTED_ENTRYPOINT;
  std::map<VAConfigAttribType, unsigned> known = {{VAConfigAttribRTFormat, mode->targets},
                                                  {VAConfigAttribRateControl, mode->rate_controls}};
  if (driver_of(context).shape.tells_picture_size)
    known.insert({{VAConfigAttribMaxPictureWidth, mode->max_width},
                  {VAConfigAttribMaxPictureHeight, mode->max_height}});
  for (VAConfigAttrib& attribute : std::span(attributes, count))
    attribute.value =
        known.contains(attribute.type) ? known[attribute.type] : VA_ATTRIB_NOT_SUPPORTED;
  return VA_STATUS_SUCCESS;
}

VAStatus create_config(VADriverContextP context, VAProfile profile, VAEntrypoint entrypoint,
                       VAConfigAttrib* attributes, int count, VAConfigID* id) {
  MAY_FAIL("vaCreateConfig");
  Driver& driver = driver_of(context);
  const Mode* found = driver.find(profile, entrypoint);
  if (!found || entrypoint == VAEntrypointStats) return VA_STATUS_ERROR_UNSUPPORTED_ENTRYPOINT;
  Mode mode = *found;
  // A configuration has only the first render target format, unless the client asks for more.
  mode.targets &= -mode.targets;
  for (const VAConfigAttrib& attribute : std::span(attributes, count)) {
    if (attribute.type == VAConfigAttribRTFormat) mode.targets = attribute.value;
  }
  if ((mode.targets & ~found->targets) != 0) return VA_STATUS_ERROR_UNSUPPORTED_RT_FORMAT;
  driver.configs[*id = ++driver.last_id] = mode;
  return VA_STATUS_SUCCESS;
}

VAStatus describe_surfaces(VADriverContextP context, VAConfigID config, VASurfaceAttrib* attributes,
                           unsigned* count) {
  MAY_FAIL("vaQuerySurfaceAttributes");
  const Driver& driver = driver_of(context);
  require(driver.configs.contains(config), "a configuration exists when it is used");
  const Mode& mode = driver.configs.at(config);
  std::vector<VASurfaceAttrib> all;
  const auto add = [&](VASurfaceAttribType type, uint32_t value,
                       uint32_t flags = VA_SURFACE_ATTRIB_GETTABLE) {
    all.push_back({type, flags, {VAGenericValueTypeInteger, {static_cast<int32_t>(value)}}});
  };
  for (const uint32_t fourcc : formats_of(mode.targets | mode.unnamed_targets))
    add(VASurfaceAttribPixelFormat, fourcc);
  add(VASurfaceAttribPixelFormat, VA_FOURCC_IMC3);
  add(VASurfaceAttribPixelFormat, VA_FOURCC_UYVY, VA_SURFACE_ATTRIB_NOT_SUPPORTED);
  add(VASurfaceAttribMinWidth, mode.min_side);
  add(VASurfaceAttribMinHeight, mode.min_side);
  // A surface may be larger than a picture.
  add(VASurfaceAttribMaxWidth, driver.shape.tells_picture_size ? 16384 : mode.max_width);
  add(VASurfaceAttribMaxHeight, driver.shape.tells_picture_size ? 16384 : mode.max_height);
  add(VASurfaceAttribMemoryType, driver.shape.memory);
  // The first answer is only an upper bound.
  const size_t room = std::exchange(*count, all.size() + (attributes ? 0 : 3));
  if (attributes && room < all.size()) return VA_STATUS_ERROR_MAX_NUM_EXCEEDED;
  if (attributes) std::ranges::copy(all, attributes);
  return VA_STATUS_SUCCESS;
}

VAStatus create_surfaces(VADriverContextP context, unsigned target, unsigned /*width*/,
                         unsigned /*height*/, VASurfaceID* ids, unsigned count,
                         VASurfaceAttrib* attributes, unsigned attribute_count) {
  MAY_FAIL("vaCreateSurfaces");
  Driver& driver = driver_of(context);
  const std::vector<uint32_t> formats = formats_of(target);
  if (formats.empty()) return VA_STATUS_ERROR_UNSUPPORTED_RT_FORMAT;
  for (const VASurfaceAttrib& attribute : std::span(attributes, attribute_count)) {
    if (attribute.type == VASurfaceAttribPixelFormat &&
        std::cmp_not_equal(attribute.value.value.i, formats[0]))
      return VA_STATUS_ERROR_INVALID_IMAGE_FORMAT;
  }
  for (VASurfaceID& id : std::span(ids, count)) driver.surfaces[id = ++driver.last_id] = formats[0];
  return VA_STATUS_SUCCESS;
}

VAStatus export_surface(VADriverContextP context, VASurfaceID id, uint32_t type, uint32_t /*flags*/,
                        void* descriptor) {
  MAY_FAIL("vaExportSurfaceHandle");
  const Driver& driver = driver_of(context);
  require(driver.surfaces.contains(id), "a surface exists when it is used");
  if (!driver.shape.modifier || type != VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2)
    return VA_STATUS_ERROR_UNSUPPORTED_MEMORY_TYPE;
  auto& exported = *static_cast<VADRMPRIMESurfaceDescriptor*>(descriptor) = {};
  exported.fourcc = driver.surfaces.at(id);
  exported.num_objects = exported.num_layers =
      exported.fourcc == VA_FOURCC_NV12 || exported.fourcc == VA_FOURCC_P010 ? 2 : 1;
  for (auto& object : std::span(exported.objects, exported.num_objects))
    object = {memfd_create("surface", MFD_CLOEXEC), 0, *driver.shape.modifier};
  return VA_STATUS_SUCCESS;
}

VAStatus list_images(VADriverContextP /*context*/, VAImageFormat* formats, int* count) {
  *count = 0;
  for (const uint32_t fourcc : formats_of(~0U)) (formats[(*count)++] = {}).fourcc = fourcc;
  return VA_STATUS_SUCCESS;
}

template <typename... Arguments>
void refuse(VAStatus (*&function)(Arguments...)) {
  function = [](Arguments...) -> VAStatus { return VA_STATUS_ERROR_UNIMPLEMENTED; };
}

void fill(VADriverVTable& t) {
  t.vaTerminate = terminate;
  t.vaQueryConfigProfiles = list_profiles;
  t.vaQueryConfigEntrypoints = list_entrypoints;
  t.vaGetConfigAttributes = get_attributes;
  t.vaCreateConfig = create_config;
  t.vaQuerySurfaceAttributes = describe_surfaces;
  t.vaCreateSurfaces2 = create_surfaces;
  t.vaExportSurfaceHandle = export_surface;
  t.vaQueryImageFormats = list_images;
  t.vaDestroyConfig = [](VADriverContextP context, VAConfigID id) -> VAStatus {
    require(driver_of(context).configs.erase(id) == 1, "a configuration is destroyed once");
    return VA_STATUS_SUCCESS;
  };
  t.vaDestroySurfaces = [](VADriverContextP context, VASurfaceID* ids, int count) -> VAStatus {
    for (const VASurfaceID id : std::span(ids, count))
      require(driver_of(context).surfaces.erase(id) == 1, "a surface is destroyed once");
    return VA_STATUS_SUCCESS;
  };
  // libva takes no driver without these.
  [](auto&... functions) { (refuse(functions), ...); }(
      t.vaQueryConfigAttributes, t.vaCreateSurfaces, t.vaCreateContext, t.vaDestroyContext,
      t.vaCreateBuffer, t.vaBufferSetNumElements, t.vaMapBuffer, t.vaUnmapBuffer, t.vaDestroyBuffer,
      t.vaBeginPicture, t.vaRenderPicture, t.vaEndPicture, t.vaSyncSurface, t.vaQuerySurfaceStatus,
      t.vaCreateImage, t.vaDeriveImage, t.vaDestroyImage, t.vaSetImagePalette, t.vaGetImage,
      t.vaPutImage, t.vaQuerySubpictureFormats, t.vaCreateSubpicture, t.vaDestroySubpicture,
      t.vaSetSubpictureImage, t.vaSetSubpictureChromakey, t.vaSetSubpictureGlobalAlpha,
      t.vaAssociateSubpicture, t.vaDeassociateSubpicture, t.vaQueryDisplayAttributes,
      t.vaGetDisplayAttributes, t.vaSetDisplayAttributes);
}

}  // namespace
}  // namespace simulator::va

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): libva's name.
extern "C" VAStatus __vaDriverInit_1_0(VADriverContextP context) {
  using namespace simulator::va;
  const Shape shape = shape_named(shape_of(context));
  require(shape.driver == DRIVER_NAME || shape.driver.empty(),
          "a driver is kept from another vendor's node");
  if (shape.driver.empty() || options().text("fail") == "vaInitialize")
    return VA_STATUS_ERROR_OPERATION_FAILED;
  context->pDriverData = new Driver{shape};
  context->str_vendor = driver_of(context).shape.vendor.c_str();
  context->max_profiles = context->max_attributes = 32;
  context->max_entrypoints = context->max_image_formats = context->max_subpic_formats = 4;
  fill(*context->vtable);
  return VA_STATUS_SUCCESS;
}
