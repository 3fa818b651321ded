// What the kernels are given, and what they leave for each other and for the host.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gstgpu::cudaenc {

inline constexpr int kWarp = 32;
inline constexpr int kWarpsInBlock = 4;

// A macroblock's samples: 16 rows of luma, then 8 rows with Cb on the left and Cr on the right.
inline constexpr int kTileSize = 384;
inline constexpr int kLumaSize = 256;
// Blocks of 4x4 are numbered as the standard codes them: 16 of luma, then 4 of Cb and 4 of Cr.
inline constexpr int kLumaBlocks = 16;
inline constexpr int kBlocks = 24;

// Around each plane of the reference. Blocks that lie further out are moved in.
inline constexpr int kMargin = 16;

// In quarter samples.
struct Vector {
  int32_t bits;
  bool operator==(const Vector&) const = default;
};

// A vector for each 8x8 quadrant. Equal ones make up the larger partitions.
struct alignas(16) Motion {
  Vector at[4];
};

// The first four are P mb_type values too.
enum Type : uint8_t { k16x16, k16x8, k8x16, k8x8, kSkip, kIntra4, kIntra8, kIntra16 };

// Ways to predict a macroblock: split, whole, and with two vectors that a skip would have had.
inline constexpr int kOptions = 4;
inline constexpr int kFirstSkipOption = 2;

// Costs are distortion plus rate, in sixteenths of a bit.
struct Choice {
  Motion options[kOptions];
  int coded_cost[kOptions];
  // Without a residual.
  int bare_cost[kOptions];
  // In the search's own unit.
  int search_cost;
  int intra_cost;
  Type intra_type;
  uint8_t luma_mode;
  uint8_t chroma_mode;
};

inline constexpr int kLumaDcBit = 24;
inline constexpr int kChromaDcBit = 25;
inline constexpr uint8_t kPredictedMode = 8;

struct alignas(16) Macroblock {
  // From their predictions, for each quadrant.
  Motion differences;
  uint8_t modes[kLumaBlocks];
  // rem_intra_pred_mode, or kPredictedMode.
  uint8_t mode_codes[kLumaBlocks];
  // Of levels, as CAVLC counts them.
  uint8_t counts[kBlocks];
  // A bit for each block that has levels, and for the three of DC levels.
  uint32_t coded;
  Type type;
  bool large_transform;
  uint8_t pattern;
  uint8_t qp;
  uint8_t luma_mode;
  uint8_t chroma_mode;
};

// In scan order, block after block. A DC block's levels stand first in the blocks that it spans.
struct alignas(16) Levels {
  int16_t at[kTileSize];
};

// What depends on the macroblocks before.
struct alignas(4) Link {
  // For vertical and horizontal edges, four bits for each stretch of four samples.
  uint16_t strengths[2][4];
  int skip_run;
  // As a decoder has it.
  uint8_t qp;
  int8_t qp_delta;
};

struct Frame {
  // Sums over the source: of its gradients, and at a quarter of its size of what is left by a flat
  // prediction and by the best one from the frame before.
  unsigned long long detail;
  unsigned long long contrast;
  unsigned long long change;
  unsigned long long estimated_bits;
  unsigned long long level_bins;
  int qp;
  // The sum of what macroblocks added to it, to fit the standard's limit.
  int qp_raises;
  // Where no QP is high enough: how much larger a coefficient has to be, in 256ths of a step.
  int dead_zone;
  bool intra;
  // False once rate control has accepted the macroblocks.
  bool needs_coding;
  bool stalled;
};

// Bits and sizes of zero are "no limit".
struct RateJob {
  // For P- and I-pictures: the QP, or with a target what is added to the one that meets it.
  int qp[2];
  int qp_min;
  int qp_max;
  // For each frame.
  int64_t target_bits;
  int64_t peak_bits;
  int64_t buffer_bits;
  int gop_size;
  int frames_a_second;
  // What the host adds to this frame.
  int header_bits;
  bool fills;
};

struct RateState {
  unsigned long long last_change;
  // For P- and I-pictures, as logarithms: the bits at QP 0 for each unit of complexity, and the
  // recent complexity.
  int model[2];
  int complexity[2];
  bool has_model[2];
  // Real bits for 256 estimated ones.
  int calibration[2];
  int base_qp;
  // Bits above the target so far, and bits that the decoder's buffer lacks.
  int64_t debt;
  int64_t deficit;
  // The rates that those two were run up at.
  int64_t target_bits;
  int64_t peak_bits;
};

// Room for each macroblock. The coder keeps every one within the standard's 3200 bits.
inline constexpr int kWordsForMacroblock = 128;
inline constexpr int kBinsForMacroblock = 6144;
// A picture may have these for each macroblock, and four more for every three bits (7.4.2.10).
inline constexpr int64_t kFreeBins = 96;

inline constexpr int kContexts = 320;
// Bins in the stream's order, and bins of one context, that a warp takes at a time.
inline constexpr int kChunkBins = 1024;
inline constexpr int kSegmentBins = 512;
inline constexpr int kChunksInGroup = 32;
inline constexpr int kStates = 128;
inline constexpr int kRanges = 256;

struct Slice {
  uint32_t bins;
  uint32_t segments;
  // Up to the stop bit.
  uint32_t bits;
};

struct ContextRun {
  uint32_t first_segment;
  uint32_t segments;
};

// The entropy coder's memory. Each slice has a fixed part of every array.
struct Entropy {
  Slice* slices;
  uint16_t* part_sizes;
  uint32_t* macroblock_sizes;
  // The stream as a sum of 32-bit digits that have yet to carry.
  unsigned long long* digits;

  uint16_t* bins;
  uint32_t* context_offsets;
  ContextRun* context_runs;
  uint8_t* sorted_bins;
  uint16_t* segment_lengths;
  uint8_t* state_maps;
  uint8_t* first_states;
  uint32_t* chunk_maps;
  uint32_t* group_maps;
};

struct Result {
  int qp;
  int filler_bytes;
  bool intra;
  bool stalled;
};

struct Measurement {
  uint32_t squared_error[3];
  int qp;
};

// In page-locked host memory.
struct Output {
  Result* result;
  Slice* slices;
  uint32_t* words;
  Measurement* measurements;
};

// NV12 on the device.
struct Input {
  const uint8_t* planes[2];
  int pitches[2];
  int width;
  int height;
  // In page-locked host memory. Mostly null.
  const int8_t* qp_offsets;
};

// Four luma planes (whole samples, half right, half down, both), then Cb and Cr, all at one pitch.
// Offsets are to the sample at the origin.
struct Reference {
  uint8_t* samples;
  int pitch;
  int luma;
  int luma_step;
  int chroma;
  int chroma_step;
};

struct Effort {
  // Rounds of the searches that move a vector by one step.
  int steps;
  bool partitions;
  bool both_transforms;
  // Intra 4x4 for macroblocks that could have a vector.
  bool small_intra;
  // In P-pictures: the size in macroblocks of a grid's cells, or zeros.
  int cell_width;
  int cell_height;
  // The bits that a vector has to cost before intra is tried.
  int least_worth_intra;
  // The same as small_intra, for those that must be intra.
  bool small_forced_intra = true;
};

// Rows of macroblocks that have to be intra. Those above must not predict from those below.
struct Refresh {
  int first_row;
  int end_row;
  // Where a wave starts, how many pictures it takes.
  int frames;
};

struct Job {
  int columns;
  int rows;
  int slices;
  // In quarter samples.
  int max_vertical;
  bool cabac;
  bool transform_8x8;
  Effort effort;

  bool first;
  bool key;
  RateJob rate;
  Refresh refresh;
  // Of this launch.
  int units;
  // Of the passes of one kernel, from 1.
  int pass;
  bool final_pass;
  // Those left, with this one. A rehearsal codes a key frame from the source's own samples, to
  // learn its size without waiting for neighbours.
  int rehearsals;
  const Motion* motion;
  Motion* next_motion;

  Input input;
  Frame* frame;
  uint8_t* source;
  int8_t* qp_offsets;
  uint32_t* details;
  uint32_t* quarter;
  const uint32_t* last_quarter;
  Vector* coarse;
  Macroblock* macroblocks;
  Levels* levels;
  Link* links;
  uint32_t* row_sizes;
  Output output;

  RateState* rate_state;
  const Motion* last_motion;
  Choice* choices;
  uint8_t* unfiltered;
  int* finished;
  uint8_t* marks;
  Reference reference;
  Entropy entropy;
};

// Macroblock rows that a warp filters, and sample rows that it interpolates.
inline constexpr int kDeblockRows = 4;
inline constexpr int kInterpolatedRows = 8;

// Where a slice's part of the CABAC arrays starts. The one after the last gives their sizes.
struct SliceStart {
  size_t macroblock;
  size_t slice;

  constexpr size_t word() const { return macroblock * kWordsForMacroblock; }
  constexpr size_t bin() const { return macroblock * kBinsForMacroblock; }
  constexpr size_t chunk() const { return bin() / kChunkBins; }
  constexpr size_t group() const { return chunk() / kChunksInGroup + slice; }
  constexpr size_t segment() const { return bin() / kSegmentBins + slice * kContexts; }
};

constexpr int first_row_of(const Job& job, int slice) {
  return slice * job.rows / job.slices;
}
constexpr SliceStart start_of(const Job& job, int slice) {
  return {static_cast<size_t>(first_row_of(job, slice)) * job.columns, static_cast<size_t>(slice)};
}

// Warps that it takes to span the reference.
constexpr int interpolated_columns(const Job& job) {
  return (16 * job.columns + 2 * kMargin + 4 * kWarp - 1) / (4 * kWarp);
}

constexpr int tallest_slice(const Job& job) {
  return (job.rows + job.slices - 1) / job.slices;
}
// Macroblocks on a line that falls by one row for two columns do not depend on each other. Such a
// wave runs through each slice.
constexpr int wave_length(const Job& job) {
  return tallest_slice(job) < (job.columns + 1) / 2 ? tallest_slice(job) : (job.columns + 1) / 2;
}
constexpr int waves_of(const Job& job) {
  return job.columns + 2 * tallest_slice(job) - 2;
}

}  // namespace gstgpu::cudaenc
