// What the direct kernels are told. A thread makes a patch of the output in its registers, so they
// take only frames of whole patches with aligned rows. They are the faster ones.
#pragma once

#include "gst/gpu/convert/kernel/job.h"

namespace gstgpu::convert {

inline constexpr int kPatch = 4;
// A filtering thread has more to load, so its patch is lower.
inline constexpr int kFilterRows = 2;

enum class Packing {
  Planar,
  SemiPlanar,
  // Two pixels share their chroma, as in YUY2.
  Pairs,
  Triples,
  Quads,
  // Fields of a word.
  Bits,
};

// A channel is a component, in the order in which the kernel meets them.
struct Channel {
  uint8_t* data;
  int stride;
};

struct Side {
  Packing packing;
  Kind kind;
  // Across and down.
  bool halves_chroma[2];
  bool has_chroma;
  bool has_alpha;
  // Brings the bytes of a pair or a quad to the order of the channels, or back.
  uint32_t swizzle[2];
  Channel channels[4];
};

struct Reader : Side {
  Field fields[4];
};

struct Writer : Side {
  // In patches.
  int columns, rows;
  // A warp is one row of patches, unless the input's rows run the other way.
  int log_warp_columns;
  bool transposes;
  bool dithers;
  Target targets[4];
  // Added to each word of bits.
  uint32_t fill;
  // From the input's channels, and an offset.
  float matrix[3][4];
  float alpha_scale, alpha_offset;
};

struct PatchJob {
  Reader input;
  Writer output;
  // The output's rows run backwards. Its columns do so by a negative stride.
  bool mirrors;
  // Of the input, in pixels.
  int size[2];
  // Where its chroma lies, in luma samples from the first one that it covers.
  float sites[2];
  // The weights of the pixels -1, 0 and 1 of an output row in a chroma sample.
  float chroma_taps[3];
};

inline constexpr int kFractionBits = 40;

// Where the output's samples along an axis lie in the input.
struct Track {
  // In fixed point.
  int64_t first, step;
  // Zero for the nearest sample.
  float fraction_unit;
  Range samples;
};

// For the input's luma and chroma.
struct BilinearPass {
  Track tracks[2][2];
  bool reads[2];
  Range picture[2];
};

struct BilinearJob {
  Reader input;
  Writer output;
  // From sample to sample along the output's axes, in bytes. For luma, chroma and alpha.
  int steps[3][2];
  bool has_border;
  // For the output's luma and chroma.
  BilinearPass passes[2];
};

}  // namespace gstgpu::convert
