// gpunvenc's Backend.
#pragma once

#include "gst/gpu/cuda/stream.h"
#include "gst/gpu/encoder/backend.h"
#include "parameters.h"

namespace gstgpu::nvenc {

// Finds what the GPUs can encode, from the registry or by asking them. It runs once, when the
// plugin loads. Returns false if no GPU has NVENC.
bool load_offer(GstPlugin* plugin, bool has_gpu);
// Returns what load_offer() found, for the pad templates.
const encoder::Offer& offer_of_all_devices();

// Chooses the GPU for an element, and starts its sessions: on CUDA, or for textures on D3D12.
class CudaBackend final : public encoder::Backend {
 public:
  explicit CudaBackend(GstElement* element) : log_(element), shared_(element) {}

  // These three may be called from any thread.
  cuda::ElementContext& shared_context() { return shared_; }
  Options options() const;
  // Applies `change` to the options, and returns whether they differ afterwards.
  bool change_options(const std::function<void(Options&)>& change);

  void open() override;
  void close() override;
  encoder::Offer offer() const override;
  void set_context(GstContext* context) override { shared_.offer(context); }
  bool answer_query(GstQuery* query) const override { return shared_.answer(query); }
  bool follow(GstBuffer* buffer) override;
  void propose_pool(GstQuery* query, GstCaps* caps, unsigned min_buffers) override;
  StartedSession start_session(const encoder::Configuration& configuration,
                               encoder::Warnings& warnings) override;
  unsigned max_pictures_held(const encoder::Plan& plan) const override;

 private:
  // Makes later sessions use `context`. Returns false if its GPU has no NVENC.
  bool move_to(const cuda::ContextRef& context);

  const Log log_;
  cuda::ElementContext shared_;
  // The key under which sessions attach their registration to CUDA memory.
  const gint64 token_ = gst_cuda_create_user_token();
  // The stream belongs to the context that encodes, which need not be the shared one.
  std::shared_ptr<cuda::Stream> stream_;
  // The LUID of the input's adapter, while the input is Direct3D textures.
  std::optional<int64_t> texture_adapter_;

  // Guards the members below.
  mutable std::mutex mutex_;
  Options options_;
  std::optional<encoder::Offer> offer_;  // empty when closed
};

}  // namespace gstgpu::nvenc
