// Our parameter sets and planned pictures as Vulkan's Std structures.
#pragma once

#include "gst/gpu/headers/vui.h"
#include "profile_limits.h"

namespace gstgpu::vulkan {

// The pNext chains of one encode command. NVIDIA's driver reads them as late as the submission.
struct PictureSyntax {
  PictureSyntax() = default;
  PictureSyntax(const PictureSyntax&) = delete;
  PictureSyntax& operator=(const PictureSyntax&) = delete;
  virtual ~PictureSyntax() = default;

  static constexpr int kMaxDpbSlots = 16;
  // The chain for VkVideoEncodeInfoKHR.
  const void* picture = nullptr;
  // The chains for VkVideoReferenceSlotInfoKHR, by DPB slot. Those of the picture itself and of the
  // references in the DPB are set.
  std::array<const void*, kMaxDpbSlots> dpb_slots{};
};

// A Syntax describes one codec's sequence and pictures to the driver.
class Syntax {
 public:
  struct Setup {
    const Sequence& sequence;
    // The size of the input, which is less than the sequence's where AV1 is padded.
    Size picture_size;
    const Limits& limits;
    VkDriverId driver;
    int preset;
    Quality quality;
    unsigned slices;
    bool intra_refresh;
    // The QP of P-pictures at the start, or nothing under the driver's rate control.
    std::optional<int> qp;
    Log log;
  };

  // Throws if the parameter sets would break a rule.
  static std::unique_ptr<Syntax> create(const Setup& setup, encoder::Warnings& warnings);

  Syntax() = default;
  Syntax(const Syntax&) = delete;
  Syntax& operator=(const Syntax&) = delete;
  virtual ~Syntax() = default;

  // Returns the size that the driver is asked to code. It may pad the picture further.
  virtual Size coded_size() const = 0;
  // These two return the chains for VkVideoSessionParametersCreateInfoKHR and for
  // VkVideoEncodeSessionParametersGetInfoKHR.
  virtual const void* parameter_sets() const = 0;
  virtual const void* request_for_all() const = 0;
  // Takes the parameter sets that the driver wrote, and returns those for the stream. Pictures then
  // follow the driver's overrides. Throws if the parameter sets are beyond repair.
  virtual Bytes adopt(ByteSpan written) = 0;
  // Takes the pictures in coding order. There is no `qp` under the driver's rate control.
  virtual std::unique_ptr<PictureSyntax> describe(const PlannedPicture& picture,
                                                  std::optional<int> qp) = 0;
};

std::unique_ptr<Syntax> make_h264_syntax(const Syntax::Setup& setup);
std::unique_ptr<Syntax> make_h265_syntax(const Syntax::Setup& setup);
std::unique_ptr<Syntax> make_av1_syntax(const Syntax::Setup& setup, encoder::Warnings& warnings);

inline std::unique_ptr<Syntax> Syntax::create(const Setup& setup, encoder::Warnings& warnings) {
  const Codec codec = info_of(setup.sequence.profile).codec;
  if (codec == Codec::H264) return make_h264_syntax(setup);
  return codec == Codec::H265 ? make_h265_syntax(setup) : make_av1_syntax(setup, warnings);
}

// Returns the address of a slice's first block. Slices are whole rows, shared out evenly.
inline uint32_t slice_address(Size blocks, unsigned slice, unsigned slices) {
  return slice * blocks.height / slices * blocks.width;
}

// Fills in the members that the VUI structures of H.264 and H.265 name alike.
void describe_pictures(auto& out, const Vui& vui) {
  out.flags.aspect_ratio_info_present_flag = vui.sample_aspect.numerator > 0;
  out.aspect_ratio_idc = static_cast<decltype(out.aspect_ratio_idc)>(vui.aspect_ratio_idc());
  out.sar_width = vui.sample_aspect.numerator;
  out.sar_height = vui.sample_aspect.denominator;
  out.flags.video_signal_type_present_flag = 1;
  out.video_format = kUnspecifiedVideoFormat;
  out.flags.video_full_range_flag = vui.colour.full_range;
  out.colour_primaries = vui.colour.primaries;
  out.transfer_characteristics = vui.colour.transfer;
  out.flags.chroma_loc_info_present_flag = vui.colour.chroma_location.has_value();
  out.chroma_sample_loc_type_top_field = out.chroma_sample_loc_type_bottom_field =
      vui.colour.chroma_location.value_or(0);
}

// Fills in a reference list of H.264 or H.265. Its unused entries are 0xFF, not zero.
inline void fill_list(std::span<uint8_t> list, const DpbPictures& pictures) {
  std::ranges::fill(list, STD_VIDEO_H264_NO_REFERENCE_PICTURE);
  std::ranges::transform(pictures, list.begin(), &DpbPicture::slot);
}

}  // namespace gstgpu::vulkan
