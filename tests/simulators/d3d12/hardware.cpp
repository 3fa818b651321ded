#include "hardware.h"

namespace simulator::d3d12 {

Hardware::Hardware(const std::string& model)
    : encodes(model != "none"),
      old(model == "old"),
      has_processor(!old && !options().has("no-processor")),
      knows_cpu_resolve(!old && !options().has("old-runtime")),
      has_cpu_resolve(knows_cpu_resolve && !options().has("no-cpu-resolve")) {}

UINT Hardware::dpb_capacity() const {
  return options().number("dpb", static_cast<int>(references()) + 1);
}

Size Hardware::multiple(D3D12_VIDEO_ENCODER_CODEC codec) const {
  if (codec == kAv1 && options().has("coarse-av1")) return {64, 16};
  return old ? Size{16, 16} : Size{2, 2};
}

int Hardware::block_size(D3D12_VIDEO_ENCODER_CODEC codec) const {
  return codec == kH264 ? 16 : codec == kH265 && !old ? 32 : 64;
}

D3D12_VIDEO_ENCODER_SUPPORT_FLAGS Hardware::support_flags() const {
#define FLAG(name) D3D12_VIDEO_ENCODER_SUPPORT_FLAG_##name
  if (old) return FLAG(GENERAL_SUPPORT_OK) | FLAG(RECONSTRUCTED_FRAMES_REQUIRE_TEXTURE_ARRAYS);
  return FLAG(GENERAL_SUPPORT_OK) |
         (options().has("intel") || !follows_new_rates()
              ? FLAG(NONE)
              : FLAG(RATE_CONTROL_RECONFIGURATION_AVAILABLE)) |
         FLAG(RATE_CONTROL_VBV_SIZE_CONFIG_AVAILABLE) | FLAG(RATE_CONTROL_DELTA_QP_AVAILABLE) |
         FLAG(RATE_CONTROL_ADJUSTABLE_QP_RANGE_AVAILABLE) | FLAG(RATE_CONTROL_EXTENSION1_SUPPORT) |
         FLAG(RATE_CONTROL_QUALITY_VS_SPEED_AVAILABLE) | FLAG(PER_BLOCK_QP_MAP_METADATA_AVAILABLE) |
         FLAG(PER_BLOCK_SATD_MAP_METADATA_AVAILABLE) |
         FLAG(PER_BLOCK_RC_BIT_ALLOCATION_MAP_METADATA_AVAILABLE) |
         FLAG(FRAME_PSNR_METADATA_AVAILABLE) | FLAG(SUBREGIONS_PSNR_METADATA_AVAILABLE) |
         (options().has("arrays") ? FLAG(RECONSTRUCTED_FRAMES_REQUIRE_TEXTURE_ARRAYS) : FLAG(NONE));
#undef FLAG
}

int statistics_block(D3D12_VIDEO_ENCODER_CODEC codec, int map) {
  return map == 1 ? 8 : codec == kH264 ? 16 : 32;
}

Size statistics_size(D3D12_VIDEO_ENCODER_CODEC codec, int map, Size picture) {
  const int block = statistics_block(codec, map);
  return {divide_up(picture.width, block), divide_up(picture.height, block)};
}

UINT statistics_pitch(D3D12_VIDEO_ENCODER_CODEC codec, int map, Size picture) {
  return (statistics_size(codec, map, picture).width + 3 + map) * (map == 0 ? 1 : 4);
}

size_t layout_size(D3D12_VIDEO_ENCODER_CODEC codec) {
  return sizeof(D3D12_VIDEO_ENCODER_OUTPUT_METADATA) +
         kMaxSubregions * sizeof(D3D12_VIDEO_ENCODER_FRAME_SUBREGION_METADATA) +
         (codec != kAv1
              ? 0
              : sizeof(D3D12_VIDEO_ENCODER_AV1_PICTURE_CONTROL_SUBREGIONS_LAYOUT_DATA_TILES) +
                    sizeof(D3D12_VIDEO_ENCODER_AV1_POST_ENCODE_VALUES));
}

}  // namespace simulator::d3d12
