// The first kernel of a picture. It copies the input frame into macroblock order, makes the
// quarter-size picture, and measures each macroblock.
#pragma once

#include "../kernel/fixed_point.h"
#include "tasks.h"

namespace gstgpu::cudaenc {

// A unit is a macroblock.
struct ImportFrame {
  struct Shared {
    alignas(16) uint8_t pixels[kMbSamples];
  };

  // Returns eight bytes of a row of the Y or the CbCr plane, from byte `first` on. Beyond the
  // frame, the edge samples repeat.
  static GST_GPU_DEVICE Words<2> fetch(const InputFrame& input, int plane, int first, int row) {
    const int size = plane + 1;
    const int width = (input.width + plane) / size;
    const uint8_t* line =
        input.planes[plane] +
        std::ptrdiff_t{min(row, (input.height + plane) / size - 1)} * input.pitches[plane];
    if (first + 8 <= width * size && reinterpret_cast<uintptr_t>(line) % 8 == 0)
      return read<Words<2>>(line + first);
    uint64_t bytes = 0;
    GST_GPU_LOOP
    for (int i = 7; i >= 0; --i)
      bytes = bytes << 8 | line[min((first + i) >> plane, width - 1) * size + (i & plane)];
    return {{static_cast<uint32_t>(bytes), static_cast<uint32_t>(bytes >> 32)}};
  }

  static GST_GPU_DEVICE void load_nv12(const InputFrame& input, int x, int y, uint8_t* pixels) {
    for (const int lane : EachLane()) {
      const int first = 16 * x + 8 * (lane & 1);
      write(&pixels[8 * size_t(lane)], fetch(input, 0, first, 16 * y + lane / 2));
      if (lane >= 16) continue;
      const Words<2> pairs = fetch(input, 1, first, 8 * y + lane / 2);
      uint8_t* cb = pixels + (kLumaSamples + 16 * (lane / 2) + 4 * (lane & 1));
      write(cb, permute(pairs.at[0], pairs.at[1], 0x6420));
      write(cb + 8, permute(pairs.at[0], pairs.at[1], 0x7531));
    }
  }

  // Rounds the samples to 8 bits, and leaves the rest in `low_bits`. A lane takes three words.
  static GST_GPU_DEVICE void load_p010(const InputFrame& input, int x, int y, uint8_t* pixels,
                                       int8_t* low_bits) {
    for (const int lane : EachLane()) {
      GST_GPU_UNROLL
      for (int round = 0; round < 3; ++round) {
        const int plane = round / 2;
        const int offset = 4 * (kWarpSize * round + lane);
        const int row =
            min((16 * y >> plane) + offset / 16 % 16, ((input.height + plane) >> plane) - 1);
        const auto* line = reinterpret_cast<const uint16_t*>(
            input.planes[plane] + std::ptrdiff_t{row} * input.pitches[plane]);
        uint32_t high = 0;
        uint32_t low = 0;
        GST_GPU_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int column = min((16 * x >> plane) + offset % (16 >> plane) + i,
                                 ((input.width + plane) >> plane) - 1);
          const int sample = line[(column << plane) + (offset / 8 & plane)] >> 6;
          const int rounded = min((sample + 2) / 4, 255);
          high |= static_cast<uint32_t>(rounded) << 8 * i;
          low |= ((sample - 4 * rounded) & 0xFFU) << 8 * i;
        }
        write(pixels + offset, high);
        write(low_bits + offset, low);
      }
    }
  }

  // Returns the fine QP offset of spatial AQ. As in SSIM, an error shows less the more the samples
  // around it vary. Lanes have the sums of the luma blocks, in coding order.
  static GST_GPU_DEVICE int aq_offset_of(const Lanes<int>& sums, const Lanes<Block>& blocks) {
    const Lanes<int> quadrant_sums = group_sum<4>(sums);
    const Lanes<int> squares = group_sum<4>(per_lane([&](int lane) {
      int sum = 0;
      for (const uint32_t row : blocks[lane].rows) sum = ssd(row, 0, sum);
      return sum;
    }));
    // Below this variance, an area hardly gets more sensitive.
    constexpr int kFlatVariance = 85;
    const int visibility = warp_sum([&](int lane) {
      const int variance = (squares[lane] - quadrant_sums[lane] * quadrant_sums[lane] / 64) / 64;
      return (1 << 20) / (variance + kFlatVariance);
    });
    // The offset is zero at a variance of 171, and rises by 2.75 steps of QP for each doubling.
    constexpr int kNeutral = 17 * 256;
    return (kNeutral - log2_q8(visibility)) * 11 / 256;
  }

  static GST_GPU_DEVICE void run(const TaskJob<ImportTask>& job, int unit, Shared& shared) {
    const InputFrame& input = job.task.input;
    const Frame& frame = job.task.frame;
    const int x = unit % job.grid.mb_width;
    const int y = unit / job.grid.mb_width;
    uint8_t* pixels = shared.pixels;
    if (frame.low_bits) {
      load_p010(input, x, y, pixels, mb_samples_of(frame.low_bits, unit));
    } else {
      load_nv12(input, x, y, pixels);
    }
    warp_copy<kMbSamples>(mb_samples_of(frame.samples, unit), pixels);

    const Lanes<Block> blocks =
        per_lane([&](int lane) { return read_block(pixels, lane % kLumaBlocks); });
    const int gradient = warp_sum([&](int lane) {
      const uint32_t* rows = blocks[lane].rows;
      const uint32_t upper = lane < 16 ? rows[0] : rows[2];
      const uint32_t lower = lane < 16 ? rows[1] : rows[3];
      return sad(upper, lower, sad(upper, permute(upper, 0, 0x2301), 0));
    });
    const Lanes<int> sums = per_lane([&](int lane) { return sad(blocks[lane], Block{}); });
    for (const int lane : EachLane()) {
      if (lane >= kLumaBlocks) continue;
      uint32_t* word = frame.quarter + ((4 * y + block_y(lane)) * job.grid.mb_width + x);
      reinterpret_cast<uint8_t*>(word)[block_x(lane)] = (sums[lane] + 8) >> 4;
    }
    const int luma = group_sum<kWarpSize>(sums)[0] / 2;
    // The sum of Cb is in the low half, and that of Cr in the high half.
    const int chroma = warp_sum([&](int lane) {
      return sad(read<uint32_t>(pixels + (kLumaSamples + 4 * lane)), 0, 0) << 8 * (lane & 2);
    });
    const int aq_offset = job.task.spatial_aq ? aq_offset_of(sums, blocks) : 0;
    in_one_lane([&] {
      const int8_t roi_offset = input.roi_offsets ? input.roi_offsets[unit] : int8_t{0};
      frame.info[unit] = {.gradient = static_cast<uint16_t>(gradient),
                          .intra_cost = 0,
                          .means = {static_cast<uint16_t>(luma), static_cast<uint16_t>(4 * chroma),
                                    static_cast<uint16_t>(4 * (chroma >> 16))},
                          .roi_offset = roi_offset,
                          .aq_offset = static_cast<int8_t>(aq_offset)};
      frame.qp_offsets[unit] = {roi_offset, 0};
      if (unit == 0) *frame.sums = {};
    });
  }
};

}  // namespace gstgpu::cudaenc
