// The temporal filter. An anchor's noise is expensive to code, and is wrong for all the pictures
// that inherit it. So the anchor's source is replaced by a mean of itself and the frames around it,
// wherever motion explains their difference.
#pragma once

#include "inter_prediction.h"

namespace gstgpu::cudaenc {

// Makes a reference picture of a source frame, so that motion can be searched in it. A unit is a
// macroblock.
struct LoadReference {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const MbPos pos = mb_pos_of(job, unit);
    const PictureLayout& layout = job.seq.layout;
    const uint8_t* samples = mb_samples_of(job.source, unit);
    for (const int lane : EachLane()) {
      const int right = 8 * (lane % 2);
      write(job.recon.samples + (layout.origin_of(0) + (16 * pos.y + lane / 2) * layout.luma.pitch +
                                 16 * pos.x + right),
            read<Words<2>>(samples + 8 * size_t(lane)));
      if (lane >= 16) continue;
      write(job.recon.samples + (layout.origin_of(1 + lane % 2) +
                                 (8 * pos.y + lane / 2) * layout.luma.pitch + 8 * pos.x),
            read<Words<2>>(samples + (kLumaSamples + 8 * lane)));
    }
  }
};

struct FilterTask {
  static constexpr int kMaxNeighbours = 8;

  struct Neighbour {
    const uint8_t* picture;
    const MbMotion* motion;
    // Its weight where it matches perfectly, in 64ths of the anchor's own.
    int weight;
  };

  Grid grid;
  PictureLayout layout;
  int units;
  Frame frame;
  // The anchor's fine QP before its offsets.
  int fine_qp;
  int count;
  Neighbour neighbours[kMaxNeighbours];
  uint8_t* filtered;

  constexpr const FilterTask& job(int /*number*/) const { return *this; }
};

// A unit is a macroblock. A lane takes two rows of a luma block and one of a chroma block, all in
// the same quadrant.
struct FilterSource {
  using Shared = NoShared;

  // The weighted sum of the differences from a word of the source, and the sum of the weights.
  struct Mean {
    int differences[4];
    int weights;

    GST_GPU_DEVICE void add(uint32_t own, uint32_t other, int weight) {
      GST_GPU_UNROLL
      for (int i = 0; i < 4; ++i) differences[i] += weight * (byte_of(other, i) - byte_of(own, i));
      weights += weight;
    }

    GST_GPU_DEVICE uint32_t applied_to(uint32_t own) const {
      uint32_t samples = 0;
      GST_GPU_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int total = 64 + weights;
        samples |=
            static_cast<uint32_t>((byte_of(own, i) * total + differences[i] + total / 2) / total)
            << 8 * i;
      }
      return samples;
    }
  };

  // Gives each lane the sum of `value(lane)` over the eight lanes of its quadrant.
  template <typename Value>
  static GST_GPU_DEVICE Lanes<int> quadrant_sum(Value value) {
    const Lanes<int> halves = group_sum<4>(per_lane(value));
    return per_lane([&](int lane) { return halves[lane] + halves.of(lane ^ 16); });
  }

  static GST_GPU_DEVICE void run(const FilterTask& task, int unit, Shared& /*shared*/) {
    const MbPos pos{
        unit % task.grid.mb_width, unit / task.grid.mb_width, unit, false, false, false};
    const uint8_t* source = mb_samples_of(task.frame.samples, unit);
    // The coarser the quantiser, the less of a difference would have been coded anyway.
    const int step = qstep_of_fine(task.fine_qp + task.frame.qp_offsets[unit].qp);
    // A block's weight reaches zero at this error, which is twice its mean squared difference. It
    // is 256 at a Qstep of 16, and grows with the power 1.5.
    const int limit =
        clip(static_cast<int>(exp2_q8((log2_q8(step) - 10 * 256) * 3 / 2 + 8 * 256)), 16, 1 << 12);
    const int inverse = (1 << 22) / limit;
    const auto weight_for = [&](int weight, int error) {
      const int trust = 256 - (min(error, limit) * inverse >> 14);
      return weight * trust * trust >> 16;
    };
    const auto offset_of = [](int lane, int word) {
      return word == 2 ? chroma_row_offset(lane)
                       : offset_in_mb(lane % 16) + 32 * (lane / 16) + 16 * word;
    };

    Lanes<Mean> means[3] = {};
    Lanes<uint32_t> own[3];
    GST_GPU_UNROLL
    for (int word = 0; word < 3; ++word)
      own[word] =
          per_lane([&](int lane) { return read<uint32_t>(source + offset_of(lane, word)); });
    // Noise that two frames have alike gives an error of at most twice the block's own variance.
    // Much more is a real change, such as the first trace of a picture that fades in from black.
    const Lanes<int> sums =
        quadrant_sum([&](int lane) { return sad(own[0][lane], 0, sad(own[1][lane], 0, 0)); });
    const Lanes<int> squares =
        quadrant_sum([&](int lane) { return ssd(own[0][lane], 0, ssd(own[1][lane], 0, 0)); });
    const Lanes<int> max_errors =
        per_lane([&](int lane) { return 4 * (squares[lane] - sums[lane] * sums[lane] / 64) + 16; });
    GST_GPU_LOOP
    for (int i = 0; i < task.count; ++i) {
      const FilterTask::Neighbour& neighbour = task.neighbours[i];
      Lanes<uint32_t> other[3];
      const Lanes<int> errors = quadrant_sum([&](int lane) {
        const Mv mv = neighbour.motion[unit].at[lane >> 2 & 3][0];
        const Block luma = luma_block_of<true>(neighbour.picture, task.layout, pos, lane % 16, mv);
        other[0][lane] = lane < 16 ? luma.rows[0] : luma.rows[2];
        other[1][lane] = lane < 16 ? luma.rows[1] : luma.rows[3];
        other[2][lane] = chroma_row_of(neighbour.picture, task.layout, pos, lane, mv);
        return ssd(own[0][lane], other[0][lane], ssd(own[1][lane], other[1][lane], 0));
      });
      // The search sees only luma, so the colours of a good match may still differ.
      const Lanes<int> chroma_errors =
          quadrant_sum([&](int lane) { return ssd(own[2][lane], other[2][lane], 0); });
      for (const int lane : EachLane()) {
        if (errors[lane] > max_errors[lane]) continue;
        const int block_error = errors[lane] >> 5;
        const int chroma_error = max(block_error, chroma_errors[lane] >> 3);
        GST_GPU_UNROLL
        for (int word = 0; word < 3; ++word)
          means[word][lane].add(
              own[word][lane], other[word][lane],
              weight_for(neighbour.weight, word == 2 ? chroma_error : block_error));
      }
    }
    for (const int lane : EachLane()) {
      GST_GPU_UNROLL
      for (int word = 0; word < 3; ++word)
        write(mb_samples_of(task.filtered, unit) + offset_of(lane, word),
              means[word][lane].applied_to(own[word][lane]));
    }
  }
};

}  // namespace gstgpu::cudaenc
