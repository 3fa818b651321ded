// The deblocking filter (8.7.2). No edge reads what a parallel one changes, so the 8x8 samples
// around each corner of a cell are filtered on their own, and in place.
#pragma once

#include "quality.h"
#include "tile.h"

namespace gstgpu::cudaenc::h265 {

// A unit is 32 corners, one for each lane.
struct Deblock {
  using Shared = NoShared;

  // Four samples of an edge between two cells.
  struct Segment {
    int strength;
    int qp;
  };

  static GST_GPU_DEVICE bool differ(MvPair a, MvPair b) {
    const auto in_list = [](Mv first, Mv second) {
      return is_mv(first) != is_mv(second) || ref_of(first) != ref_of(second) ||
             magnitude(x_of(first) - x_of(second)) >= 4 ||
             magnitude(y_of(first) - y_of(second)) >= 4;
    };
    return in_list(a[0], b[0]) || in_list(a[1], b[1]);
  }

  static GST_GPU_DEVICE bool has_luma_levels(CellRef ref, int block) {
    const int log2 = ref.cell().log2_tu;
    return coded_groups_of(*ref.ctu, (4 * ref.number + block) & -groups_in(log2), log2) != 0;
  }

  // Returns the segment before or after the corner (x, y) on its vertical or its horizontal edge
  // (8.7.2.4).
  static GST_GPU_DEVICE Segment segment_of(const Job& job, int x, int y, bool is_vertical,
                                           int half) {
    const int across = is_vertical ? x : y;
    const int along = (is_vertical ? y : x) + half - 1;
    const int columns = job.seq.wide.width / 8;
    const int rows = job.seq.wide.height / 8;
    if (across == 0 || across == (is_vertical ? columns : rows) || along < 0 ||
        along == (is_vertical ? rows : columns))
      return {};
    const CellRef p = is_vertical ? cell_at(job, x - 1, along) : cell_at(job, along, y - 1);
    const CellRef q = is_vertical ? cell_at(job, x, along) : cell_at(job, along, y);
    const int qp = (p.qp() + q.qp() + 1) >> 1;
    if (8 * across % (1 << q.cell().log2_tu) == 0) {
      if (is_intra(p.cell()) || is_intra(q.cell())) return {2, qp};
      const int block = is_vertical ? 2 * (1 - half) : 1 - half;
      if (has_luma_levels(p, block + (is_vertical ? 1 : 2)) || has_luma_levels(q, block))
        return {1, qp};
    }
    return {differ(p.cell().motion, q.cell().motion) ? 1 : 0, qp};
  }

  // Table 8-12. The constants hold tc' from Q 22 and from Q 38, in nibbles and in bytes.
  static GST_GPU_DEVICE int tc_of(const Job& job, int qp, int strength) {
    const int q = min(qp + 2 * (strength - 1), 53);
    const uint64_t tc = q < 22   ? (q < 18 ? 0 : 1)
                        : q < 38 ? 0x4443333222211111 >> 4 * (q - 22) & 15
                        : q < 46 ? 0x0A09080706060505 >> 8 * (q - 38) & 255
                                 : 0x18161412100E0D0B >> 8 * (q - 46) & 255;
    return static_cast<int>(tc) << (job.seq.bit_depth - 8);
  }

  // A line runs from p3 to q3.
  using LumaLine = int[8];

  static GST_GPU_DEVICE void filter_strongly(LumaLine& s, int tc) {
    const int sums[6] = {
        2 * s[0] + 3 * s[1] + s[2] + s[3] + s[4], 2 * (s[1] + s[2] + s[3] + s[4]),
        s[1] + 2 * (s[2] + s[3] + s[4]) + s[5],   s[2] + 2 * (s[3] + s[4] + s[5]) + s[6],
        2 * (s[3] + s[4] + s[5] + s[6]),          s[3] + s[4] + s[5] + 3 * s[6] + 2 * s[7]};
    GST_GPU_UNROLL
    for (int i = 1; i < 7; ++i) s[i] = clip((sums[i - 1] + 4) >> 3, s[i] - 2 * tc, s[i] + 2 * tc);
  }

  static GST_GPU_DEVICE void filter_weakly(LumaLine& s, int tc, bool changes_p1, bool changes_q1,
                                           int max_sample) {
    const int step = (9 * (s[4] - s[3]) - 3 * (s[5] - s[2]) + 8) >> 4;
    if (magnitude(step) >= 10 * tc) return;
    const int delta = clip(step, -tc, tc);
    const auto second = [&](int outer, int own, int inner, int change) {
      const int offset = (((outer + inner + 1) >> 1) - own + change) >> 1;
      return clip(own + clip(offset, -(tc >> 1), tc >> 1), 0, max_sample);
    };
    if (changes_p1) s[2] = second(s[1], s[2], s[3], delta);
    if (changes_q1) s[5] = second(s[6], s[5], s[4], -delta);
    s[3] = clip(s[3] + delta, 0, max_sample);
    s[4] = clip(s[4] - delta, 0, max_sample);
  }

  // 8.7.2.5.3.
  static GST_GPU_DEVICE void filter_luma(const Job& job, LumaLine (&lines)[4], Segment segment) {
    const int qp = segment.qp;
    const int beta = (qp < 16 ? 0 : max(qp - 10, 2 * qp - 38)) << (job.seq.bit_depth - 8);
    const int tc = tc_of(job, qp, segment.strength);
    const auto bend = [](const LumaLine& s, int at) {
      return magnitude(s[at - 1] - 2 * s[at] + s[at + 1]);
    };
    const int p_bends = bend(lines[0], 2) + bend(lines[3], 2);
    const int q_bends = bend(lines[0], 5) + bend(lines[3], 5);
    if (p_bends + q_bends >= beta) return;
    const auto is_flat = [&](const LumaLine& s) {
      return 2 * (bend(s, 2) + bend(s, 5)) < beta >> 2 &&
             magnitude(s[0] - s[3]) + magnitude(s[4] - s[7]) < beta >> 3 &&
             magnitude(s[3] - s[4]) < (5 * tc + 1) >> 1;
    };
    const bool is_strong = is_flat(lines[0]) && is_flat(lines[3]);
    const int limit = (beta + (beta >> 1)) >> 3;
    GST_GPU_UNROLL
    for (LumaLine& line : lines) {
      if (is_strong) filter_strongly(line, tc);
      if (!is_strong) filter_weakly(line, tc, p_bends < limit, q_bends < limit, max_sample_of(job));
    }
  }

  // `edge` is the first sample q0, and the steps lead across the edge and along it.
  static GST_GPU_DEVICE void filter_segment(const Job& job, uint16_t* edge, int across, int along,
                                            Segment segment) {
    LumaLine lines[4];
    GST_GPU_UNROLL
    for (int i = 0; i < 32; ++i) lines[i / 8][i % 8] = edge[i / 8 * along + (i % 8 - 4) * across];
    filter_luma(job, lines, segment);
    GST_GPU_UNROLL
    for (int i = 0; i < 24; ++i)
      edge[i / 6 * along + (i % 6 - 3) * across] = lines[i / 6][i % 6 + 1];
  }

  // 8.7.2.5.5.
  static GST_GPU_DEVICE void filter_chroma(const Job& job, uint16_t* edge, std::ptrdiff_t across,
                                           Segment segment) {
    const int tc = tc_of(job, h265::chroma_qp_of(job, segment.qp), segment.strength);
    const int delta =
        clip((4 * (edge[0] - edge[-across]) + edge[-2 * across] - edge[across] + 4) >> 3, -tc, tc);
    edge[-across] = clip(edge[-across] + delta, 0, max_sample_of(job));
    edge[0] = clip(edge[0] - delta, 0, max_sample_of(job));
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const int columns = job.seq.wide.width / 8 + 1;
    for (const int lane : EachLane()) {
      const int x = (kWarpSize * unit + lane) % columns;
      const int y = (kWarpSize * unit + lane) / columns;
      if (8 * y > job.seq.wide.height) continue;
      GST_GPU_LOOP
      for (int number = 0; number < 4; ++number) {
        const bool is_vertical = number < 2;
        const Segment segment = segment_of(job, x, y, is_vertical, number % 2);
        if (segment.strength == 0) continue;
        const int across = is_vertical ? 1 : job.seq.wide.pitch();
        const int along = is_vertical ? job.seq.wide.pitch() : 1;
        const int back = 1 - number % 2;
        filter_segment(
            job, job.scratch.wide + (wide_offset_of(job, {0, 8 * x, 8 * y}) - 4 * back * along),
            across, along, segment);
        if (segment.strength < 2 || (is_vertical ? x : y) % 2 == 1) continue;
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int offset =
              wide_offset_of(job, {1 + i / 2, 4 * x, 4 * y}) + (i % 2 - 2 * back) * along;
          filter_chroma(job, job.scratch.wide + offset, across, segment);
        }
      }
    }
  }
};

}  // namespace gstgpu::cudaenc::h265
