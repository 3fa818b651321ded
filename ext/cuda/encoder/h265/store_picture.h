// Makes the decoded picture from the deblocked one: applies SAO and pads the planes. It also stores
// what later pictures search in, and the motion that they predict from.
#pragma once

#include "inter_prediction.h"
#include "sao.h"

namespace gstgpu::cudaenc::h265 {

// A unit is 32 runs of eight samples in the rows of a WideLayout, one for each lane.
struct StorePicture {
  using Shared = NoShared;

  // `at` is the first of eight samples inside the picture.
  static GST_GPU_DEVICE void read_decoded(const Job& job, SamplePos at, int (&samples)[8]) {
    const uint16_t* first = job.scratch.wide + wide_offset_of(job, at);
    const auto words = read<Words<4>>(first);
    GST_GPU_UNROLL
    for (int i = 0; i < 8; ++i) samples[i] = half_of(words.at[i / 2], i % 2);
    if (!job.pic.has_sao) return;
    const int log2_cell = at.plane == 0 ? kLog2Cell : kLog2Cell - 1;
    const SaoOffsets sao = cell_at(job, at.x >> log2_cell, at.y >> log2_cell).ctu->sao[at.plane];
    if (sao.type == 0) return;
    const Point step = sao_step_of(static_cast<int>(sao.type) - 1);
    const int distance = step.y * job.seq.wide.pitch() + step.x;
    GST_GPU_UNROLL
    for (int i = 0; i < 8; ++i) {
      if (!has_sao_neighbours(job, {at.plane, at.x + i, at.y}, step)) continue;
      const int shape = edge_shape_of(samples[i], first[i + distance], first[i - distance]);
      const int offset = shape < 0   ? byte_of(sao.magnitudes, shape + 2)
                         : shape > 0 ? -byte_of(sao.magnitudes, shape + 1)
                                     : 0;
      samples[i] = clip(samples[i] + offset, 0, max_sample_of(job));
    }
  }

  static GST_GPU_DEVICE void store_for_search(const Job& job, SamplePos at,
                                              const int (&samples)[8]) {
    const int shift = job.seq.bit_depth - 8;
    Words<2> bytes{};
    GST_GPU_UNROLL
    for (int i = 0; i < 8; ++i)
      bytes.at[i / 4] |= static_cast<uint32_t>(min((samples[i] + (1 << shift >> 1)) >> shift, 255))
                         << 8 * (i % 4);
    const PlaneLayout& layout = job.seq.layout.luma;
    write(job.recon.samples + (layout.origin + at.y * layout.pitch + at.x), bytes);
  }

  // A collocated picture always follows a B-picture, or has only list 0. So list 0 is taken where
  // there is a choice (8.5.3.2.9).
  static GST_GPU_DEVICE void store_motion(const Job& job, int mb_x, int mb_y) {
    const MvPair motion = cell_at(job, 2 * mb_x, 2 * mb_y).cell().motion;
    const int list = is_mv(motion[0]) ? 0 : 1;
    job.recon.collocated[mb_y * job.seq.mb_width + mb_x] = {
        motion[list], is_mv(motion[list]) ? job.refs.distances[slot_of(list, motion[list])] : 0};
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const WideLayout& layout = job.seq.wide;
    constexpr int kMargin = WideLayout::kMargin;
    for (const int lane : EachLane()) {
      const int offset = 8 * (kWarpSize * unit + lane);
      const int row = offset / layout.pitch();
      const int column = offset % layout.pitch();
      if (row >= layout.rows()) continue;
      const int plane = row < layout.height + 2 * kMargin         ? 0
                        : column < layout.width / 2 + 2 * kMargin ? 1
                                                                  : 2;
      const int shift = plane == 0 ? 0 : 1;
      const int x = column - (plane == 2 ? layout.width / 2 + 3 * kMargin : kMargin);
      const int y = row - (plane == 0 ? kMargin : layout.height + 3 * kMargin);
      const SamplePos at{plane, clip(x, 0, (layout.width >> shift) - 8),
                         clip(y, 0, (layout.height >> shift) - 1)};
      int samples[8];
      read_decoded(job, at, samples);
      Words<4> words;
      GST_GPU_UNROLL
      for (size_t i = 0; i < 4; ++i) {
        words.at[i] = x < at.x   ? pair_of(samples[0], samples[0])
                      : x > at.x ? pair_of(samples[7], samples[7])
                                 : pair_of(samples[2 * i], samples[2 * i + 1]);
      }
      write(job.recon.wide + offset, words);
      if (plane > 0 || x != at.x || y != at.y) continue;
      store_for_search(job, at, samples);
      if (x % 16 == 0 && y % 16 == 0) store_motion(job, x / 16, y / 16);
    }
  }
};

}  // namespace gstgpu::cudaenc::h265
