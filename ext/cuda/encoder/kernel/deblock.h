// The deblocking filter (8.7). The standard runs it macroblock by macroblock, but no change
// propagates far: the result past the middle of a macroblock does not depend on its first edges.
// Each warp therefore follows the standard's order in a private window with a halo, and stores only
// the samples that the window determines.
#pragma once

#include "cost.h"

namespace gstgpu::cudaenc {

struct Thresholds {
  uint8_t alpha[52];
  uint8_t beta[52];
  uint8_t tc0[3][52];
};

// Tables 8-16 and 8-17.
// clang-format off
GST_GPU_TABLE Thresholds kThresholds = {
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 4, 5, 6, 7, 8, 9, 10, 12, 13,
     15, 17, 20, 22, 25, 28, 32, 36, 40, 45, 50, 56, 63, 71, 80, 90, 101, 113, 127, 144, 162, 182,
     203, 226, 255, 255},
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4,
     6, 6, 7, 7, 8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15, 15, 16, 16, 17, 17, 18, 18},
    {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1,
      1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 6, 7, 8, 9, 10, 11, 13},
     {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1,
      1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8, 8, 10, 11, 12, 13, 15, 17},
     {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1,
      1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 6, 7, 8, 9, 10, 11, 13, 14, 16, 18, 20, 23, 25}}};
// clang-format on

// Filters one side of an edge with bS 4 (8.7.2.4). `near` is that side's sample at the edge, and
// `step` leads away from the edge.
GST_GPU_DEVICE void filter_strong(uint8_t* near, std::ptrdiff_t step, int other0, int other1,
                                  bool wide) {
  const int own0 = near[0];
  const int own1 = near[step];
  if (!wide) {
    near[0] = (2 * own1 + own0 + other1 + 2) >> 2;
    return;
  }
  const int own2 = near[2 * step];
  const int middle = own1 + own0 + other0;
  near[0] = (own2 + 2 * middle + other1 + 4) >> 3;
  near[step] = (own2 + middle + 2) >> 2;
  near[2 * step] = (2 * near[3 * step] + 3 * own2 + middle + 4) >> 3;
}

// Filters one line of samples across the edge before `q` (8.7.2.3).
GST_GPU_DEVICE void filter_line(uint8_t* q, std::ptrdiff_t step, int bs, int qp, bool chroma) {
  const int alpha = kThresholds.alpha[qp];
  const int beta = kThresholds.beta[qp];
  const int tc0 = kThresholds.tc0[min(bs, 3) - 1][qp];
  uint8_t* p = q - step;
  const int p0 = p[0];
  const int p1 = p[-step];
  const int p2 = p[-2 * step];
  const int q0 = q[0];
  const int q1 = q[step];
  const int q2 = q[2 * step];
  const int jump = magnitude(p0 - q0);
  if (jump >= alpha || max(magnitude(p1 - p0), magnitude(q1 - q0)) >= beta) return;
  const bool p_flat = !chroma && magnitude(p2 - p0) < beta;
  const bool q_flat = !chroma && magnitude(q2 - q0) < beta;
  if (bs == 4) {
    const bool small_gap = jump < (alpha >> 2) + 2;
    filter_strong(p, -step, q0, q1, p_flat && small_gap);
    filter_strong(q, step, p0, p1, q_flat && small_gap);
    return;
  }
  const int tc = tc0 + (chroma ? 1 : int{p_flat} + int{q_flat});
  const int delta = clip((4 * (q0 - p0) + p1 - q1 + 4) >> 3, -tc, tc);
  const int mean = (p0 + q0 + 1) >> 1;
  p[0] = clip_sample(p0 + delta);
  q[0] = clip_sample(q0 - delta);
  if (p_flat) p[-step] = p1 + clip((p2 + mean - 2 * p1) >> 1, -tc0, tc0);
  if (q_flat) q[step] = q1 + clip((q2 + mean - 2 * q1) >> 1, -tc0, tc0);
}

// A unit is the boundary between two columns of macroblocks, over kDeblockRows rows. It stores an
// area one macroblock wide that starts 4 samples left of the boundary and 4 above its first row.
// Half of the lanes filter luma, and a quarter each chroma plane.
struct Deblock {
  // The macroblock rows above the unit's own that it filters too.
  static constexpr int kHaloRows = 2;
  static constexpr int kRows = kHaloRows + kDeblockRows;
  // A row spans two macroblocks, and has four more bytes to avoid bank conflicts.
  static constexpr int kPitch = 36;

  struct Shared {
    // The luma rows come first, then rows with Cb on the left and Cr on the right.
    alignas(4) uint8_t window[24 * kRows][kPitch];
    DerivedInfo derived[kRows][2];
  };

  // `x` and `y` count from the window's corner.
  static GST_GPU_DEVICE uint8_t* sample_at(Shared& shared, int plane, int x, int y) {
    return plane == 0 ? &shared.window[y][x] : &shared.window[16 * kRows + y][16 * (plane - 1) + x];
  }

  // Filters one line of a macroblock across its edges from `first_edge` on. `side` is 0 for the
  // left macroblock and 1 for the right. `axis` is 0 for vertical edges and 1 for horizontal ones.
  static GST_GPU_DEVICE void filter(const Job& job, Shared& shared, int plane, int side, int row,
                                    int axis, int line, int first_edge) {
    const bool chroma = plane > 0;
    const int size = chroma ? 8 : 16;
    const DerivedInfo& derived = shared.derived[row][side];
    GST_GPU_LOOP
    for (int edge = first_edge; edge < 4; ++edge) {
      const int bs = derived.bs[axis][edge] >> 4 * (4 * line / size) & 15;
      if (bs == 0 || (chroma && edge % 2 == 1)) continue;
      const int other = edge > 0    ? derived.qp
                        : axis == 0 ? shared.derived[row][0].qp
                                    : shared.derived[row - 1][side].qp;
      const int qp = (chroma ? chroma_qp_of(job, derived.qp) + chroma_qp_of(job, other) + 1
                             : derived.qp + other + 1) >>
                     1;
      const int along = edge * size / 4;
      filter_line(sample_at(shared, plane, side * size + (axis == 0 ? along : line),
                            row * size + (axis == 0 ? line : along)),
                  axis == 0 ? 1 : kPitch, bs, qp, chroma);
    }
  }

  static GST_GPU_DEVICE void load(const Job& job, int boundary, int top, Shared& shared) {
    const auto index_of = [&](int side, int row) {
      const int x = boundary - 1 + side;
      return x >= 0 && x < job.seq.mb_width && top + row >= 0 && top + row < job.seq.mb_height
                 ? (top + row) * job.seq.mb_width + x
                 : -1;
    };
    for (const int lane : EachLane()) {
      if (lane < 2 * kRows) {
        const int index = index_of(lane % 2, lane / 2);
        shared.derived[lane / 2][lane % 2] = index >= 0 ? job.slot.derived[index] : DerivedInfo{};
      }
      if (lane >= 24) continue;
      GST_GPU_UNROLL
      for (int i = 0; i < 2 * kRows; ++i) {
        const int side = i % 2;
        const int index = max(index_of(side, i / 2), 0);
        const auto words =
            read<Words<4>>(mb_samples_of(job.scratch.unfiltered, index) + 16 * size_t(lane));
        const bool chroma = lane >= 16;
        uint8_t* first = chroma ? sample_at(shared, 1, 8 * side, 8 * (i / 2) + lane - 16)
                                : sample_at(shared, 0, 16 * side, 16 * (i / 2) + lane);
        GST_GPU_UNROLL
        for (int word = 0; word < 4; ++word)
          write(first + (4 * word + (chroma && word >= 2 ? 8 : 0)), words.at[word]);
      }
    }
  }

  template <int kSize>
  static GST_GPU_DEVICE void store(const Job& job, int boundary, int top, int plane,
                                   Shared& shared) {
    constexpr int kWords = kSize / 4;
    uint8_t* origin = job.recon.samples + job.seq.layout.origin_of(plane);
    const int height = kSize * job.seq.mb_height;
    const int end = top + kRows >= job.seq.mb_height ? height : kSize * (top + kRows) - 4;
    for (const int lane : EachLane()) {
      const int x = kSize * boundary - 4 + 4 * (lane % kWords);
      if (x < 0 || x >= kSize * job.seq.mb_width) continue;
      for (int y = max(kSize * (top + kHaloRows) - 4, 0) + lane / kWords; y < end;
           y += kWarpSize / kWords) {
        write(
            origin + (y * job.seq.layout.luma.pitch + x),
            read<uint32_t>(sample_at(shared, plane, x - kSize * (boundary - 1), y - kSize * top)));
      }
    }
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const int boundary = unit % (job.seq.mb_width + 1);
    const int top = unit / (job.seq.mb_width + 1) * kDeblockRows - kHaloRows;
    load(job, boundary, top, shared);
    // Each row has three phases. The first filters the left macroblock's last two vertical edges.
    // The second filters its horizontal edges, and those of the right macroblock in the row above.
    // The third filters the right macroblock's vertical edges.
    GST_GPU_LOOP
    for (int phase = 0; phase < 3 * kRows + 2; ++phase) {
      for (const int lane : EachLane()) {
        const int plane = lane < 16 ? 0 : lane / 8 - 1;
        const int size = plane == 0 ? 16 : 8;
        const bool horizontal = phase % 3 == 1;
        const int column = lane % size + size - 4;
        const int side = horizontal ? column / size : phase % 3 / 2;
        const int row = phase / 3 - (horizontal ? side : 0);
        if (row < 0 || row == kRows) continue;
        filter(job, shared, plane, side, row, horizontal ? 1 : 0,
               (horizontal ? column : lane) % size, (horizontal ? row : side) == 0 ? 2 : 0);
      }
    }
    store<16>(job, boundary, top, 0, shared);
    store<8>(job, boundary, top, 1, shared);
    store<8>(job, boundary, top, 2, shared);
  }
};

}  // namespace gstgpu::cudaenc
