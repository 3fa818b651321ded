// What the look-ahead decides about pictures before they are coded.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "gst/gpu/gop/planner.h"
#include "tasks.h"

namespace gstgpu::cudaenc {

// A picture's predicted size in bits, at the base QPs 0, kCurveStep and so on.
using SizeCurve = std::array<int64_t, kCurvePoints>;

struct AnalysedPicture {
  // It counts the frames in display order.
  uint64_t id;
  PictureType type;
  // It is 0 for an anchor, 1 for the middle B-picture of a group, and so on.
  int layer = 0;
  bool is_reference = true;
  // The distances to the two frames that the look-ahead predicts it from. Each is zero if there is
  // none.
  int past = 0;
  int future = 0;
  // A P-picture has this if weights improve its prediction.
  std::optional<Fade> fade{};

  // These two change as the look-ahead moves on. The offsets count from the base QP.
  int mean_qp_offset = 0;
  SizeCurve sizes{};

  bool is_intra() const { return type == PictureType::Idr || type == PictureType::I; }
};

// An anchor and the B-pictures that are shown before it, in coding order.
using Group = std::vector<AnalysedPicture>;

// Frames that the look-ahead analyses together, and divides into groups: as many as the longest
// group has, or an IDR picture alone.
struct Window {
  uint64_t first_id;
  std::vector<Group> groups;
};

}  // namespace gstgpu::cudaenc
