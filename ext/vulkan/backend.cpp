#include "backend.h"

#include "cuda_input.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/encoder/abilities.h"
#include "gst/gpu/encoder/device_scan.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "gst/gpu/pool/host_pool.h"
#include "host_input.h"
#include "obstacle.h"
#include "session.h"

namespace gstgpu::vulkan {
namespace {

encoder::Offer all_devices;

std::vector<encoder::Offer::Input> every_input() {
  std::vector<encoder::Offer::Input> inputs;
  for (const auto& input : {cuda_formats(), image_formats()}) {
    if (input) inputs.push_back(*input);
  }
  inputs.push_back(
      {GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY,
       {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420,
        GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_NV21, GST_VIDEO_FORMAT_I420_10LE,
        GST_VIDEO_FORMAT_P012_LE, GST_VIDEO_FORMAT_I420_12LE, GST_VIDEO_FORMAT_RGBA,
        GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_RGBx, GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_ARGB,
        GST_VIDEO_FORMAT_ABGR, GST_VIDEO_FORMAT_xRGB, GST_VIDEO_FORMAT_xBGR,
        GST_VIDEO_FORMAT_RGB10A2_LE, GST_VIDEO_FORMAT_BGR10A2_LE}});
  return inputs;
}

[[noreturn]] void throw_no_encoder(const std::vector<Gpu>& gpus, int wanted) {
  std::string text;
  if (std::cmp_greater_equal(wanted, gpus.size())) {
    text = "There is no Vulkan device " + std::to_string(wanted) + ". ";
  }
  if (gpus.empty()) {
    text +=
        "Vulkan finds no GPU. Check that vulkaninfo lists one, and that this user may open "
        "/dev/dri. ";
  }
  std::string cure;
  for (int index = 0; index < std::ssize(gpus); ++index) {
    const Gpu& gpu = gpus[index];
    if (gpu.encodes_any() && wanted >= 0 && index != wanted) {
      cure += "Set device=" + std::to_string(index) + " for " + gpu.name + ". ";
    } else if (wanted < 0 || index == wanted) {
      text += obstacle_of(gpu) + " ";
    }
  }
  throw Error(Cause::MissingDevice, text + cure + "gpuenc finds an encoder that works.");
}

// These two throw rather than return an empty list.
std::vector<Gpu> some_gpus() {
  std::vector<Gpu> gpus = all_gpus();
  if (gpus.empty()) throw_no_encoder(gpus, -1);
  return gpus;
}

Codecs codecs_of(const Gpu& gpu) {
  Codecs codecs = capabilities_of(gpu, Log());
  if (codecs.empty()) throw_no_encoder({gpu}, -1);
  return codecs;
}

void describe(info::Report& report) {
  for (int index = 0; const Gpu& gpu : some_gpus()) {
    const std::string version = "Vulkan 1." + std::to_string(VK_API_VERSION_MINOR(gpu.api_version));
    report.add_device(
        {.index = index++, .name = gpu.name, .driver = gpu.driver_name, .version = version},
        [&](info::Device& device) {
          Codecs codecs = capabilities_of(gpu, Log());
          if (codecs.empty())
            throw Error(Cause::Unsupported,
                        obstacle_of(gpu) + " gpuenc finds an encoder that works.");
          encoder::add_abilities(device, "gpuvkenc", {every_input(), std::move(codecs)},
                                 "That takes a newer GPU or driver.");
        });
  }
}

// Makes the registry look at the plugin again when a driver or a GPU comes or goes.
void watch_for_drivers(GstPlugin* plugin) {
  const auto watch = [&](const char* variables, const char* paths, const char* names) {
    gst_plugin_add_dependency_simple(plugin, variables, paths, names,
                                     GST_PLUGIN_DEPENDENCY_FLAG_FILE_NAME_IS_PREFIX);
  };
  watch("VK_DRIVER_FILES:VK_ICD_FILENAMES:VK_ADD_DRIVER_FILES:VK_INSTANCE_LAYERS", nullptr,
        nullptr);
  watch(kMesaSwitches, nullptr, nullptr);
  watch(nullptr, "/dev:/dev/dri", "nvidia,renderD");
  watch(nullptr, "/etc", "ld.so.cache");
  gst_plugin_add_dependency_simple(plugin, nullptr, "/etc/vulkan/icd.d:/usr/share/vulkan/icd.d",
                                   ".json", GST_PLUGIN_DEPENDENCY_FLAG_FILE_NAME_IS_SUFFIX);
}

}  // namespace

bool load_offer(GstPlugin* plugin) {
  watch_for_drivers(plugin);
  info::register_api("vulkan", describe);
  const Codecs all = encoder::scan_devices(plugin, some_gpus, codecs_of);
  all_devices = {every_input(), all.empty() ? every_capability() : all};
  return !all.empty();
}

const encoder::Offer& offer_of_all_devices() {
  return all_devices;
}

bool Backend::move_to(const Gpu& gpu) {
  GPU_INFO(log_, "Trying %s", to_string(gpu).c_str());
  Codecs codecs = capabilities_of(gpu, log_);
  if (codecs.empty()) {
    GPU_INFO(log_, "%s", obstacle_of(gpu).c_str());
    return false;
  }
  GPU_INFO(log_, "Encoding on %s", gpu.name.c_str());
  const std::scoped_lock lock(mutex_);
  if (gpu_ && gpu_->handle != gpu.handle) device_.reset();
  gpu_ = std::make_unique<Gpu>(gpu);
  codecs_ = std::move(codecs);
  return true;
}

void Backend::open() {
  const int wanted = wanted_device;
  may_move_ = wanted < 0;
  const std::vector<Gpu> gpus = all_gpus();
  for (const bool discrete : {true, false}) {
    for (int index = 0; index < std::ssize(gpus); ++index) {
      const Gpu& gpu = gpus[index];
      if (gpu.is_discrete == discrete && (may_move_ || index == wanted) && move_to(gpu)) return;
    }
  }
  throw_no_encoder(gpus, wanted);
}

void Backend::close() {
  origin_.reset();
  device_.reset();
  if (images_) images_->close();
  const std::scoped_lock lock(mutex_);
  gpu_.reset();
  codecs_.clear();
}

encoder::Offer Backend::offer() const {
  const std::scoped_lock lock(mutex_);
  return {all_devices.inputs, gpu_ ? codecs_ : all_devices.codecs};
}

void Backend::set_context(GstContext* context) {
  if (images_) images_->set_context(context);
}

bool Backend::answer_query(GstQuery* query) const {
  if (!images_ || GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT) return false;
  std::unique_lock lock(mutex_);
  if (!gpu_) return false;
  const Uuid gpu = gpu_->uuid;
  lock.unlock();
  try {
    return images_->answer(query, gpu);
  } catch (const Error& error) {
    GPU_WARNING(log_, "Cannot share a Vulkan device: %s", error.what());
    return false;
  }
}

bool Backend::follow(GstBuffer* buffer) {
  if (origin_ && origin_->holds(buffer)) return false;
  std::unique_ptr<Origin> origin = cuda_origin_of(buffer);
  if (!origin && images_) origin = images_->origin_of(buffer);
  if (!origin) return false;

  GPU_INFO(log_, "Frames arrive as %s on %s GPU", origin->memory_name(),
           origin->gpu() == gpu_->uuid ? "the encoder's" : "another");
  const Uuid target = may_move_ ? origin->gpu() : gpu_->uuid;
  if (const DeviceRef theirs = origin->device()) {
    if (theirs->gpu.uuid != target) {
      throw Error(Cause::Settings, "The frames are Vulkan images on " + theirs->gpu.name +
                                       ", and the device property names " + gpu_->name +
                                       ". Leave it out, or put vulkandownload before the encoder.");
    }
    if (!move_to(theirs->gpu)) throw Error(Cause::MissingDevice, obstacle_of(theirs->gpu));
    device_ = theirs;
    GPU_INFO(log_, "Using the VkDevice that the images belong to");
  } else {
    // Move to our own device on the frames' GPU, or else to one on the current GPU.
    const std::vector<Gpu> gpus = all_gpus();
    for (const Uuid& uuid : {target, gpu_->uuid}) {
      if (std::ranges::any_of(gpus,
                              [&](const Gpu& gpu) { return gpu.uuid == uuid && move_to(gpu); }))
        break;
    }
  }
  origin_ = std::move(origin);
  return true;
}

const DeviceRef& Backend::device() {
  const bool is_theirs = origin_ && origin_->device();
  if (!device_ || (device_->is_lost() && !is_theirs)) {
    GPU_INFO(log_, "Opening the plugin's VkDevice%s", device_ ? " again, as it was lost" : "");
    device_ = Device::of(*gpu_);
  }
  return device_;
}

void Backend::propose_pool(GstQuery* query, GstCaps* caps, unsigned min_buffers) {
  if (gst_caps_features_contains(gst_caps_get_features(caps, 0),
                                 GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)) {
    return add_host_pool(query, caps, min_buffers, [device = device()](size_t size) {
      return allocate_staging(device, size);
    });
  }
  // Upstream knows best how to allocate its own memory, and only has to know how much we hold.
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps);
  gst_query_add_allocation_pool(query, nullptr, info.size, min_buffers, 0);
}

Backend::StartedSession Backend::start_session(const encoder::Configuration& configuration,
                                               encoder::Warnings& warnings) {
  return {std::make_unique<Session>(device(), origin_.get(), configuration, sessions_++, warnings,
                                    log_),
          encoder::planned_pacing_of(configuration.plan)};
}

unsigned Backend::max_pictures_held(const encoder::Plan& plan) const {
  return encoder::planned_pacing_of(plan).capacity;
}

}  // namespace gstgpu::vulkan
