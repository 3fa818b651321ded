// One input buffer of a decoder, with what its headers say about it.
#pragma once

#include <gst/video/video.h>

#include <array>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gst/gpu/core/bytes.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu {

// A frame's role in random access. The terms are those of H.264 and H.265, for every codec.
enum class Role {
  // The frame may refer to earlier frames.
  Dependent,
  // Decoding can start here, but the output may differ from that of a decoder that started earlier.
  // This covers intra refresh, and any intra frame that is not an Idr or a Cra.
  RecoveryPoint,
  // Decoding can start here and gives the same output as if it had started earlier. This covers IDR
  // and BLA pictures, and the shown key frames of VP9 and AV1.
  Idr,
  // A clean random access picture. It starts an open GOP: of the frames after it, only its leading
  // pictures may refer to earlier ones. In H.264 it is an intra frame whose recovery point SEI
  // promises an exact match at once.
  Cra,
  // It follows an Idr or a Cra in decoding order and precedes it in output order, as H.265's RASL
  // and RADL pictures do.
  LeadingPicture,
};

inline const char* name_of(Role role) {
  constexpr const char* kNames[] = {"dependent", "recovery point", "IDR", "CRA", "leading picture"};
  return kNames[static_cast<int>(role)];
}

// The colour, pixel shape and frame rate that a stream declares. Zero means that it does not say.
struct Presentation {
  GstVideoColorRange range{};
  GstVideoColorMatrix matrix{};
  GstVideoTransferFunction transfer{};
  GstVideoColorPrimaries primaries{};
  GstVideoChromaSite chroma_site{};
  Ratio pixel_aspect;
  Ratio frame_rate;
  bool operator==(const Presentation&) const = default;

  // The arguments are code points of ITU-T H.273.
  void set_colour(unsigned iso_primaries, unsigned iso_transfer, unsigned iso_matrix) {
    primaries = gst_video_color_primaries_from_iso(iso_primaries);
    transfer = gst_video_transfer_function_from_iso(iso_transfer);
    matrix = gst_video_color_matrix_from_iso(iso_matrix);
  }
  void set_full_range(bool full) {
    range = full ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  }
};

// What the active parameter sets and SEI messages say about the coded video sequence.
struct SequenceInfo {
  // The visible part of the coded picture.
  std::optional<Rect> crop;
  // The size of the DPB in frames. Only the H.265 reader sets it.
  std::optional<int> dpb_size;
  // The maximum frame size of the sequence. Only the AV1 reader sets it.
  std::optional<Size> max_size;
  // Only the VP9 reader sets this, on key frames. Other frames can have another size.
  std::optional<Size> key_frame_size;
  // The maximum number of frames that precede any frame in decoding order and follow it in output
  // order (max_num_reorder_frames in H.264). It is empty if the stream does not declare it.
  std::optional<int> reorder_depth;
  // The stream may reorder but hardly ever does, as in H.264 Baseline, which has no B-frames.
  bool reordering_unlikely = false;
  // Its frames may have two fields.
  bool interlaced = false;
  Presentation presentation;
  std::optional<GstVideoMasteringDisplayInfo> mastering_display;
  std::optional<GstVideoContentLightLevel> content_light_level;
};

// One frame or field within CodedFrame::data. It begins where the one before it ends.
struct CodedPicture {
  size_t end = 0;

  // The remaining members are for VP9 only.
  // Each bit stands for a DPB slot that this picture replaces.
  uint8_t refresh_frame_flags = 0;
  // The DPB slots of the LAST, GOLDEN and ALTREF references.
  std::array<uint8_t, 3> ref_frame_idx{};
  // With show_existing_frame, the DPB slot to show. Nothing is decoded then.
  std::optional<uint8_t> frame_to_show{};
  // If a superframe shows several pictures, as with spatial layers, only the last has this set.
  bool shown = false;
};

// Values of CodedFrame::number.
using FrameNumbers = std::vector<uint64_t>;

struct Dependencies {
  // The frames in this frame's reference lists.
  FrameNumbers references;
  // The frames that are in the DPB after it. Later frames refer to no other earlier ones.
  FrameNumbers retained;
};

struct CodedFrame {
  // The bytes for the decoder. They have start codes if the codec defines them.
  Bytes data;
  // This is empty when the buffer held only headers.
  std::vector<CodedPicture> pictures;
  Role role = Role::Dependent;
  // The frame is not meant to give a picture of its own. It may be a second field, a reference that
  // is never shown, or a placeholder.
  bool hidden = false;
  // The frame is the second field of the one before it. It is also hidden.
  bool second_field = false;
  // The frame is an H.264 first field, and its second field comes in the next buffer.
  bool awaits_second_field = false;
  // The frame is a B-frame. In H.265 that means that a frame before it is shown after it.
  bool bidirectional = false;
  // A decoder that starts at the latest key frame cannot show this frame, which refers further
  // back.
  bool needs_earlier_gop = false;
  // This is the first trailing frame of an H.264 Cra, but more leading pictures may still come.
  bool keeps_gop_open = false;
  // A reference frame is missing before this one. Only the readers for H.264 and H.265 can tell.
  bool follows_loss = false;
  // For a recovery point of H.264, how many reference frames it takes until the picture is whole.
  unsigned recovery_frames = 0;
  // No later frame needs this one, neither its picture nor its parameter sets.
  bool disposable = false;

  // Only the readers for H.264 and H.265 set the next three.
  // It counts the frames that the reader has read.
  uint64_t number = 0;
  // Frames are shown in the order of this value. It is empty if the headers cannot be read.
  std::optional<int64_t> output_order;
  // Without these, the frame may depend on all that are not disposable, back to a random access
  // point.
  std::optional<Dependencies> dependencies;

  // A decoder must output what it holds and start afresh here, or it would lose or swap pictures.
  // The role is then Role::Idr.
  bool restarts = false;
  // For VP8, a bit for each segment value and loop filter delta that has been other than zero since
  // decoding could start afresh. NVDEC never clears them, and applies some while they are off.
  unsigned sticky_values = 0;
  // The parameter sets that a decoder needs first if it starts at this frame. It may be null.
  // Frames share one object for as long as the parameter sets stay the same.
  std::shared_ptr<const Bytes> headers;
  // Headers that only a container can carry, as in the VC-1 simple and main profiles.
  std::shared_ptr<const Bytes> container_headers;
  SequenceInfo sequence;
  // CEA-708 cc_data triplets.
  Bytes captions;
  // Names a coding tool of this frame that hardware decoders lack or get wrong. It may be null.
  const char* rare_tool = nullptr;
  // Names one that they get right in most streams, but not in all. It may be null.
  const char* risky_tool = nullptr;

  // The element sets the remaining members, and not the reader.
  // The caps that the frame came with.
  CapsRef caps;
  // Why software has to decode the frame. It is null if the hardware may try.
  std::shared_ptr<const Error> software_reason;
};

}  // namespace gstgpu
