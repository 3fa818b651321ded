// The driver's encoder, its heap and its reference pictures, and the command that codes a picture.
#pragma once

#include "added_bytes.h"
#include "resolver.h"

namespace gstgpu::d3d12 {

class VideoEncoder {
 public:
  struct Job {
    const PlannedPicture& planned;
    const d3d::Texture& input;
    // The offset for each block of CodecCapabilities::block_size, on the scale of H.264. There may
    // be none.
    const std::vector<int8_t>& qp_offsets;
    AddedBytes added;
    ID3D12Resource* bitstream;
    // The index of the picture's in-flight slot.
    unsigned slot;
  };

  VideoEncoder(const Device& device, const encoder::Plan& plan,
               const encoder::CodecCapabilities& capabilities, Resolve resolve, unsigned slots,
               encoder::Warnings& warnings, Log log);

  const Setup& setup() const { return setup_; }
  Resolver& resolver() const { return *resolver_; }
  const Bytes& parameter_sets() const { return parameter_sets_; }

  // Takes the pictures in coding order. The result must live until the picture is collected.
  std::unique_ptr<PictureSyntax> record(ID3D12VideoEncodeCommandList2* list, const Job& job);
  bool change_rate(const encoder::Rate& rate, encoder::Warnings& warnings);

 private:
  // How the driver takes a new rate control within a sequence.
  enum class Reconfiguration { None, Announced, Unannounced };

  Reconfiguration find_reconfiguration() const;
  void log_choices() const;
  void create_heap();
  void create_dpb();
  std::vector<int16_t> qp_map_of(const std::vector<int8_t>& offsets) const;
  D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_DESC sequence_control(const PlannedPicture& picture);
  UINT header_size_of(const Job& job, const PictureSyntax& syntax) const;
  const d3d::Texture& texture_of(const DpbPicture& picture) const;
  // Gives `picture` a texture that none of `references` is in.
  const d3d::Texture& assign_texture(const PlannedPicture& picture, const DpbPictures& references);

  const Device device_;
  const int block_size_;
  Setup setup_;
  const Bytes parameter_sets_;
  const Reconfiguration reconfiguration_;
  Com<ID3D12VideoEncoder> encoder_;
  // Only one heap exists: the first for EncodeFrame, or the second for EncodeFrame1.
  Com<ID3D12VideoEncoderHeap> heap_;
  Com<ID3D12VideoEncoderHeap1> heap1_;
  std::unique_ptr<Resolver> resolver_;
  // The reconstructed pictures' textures, each with the POC of the picture that it holds, or -1.
  std::vector<std::pair<d3d::Texture, int>> dpb_;
  bool has_started_ = false;
  bool rate_has_changed_ = false;
  // If the first picture has a QP map, every picture has one.
  bool sends_qp_maps_ = false;
};

}  // namespace gstgpu::d3d12
