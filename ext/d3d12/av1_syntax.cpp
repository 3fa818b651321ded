#include <bit>

#include "av1_results.h"
#include "gst/gpu/core/error.h"

namespace gstgpu::d3d12 {
namespace {

#define GST_GPU_FEATURE(name) D3D12_VIDEO_ENCODER_AV1_FEATURE_FLAG_##name
#define GST_GPU_PICTURE(name) D3D12_VIDEO_ENCODER_AV1_PICTURE_CONTROL_FLAG_##name

// These features cost nothing to signal, and a driver uses them as it sees fit.
const auto kUsefulFeatures = GST_GPU_FEATURE(FILTER_INTRA) | GST_GPU_FEATURE(INTRA_EDGE_FILTER) |
                             GST_GPU_FEATURE(CDEF_FILTERING) | GST_GPU_FEATURE(ORDER_HINT_TOOLS) |
                             GST_GPU_FEATURE(LOOP_FILTER_DELTAS) |
                             GST_GPU_FEATURE(QUANTIZATION_DELTAS);

struct Av1PictureSyntax final : PictureSyntax {
  int append_picture(Bytes& out, const ResolvedMetadata& resolved) const override {
    Av1Frame coded = frame;
    take_results(coded, resolved, own, chosen, tile_unit);
    append_frame(out, *headers, coded, resolved.subregions);
    return coded.quantisation.base_q_idx;
  }

  const Av1Headers* headers = nullptr;
  ChosenValues chosen{};
  int tile_unit = 1;
  Av1Frame frame;
  D3D12_VIDEO_ENCODER_AV1_PICTURE_CONTROL_CODEC_DATA own{};
  std::vector<INT16> offsets;
};

class Av1Syntax final : public Syntax {
 public:
  explicit Av1Syntax(const Parameters& parameters)
      : support_(parameters.limits.av1),
        tools_{support_.RequiredFeatureFlags | (support_.SupportedFeatureFlags & kUsefulFeatures)},
        headers_(headers_of(parameters)),
        references_(headers_),
        render_size_(av1_render_size(parameters.sequence)),
        tile_unit_(
            std::max(parameters.block_size / (headers_.use_128x128_superblock ? 128 : 64), 1)),
        grid_(av1_tile_grid(headers_, parameters.slices)) {
    tools_.OrderHintBitsMinus1 = std::max(headers_.order_hint_bits - 1, 0);
    std::tie(gop_structure_.IntraDistance, gop_structure_.InterFramePeriod) =
        periods_of(parameters.sequence.gop);
    configuration = {sizeof(tools_), {.pAV1Config = &tools_}};
    gop = {sizeof(gop_structure_), {.pAV1SequenceStructure = &gop_structure_}};
    // The key frame stays in the reference slots that nothing else refreshes, which takes one more
    // texture.
    const GopStructure& planned = parameters.sequence.gop;
    max_dpb_size = planned.size == 1 ? 0 : std::min(planned.dpb_slots() + 1, kAv1NumRefFrames);
    lay_out_tiles(parameters);
    GPU_DEBUG(parameters.log,
              "AV1 sequence header: features 0x%x, %d bits of order hint, %zux%zu tiles with size "
              "fields of %d bytes, render size %s",
              tools_.FeatureFlags, headers_.order_hint_bits, grid_.widths.size(),
              grid_.heights.size(), tile_size_bytes_, to_string(render_size_).c_str());
  }

  Bytes parameter_sets() const override { return write_sequence_header(headers_); }

  std::unique_ptr<PictureSyntax> describe(const PlannedPicture& planned,
                                          const Quantisers& quantisers) override {
    auto picture = std::make_unique<Av1PictureSyntax>();
    picture->headers = &headers_;
    picture->chosen = support_.PostEncodeValuesFlags;
    picture->tile_unit = tile_unit_;
    Av1Frame& frame = picture->frame;
    static_cast<Av1Picture&>(frame) = references_.next(planned, kAv1ForwardRefs | kAv1BackwardRefs);
    frame.key = planned.type == PictureType::Idr;
    frame.render_size = render_size_;
    frame.tiles = grid_;
    frame.tile_size_bytes = tile_size_bytes_;
    frame.reference_select = !planned.list1.empty();

    auto& own = picture->own;
    own.FrameType = type_of(planned);
    own.CompoundPredictionType =
        static_cast<D3D12_VIDEO_ENCODER_AV1_COMP_PREDICTION_TYPE>(frame.reference_select);
    own.SuperResDenominator = 8;
    own.OrderHint = order_hint_of(planned);
    own.PrimaryRefFrame = frame.primary_ref_frame;
    own.RefreshFrameFlags = frame.refresh_frame_flags;
    std::ranges::copy(frame.ref_frame_idx, own.ReferenceIndices);
    choose_tools(*picture);
    suggest_filters(own, quantisers.qp, frame.key);
    picture->offsets = quantisers.offsets;
    own.QPMapValuesCount = picture->offsets.size();
    own.pRateControlQPMap = picture->offsets.data();
    own.QuantizationDelta.DeltaQPresent =
        std::ranges::any_of(picture->offsets, [](int offset) { return offset != 0; });
    describe_references(planned, *picture);
    picture->header_size = header_size_of(frame, planned);
    picture->data1 = {sizeof(own), {.pAV1PicData = &own}};
    picture->data = {sizeof(own), {.pAV1PicData = &own}};
    return picture;
  }

 private:
  // The content of one of the decoder's eight reference slots, with its PictureIndex.
  struct ReferenceFrame {
    DpbPicture picture;
    UINT index;
  };

  bool uses(D3D12_VIDEO_ENCODER_AV1_FEATURE_FLAGS feature) const {
    return has(tools_.FeatureFlags, feature);
  }

  static D3D12_VIDEO_ENCODER_AV1_FRAME_TYPE type_of(const DpbPicture& picture) {
    return picture.type == PictureType::Idr ? D3D12_VIDEO_ENCODER_AV1_FRAME_TYPE_KEY_FRAME
                                            : D3D12_VIDEO_ENCODER_AV1_FRAME_TYPE_INTER_FRAME;
  }

  // The driver wants the display order even if the stream has no order hints.
  UINT order_hint_of(const DpbPicture& picture) const {
    return headers_.order_hint_bits > 0 ? references_.order_hint_of(picture) : picture.poc;
  }

  Av1Headers headers_of(const Parameters& parameters) const {
    const Size size = parameters.sequence.size;
    check_av1_size(size, size, parameters.limits.multiple);
    Av1Headers h =
        av1_headers(parameters.sequence, {uses(GST_GPU_FEATURE(128x128_SUPERBLOCK)) ? 128 : 64});
    h.enable_filter_intra = uses(GST_GPU_FEATURE(FILTER_INTRA));
    h.enable_intra_edge_filter = uses(GST_GPU_FEATURE(INTRA_EDGE_FILTER));
    h.enable_interintra_compound = uses(GST_GPU_FEATURE(INTERINTRA_COMPOUND));
    h.enable_masked_compound = uses(GST_GPU_FEATURE(MASKED_COMPOUND));
    h.enable_warped_motion = uses(GST_GPU_FEATURE(WARPED_MOTION));
    h.enable_dual_filter = uses(GST_GPU_FEATURE(DUAL_FILTER));
    if (!uses(GST_GPU_FEATURE(ORDER_HINT_TOOLS))) h.order_hint_bits = 0;
    h.enable_jnt_comp = uses(GST_GPU_FEATURE(JNT_COMP));
    h.enable_ref_frame_mvs = uses(GST_GPU_FEATURE(FRAME_REFERENCE_MOTION_VECTORS));
    h.seq_force_screen_content_tools = uses(GST_GPU_FEATURE(PALETTE_ENCODING));
    h.enable_superres = uses(GST_GPU_FEATURE(SUPER_RESOLUTION));
    h.enable_cdef = uses(GST_GPU_FEATURE(CDEF_FILTERING));
    h.enable_restoration = uses(GST_GPU_FEATURE(LOOP_RESTORATION_FILTER));
    h.separate_uv_delta_q = true;
    check(h);
    return h;
  }

  void lay_out_tiles(const Parameters& parameters) {
    const auto& [widths, heights] = grid_;
    tiles_.ColCount = widths.size();
    tiles_.RowCount = heights.size();
    const auto in_units = [&](int blocks) { return divide_up(blocks, tile_unit_); };
    std::ranges::transform(widths, tiles_.ColWidths, in_units);
    std::ranges::transform(heights, tiles_.RowHeights, in_units);
    layout = {sizeof(tiles_), {.pTilesPartition_AV1 = &tiles_}};
    if (widths.size() * heights.size() == 1) return;

    VideoLevel level(Codec::Av1, parameters.sequence.level, parameters.sequence.high_tier);
    D3D12_VIDEO_ENCODER_AV1_FRAME_SUBREGION_LAYOUT_CONFIG_SUPPORT support{
        headers_.use_128x128_superblock, tiles_};
    for (const auto mode : kTileLayouts) {
      if (!parameters.limits.layouts.has(mode) ||
          !supports(parameters.video, D3D12_FEATURE_VIDEO_ENCODER_FRAME_SUBREGION_LAYOUT_CONFIG,
                    D3D12_FEATURE_DATA_VIDEO_ENCODER_FRAME_SUBREGION_LAYOUT_CONFIG{
                        0,
                        D3D12_VIDEO_ENCODER_CODEC_AV1,
                        parameters.profile.desc(),
                        level.desc(),
                        mode,
                        resolution_of(parameters.sequence.size),
                        {sizeof(support), {&support}}})) {
        continue;
      }
      layout_mode = mode;
      tile_size_bytes_ = static_cast<int>(support.TileSizeBytesMinus1 & 3) + 1;
      return;
    }
    throw Error(Cause::Settings, "The device cannot code " + to_string(parameters.sequence.size) +
                                     " AV1 in " + std::to_string(widths.size()) + "x" +
                                     std::to_string(heights.size()) + " tiles. Change slices.");
  }

  // Frame-level tools are used only if the driver requires them. It then wants their flags even on
  // frames whose header cannot have them.
  void choose_tools(Av1PictureSyntax& picture) const {
    Av1Frame& frame = picture.frame;
    auto& own = picture.own;
    const auto use = [&](auto feature, auto flag, bool applies) {
      if (uses(feature)) own.Flags |= flag;
      return applies && uses(feature);
    };
#define GST_GPU_USE(feature, flag, applies) \
  use(GST_GPU_FEATURE(feature), GST_GPU_PICTURE(flag), applies)
    GST_GPU_USE(PALETTE_ENCODING, ENABLE_PALETTE_ENCODING, true);
    GST_GPU_USE(AUTO_SEGMENTATION, ENABLE_FRAME_SEGMENTATION_AUTO, true);
    frame.reduced_tx_set = GST_GPU_USE(REDUCED_TX_SET, REDUCED_TX_SET, true);
    frame.allow_high_precision_mv =
        GST_GPU_USE(ALLOW_HIGH_PRECISION_MV, ALLOW_HIGH_PRECISION_MV, !frame.key);
    frame.is_motion_mode_switchable =
        GST_GPU_USE(MOTION_MODE_SWITCHABLE, MOTION_MODE_SWITCHABLE, !frame.key);
    frame.allow_warped_motion = GST_GPU_USE(WARPED_MOTION, ENABLE_WARPED_MOTION, !frame.key);
    frame.use_ref_frame_mvs =
        GST_GPU_USE(FRAME_REFERENCE_MOTION_VECTORS, FRAME_REFERENCE_MOTION_VECTORS, !frame.key);
    frame.skip_mode_present =
        GST_GPU_USE(SKIP_MODE_PRESENT, ENABLE_SKIP_MODE,
                    frame.reference_select && av1_allows_skip_mode(headers_, frame));
#undef GST_GPU_USE

    const unsigned filters = support_.SupportedInterpolationFilters;
    if ((filters >> Av1Frame::kSwitchableFilter & 1) == 0)
      frame.interpolation_filter = filters != 0 ? std::countr_zero(filters) : 0;
    own.InterpolationFilter =
        static_cast<D3D12_VIDEO_ENCODER_AV1_INTERPOLATION_FILTERS>(frame.interpolation_filter);
    frame.tx_mode_select =
        has(support_.SupportedTxModes[own.FrameType], D3D12_VIDEO_ENCODER_AV1_TX_MODE_FLAG_SELECT);
    own.TxMode = frame.tx_mode_select ? D3D12_VIDEO_ENCODER_AV1_TX_MODE_SELECT
                                      : D3D12_VIDEO_ENCODER_AV1_TX_MODE_LARGEST;
  }

  // These filters are for drivers that do not choose their own. Blocking and ringing grow with the
  // quantiser.
  void suggest_filters(D3D12_VIDEO_ENCODER_AV1_PICTURE_CONTROL_CODEC_DATA& own, int q_index,
                       bool key) const {
    own.Quantization.BaseQIndex = q_index;
    auto& filter = own.LoopFilter;
    filter.LoopFilterLevel[0] = filter.LoopFilterLevel[1] = filter.LoopFilterLevelU =
        filter.LoopFilterLevelV = q_index * q_index / (key ? 1600 : 1300);
    if (!headers_.enable_cdef) return;
    own.CDEF.CdefDampingMinus3 = q_index / 64;
    own.CDEF.CdefYPriStrength[0] = own.CDEF.CdefUVPriStrength[0] = q_index / 48;
    own.CDEF.CdefYSecStrength[0] = q_index / 96;
  }

  // The driver has yet to choose the quantiser and the filters, so this writes a header with
  // typical ones.
  size_t header_size_of(Av1Frame frame, const PlannedPicture& planned) const {
    frame.quantisation.base_q_idx = 1;
    frame.loop_filter.levels = {1, 1, 1, 1};
    const std::array<uint8_t, 1> tile{};
    const std::vector<ByteSpan> tiles(grid_.widths.size() * grid_.heights.size(), tile);
    Bytes bytes;
    append_frame(bytes, headers_, frame, tiles);
    if (!frame.show_frame) append(bytes, av1_show_existing(planned.slot));
    // The tiles themselves are the driver's, and a real frame's obu_size takes a second byte.
    return bytes.size() - tiles.size() + 1;
  }

  // The descriptors have to follow every refresh, also of slots that no later frame reads.
  void describe_references(const PlannedPicture& planned, Av1PictureSyntax& picture) {
    const bool key = picture.frame.key;
    if (key) next_picture_index_ = 0;
    picture.own.PictureIndex = next_picture_index_++;
    for (int slot = 0; slot < kAv1NumRefFrames; ++slot) {
      auto& descriptor = picture.own.ReferenceFramesReconPictureDescriptors[slot];
      descriptor.ReconstructedPictureResourceIndex =
          D3D12_VIDEO_ENCODER_AV1_INVALID_DPB_RESOURCE_INDEX;
      if (!key) {
        const auto& [held, index] = reference_frames_[slot];
        const size_t texture = std::ranges::find(picture.dpb, held) - picture.dpb.begin();
        if (texture == picture.dpb.size()) picture.dpb.push_back(held);
        descriptor = {.ReconstructedPictureResourceIndex = static_cast<UINT>(texture),
                      .FrameType = type_of(held),
                      .OrderHint = order_hint_of(held),
                      .PictureIndex = index};
      }
      if ((picture.frame.refresh_frame_flags >> slot & 1) != 0)
        reference_frames_[slot] = {planned, picture.own.PictureIndex};
    }
  }

  const D3D12_VIDEO_ENCODER_AV1_CODEC_CONFIGURATION_SUPPORT support_;
  D3D12_VIDEO_ENCODER_AV1_CODEC_CONFIGURATION tools_;
  const Av1Headers headers_;
  Av1References references_;
  const Size render_size_;
  const int tile_unit_;
  const Av1TileGrid grid_;
  D3D12_VIDEO_ENCODER_AV1_SEQUENCE_STRUCTURE gop_structure_{};
  TileLayout tiles_{};
  int tile_size_bytes_ = 4;
  std::array<ReferenceFrame, kAv1NumRefFrames> reference_frames_{};
  UINT next_picture_index_ = 0;
};

}  // namespace

std::unique_ptr<Syntax> Syntax::for_av1(const Parameters& parameters) {
  return std::make_unique<Av1Syntax>(parameters);
}

}  // namespace gstgpu::d3d12
