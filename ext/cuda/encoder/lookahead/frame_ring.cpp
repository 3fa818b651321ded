#include "frame_ring.h"

#include "gst/gpu/core/geometry.h"

namespace gstgpu::cudaenc {

FrameRing::FrameRing(Queues& queues, const Grid& grid, size_t size, bool spatial_aq)
    : queues_(queues),
      grid_(grid),
      half_(plane_layout_of(8 * grid.mb_width, 8 * grid.mb_height)),
      spatial_aq_(spatial_aq),
      frames_(size) {}

void FrameRing::allocate(Arenas& memory, bool for_lookahead, int bit_depth) {
  const size_t macroblocks = grid_.macroblocks();
  for (HeldFrame& held : frames_) {
    Frame& frame = held.frame;
    memory.device.allocate(frame.samples, macroblocks * kMbSamples);
    if (bit_depth > 8) memory.device.allocate(frame.low_bits, macroblocks * kMbSamples);
    memory.device.allocate(frame.info, macroblocks);
    memory.device.allocate(frame.qp_offsets, macroblocks);
    memory.device.allocate(frame.quarter, 4 * macroblocks);
    memory.device.allocate(frame.coarse, macroblocks);
    memory.device.allocate(frame.sums, 1);
    memory.host.allocate(held.roi_offsets, macroblocks);
    if (!for_lookahead) continue;
    memory.device.allocate(held.half, size_t{4} * half_.plane_size);
    memory.device.allocate(held.inheritance, macroblocks);
    memory.host.allocate(held.rows, grid_.mb_height);
    const auto allocate_search = [&](Search& search) {
      memory.device.allocate(search.matches, macroblocks);
      memory.device.allocate(search.fade, 1);
      memory.host.allocate(search.result, 1);
    };
    std::ranges::for_each(held.forward, allocate_search);
    allocate_search(held.backward);
  }
}

void FrameRing::import(uint64_t id, InputFrame input, std::span<const int8_t> roi_offsets,
                       int roi_side) {
  HeldFrame& held = (*this)[id];
  for (Search& search : held.forward) search.span = 0;
  held.backward.span = 0;
  for (int y = 0; y < grid_.mb_height && !roi_offsets.empty(); ++y) {
    const int first = y / roi_side * divide_up(grid_.mb_width, roi_side);
    for (int x = 0; x < grid_.mb_width; ++x)
      held.roi_offsets[y * grid_.mb_width + x] = roi_offsets[first + x / roi_side];
  }
  input.roi_offsets = roi_offsets.empty() ? nullptr : held.roi_offsets;
  const ImportTask task[] = {{input, held.frame, spatial_aq_}};
  launch<ImportTasks>(Kernel::import_frame, grid_.macroblocks(), task);
}

void FrameRing::analyse_at_once(uint64_t id, bool idr) {
  const Frame& frame = (*this)[id].frame;
  const FrameTask search[] = {
      {frame, idr ? nullptr : (*this)[id - 1].frame.quarter, nullptr, nullptr}};
  launch<FrameTasks>(Kernel::search_coarse, coarse_search_units(grid_), search);
  if (!spatial_aq_) return;
  const QpMapTask map[] = {{frame.info, nullptr, nullptr, frame.qp_offsets, 0, 0, nullptr}};
  launch<QpMapTasks>(Kernel::make_qp_map, grid_.mb_height, map);
}

}  // namespace gstgpu::cudaenc
