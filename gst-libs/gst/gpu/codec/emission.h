// What leaves an encoder for each picture of a group that was planned together.
#pragma once

#include "gst/gpu/codec/gop_planner.h"

namespace gstgpu {

// Its members count the group's pictures, in coding order.
struct Emission {
  size_t picture;
  // Those whose bits it carries. An early picture of AV1 goes with the next one that is shown, and
  // later has none.
  size_t first_part;
  size_t end_part;
};

inline std::vector<Emission> emissions_of(Codec codec, const std::vector<PlannedPicture>& group) {
  std::vector<Emission> emissions(group.size());
  for (size_t index = 0; index < group.size(); ++index) emissions[index].picture = index;
  if (codec == Codec::Av1) {
    std::ranges::sort(emissions, {}, [&](const Emission& one) { return group[one.picture].id; });
  }
  for (size_t next = 0; Emission& emission : emissions) {
    emission.first_part = next;
    emission.end_part = next = std::max(next, emission.picture + 1);
  }
  return emissions;
}

}  // namespace gstgpu
