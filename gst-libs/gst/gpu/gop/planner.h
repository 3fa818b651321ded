// Decides each picture's type, its place in the stream and its references, for encoders that leave
// all that to their client. It knows no codec.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gstgpu {

// In AV1 an IDR picture is a key frame, and a B-picture is an inter frame with a backward
// reference.
enum class PictureType { Idr, I, P, B };

// GOPs are closed. IDR and P-pictures are the anchors, and B-pictures lie between two anchors.
struct GopStructure {
  // The number of pictures from one IDR picture to the next. Zero means an endless GOP.
  int size = 250;
  int b_frames = 0;
  // The middle one of two or more B-pictures is a reference for the others, and each half is then
  // split likewise. This is the number of such levels of B-references: 0, 1 or 2.
  int pyramid_levels = 0;
  // The maximum length of list 0 for a P-picture and for a B-picture. List 1 of a B-picture has one
  // entry.
  int p_references = 1;
  int b_references = 1;

  // Even an endless GOP has a limit: H.264's POC rises by two for each picture, and has 31 bits.
  int max_size() const { return size > 0 ? std::min(size, 1 << 30) : 1 << 30; }
  // The maximum number of reference pictures in the DPB.
  int max_num_ref_frames() const { return size == 1 ? 0 : p_references + reorder_depth(); }
  // The number of DPB slots: one for each reference, and one for the picture that is being coded.
  int dpb_slots() const { return max_num_ref_frames() + 1; }
  // The maximum number of pictures that precede a picture in coding order and follow it in display
  // order.
  int reorder_depth() const { return (b_frames > 0 ? 1 : 0) + pyramid_levels; }
};

// Returns the position of the B-reference between the anchors or references at `a` and `b`.
constexpr int middle_of(int a, int b) {
  return (a + b + 1) / 2;
}

// A picture as the decoded picture buffer (DPB) knows it.
struct DpbPicture {
  PictureType type{};
  // The picture order count. It rises by one for each picture in display order, from zero at an IDR
  // picture.
  int poc = 0;
  // The number of reference pictures that were coded before this one in its GOP. It does not wrap.
  int frame_num = 0;
  // The DPB slot that holds it.
  int slot = 0;
  bool operator==(const DpbPicture&) const = default;
};

using DpbPictures = std::vector<DpbPicture>;

struct PlannedPicture : DpbPicture {
  // The value that GopPlanner::push() was given.
  uint64_t id = 0;
  bool is_reference = false;
  // A picture that is shown before this one has yet to be coded.
  bool is_reordered = false;
  // This rises by one with each IDR picture.
  unsigned idr_count = 0;
  // The reference lists, with the nearest picture first. List 0 looks back and list 1 ahead.
  DpbPictures list0;
  DpbPictures list1;
  // All reference pictures in the DPB before this picture is coded, in coding order.
  DpbPictures dpb;
  // Those of `dpb` that no later picture needs, and which become "unused for reference".
  DpbPictures unmarked;

  bool refers_to(const DpbPicture& other) const {
    return std::ranges::count(list0, other) + std::ranges::count(list1, other) > 0;
  }
  // Whether this picture or a later one needs `other`, which is in `dpb`.
  bool keeps_in_rps(const DpbPicture& other) const {
    return refers_to(other) || std::ranges::count(unmarked, other) == 0;
  }
};

// These two give a line for the log.
std::string to_string(const GopStructure& gop);
std::string to_string(const PlannedPicture& picture);

class GopPlanner {
 public:
  // `session` counts a stream's planners. Consecutive IDR pictures need different values of
  // idr_pic_id, also where one session follows another.
  explicit GopPlanner(const GopStructure& gop, unsigned session = 0)
      : gop_(gop), idr_count_(session % 2 * 0x8000) {}

  // Takes the next picture in display order. Returns those that can now be coded, in coding order.
  std::vector<PlannedPicture> push(uint64_t id, bool force_idr);
  // Returns the pictures that wait for an anchor, the last of which becomes one.
  std::vector<PlannedPicture> flush();

  // Forgets the pictures that wait for an anchor, and empties the DPB. The next picture is an IDR
  // picture.
  void restart();

 private:
  // `parents` are the B-references of higher levels, between or beside which a B-picture lies.
  PlannedPicture plan(uint64_t id, PictureType type, int poc, bool is_reference,
                      const DpbPictures& parents = {});
  // Appends the B-pictures `ids`, of which the first has the POC `first`, in coding order.
  void plan_run(std::span<const uint64_t> ids, int first, DpbPictures parents,
                std::vector<PlannedPicture>& group);

  GopStructure gop_;
  // The ids of the pictures that wait for an anchor, in display order.
  std::vector<uint64_t> waiting_;
  DpbPictures dpb_;
  int next_poc_ = 0;
  int next_frame_num_ = 0;
  unsigned idr_count_;
};

}  // namespace gstgpu
