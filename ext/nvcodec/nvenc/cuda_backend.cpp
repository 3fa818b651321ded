#include "cuda_backend.h"

#include <algorithm>
#include <array>

#include "../driver_version.h"
#include "capabilities.h"
#include "cuda_session.h"
#include "d3d12_session.h"
#include "gst/gpu/cuda/kernels.h"
#include "gst/gpu/encoder/abilities.h"
#include "probe_cache.h"

namespace gstgpu::nvenc {
namespace {

using Codecs = std::vector<encoder::CodecCapabilities>;

// Returns no codecs for a GPU without NVENC. The result is cached for all elements.
Codecs probe(const cuda::ContextRef& context) {
  const cuda::ContextScope scope(context);
  try {
    return capabilities_of(
        Handle(NV_ENC_DEVICE_TYPE_CUDA, gst_cuda_context_get_handle(context.get())));
  } catch (const Error& error) {
    if (error.cause() != Cause::MissingDevice) throw;
    return {};
  }
}

// Adds to a GPU's codecs whether the converter's kernels load on it.
Codecs with_kernels_of(int device, Codecs codecs) {
  const bool kernels_load = cuda::Kernels::targets().load_on(device);
  for (encoder::CodecCapabilities& codec : codecs) codec.converts_depth = kernels_load;
  return codecs;
}

// NVENC reads the formats of this list as they are, so at most a copy precedes it.
bool needs_kernel(GstVideoFormat format) {
  constexpr std::array kReadByNvenc = {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE,
                                       GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12,
                                       GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y444_16LE,
                                       GST_VIDEO_FORMAT_GBR,  GST_VIDEO_FORMAT_GBR_16LE};
  return std::ranges::count(kReadByNvenc, format) == 0;
}

encoder::Offer offer_of(Codecs codecs) {
  // The first two are the usual formats that NVENC reads without a conversion.
  std::vector<GstVideoFormat> formats = {
      GST_VIDEO_FORMAT_NV12,      GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420,
      GST_VIDEO_FORMAT_YV12,      GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_Y444,
      GST_VIDEO_FORMAT_Y444_16LE, GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_Y42B,
      GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_YUY2,      GST_VIDEO_FORMAT_UYVY,
      GST_VIDEO_FORMAT_GBR,       GST_VIDEO_FORMAT_GBR_16LE,  GST_VIDEO_FORMAT_GBR_10LE,
      GST_VIDEO_FORMAT_P012_LE,   GST_VIDEO_FORMAT_I422_12LE, GST_VIDEO_FORMAT_Y444_12LE,
      GST_VIDEO_FORMAT_GBR_12LE,  GST_VIDEO_FORMAT_RGBA,      GST_VIDEO_FORMAT_BGRA,
      GST_VIDEO_FORMAT_RGBx,      GST_VIDEO_FORMAT_BGRx};
  if (std::ranges::none_of(codecs, &encoder::CodecCapabilities::converts_depth))
    std::erase_if(formats, needs_kernel);
  encoder::Offer offer{{{GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY, formats}}, std::move(codecs)};
  std::ranges::copy(texture_inputs(), std::back_inserter(offer.inputs));
  // GStreamer's CUDA memory has no NV16.
  formats.push_back(GST_VIDEO_FORMAT_NV16);
  offer.inputs.push_back({GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, std::move(formats)});
  return offer;
}

ProbeCache<encoder::CodecCapabilities> cache("nvenc", probe);
std::map<int, Codecs> known_devices;
encoder::Offer all_devices;

constexpr const char* kNoEncoder =
    "Data-centre GPUs such as the A100 and H100 only decode. gpuenc finds an encoder that works.";

void describe(info::Device& device) {
  api();
  Codecs codecs = with_kernels_of(device.index, cache.of(device.index));
  if (codecs.empty())
    throw Error(Cause::MissingDevice, std::string("It has no NVENC. ") + kNoEncoder);
  encoder::add_abilities(device, "gpunvenc", offer_of(std::move(codecs)),
                         "That takes a newer GPU: for AV1, an Ada or later.");
}

}  // namespace

bool load_offer(GstPlugin* plugin, bool has_gpu) {
  info::register_api("nvenc", [](info::Report& report) { cuda::describe_gpus(report, describe); });
  Codecs all;
  bool may_encode = false;
  try {
    if (has_gpu) {
      if (!cache.is_complete(plugin)) api();
      known_devices = cache.load(plugin);
      for (const auto& [device, codecs] : known_devices)
        std::ranges::copy(with_kernels_of(device, codecs), std::back_inserter(all));
      // A GPU that was too busy to answer probably has NVENC.
      may_encode =
          !all.empty() || std::cmp_less(known_devices.size(), registered_gpu_count(plugin));
      if (!may_encode) gst_plugin_add_status_info(plugin, "No GPU here has NVENC.");
    }
  } catch (const Error& error) {
    gst_plugin_add_status_info(plugin, error.what());
  }
  all_devices = offer_of(all.empty() ? every_capability() : all);
  return may_encode;
}

const encoder::Offer& offer_of_all_devices() {
  return all_devices;
}

Options CudaBackend::options() const {
  const std::scoped_lock lock(mutex_);
  return options_;
}

bool CudaBackend::change_options(const std::function<void(Options&)>& change) {
  const std::scoped_lock lock(mutex_);
  const Options before = options_;
  change(options_);
  return options_ != before;
}

bool CudaBackend::move_to(const cuda::ContextRef& context) {
  const int device = cuda::device_of(context);
  const Codecs codecs = with_kernels_of(device, cache.of(context));
  GPU_INFO(log_, "%s GPU %d (%s)", codecs.empty() ? "there is no NVENC on" : "encoding on", device,
           cuda::device_name(device).c_str());
  if (codecs.empty()) return false;
  if (!codecs[0].converts_depth)
    GPU_INFO(log_, "the converter's kernels do not load, so only NVENC's own formats are offered");
  stream_ = cuda::Stream::create_shared(context);
  const std::scoped_lock lock(mutex_);
  offer_ = offer_of(codecs);
  return true;
}

void CudaBackend::open() {
  cuda::driver();
  GPU_INFO(log_, "NVIDIA driver version: %s", nvidia_driver_version().c_str());
  api();
  log_api_version(log_);
  shared_.open();
  if (move_to(shared_.get())) return;

  // The pipeline's GPU only decodes. Another one is used, unless the `device` property is set.
  std::string cure = kNoEncoder;
  for (const auto& [device, codecs] : known_devices) {
    if (codecs.empty()) continue;
    const auto other = shared_.device() < 0 ? cuda::default_context(device) : cuda::ContextRef();
    if (other && move_to(other)) return;
    cure = "Set device=" + std::to_string(device) + " for the " + cuda::device_name(device) + ".";
  }
  const std::string name = cuda::device_name(cuda::device_of(shared_.get()));
  shared_.close();
  throw Error(Cause::MissingDevice, "The " + name + " has no NVENC. " + cure);
}

void CudaBackend::close() {
  texture_adapter_.reset();
  stream_.reset();
  shared_.close();
  const std::scoped_lock lock(mutex_);
  offer_.reset();
}

encoder::Offer CudaBackend::offer() const {
  const std::scoped_lock lock(mutex_);
  return offer_.value_or(all_devices);
}

bool CudaBackend::follow(GstBuffer* buffer) {
  if (const auto adapter = texture_adapter_of(buffer)) {
    return std::exchange(texture_adapter_, adapter) != adapter;
  }
  const GstCudaMemory* memory = cuda::cuda_memory_of(buffer);
  const bool had_textures = memory && std::exchange(texture_adapter_, std::nullopt);
  const cuda::ContextRef context = shared_.to_follow(memory, stream_->context());
  return (context && move_to(context)) || had_textures;
}

void CudaBackend::propose_pool(GstQuery* query, GstCaps* caps, unsigned min_buffers) {
  if (propose_for_textures(query, caps, min_buffers)) return;
  cuda::add_allocation_pool(query, *stream_, caps, min_buffers);
}

CudaBackend::StartedSession CudaBackend::start_session(const encoder::Configuration& configuration,
                                                       encoder::Warnings& warnings) {
  if (texture_adapter_) {
    StartedSession started =
        start_d3d12_session(log_, *texture_adapter_, configuration, options(), warnings);
    if (started.session) return started;
  }
  auto session =
      std::make_unique<CudaSession>(log_, stream_, token_, configuration, options(), warnings);
  const encoder::Pacing pacing = session->pacing();
  return {std::move(session), pacing};
}

unsigned CudaBackend::max_pictures_held(const encoder::Plan& plan) const {
  return Engine::pacing_of(plan, options().lookahead).capacity;
}

}  // namespace gstgpu::nvenc
