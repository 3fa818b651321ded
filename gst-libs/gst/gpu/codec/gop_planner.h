// Decides each picture's type, its place in the stream and its references, for encoders that leave
// all that to their client. It knows no codec.
#pragma once

#include "gst/gpu/codec/basics.h"

namespace gstgpu {

enum class PictureType { Key, Intra, Predicted, Bipredicted };

// GOPs are closed. Key and P-pictures are the anchors, and B-pictures lie between two of them.
struct GopShape {
  int size = 250;  // from key picture to key picture; zero is endless
  int b_frames = 0;
  // The middle one of two or more B-pictures is a reference for the others.
  bool pyramid = false;
  // The most earlier pictures that a P-picture and a B-picture refer to. The latter also has one
  // later picture.
  int p_references = 1;
  int b_references = 1;

  // The most references that are kept at once.
  int kept_pictures() const {
    return size == 1 ? 0 : p_references + (b_frames > 0 ? 1 : 0) + (pyramid ? 1 : 0);
  }
  // Room for those and the picture that is being coded.
  int slots() const { return kept_pictures() + 1; }
  // The most pictures that precede one in the stream and follow it on screen.
  int reorder_depth() const { return (b_frames > 0 ? 1 : 0) + (pyramid ? 1 : 0); }
};

struct StoredPicture {
  PictureType type{};
  // On screen, since the key picture.
  int order = 0;
  // How many reference pictures came before it, since the key picture.
  int sequence = 0;
  int slot = 0;
  bool operator==(const StoredPicture&) const = default;
};

using StoredPictures = std::vector<StoredPicture>;

struct PlannedPicture : StoredPicture {
  uint64_t id = 0;
  bool is_reference = false;
  // A picture that is shown before this one has yet to be coded.
  bool is_early = false;
  // It rises with each key picture.
  unsigned gop_number = 0;
  // What it refers to, the nearest first.
  StoredPictures earlier;
  StoredPictures later;
  // All references at its start, oldest first, and those of them that no later picture needs.
  StoredPictures kept;
  StoredPictures dropped;

  bool refers_to(const StoredPicture& other) const {
    return std::ranges::count(earlier, other) + std::ranges::count(later, other) > 0;
  }
  // Of those kept: whether it, or a later picture, needs it.
  bool needs_stored(const StoredPicture& other) const {
    return refers_to(other) || std::ranges::count(dropped, other) == 0;
  }
};

class GopPlanner {
 public:
  // `session` counts a stream's planners: a first key picture must not have the number of the one
  // before it.
  explicit GopPlanner(const GopShape& shape, unsigned session = 0)
      : shape_(shape), gops_(session % 2 * 0x8000) {}

  // Takes the next picture on screen. Returns those that can now be coded, in coding order.
  std::vector<PlannedPicture> push(uint64_t id, bool force_key);
  // Returns the pictures that wait for an anchor, the last of which becomes one.
  std::vector<PlannedPicture> flush();

  // The pictures that wait, in display order.
  const std::vector<uint64_t>& waiting() const { return waiting_; }
  // Forgets them and all references. The next picture is a key picture.
  void restart();

 private:
  PlannedPicture plan(uint64_t id, PictureType type, int order, bool is_reference);

  GopShape shape_;
  std::vector<uint64_t> waiting_;
  StoredPictures kept_;
  int next_order_ = 0;
  int next_sequence_ = 0;
  unsigned gops_;
};

}  // namespace gstgpu
