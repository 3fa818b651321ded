#include "gst/gpu/codec/h264_picture.h"

namespace gstgpu {
namespace {

// 8.2.4.2. A B-picture has references on both sides, so its two lists never come out equal.
StoredPictures initial_list(const PlannedPicture& picture, bool second) {
  StoredPictures list = picture.kept;
  std::ranges::sort(list, {}, [&](const StoredPicture& other) {
    if (picture.type != PictureType::Bipredicted) return std::pair(false, -other.sequence);
    return std::pair((other.order > picture.order) != second,
                     std::abs(other.order - picture.order));
  });
  return list;
}

// Picture numbers wrap as frame_num does, which leaves their differences as they are.
std::vector<H264Picture::Modification> modifications_of(const PlannedPicture& picture,
                                                        bool second) {
  const StoredPictures& wanted = second ? picture.later : picture.earlier;
  if (std::equal(wanted.begin(), wanted.end(), initial_list(picture, second).begin())) return {};
  std::vector<H264Picture::Modification> modifications;
  for (int last = picture.sequence; const StoredPicture& next : wanted) {
    modifications.push_back({next.sequence > last, std::abs(next.sequence - last) - 1});
    last = next.sequence;
  }
  return modifications;
}

}  // namespace

H264Picture h264_picture(const PlannedPicture& picture, const H264Headers& headers) {
  H264Picture result;
  result.idr_pic_id = static_cast<int>(picture.gop_number % 0x10000);
  result.modifications = {modifications_of(picture, false), modifications_of(picture, true)};

  const bool window_slides = std::ssize(picture.kept) == headers.max_num_ref_frames;
  if (window_slides && picture.dropped == StoredPictures{picture.kept.front()}) return result;
  for (const StoredPicture& gone : picture.dropped) {
    result.unmarked.push_back(picture.sequence - gone.sequence - 1);
  }
  return result;
}

int frame_num_of(const StoredPicture& picture, const H264Headers& headers) {
  return picture.sequence % (1 << headers.log2_max_frame_num);
}

}  // namespace gstgpu
