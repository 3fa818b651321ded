#include "../coder/av1_coder.h"
#include "codec.h"
#include "hardware.h"

namespace simulator::vulkan {
namespace {

Av1Headers headers_of(const VkVideoEncodeAV1SessionParametersCreateInfoKHR& given) {
  const StdVideoAV1SequenceHeader& sequence = *given.pStdSequenceHeader;
  const StdVideoAV1ColorConfig& colour = *sequence.pColorConfig;
  require(sequence.flags.enable_order_hint, "AV1 has order hints, as far as this simulator goes");
  require(!sequence.flags.timing_info_present_flag,
          "AV1 has no timing information, for ANV's sake");
  Av1Headers h;
  h.seq_level_idx =
      given.stdOperatingPointCount > 0 ? given.pStdOperatingPoints->seq_level_idx : 31;
  h.seq_tier = given.stdOperatingPointCount > 0 && given.pStdOperatingPoints->seq_tier > 0;
  h.max_frame_size = {sequence.max_frame_width_minus_1 + 1, sequence.max_frame_height_minus_1 + 1};
  require(sequence.max_frame_width_minus_1 >> sequence.frame_width_bits_minus_1 < 2 &&
              sequence.max_frame_height_minus_1 >> sequence.frame_height_bits_minus_1 < 2,
          "the size fits its bits");
  const VkExtent2D unit = hardware().av1_alignment;
  const Size in_blocks = round_up(h.max_frame_size, {8, 8});
  const Size aligned =
      round_up(in_blocks, {static_cast<int>(unit.width), static_cast<int>(unit.height)});
  // RADV aligns even a size that the specification lets a driver keep.
  if (hardware().driver == kRadv) h.max_frame_size = aligned;
  if (aligned.width != in_blocks.width) h.max_frame_size.width = aligned.width;
  if (aligned.height != in_blocks.height) h.max_frame_size.height = aligned.height;
  h.use_128x128_superblock = sequence.flags.use_128x128_superblock;
  h.order_hint_bits = sequence.order_hint_bits_minus_1 + 1;
  h.enable_cdef = sequence.flags.enable_cdef;
  h.bit_depth = colour.BitDepth;
  if (colour.flags.color_description_present_flag) {
    h.colour = {colour.color_primaries, colour.transfer_characteristics,
                colour.matrix_coefficients};
  }
  h.colour.full_range = colour.flags.color_range;
  if (colour.chroma_sample_position != STD_VIDEO_AV1_CHROMA_SAMPLE_POSITION_UNKNOWN) {
    h.colour.chroma_location =
        colour.chroma_sample_position == STD_VIDEO_AV1_CHROMA_SAMPLE_POSITION_VERTICAL ? 0 : 2;
  }
  return h;
}

class Av1Parameters final : public Parameters {
 public:
  explicit Av1Parameters(const Av1Headers& headers) : headers_(headers), coder_(headers) {}

  Bytes write(const void* /*request*/, void* /*feedback*/) const override {
    return write_sequence_header(headers_);
  }
  Size coded_size() const override { return headers_.max_frame_size; }

  PictureJob describe(const VkVideoEncodeInfoKHR& info) override {
    const auto& head = *find_link<VkVideoEncodeAV1PictureInfoKHR>(
        &info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_PICTURE_INFO_KHR);
    const StdVideoEncodeAV1PictureInfo& picture = *head.pStdPictureInfo;
    Av1Job job;
    job.key = picture.frame_type == STD_VIDEO_AV1_FRAME_TYPE_KEY;
    job.show_frame = picture.flags.show_frame;
    job.showable_frame = picture.flags.showable_frame;
    job.error_resilient_mode = picture.flags.error_resilient_mode;
    job.order_hint = picture.order_hint;
    job.refresh_frame_flags = picture.refresh_frame_flags;
    std::ranges::copy(picture.ref_order_hint, job.ref_order_hint.begin());
    std::ranges::copy(picture.ref_frame_idx, job.ref_frame_idx.begin());
    job.render_size =
        picture.flags.render_and_frame_size_different
            ? Size{picture.render_width_minus_1 + 1, picture.render_height_minus_1 + 1}
            : headers_.max_frame_size;
    if (picture.pTileInfo) job.tiles = {picture.pTileInfo->TileCols, picture.pTileInfo->TileRows};
    require(hardware().driver != kRadv || !picture.pTileInfo ||
                !picture.pTileInfo->flags.uniform_tile_spacing_flag ||
                job.tiles.height < divide_up(headers_.max_frame_size.height, 64),
            "RADV gets the sizes of the greatest number of tile rows, or it writes a bit too many");
    std::array<int, kAv1RefsPerFrame> slots{};
    for (int ref = 0; ref < kAv1RefsPerFrame; ++ref) {
      slots[ref] = head.referenceNameSlotIndices[ref];
      if (slots[ref] >= 0) job.used_ref_frames |= 1U << ref;
    }

    const bool both_ways =
        head.predictionMode == VK_VIDEO_ENCODE_AV1_PREDICTION_MODE_BIDIRECTIONAL_COMPOUND_KHR;
    PictureJob out{job.key     ? PictureType::Idr
                   : both_ways ? PictureType::B
                               : PictureType::P,
                   job.refresh_frame_flags != 0, static_cast<int>(head.constantQIndex),
                   job.tiles.height};
    read_slots<VkVideoEncodeAV1DpbSlotInfoKHR>(
        info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_DPB_SLOT_INFO_KHR, out,
        [](const auto& slot) { return Reference{nullptr, slot.OrderHint}; });
    out.code = [this, job, slots](const Picture& source, const References& references,
                                  int qp) mutable {
      track(job, slots, source, references);
      job.q_index = qp;
      return coder_.code_picture(job, source);
    };
    return out;
  }

 private:
  // Tracks a decoder's eight reference frames, because libaom would not notice if they differed
  // from the client's DPB slots.
  void track(const Av1Job& job, const std::array<int, kAv1RefsPerFrame>& slots,
             const Picture& source, const References& references) {
    for (int ref = 0; ref < kAv1RefsPerFrame && !job.key; ++ref) {
      require(job.ref_frame_idx[ref] >= 0 && job.ref_frame_idx[ref] < kAv1NumRefFrames,
              "every ref_frame_idx is valid (6.8.2)");
      if (slots[ref] < 0) continue;
      const Reference& given = references.at(slots[ref]);
      const auto& [picture, order_hint] = decoder_.at(job.ref_frame_idx[ref]);
      require(given.picture.get() == picture && given.poc == order_hint,
              "a reference's DPB slot holds the frame that the decoder has at its ref_frame_idx");
    }
    for (int index = 0; index < kAv1NumRefFrames; ++index) {
      require(job.key || job.ref_order_hint[index] == decoder_[index].second,
              "ref_order_hint is what the decoder has");
      if ((job.refresh_frame_flags >> index & 1) != 0) decoder_[index] = {&source, job.order_hint};
    }
  }

  const Av1Headers headers_;
  Av1Coder coder_;
  std::array<std::pair<const Picture*, int>, kAv1NumRefFrames> decoder_{};
};

}  // namespace

std::unique_ptr<Parameters> av1_parameters(const void* chain) {
  return std::make_unique<Av1Parameters>(
      headers_of(*find_link<VkVideoEncodeAV1SessionParametersCreateInfoKHR>(
          chain, VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_SESSION_PARAMETERS_CREATE_INFO_KHR)));
}

}  // namespace simulator::vulkan
