// Motion compensation: predicts samples from reference pictures (8.4.2.2), and weights them
// (8.4.2.3).
#pragma once

#include "mv_prediction.h"

namespace gstgpu::cudaenc {

// Returns a 4x4 luma block of one picture. Without kSubpel, the mv is rounded down to full samples.
template <bool kSubpel>
GST_GPU_DEVICE Block luma_block_of(const uint8_t* picture, const PictureLayout& layout,
                                   const MbPos& pos, int block, Mv mv) {
  return block_at_position<kSubpel>(picture, layout.luma,
                                    64 * pos.x + 16 * block_x(block) + x_of(mv),
                                    64 * pos.y + 16 * block_y(block) + y_of(mv));
}

// Returns one row of a 4x4 chroma block of one picture, interpolated bilinearly at eighths of a
// sample (8.4.2.2.2). There is a row for each of a warp's lanes: block after block, Cb before Cr.
GST_GPU_DEVICE uint32_t chroma_row_of(const uint8_t* picture, const PictureLayout& layout,
                                      const MbPos& pos, int lane, Mv mv) {
  const int pitch = layout.luma.pitch;
  const int x = clamp_to_padding(8 * pos.x + (lane & 4) + (x_of(mv) >> 3), layout.luma.width / 2);
  const int y = clamp_to_padding(8 * pos.y + (lane & 8) / 2 + (lane & 3) + (y_of(mv) >> 3),
                                 layout.luma.height / 2);
  const int offset = layout.origin_of(1 + lane / 16) + y * pitch + x;
  const uint8_t* words = picture + (offset & ~3);
  const uint32_t upper[2] = {read<uint32_t>(words), read<uint32_t>(words + 4)};
  const uint32_t lower[2] = {read<uint32_t>(words + pitch), read<uint32_t>(words + pitch + 4)};
  const int right = x_of(mv) & 7;
  const int down = y_of(mv) & 7;
  const auto across = static_cast<uint32_t>(8 - right + (right << 8));
  uint32_t samples = 0;
  GST_GPU_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto pair = static_cast<uint32_t>(0x10 + 0x11 * (i + (offset & 3)));
    const int sum = dot(permute(upper[0], upper[1], pair), across * (8 - down),
                        dot(permute(lower[0], lower[1], pair), across * down, 32));
    samples |= static_cast<uint32_t>(sum >> 6) << 8 * i;
  }
  return samples;
}
GST_GPU_DEVICE int chroma_row_offset(int lane) {
  return offset_in_mb(kLumaBlocks + lane / 4) + 16 * (lane & 3);
}

GST_GPU_DEVICE const uint8_t* picture_of(const Job& job, int list, Mv mv) {
  return job.refs.samples[list == 0 ? ref_of(mv) : kMaxRefs];
}

// Predicts a 4x4 luma block from one list.
template <bool kSubpel>
GST_GPU_DEVICE Block predict_luma(const Job& job, const MbPos& pos, int block, int list, Mv mv) {
  const Block samples =
      luma_block_of<kSubpel>(picture_of(job, list, mv), job.seq.layout, pos, block, mv);
  if (!job.refs.has_fade || ref_of(mv) > 0) return samples;
  return weighted(samples, job.refs.fade.planes[0].scale, job.refs.fade.planes[0].offset);
}

GST_GPU_DEVICE uint32_t predict_chroma_row(const Job& job, const MbPos& pos, int lane, int list,
                                           Mv mv) {
  const uint32_t samples = chroma_row_of(picture_of(job, list, mv), job.seq.layout, pos, lane, mv);
  if (!job.refs.has_fade || ref_of(mv) > 0) return samples;
  const Weight weight = job.refs.fade.planes[1 + lane / 16];
  return weighted(samples, weight.scale, weight.offset);
}

// Returns the weight of list 1 in the mean of a pair's two predictions.
GST_GPU_DEVICE int bi_weight_of(const Job& job, MvPair pair) {
  return job.refs.bi_weights[ref_of(pair[0])];
}

// A quadrant that uses only one list takes the mean of that prediction and itself.
GST_GPU_DEVICE void predict_macroblock(const Job& job, const MbPos& pos, const MbMotion& motion,
                                       uint8_t* pixels) {
  const Lanes<MvPair> pairs = per_lane([&](int lane) { return motion.at[lane >> 2 & 3]; });
  const bool has_bi = ballot([&](int lane) { return lists_of(pairs[lane]) == 3; }) != 0;
  const auto list_for = [&](int lane, int wanted) {
    return is_mv(pairs[lane][wanted]) ? wanted : 1 - wanted;
  };
  // Each half of the warp predicts the luma from one list.
  Lanes<uint32_t> rows[4];
  Lanes<uint32_t> chroma{};
  for (const int lane : EachLane()) {
    const int list = list_for(lane, lane / 16);
    const Block luma = has_bi || lane < 16
                           ? predict_luma<true>(job, pos, lane % 16, list, pairs[lane][list])
                           : Block{};
    GST_GPU_UNROLL
    for (int row = 0; row < 4; ++row) rows[row][lane] = luma.rows[row];
    const auto chroma_from = [&](int wanted) {
      const int used = list_for(lane, wanted);
      return predict_chroma_row(job, pos, lane, used, pairs[lane][used]);
    };
    chroma[lane] = has_bi ? blended(chroma_from(0), chroma_from(1), bi_weight_of(job, pairs[lane]))
                          : chroma_from(0);
  }
  for (const int lane : EachLane()) {
    Block luma{{rows[0][lane], rows[1][lane], rows[2][lane], rows[3][lane]}};
    if (has_bi) {
      GST_GPU_UNROLL
      for (int row = 0; row < 4; ++row)
        luma.rows[row] =
            blended(luma.rows[row], rows[row].of(lane | 16), bi_weight_of(job, pairs[lane]));
    }
    write(pixels + chroma_row_offset(lane), chroma[lane]);
    if (lane < kLumaBlocks) write_block(pixels, lane, luma);
  }
}

}  // namespace gstgpu::cudaenc
