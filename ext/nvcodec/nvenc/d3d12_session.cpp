#include "d3d12_session.h"

#if GST_GPU_HAVE_D3D
#include "d3d12_port.h"
#include "engine.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/d3d/adapter.h"
#include "gst/gpu/d3d/frame_input.h"
#include "gst/gpu/d3d/upstream.h"

namespace gstgpu::nvenc {
namespace {

class D3d12Session final : public encoder::Session {
 public:
  D3d12Session(Log log, const d3d::Device& device, const encoder::Configuration& configuration,
               const Options& options, encoder::Warnings& warnings) {
    const encoder::Plan& plan = configuration.plan;
    const d3d::Format* given = d3d::format_for(GST_VIDEO_INFO_NAME(&configuration.input));
    auto port = make_d3d12_port(device, plan, given ? given->dxgi : DXGI_FORMAT_UNKNOWN, log);
    const bool as_rgb = port->format != buffer_format_of(plan.sampling);
    resources_.reset(
        new Resources{{device, configuration.input,
                       as_rgb ? configuration.input : configuration.semi_planar_input(),
                       plan.colour, plan.size, log},
                      {std::move(port), plan, configuration.device, options, warnings}});
    if (as_rgb) {
      warnings.emplace_back(
          "NVENC takes only RGB from D3D12, and does not say with which matrix it converts it. The "
          "stream's colorimetry may be wrong.");
    }
    if (!resources_->input.keeps_textures_on_the_gpu()) warnings.emplace_back(d3d::kConvertedOnCpu);
  }

  const encoder::Pacing& pacing() const { return resources_->engine.pacing(); }

  SubmitResult submit(encoder::InputPicture picture) override {
    auto [texture, owner, copied] = resources_->input.take(std::move(picture.buffer));
    const auto registered = resources_->register_once(texture);
    return {resources_->engine.submit(
                {picture.id, &registered->resource,
                 std::make_shared<std::array<std::shared_ptr<void>, 2>>(
                     std::array<std::shared_ptr<void>, 2>{std::move(owner), registered}),
                 picture.key, std::move(picture.qp_offsets), texture.written}),
            copied};
  }
  unsigned flush() override { return resources_->engine.flush(); }
  void collect(const std::function<void(const encoder::EncodedPicture&)>& receive) override {
    resources_->engine.collect(receive);
  }
  bool change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) override {
    return resources_->engine.change_rate(rate, warnings);
  }

 private:
  struct RegisteredTexture {
    RegisteredTexture(Engine& engine, const d3d::Texture& frame)
        : texture(frame.resource), resource(engine, texture.Get(), 0, frame.written) {}

    const d3d::Com<ID3D12Resource> texture;
    Engine::Resource resource;
  };

  // All that the GPU may still use. d3d::GpuOwned destroys it only if finish() succeeds.
  struct Resources {
    bool finish() noexcept { return engine.abandon() && input.finish(); }

    std::shared_ptr<RegisteredTexture> register_once(const d3d::Texture& frame) {
      for (const auto& known : registered) {
        if (known->texture == frame.resource) return known;
      }
      // We cannot tell when an application is done with a texture, and some make a new one for each
      // frame. So the oldest idle one is unregistered when there are too many.
      constexpr size_t kMaxIdleTextures = 32;
      const auto is_idle = [](const auto& known) { return known.use_count() == 1; };
      if (std::cmp_greater_equal(std::ranges::count_if(registered, is_idle), kMaxIdleTextures))
        registered.erase(std::ranges::find_if(registered, is_idle));
      return registered.emplace_back(std::make_shared<RegisteredTexture>(engine, frame));
    }

    d3d::FrameInput input;
    Engine engine;
    std::vector<std::shared_ptr<RegisteredTexture>> registered{};
  };

  d3d::GpuOwned<Resources> resources_;
};

}  // namespace

std::optional<int64_t> texture_adapter_of(GstBuffer* buffer) {
  return d3d::adapter_of(buffer);
}

std::vector<encoder::Offer::Input> texture_inputs() {
  std::vector<encoder::Offer::Input> inputs;
  for (const auto& [memory, formats] : d3d::upstream_caps()) inputs.push_back({memory, formats});
  return inputs;
}

bool propose_for_textures(GstQuery* query, const GstCaps* caps, unsigned min_buffers) {
  return d3d::propose_min_buffers(query, caps, min_buffers);
}

encoder::Backend::StartedSession start_d3d12_session(Log log, int64_t adapter,
                                                     const encoder::Configuration& configuration,
                                                     const Options& options,
                                                     encoder::Warnings& warnings) {
  const bool is_420 = configuration.plan.sampling.chroma == Chroma::C420;
  std::string reason =
      is_420 ? "D3D12 does not list their adapter." : "from D3D12 we code only 4:2:0.";
  try {
    for (const d3d::Adapter& one : d3d::all_adapters()) {
      if (one.luid != adapter || !is_420) continue;
      GPU_INFO(log, "the input is textures, so encoding through D3D12 on %s", one.name.c_str());
      reason = "NVENC does not open on " + one.name + " through D3D12, as in WSL2.";
      auto session = std::make_unique<D3d12Session>(log, d3d::Device(one.open(log)), configuration,
                                                    options, warnings);
      const encoder::Pacing pacing = session->pacing();
      return {std::move(session), pacing};
    }
  } catch (const Error& error) {
    if (error.cause() == Cause::Busy || error.cause() == Cause::OutOfMemory) throw;
    GPU_INFO(log, "falling back from D3D12 to CUDA: %s", error.what());
    if (error.cause() != Cause::MissingDevice) reason = error.what();
  }
  warnings.push_back("Textures go through system memory: " + reason);
  return {};
}

}  // namespace gstgpu::nvenc

#else

namespace gstgpu::nvenc {

std::optional<int64_t> texture_adapter_of(GstBuffer* /*buffer*/) {
  return std::nullopt;
}

std::vector<encoder::Offer::Input> texture_inputs() {
  return {};
}

bool propose_for_textures(GstQuery* /*query*/, const GstCaps* /*caps*/, unsigned /*min_buffers*/) {
  return false;
}

encoder::Backend::StartedSession start_d3d12_session(
    Log /*log*/, int64_t /*adapter*/, const encoder::Configuration& /*configuration*/,
    const Options& /*options*/, encoder::Warnings& /*warnings*/) {
  return {};
}

}  // namespace gstgpu::nvenc

#endif
