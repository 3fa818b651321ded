// A planned picture in the terms of H.265's slice header.
#pragma once

#include "gst/gpu/codec/gop_planner.h"

namespace gstgpu {

// The lists that a decoder makes of it are the planned ones, with no modification.
struct H265ReferenceSet {
  struct Entry {
    int delta_poc_minus1;  // from the entry before
    bool used_by_curr_pic;
  };

  std::vector<Entry> negative;
  std::vector<Entry> positive;
};

inline H265ReferenceSet h265_reference_set(const PlannedPicture& picture) {
  StoredPictures kept = picture.kept;
  const auto distance = [&](const StoredPicture& other) {
    return std::abs(other.order - picture.order);
  };
  std::ranges::sort(kept, {}, distance);

  H265ReferenceSet set;
  int last_negative = 0;
  int last_positive = 0;
  for (const StoredPicture& other : kept) {
    const bool before = other.order < picture.order;
    if (!picture.needs_stored(other)) continue;
    int& last = before ? last_negative : last_positive;
    (before ? set.negative : set.positive)
        .push_back({distance(other) - last - 1, picture.refers_to(other)});
    last = distance(other);
  }
  return set;
}

}  // namespace gstgpu
