#include "buffers.h"

#include "kernel/layout.h"

namespace gstgpu::cudaenc {
namespace {

SliceStart end_of(const SequenceParams& seq, EntropyRoom room) {
  return {static_cast<size_t>(seq.macroblocks()), static_cast<size_t>(seq.slices), room};
}

void allocate_entropy(Arena& device, const SequenceParams& seq, EntropyRoom room,
                      EntropyBuffers& entropy) {
  const SliceStart end = end_of(seq, room);
  entropy.room = room;
  device.allocate(entropy.slices, end.slice);
  device.allocate(entropy.part_sizes, size_t{kWarpSize} * entropy_units_of(seq));
  device.allocate(entropy.unit_sizes, entropy_units_of(seq));
  device.allocate(entropy.word_sums, end.word());
  if (!seq.cabac) return;
  device.allocate(entropy.bins, end.bin());
  device.allocate(entropy.context_offsets, end.chunk() * kContexts);
  device.allocate(entropy.context_segments, end.slice * kContexts);
  device.allocate(entropy.sorted_bins, end.segment() * kSegmentBins);
  device.allocate(entropy.segment_lengths, end.segment());
  device.allocate(entropy.state_maps, end.segment() * kStates);
  device.allocate(entropy.first_states, end.segment());
  device.allocate(entropy.chunk_maps, end.chunk() * kRanges);
  device.allocate(entropy.group_maps, end.group() * kRanges);
}

size_t wide_size_of(const SequenceParams& seq) {
  return size_t{1} * seq.wide.rows() * seq.wide.pitch();
}

void allocate_planes(Arena& device, const SequenceParams& seq, bool with_chroma,
                     uint8_t*& samples) {
  device.allocate(samples, size_t{4} * seq.layout.luma.plane_size +
                               (with_chroma ? size_t{2} * seq.layout.chroma_plane_size : 0));
}

void allocate_picture(Arena& device, const SequenceParams& seq, bool for_direct,
                      Reconstruction& picture) {
  allocate_planes(device, seq, !seq.is_h265, picture.samples);
  if (seq.is_h265) {
    device.allocate(picture.wide, wide_size_of(seq));
    device.allocate(picture.collocated, seq.macroblocks());
  } else if (for_direct) {
    device.allocate(picture.still_quadrants, seq.macroblocks());
  }
}

void allocate_search(Arena& device, size_t macroblocks, Scratch& scratch) {
  device.allocate(scratch.analyses, macroblocks);
  device.allocate(scratch.motion, 3 * macroblocks);
  device.allocate(scratch.notes, 3 * macroblocks);
}

void allocate_scratch(Arena& device, const SequenceParams& seq, Scratch& scratch) {
  const size_t macroblocks = seq.macroblocks();
  allocate_search(device, macroblocks, scratch);
  if (seq.is_h265) {
    device.allocate(scratch.ctus, ctu_grid_of(seq).size());
    return device.allocate(scratch.wide, wide_size_of(seq));
  }
  device.allocate(scratch.unfiltered, macroblocks * kMbSamples);
  device.allocate(scratch.mb_done, macroblocks);
  device.allocate(scratch.mb_flags, macroblocks);
}

void allocate_slot(Arenas& memory, const SequenceParams& seq, EntropyRoom room,
                   InFlightSlot& slot) {
  const SliceStart end = end_of(seq, room);
  memory.device.allocate(slot.state, 1);
  if (seq.is_h265) {
    memory.device.allocate(slot.ctus, ctu_grid_of(seq).size());
  } else {
    memory.device.allocate(slot.macroblocks, end.macroblock);
    memory.device.allocate(slot.levels, end.macroblock);
    memory.device.allocate(slot.derived, end.macroblock);
  }
  memory.device.allocate(slot.row_sizes, seq.mb_height);
  memory.host.allocate(slot.host.result, 1);
  memory.host.allocate(slot.host.slices, end.slice);
  memory.host.allocate(slot.host.words, end.word());
  memory.host.allocate(slot.host.statistics, end.macroblock);
}

}  // namespace

PictureLayout picture_layout_of(const Grid& grid) {
  const PlaneLayout luma = plane_layout_of(16 * grid.mb_width, 16 * grid.mb_height);
  return {luma, luma.origin + 4 * luma.plane_size,
          (8 * grid.mb_height + 2 * kPadding) * luma.pitch};
}

void Buffers::allocate(Arenas& memory, const SequenceParams& seq, const Counts& counts) {
  Arena& device = memory.device;
  const size_t macroblocks = seq.macroblocks();
  device.allocate(rate_state, 1);
  slots.resize(counts.slots);
  for (InFlightSlot& slot : slots)
    allocate_slot(memory, seq, counts.shares_entropy ? kSharedRoom : kFullRoom, slot);

  anchors.resize(counts.anchors);
  for (Reconstruction& picture : anchors)
    allocate_picture(device, seq, counts.b_batch > 0, picture);
  b_pictures.resize(counts.b_pictures);
  for (Reconstruction& picture : b_pictures) allocate_picture(device, seq, true, picture);

  allocate_scratch(device, seq, anchor_scratch);
  b_scratch.resize(counts.b_batch);
  for (Scratch& scratch : b_scratch) allocate_scratch(device, seq, scratch);
  neighbours.resize(counts.filtered_neighbours);
  for (Neighbour& neighbour : neighbours) {
    allocate_planes(device, seq, true, neighbour.picture.samples);
    allocate_search(device, macroblocks, neighbour.scratch);
    device.allocate(neighbour.state, 1);
  }
  if (!neighbours.empty()) device.allocate(filtered, macroblocks * kMbSamples);

  Arena shared = device;
  allocate_entropy(device, seq, kFullRoom, full_entropy);
  if (!counts.shares_entropy) return;
  for (EntropyBuffers& entropy : shared_entropy)
    allocate_entropy(shared, seq, kSharedRoom, entropy);
  if (shared.size() > device.size()) device = shared;
  memory.host.allocate(full_words, end_of(seq, kFullRoom).word());
}

}  // namespace gstgpu::cudaenc
