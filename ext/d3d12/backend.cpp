#include "backend.h"

#include "engine.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/d3d/frame_input.h"
#include "gst/gpu/d3d/upstream.h"
#include "gst/gpu/encoder/abilities.h"
#include "gst/gpu/encoder/device_scan.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "gst/gpu/headers/units.h"
#include "gst/gpu/packaging/metadata.h"
#include "gst/gpu/parse/av1_sequence.h"

namespace gstgpu::d3d12 {
namespace {

encoder::Offer all_devices;

std::vector<encoder::Offer::Input> every_input() {
  std::vector<encoder::Offer::Input> inputs;
  for (const auto& [memory, formats] : d3d::upstream_caps()) inputs.push_back({memory, formats});
  inputs.push_back({GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY,
                    {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420,
                     GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_NV21, GST_VIDEO_FORMAT_I420_10LE,
                     GST_VIDEO_FORMAT_P012_LE, GST_VIDEO_FORMAT_I420_12LE, GST_VIDEO_FORMAT_BGRA,
                     GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_RGBx,
                     GST_VIDEO_FORMAT_RGB10A2_LE}});
  return inputs;
}

// Throws Cause::MissingDevice rather than return an empty list.
Codecs codecs_of(const d3d::Adapter& adapter, const Device& device, Log log) {
  Codecs codecs = capabilities_of(device, log);
  if (!codecs.empty()) return codecs;
  throw Error(
      Cause::MissingDevice,
      adapter.name + (as<ID3D12VideoDevice3>(device.get())
                          ? " encodes no H.264, H.265 or AV1 through D3D12. Update its driver."
                          : " has no ID3D12VideoDevice3: encoding takes Windows 11, and a "
                            "GPU with a driver for it."));
}

void describe(info::Report& report) {
  for (int index = 0; const d3d::Adapter& adapter : d3d::all_adapters()) {
    report.add_device({.index = index++, .name = adapter.name}, [&](info::Device& device) {
      encoder::add_abilities(device, "gpud3d12enc",
                             {every_input(), codecs_of(adapter, Device(adapter.open()), Log())},
                             "That takes a newer GPU or driver, and for AV1 Windows 11 24H2.");
    });
  }
  if (report.devices.empty())
    throw Error(Cause::MissingDevice,
                "D3D12 finds no adapter. Install the GPU's driver for Windows.");
}

// Makes the registry look at the plugin again when a driver comes or goes.
void watch_for_drivers(GstPlugin* plugin) {
#ifdef _WIN32
  gst_plugin_add_dependency_simple(plugin, "SystemRoot/System32/DriverStore", nullptr,
                                   "FileRepository", GST_PLUGIN_DEPENDENCY_FLAG_NONE);
#else
  gst_plugin_add_dependency_simple(plugin, "LD_LIBRARY_PATH", "/usr/lib/wsl/lib:/usr/lib/wsl:/dev",
                                   "libd3d12.so,drivers,dxg", GST_PLUGIN_DEPENDENCY_FLAG_NONE);
#endif
}

// Returns the size of the metadata as SEI NAL units or OBUs, without emulation prevention.
size_t packaged_size_of(const std::vector<Metadata>& all, Codec codec) {
  // Each has a start code or length, a header, a type, a size and trailing bits. An OBU has only
  // the last four.
  const size_t framing = codec == Codec::H264 ? 8 : codec == Codec::H265 ? 9 : 4;
  size_t size = 0;
  for (const Metadata& metadata : all) size += framing + metadata.payload.size();
  return size;
}

// Returns what is added to a picture without captions.
AddedBytes added_bytes_of(const encoder::Configuration& configuration) {
  const encoder::Plan& plan = configuration.plan;
  const size_t hdr = packaged_size_of(configuration.hdr_metadata(), plan.codec);
  if (plan.codec == Codec::Av1) return {kAv1TemporalDelimiter.size(), hdr, true};
  const size_t delimiter = plan.codec == Codec::H264 ? 6 : 7;
  return {plan.settings.aud ? delimiter : 0, hdr,
          configuration.format->headers_in_band && plan.settings.repeat_headers};
}

class Session final : public encoder::Session {
 public:
  Session(const Device& device, const encoder::Configuration& configuration, Resolve resolve,
          unsigned number, encoder::Warnings& warnings, Log log)
      : codec_(configuration.plan.codec),
        added_(added_bytes_of(configuration)),
        resources_(new Resources(device, configuration, resolve, number, warnings, log)) {}

  bool keeps_textures_on_the_gpu() const { return resources_->input.keeps_textures_on_the_gpu(); }

  SubmitResult submit(encoder::InputPicture picture) override {
    if (!has_qp_maps_) has_qp_maps_ = !picture.qp_offsets.empty();
    AddedBytes added = added_;
    added.always += packaged_size_of(caption_metadata(picture.buffer.get()), codec_);
    auto [texture, owner, copied] = resources_->input.take(std::move(picture.buffer));
    return {resources_->engine.submit({picture.id, std::move(texture), std::move(owner),
                                       picture.key, std::move(picture.qp_offsets), added}),
            copied};
  }
  unsigned flush() override { return resources_->engine.flush(); }
  void collect(const std::function<void(const encoder::EncodedPicture&)>& receive) override {
    resources_->engine.collect(receive);
  }
  bool change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) override {
    return resources_->engine.change_rate(rate, warnings);
  }
  // The flag for QP maps belongs to the rate control, and no driver has to take a change of those.
  bool takes_qp_offsets_now() const override { return has_qp_maps_.value_or(true); }

 private:
  // These are destroyed only once the GPU has finished with them.
  struct Resources {
    Resources(const Device& device, const encoder::Configuration& configuration, Resolve resolve,
              unsigned number, encoder::Warnings& warnings, Log log)
        : engine(device, configuration.plan, configuration.device, resolve, number, warnings, log),
          input(device, configuration.input, configuration.semi_planar_input(),
                configuration.plan.colour, engine.size(), log) {}
    bool finish() noexcept { return engine.finish() && input.finish(); }

    Engine engine;
    d3d::FrameInput input;
  };

  const Codec codec_;
  const AddedBytes added_;
  const d3d::GpuOwned<Resources> resources_;
  // The first picture decides this.
  std::optional<bool> has_qp_maps_;
};

}  // namespace

bool load_offer(GstPlugin* plugin) {
  watch_for_drivers(plugin);
  info::register_api("d3d12", describe);
  const Codecs all =
      encoder::scan_devices(plugin, d3d::all_adapters, [](const d3d::Adapter& adapter) {
        return codecs_of(adapter, Device(adapter.open()), Log());
      });
  all_devices = {every_input(), all.empty() ? encoder::planned_capabilities() : all};
  return !all.empty();
}

const encoder::Offer& offer_of_all_devices() {
  return all_devices;
}

std::string Backend::move_to(const d3d::Adapter& adapter) {
  try {
    const Com<ID3D12Device> device = adapter.open(log_);
    Codecs codecs = codecs_of(adapter, Device(device), log_);
    GPU_INFO(log_, "Encoding on %s", adapter.name.c_str());
    const std::scoped_lock lock(mutex_);
    device_ = device;
    codecs_ = std::move(codecs);
    return "";
  } catch (const Error& error) {
    GPU_INFO(log_, "%s", error.what());
    return error.what();
  }
}

void Backend::open() {
  const int index = wanted_index;
  const int64_t luid = wanted_luid;
  may_move_ = index < 0 && luid == 0;
  const std::vector<d3d::Adapter> adapters = d3d::all_adapters();
  std::string reasons;
  std::string others;
  for (int number = 0; const d3d::Adapter& adapter : adapters) {
    if (may_move_ || (luid != 0 ? luid == adapter.luid : index == number)) {
      const std::string reason = move_to(adapter);
      if (reason.empty()) return;
      reasons += reason + " ";
    } else {
      others += "device=" + std::to_string(number) +
                " or adapter-luid=" + std::to_string(adapter.luid) + " is " + adapter.name + ". ";
    }
    ++number;
  }
  if (reasons.empty()) {
    reasons = may_move_   ? "D3D12 finds no adapter. "
              : luid != 0 ? "No adapter has the LUID " + std::to_string(luid) + ". "
                          : "There is no adapter " + std::to_string(index) + ". ";
  }
  throw Error(Cause::MissingDevice, reasons + others + "gpuenc finds an encoder that works.");
}

void Backend::close() {
  textures_luid_.reset();
  const std::scoped_lock lock(mutex_);
  device_.Reset();
  codecs_.clear();
}

Device Backend::device() const {
  const std::scoped_lock lock(mutex_);
  return Device(device_);
}

encoder::Offer Backend::offer() const {
  const std::scoped_lock lock(mutex_);
  return {all_devices.inputs, device_ ? codecs_ : all_devices.codecs};
}

bool Backend::follow(GstBuffer* buffer) {
  const std::optional<int64_t> theirs = d3d::adapter_of(buffer);
  if (!theirs || theirs == textures_luid_) return false;
  textures_luid_ = theirs;
  GPU_INFO(log_, "Frames arrive as textures on the adapter with LUID %s",
           std::to_string(*theirs).c_str());
  if (!may_move_ || theirs == device().luid()) return true;
  for (const d3d::Adapter& adapter : d3d::all_adapters()) {
    if (adapter.luid == theirs) move_to(adapter);
  }
  return true;
}

void Backend::propose_pool(GstQuery* query, GstCaps* caps, unsigned min_buffers) {
  d3d::propose_pool(device(), query, caps, min_buffers);
}

Backend::StartedSession Backend::start_session(const encoder::Configuration& configuration,
                                               encoder::Warnings& warnings) {
  auto session =
      std::make_unique<Session>(device(), configuration, resolve, sessions_++, warnings, log_);
  if (textures_luid_ && textures_luid_ != device().luid()) {
    warnings.emplace_back("Textures go through system memory: they are on another adapter.");
  } else if (textures_luid_ && !session->keeps_textures_on_the_gpu()) {
    warnings.emplace_back(d3d::kConvertedOnCpu);
  }
  return {std::move(session), encoder::planned_pacing_of(configuration.plan)};
}

unsigned Backend::max_pictures_held(const encoder::Plan& plan) const {
  return encoder::planned_pacing_of(plan).capacity;
}

}  // namespace gstgpu::d3d12
