#include "dpb.h"

namespace gstgpu::cudaenc {
namespace {

// Returns w1 of 8.4.2.3.1, for a picture that lies between its two references.
int implicit_weight_of(int poc, int past, int future) {
  const int tb = std::min(2 * (poc - past), 127);
  const int td = std::min(2 * (future - past), 127);
  const int tx = (16384 + td / 2) / td;
  return (tb * tx + 32) >> 8;
}

}  // namespace

References Dpb::references_of(const PlannedPicture& picture) const {
  References refs{};
  refs.lists = int{!picture.list0.empty()} + int{!picture.list1.empty()};
  const auto set = [&](int slot, const DpbPicture& other) {
    const Reconstruction& stored = by_poc_.at(other.poc);
    refs.samples[slot] = stored.samples;
    refs.wide[slot] = stored.wide;
    refs.distances[slot] = picture.poc - other.poc;
    if (slot == 0 || slot == kMaxRefs) refs.collocated = stored.collocated;
  };
  for (const DpbPicture& past : picture.list0) {
    set(refs.count, past);
    // H.265 has no implicit weights.
    if (refs.lists == 2)
      refs.bi_weights[refs.count] =
          refs.wide[0] ? kUnitWeight / 2
                       : implicit_weight_of(picture.poc, past.poc, picture.list1[0].poc);
    ++refs.count;
  }
  if (refs.lists == 2) {
    set(kMaxRefs, picture.list1[0]);
    refs.still_quadrants = by_poc_.at(picture.list1[0].poc).still_quadrants;
  }
  for (int from = 0; from <= kMaxRefs; ++from) {
    for (int to = 0; to <= kMaxRefs && refs.distances[from] != 0; ++to)
      refs.scales[from][to] =
          static_cast<int16_t>(h265::distance_scale(refs.distances[from], refs.distances[to]));
  }
  return refs;
}

Reconstruction Dpb::store(const PlannedPicture& picture) {
  std::erase_if(by_poc_, [&](const auto& entry) {
    return std::ranges::count(picture.dpb, entry.first, &DpbPicture::poc) == 0;
  });
  if (picture.type == PictureType::B)
    return by_poc_[picture.poc] = buffers_.b_pictures.at(next_b_++);
  ++anchors_;
  // Each queue has its own reconstructions.
  next_b_ = b_queue() * buffers_.b_pictures.size() / kBQueues;
  return by_poc_[picture.poc] = buffers_.anchors[anchors_ % buffers_.anchors.size()];
}

}  // namespace gstgpu::cudaenc
