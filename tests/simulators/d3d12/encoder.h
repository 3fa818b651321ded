#pragma once

#include "metadata.h"
#include "rate_control.h"

namespace simulator::d3d12 {

class CommandList;

class EncoderHeap final : public Object {
 public:
  EncoderHeap(Device* device, const D3D12_VIDEO_ENCODER_HEAP_DESC& desc, bool newer);

  const D3D12_VIDEO_ENCODER_CODEC codec;
  const Size resolution;
  const bool newer;

 private:
  static const void* methods();
  void* interface_for(REFIID wanted) override;
};

class Encoder final : public Object {
 public:
  Encoder(Device* device, const D3D12_VIDEO_ENCODER_DESC& desc);

  void record(CommandList& list, const EncoderHeap& heap, const CodecState::Arguments& input,
              const D3D12_VIDEO_ENCODER_ENCODEFRAME_OUTPUT_ARGUMENTS& output, bool newer);
  bool has_configuration(const D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION& given) const;

 private:
  using Place = std::pair<Resource*, UINT>;

  static const void* methods();
  void* interface_for(REFIID wanted) override;
  Rate check_sequence(const CodecState::Arguments& input);
  Place use_reference(CommandList& list, ID3D12Resource* face, UINT subresource,
                      D3D12_RESOURCE_STATES state, Size size) const;
  PictureRef read_picture(const Place& input, Size resolution) const;
  // Returns the rule that a call of resolve_on_cpu() breaks, or null.
  const char* broken_rule(const CpuResolveInput& input, const CpuResolveOutput& output,
                          const Metadata* metadata) const;
  HRESULT resolve_on_cpu(const CpuResolveInput* input, const CpuResolveOutput* output);

  const Hardware gpu_;
  const D3D12_VIDEO_ENCODER_CODEC codec_;
  const DXGI_FORMAT format_;
  Bytes configuration_;
  std::unique_ptr<CodecState> state_;
  // These three follow the commands as they are recorded, not as they run.
  std::optional<Rate> rate_;
  bool has_qp_maps_ = false;
  UINT next_refresh_index_ = 0;
  // This counts the calls of resolve_on_cpu() in progress. The world's mutex guards it.
  int resolving_ = 0;
  // Only the queue's thread uses this.
  QpSteering steering_;
};

}  // namespace simulator::d3d12
