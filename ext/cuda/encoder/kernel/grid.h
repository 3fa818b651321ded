// The sizes that the host and all kernels agree on: of a warp, and of a picture in macroblocks.
#pragma once

namespace gstgpu::cudaenc {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpsPerBlock = 4;

// Source and unfiltered pictures are stored macroblock by macroblock. A macroblock has 24 rows of
// 16 samples: 16 rows of luma, then 8 rows with Cb on the left and Cr on the right.
inline constexpr int kMbSamples = 384;
inline constexpr int kLumaSamples = 256;
// 4x4 blocks are numbered in coding order (6.4.3): 16 of luma, then 4 of Cb and 4 of Cr.
inline constexpr int kLumaBlocks = 16;
inline constexpr int kBlocks = 24;

struct Grid {
  int mb_width;
  int mb_height;

  constexpr int macroblocks() const { return mb_width * mb_height; }
};

}  // namespace gstgpu::cudaenc
