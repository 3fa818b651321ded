#include <bit>

#include "gst/gpu/headers/av1_picture.h"
#include "gst/gpu/headers/repair.h"
#include "syntax.h"

namespace gstgpu::vulkan {
namespace {

StdVideoAV1FrameType frame_type_of(PictureType type) {
  return type == PictureType::Idr ? STD_VIDEO_AV1_FRAME_TYPE_KEY : STD_VIDEO_AV1_FRAME_TYPE_INTER;
}

// Returns uniformly spaced tiles (5.9.15), or nothing if the device cannot code them.
std::optional<StdVideoAV1TileInfo> tiles_of(Size size, unsigned rows, const Limits& limits) {
  const auto count = [&](int side, unsigned wanted) {
    const int blocks = divide_up(side, limits.block_size);
    return divide_up(blocks, divide_up(blocks, static_cast<int>(wanted)));
  };
  const Size max_tile = componentwise_min(size_of(limits.av1.maxTileSize), {4096, size.height});
  const unsigned columns =
      std::bit_ceil<unsigned>(divide_up(size.width, std::max(max_tile.width, 1)));
  const Size tiles{count(size.width, columns), count(size.height, rows)};
  const Size tile{divide_up(size.width, tiles.width), divide_up(size.height, tiles.height)};
  if (!size_of(limits.av1.maxTiles).contains(tiles) || !max_tile.contains(tile) ||
      !tile.contains(size_of(limits.av1.minTileSize)) || tile.width * tile.height > 4096 * 2304) {
    return std::nullopt;
  }
  return StdVideoAV1TileInfo{.flags = {.uniform_tile_spacing_flag = 1},
                             .TileCols = static_cast<uint8_t>(tiles.width),
                             .TileRows = static_cast<uint8_t>(tiles.height)};
}

struct Av1PictureSyntax final : PictureSyntax {
  // As a rule drivers choose their own filters. These values are for one that takes them as given.
  void describe_filters(int q_index) {
    quantization.base_q_idx = q_index;
    std::ranges::fill(loop_filter.loop_filter_level, q_index / 8);
    cdef.cdef_damping_minus_3 = q_index / 64;
    cdef.cdef_y_pri_strength[0] = cdef.cdef_uv_pri_strength[0] = q_index / 64;
    cdef.cdef_y_sec_strength[0] = q_index / 128;
  }

  void describe_dpb_slot(const DpbPicture& held, int order_hint) {
    auto& [slot, reference] = references.at(held.slot);
    reference = {.frame_type = frame_type_of(held.type),
                 .OrderHint = static_cast<uint8_t>(order_hint)};
    slot = {.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_DPB_SLOT_INFO_KHR,
            .pStdReferenceInfo = &reference};
    dpb_slots.at(held.slot) = &slot;
  }

  VkVideoEncodeAV1PictureInfoKHR head{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_PICTURE_INFO_KHR};
  StdVideoEncodeAV1PictureInfo info{};
  StdVideoAV1Quantization quantization{};
  StdVideoAV1LoopFilter loop_filter{};
  StdVideoAV1CDEF cdef{};
  StdVideoAV1LoopRestoration restoration{};
  StdVideoAV1GlobalMotion motion{};
  std::array<std::pair<VkVideoEncodeAV1DpbSlotInfoKHR, StdVideoEncodeAV1ReferenceInfo>,
             kAv1NumRefFrames>
      references{};
};

class Av1Syntax final : public Syntax {
 public:
  Av1Syntax(const Setup& setup, encoder::Warnings& warnings)
      : headers_(av1_headers(
            setup.sequence,
            {setup.limits.block_size,
             componentwise_max(size_of(setup.limits.av1.codedPictureAlignment), {8, 8})})),
        capabilities_(setup.limits.av1),
        render_size_(av1_render_size(setup.picture_size, setup.sequence.pixel_aspect)),
        intra_refresh_(setup.intra_refresh),
        references_(headers_) {
    describe_sequence();
    // With one slice the driver chooses the tiles that the size needs.
    unsigned rows = setup.slices;
    while (rows > 1 && !(tiles_ = tiles_of(headers_.max_frame_size, rows, setup.limits))) rows /= 2;
    if (tiles_ && setup.limits.miswrites_uniform_tiles) list_single_rows(*tiles_, setup.limits);
    GPU_DEBUG(setup.log,
              "AV1 sequence header: %s superblocks, %s tiles, render size %s, %u operating points",
              headers_.use_128x128_superblock ? "128x128" : "64x64",
              tiles_ ? to_string(Size{tiles_->TileCols, tiles_->TileRows}).c_str() : "the driver's",
              to_string(render_size_).c_str(), create_.stdOperatingPointCount);
    if (rows < setup.slices) {
      encoder::warn_of_change(warnings, "slices", std::to_string(setup.slices),
                              std::to_string(rows), "the device has no tiles of that size");
    }
  }

  Size coded_size() const override { return headers_.max_frame_size; }
  const void* parameter_sets() const override { return &create_; }
  const void* request_for_all() const override { return nullptr; }
  Bytes adopt(ByteSpan written) override { return repair_parameter_sets(written, headers_); }

  std::unique_ptr<PictureSyntax> describe(const PlannedPicture& planned,
                                          std::optional<int> qp) override {
    const bool key = planned.type == PictureType::Idr;
    const bool bidirectional = planned.type == PictureType::B;
    const Av1Picture frame = references_.next(
        planned, bidirectional ? capabilities_.bidirectionalCompoundReferenceNameMask
                               : capabilities_.singleReferenceNameMask);

    auto out = std::make_unique<Av1PictureSyntax>();
    constexpr int kDefaultQIndex = 128;
    out->describe_filters(qp.value_or(kDefaultQIndex));
    describe_frame(*out, planned, frame);
    out->describe_dpb_slot(planned, frame.order_hint);
    for (const DpbPicture& reference : planned.dpb) {
      out->describe_dpb_slot(reference, references_.order_hint_of(reference));
    }

    VkVideoEncodeAV1PictureInfoKHR& head = out->head;
    head.predictionMode = key ? VK_VIDEO_ENCODE_AV1_PREDICTION_MODE_INTRA_ONLY_KHR
                          : bidirectional
                              ? VK_VIDEO_ENCODE_AV1_PREDICTION_MODE_BIDIRECTIONAL_COMPOUND_KHR
                              : VK_VIDEO_ENCODE_AV1_PREDICTION_MODE_SINGLE_REFERENCE_KHR;
    head.rateControlGroup = key ? VK_VIDEO_ENCODE_AV1_RATE_CONTROL_GROUP_INTRA_KHR
                            : bidirectional
                                ? VK_VIDEO_ENCODE_AV1_RATE_CONTROL_GROUP_BIPREDICTIVE_KHR
                                : VK_VIDEO_ENCODE_AV1_RATE_CONTROL_GROUP_PREDICTIVE_KHR;
    head.constantQIndex = qp.value_or(0);
    head.pStdPictureInfo = &out->info;
    for (int ref = 0; ref < kAv1RefsPerFrame; ++ref) {
      head.referenceNameSlotIndices[ref] =
          (frame.used_ref_frames >> ref & 1) != 0 ? frame.ref_frame_idx[ref] : -1;
    }
    out->picture = &head;
    return out;
  }

 private:
  // Where each row of superblocks is a row of tiles, this gives the same tiles by their sizes.
  void list_single_rows(StdVideoAV1TileInfo& tiles, const Limits& limits) {
    const int columns = divide_up(coded_size().width, limits.block_size);
    if (tiles.TileRows < divide_up(coded_size().height, limits.block_size)) return;
    const int width = divide_up(columns, tiles.TileCols);
    for (int left = columns; left > 0; left -= width) {
      tile_widths_minus_1_.push_back(std::min(left, width) - 1);
    }
    tile_heights_minus_1_.assign(tiles.TileRows, 0);
    tiles.flags.uniform_tile_spacing_flag = 0;
    tiles.pWidthInSbsMinus1 = tile_widths_minus_1_.data();
    tiles.pHeightInSbsMinus1 = tile_heights_minus_1_.data();
  }

  void describe_frame(Av1PictureSyntax& out, const PlannedPicture& planned,
                      const Av1Picture& frame) const {
    const bool key = planned.type == PictureType::Idr;
    out.info = {.flags = {.error_resilient_mode = key,
                          .render_and_frame_size_different = render_size_ != coded_size(),
                          .show_frame = frame.show_frame,
                          .showable_frame = !key},
                .frame_type = frame_type_of(planned.type),
                .order_hint = static_cast<uint8_t>(frame.order_hint),
                // A decoder that joins late has no probabilities to inherit.
                .primary_ref_frame = static_cast<uint8_t>(
                    intra_refresh_ ? STD_VIDEO_AV1_PRIMARY_REF_NONE : frame.primary_ref_frame),
                .refresh_frame_flags = static_cast<uint8_t>(frame.refresh_frame_flags),
                .render_width_minus_1 = static_cast<uint16_t>(render_size_.width - 1),
                .render_height_minus_1 = static_cast<uint16_t>(render_size_.height - 1),
                .interpolation_filter = STD_VIDEO_AV1_INTERPOLATION_FILTER_EIGHTTAP,
                .TxMode = STD_VIDEO_AV1_TX_MODE_SELECT,
                .pTileInfo = tiles_ ? &*tiles_ : nullptr,
                .pQuantization = &out.quantization,
                .pLoopFilter = &out.loop_filter,
                .pCDEF = &out.cdef,
                .pLoopRestoration = &out.restoration,
                .pGlobalMotion = &out.motion};
    std::ranges::copy(frame.ref_order_hint, out.info.ref_order_hint);
    std::ranges::copy(frame.ref_frame_idx, out.info.ref_frame_idx);
  }

  void describe_sequence() {
    const Av1Headers& h = headers_;
    colour_ = {.flags = {.color_range = h.colour.full_range,
                         .color_description_present_flag = h.colour.is_described()},
               .BitDepth = static_cast<uint8_t>(h.bit_depth),
               .subsampling_x = 1,
               .subsampling_y = 1,
               .color_primaries = static_cast<StdVideoAV1ColorPrimaries>(h.colour.primaries),
               .transfer_characteristics =
                   static_cast<StdVideoAV1TransferCharacteristics>(h.colour.transfer),
               .matrix_coefficients = static_cast<StdVideoAV1MatrixCoefficients>(h.colour.matrix),
               .chroma_sample_position =
                   static_cast<StdVideoAV1ChromaSamplePosition>(h.colour.av1_chroma_position())};

    operating_point_.seq_level_idx = h.seq_level_idx;
    operating_point_.seq_tier = h.seq_tier;
    sequence_ = {.flags = {.use_128x128_superblock = h.use_128x128_superblock,
                           .enable_order_hint = 1,
                           .enable_cdef = h.enable_cdef},
                 .seq_profile = STD_VIDEO_AV1_PROFILE_MAIN,
                 .frame_width_bits_minus_1 = static_cast<uint8_t>(h.size_bits().width - 1),
                 .frame_height_bits_minus_1 = static_cast<uint8_t>(h.size_bits().height - 1),
                 .max_frame_width_minus_1 = static_cast<uint16_t>(h.max_frame_size.width - 1),
                 .max_frame_height_minus_1 = static_cast<uint16_t>(h.max_frame_size.height - 1),
                 .order_hint_bits_minus_1 = static_cast<uint8_t>(h.order_hint_bits - 1),
                 .seq_force_integer_mv = STD_VIDEO_AV1_SELECT_INTEGER_MV,
                 .pColorConfig = &colour_,
                 .pTimingInfo = &timing_};
  }

  Av1Headers headers_;
  const VkVideoEncodeAV1CapabilitiesKHR capabilities_;
  const Size render_size_;
  const bool intra_refresh_;
  Av1References references_;
  std::optional<StdVideoAV1TileInfo> tiles_;
  std::vector<uint16_t> tile_widths_minus_1_;
  std::vector<uint16_t> tile_heights_minus_1_;
  StdVideoAV1ColorConfig colour_{};
  StdVideoAV1TimingInfo timing_{};
  StdVideoEncodeAV1OperatingPointInfo operating_point_{};
  StdVideoAV1SequenceHeader sequence_{};
  // A driver that takes no operating points chooses the level itself.
  const VkVideoEncodeAV1SessionParametersCreateInfoKHR create_{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_SESSION_PARAMETERS_CREATE_INFO_KHR,
      .pStdSequenceHeader = &sequence_,
      .stdOperatingPointCount = std::min(capabilities_.maxOperatingPoints, 1U),
      .pStdOperatingPoints = capabilities_.maxOperatingPoints > 0 ? &operating_point_ : nullptr};
};

}  // namespace

std::unique_ptr<Syntax> make_av1_syntax(const Syntax::Setup& setup, encoder::Warnings& warnings) {
  return std::make_unique<Av1Syntax>(setup, warnings);
}

}  // namespace gstgpu::vulkan
