// Completes the reference picture with its half samples and margins, and measures its error.
#pragma once

#include "place.h"

namespace gstgpu::cudaenc {

// A unit is 128 samples by kInterpolatedRows of the luma planes with their margins, and a lane
// takes four columns. Those that lie within the size of a chroma plane extend that too.
struct Interpolate {
  using Scratch = NoScratch;

  // Four samples of a plane whose edges repeat.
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
    const Reference& reference = job.reference;
    uint8_t* origin = reference.samples + reference.luma;
    const int width = 16 * job.columns;
    const int height = 16 * job.rows;
    uint32_t whole[kInterpolatedRows + 5];
    int across[kInterpolatedRows + 5][4];
    GST_GPU_UNROLL
    for (int row = 0; row < kInterpolatedRows + 5; ++row) {
      const int y = top + row - 2;
      const uint32_t words[4] = {word_at(origin, reference.pitch, width, height, x - 4, y),
                                 word_at(origin, reference.pitch, width, height, x, y),
                                 word_at(origin, reference.pitch, width, height, x + 4, y), 0};
      whole[row] = words[1];
      GST_GPU_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int word = (i + 2) / 4;
        across[row][i] =
            dot(shifted(words[word], words[word + 1], (i + 2) % 4), pack(1, -5, 20, 20),
                dot(shifted(words[word + 1], words[word + 2], (i + 2) % 4), pack(-5, 1, 0, 0), 0));
      }
    }
    GST_GPU_UNROLL
    for (int row = 0; row < kInterpolatedRows; ++row) {
      uint32_t halves[3] = {};
      GST_GPU_UNROLL
      for (int i = 0; i < 4; ++i) {
        const auto sample = [&](int down) { return byte_of(whole[row + down], i); };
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
      const int offset = y * reference.pitch + x;
      if (x < 0 || x >= width || y < 0 || y >= height) write(origin + offset, whole[row + 2]);
      GST_GPU_UNROLL
      for (int plane = 0; plane < 3; ++plane)
        write(origin + (offset + (plane + 1) * reference.luma_step), halves[plane]);
    }
  }

  static GST_GPU_DEVICE void extend_chroma(const Job& job, int x, int top) {
    const Reference& reference = job.reference;
    const int width = 8 * job.columns;
    const int height = 8 * job.rows;
    if (x >= width + kMargin || top >= height + kMargin) return;
    if (x >= 0 && x < width && top >= 0 && top < height) return;
    GST_GPU_LOOP
    for (int plane = 0; plane < 2; ++plane) {
      uint8_t* origin = reference.samples + (reference.chroma + plane * reference.chroma_step);
      GST_GPU_UNROLL
      for (int y = top; y < top + kInterpolatedRows; ++y)
        write(origin + (y * reference.pitch + x),
              word_at(origin, reference.pitch, width, height, x, y));
    }
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Scratch& /*scratch*/) {
    for (const int lane : EachLane()) {
      const int x = 4 * (unit % interpolated_columns(job) * kWarp + lane) - kMargin;
      const int top = unit / interpolated_columns(job) * kInterpolatedRows - kMargin;
      if (x >= 16 * job.columns + kMargin) continue;
      interpolate(job, x, top);
      extend_chroma(job, x, top);
    }
  }
};

// For the statistics. A unit is a macroblock, of which only the samples that are shown count.
struct Measure {
  using Scratch = NoScratch;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Scratch& /*scratch*/) {
    const Place place = place_of(job, unit);
    const Reference& reference = job.reference;
    Measurement measurement{{}, job.links[unit].qp};
    GST_GPU_UNROLL
    for (int plane = 0; plane < 3; ++plane) {
      const int size = plane == 0 ? 16 : 8;
      const int origin =
          plane == 0 ? reference.luma : reference.chroma + (plane - 1) * reference.chroma_step;
      const uint8_t* source =
          tile_of(job.source, unit) + (plane == 0 ? 0 : kLumaSize + 8 * (plane - 1));
      measurement.squared_error[plane] = warp_sum([&](int lane) {
        int sum = 0;
        for (int i = lane; i < size * size; i += kWarp) {
          const int x = size * place.x + i % size;
          const int y = size * place.y + i / size;
          if (x >= (job.input.width + 1) / 2 * size / 8 ||
              y >= (job.input.height + 1) / 2 * size / 8)
            continue;
          const int error = reference.samples[origin + y * reference.pitch + x] -
                            source[i / size * 16 + i % size];
          sum += error * error;
        }
        return sum;
      });
    }
    in_one_lane([&] { job.output.measurements[unit] = measurement; });
  }
};

}  // namespace gstgpu::cudaenc
