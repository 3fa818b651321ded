// Completes the reference picture: computes the three half-sample planes (8.4.2.2.1), and pads all
// planes.
#pragma once

#include "mb_pos.h"

namespace gstgpu::cudaenc {

// A unit is 128 by kHpelRows samples of the padded luma planes, of which a lane takes four columns.
// Units whose coordinates also lie in the chroma planes' padding fill that too, if the
// picture has such planes.
struct FilterHpel {
  using Shared = NoShared;

  // Returns four samples of a plane. Beyond the plane, the edge samples repeat.
  static GST_GPU_DEVICE uint32_t word_at(const uint8_t* origin, int pitch, int width, int height,
                                         int x, int y) {
    const auto word =
        read<uint32_t>(origin + (clip(y, 0, height - 1) * pitch + clip(x, 0, width - 4)));
    return permute(word, 0, x < 0 ? 0x0000 : x >= width ? 0x3333 : 0x3210);
  }

  static GST_GPU_DEVICE int six_taps(int a, int b, int c, int d, int e, int f) {
    return a + f - 5 * (b + e) + 20 * (c + d);
  }

  static GST_GPU_DEVICE void interpolate(const Job& job, int x, int top) {
    const PlaneLayout& ref = job.seq.layout.luma;
    uint8_t* origin = job.recon.samples + ref.origin;
    const int width = 16 * job.seq.mb_width;
    const int height = 16 * job.seq.mb_height;
    uint32_t full[kHpelRows + 5];
    int across[kHpelRows + 5][4];
    GST_GPU_UNROLL
    for (int row = 0; row < kHpelRows + 5; ++row) {
      const int y = top + row - 2;
      const uint32_t words[4] = {word_at(origin, ref.pitch, width, height, x - 4, y),
                                 word_at(origin, ref.pitch, width, height, x, y),
                                 word_at(origin, ref.pitch, width, height, x + 4, y), 0};
      full[row] = words[1];
      GST_GPU_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int word = (i + 2) / 4;
        across[row][i] =
            dot(shifted(words[word], words[word + 1], (i + 2) % 4), pack(1, -5, 20, 20),
                dot(shifted(words[word + 1], words[word + 2], (i + 2) % 4), pack(-5, 1, 0, 0), 0));
      }
    }
    GST_GPU_UNROLL
    for (int row = 0; row < kHpelRows; ++row) {
      uint32_t halves[3] = {};
      GST_GPU_UNROLL
      for (int i = 0; i < 4; ++i) {
        const auto sample = [&](int down) { return byte_of(full[row + down], i); };
        const auto half = [&](int down) { return across[row + down][i]; };
        const int values[3] = {
            (half(2) + 16) >> 5,
            (six_taps(sample(0), sample(1), sample(2), sample(3), sample(4), sample(5)) + 16) >> 5,
            (six_taps(half(0), half(1), half(2), half(3), half(4), half(5)) + 512) >> 10};
        GST_GPU_UNROLL
        for (int plane = 0; plane < 3; ++plane)
          halves[plane] |= static_cast<uint32_t>(clip_sample(values[plane])) << 8 * i;
      }
      const int y = top + row;
      const int offset = y * ref.pitch + x;
      if (x < 0 || x >= width || y < 0 || y >= height) write(origin + offset, full[row + 2]);
      GST_GPU_UNROLL
      for (int plane = 0; plane < 3; ++plane)
        write(origin + (offset + (plane + 1) * ref.plane_size), halves[plane]);
    }
  }

  static GST_GPU_DEVICE void pad_chroma(const Job& job, int x, int top) {
    const PlaneLayout& ref = job.seq.layout.luma;
    const int width = 8 * job.seq.mb_width;
    const int height = 8 * job.seq.mb_height;
    if (x >= width + kPadding || top >= height + kPadding) return;
    if (x >= 0 && x < width && top >= 0 && top < height) return;
    GST_GPU_LOOP
    for (int plane = 0; plane < 2; ++plane) {
      uint8_t* origin = job.recon.samples + job.seq.layout.origin_of(plane + 1);
      GST_GPU_UNROLL
      for (int y = top; y < top + kHpelRows; ++y)
        write(origin + (y * ref.pitch + x), word_at(origin, ref.pitch, width, height, x, y));
    }
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    for (const int lane : EachLane()) {
      const int x = 4 * (unit % hpel_columns(job) * kWarpSize + lane) - kPadding;
      const int top = unit / hpel_columns(job) * kHpelRows - kPadding;
      if (x >= 16 * job.seq.mb_width + kPadding) continue;
      interpolate(job, x, top);
      if (!job.recon.wide) pad_chroma(job, x, top);
    }
  }
};

}  // namespace gstgpu::cudaenc
