#include "gst/gpu/convert/deinterlace_plan.h"

namespace gstgpu::convert {
namespace {

constexpr int kRunBytes = 4 * kFieldWords;

bool has_aligned_runs(const Plane& plane) {
  return (reinterpret_cast<uintptr_t>(plane.data) | static_cast<unsigned>(plane.stride)) %
             kRunBytes ==
         0;
}

// Lets each missing field's counterpart on the other side stand in for it. Returns false if there
// is too little to tell motion by.
bool mirror_missing_fields(FieldWindow& window) {
  bool shows_motion = true;
  for (int field = 0; field < kFieldsInWindow; ++field) {
    if (!window.at(field)) window.at(field) = window.at(kTwoAfter - field);
    shows_motion = shows_motion && window.at(field);
  }
  if (!shows_motion) window.fill(std::optional(window[kCurrent]));
  return shows_motion;
}

}  // namespace

Launch plan_deinterlacing(const GstVideoFormatInfo& format, FieldWindow window, int parity,
                          const Planes& output) {
  const Layout layout(format);
  const Component first = layout.components[0].value_or(Component{});
  constexpr float kLarge = 0x1p20F;
  const bool has_both_sides = window[kBefore] && window[kAfter];
  DeinterlaceJob job{.planes = {},
                     .plane_count = static_cast<int>(format.n_planes),
                     .parity = parity,
                     .min_motion = mirror_missing_fields(window) ? 0 : kLarge,
                     .min_distrust = has_both_sides ? 0 : kLarge,
                     .max_code = static_cast<float>((1 << first.depth) - 1),
                     .multiplier = layout.type == SampleType::Short ? 1U << first.shift : 1,
                     .mask = (((1U << first.depth) - 1) << first.shift) * 0x10001};
  std::array<int, 2> tiles{};
  for (int index = 0; index < job.plane_count; ++index) {
    DeinterlacePlane& plane = job.planes[index];
    for (int field = 0; field < kFieldsInWindow; ++field)
      plane.fields[field] = window.at(field).value_or(Planes{}).at(index);
    plane.output = output.at(index);
    plane.first_tile = tiles[1];
    plane.is_aligned =
        has_aligned_runs(plane.output) && std::ranges::all_of(plane.fields, has_aligned_runs);
    tiles[0] = std::max(tiles[0], divide_up(plane.output.row_bytes, kWarp * kRunBytes));
    tiles[1] += divide_up(plane.output.rows + parity, 2 * kFieldRows * kThreads / kWarp);
  }
  return {layout.type == SampleType::Byte    ? Kernel::deinterlace_bytes
          : layout.type == SampleType::Short ? Kernel::deinterlace_shorts
                                             : Kernel::deinterlace_words,
          job, tiles, 0};
}

}  // namespace gstgpu::convert
