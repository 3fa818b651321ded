// A source frame on the GPU, and what the look-ahead finds out about it. Nothing in this folder is
// particular to H.264. A macroblock is simply a block of 16x16 samples here.
#pragma once

#include "../kernel/mv.h"
#include "../kernel/subpel.h"

namespace gstgpu::cudaenc {

// An NV12 or P010 frame in device memory.
struct InputFrame {
  const uint8_t* planes[2];
  int pitches[2];
  int width;
  int height;
  // A QP offset for each macroblock, in page-locked host memory. Null if there are none.
  const int8_t* roi_offsets;
};

struct alignas(4) MbInfo {
  // The sum of the luma gradients, which measures detail.
  uint16_t gradient;
  // The SATD of the best intra prediction in the half-size picture.
  uint16_t intra_cost;
  // The means of Y, Cb and Cr, in 256ths.
  uint16_t means[3];
  // The QP offset of a region of interest, and the fine QP offset of spatial AQ.
  int8_t roi_offset;
  int8_t aq_offset;
};

// How a macroblock's quality differs from its picture's.
struct alignas(2) QpOffset {
  int8_t qp;
  // Decisions weigh bits as they would at a fine QP that is this much higher still. Unlike a change
  // of QP, that costs no bits to signal.
  int8_t price;
};

// The result of a search in the quarter-size or the half-size picture.
struct alignas(8) Match {
  // It is in quarter samples of the full-size picture. After a backward search, its reference index
  // has a bit for each direction that predicts best, with the forward one first.
  Mv mv;
  // The SATD cost with a fade's weights and without. After a backward search, both are the cost of
  // the best directions.
  uint16_t weighted_cost;
  uint16_t plain_cost;

  constexpr int cost() const { return weighted_cost < plain_cost ? weighted_cost : plain_cost; }
};

// Sums over the quarter-size picture, for an encoder that has no look-ahead.
struct FrameSums {
  unsigned long long gradient;
  // The SAD against the means of the blocks, and against the best prediction from the frame before.
  unsigned long long intra_sad;
  unsigned long long inter_sad;
};

// Arrays have an entry for each macroblock unless they say otherwise.
struct Frame {
  // The input, with kMbSamples for each macroblock. All analysis has 8 bits, so a sample of 10 bits
  // is four times the first of these plus the second, which is null otherwise.
  uint8_t* samples;
  int8_t* low_bits;
  MbInfo* info;
  QpOffset* qp_offsets;
  // The luma at a quarter of its width and height, in raster order. A word holds the four samples
  // that span a macroblock.
  uint32_t* quarter;
  // The motion from the frame before, as the quarter-size pictures show it.
  Match* coarse;
  FrameSums* sums;
};

// Returns a macroblock's samples in a picture that is stored macroblock by macroblock.
template <typename Sample>
GST_GPU_DEVICE Sample* mb_samples_of(Sample* picture, int index) {
  return picture + std::ptrdiff_t{index} * kMbSamples;
}

// The weights of Y, Cb and Cr that turn a reference picture into the picture that it predicts.
struct Fade {
  Weight planes[3];
};

// The importance of a macroblock is the number of macroblocks that show its errors, in 256ths.
inline constexpr uint32_t kUnitImportance = 256;

// What later pictures inherit from a macroblock.
struct Inheritance {
  // The importance that B-pictures pass on, and that which the next anchor does.
  uint32_t from_b;
  uint32_t from_anchor;
  // The sum of those and the macroblock's own.
  uint32_t importance;
};

}  // namespace gstgpu::cudaenc
