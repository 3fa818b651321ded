// The arguments of the converter's tiled kernels. docs/architecture.md describes the method.
//
// A block makes one tile of the output. It works along the input's axes, and rotates or flips the
// tile by the steps with which it writes to shared memory. A pass makes up to three components that
// lie on one grid. Each `shared_offset` counts bytes from the start of the block's shared memory.
#pragma once

#include <cstdint>

namespace gstgpu::convert {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 128;
// The shared memory that a block gets on every GPU without opting in to more.
inline constexpr int kMaxSharedBytes = 48 << 10;
// The bytes that a thread moves at once between a frame and shared memory.
inline constexpr int kChunk = 16;

// How samples are stored. A word holds a whole pixel.
enum class SampleType { Byte, Short, Word, Half, Float };

// The value that sample_of() gives for a code of 1, once its weight has been multiplied by kGain.
inline constexpr double kCodeUnit = 0x1p-23;

struct Range {
  int begin, end;
};

struct Plane {
  uint8_t* data;
  int stride;
  int row_bytes;
  int rows;
  // The alignment of every row in bytes: 16, 4 or 1.
  int alignment;
};

// Divides by multiplying. It is exact for a quotient below 2^7 and a dividend below 2^24 / `value`.
struct Divisor {
  int value;
  int reciprocal;
};
inline constexpr int kReciprocalBits = 24;

// Turns stored bits into a sample. An integer is shifted and masked, and a float is scaled.
struct Unpacker {
  int shift;
  uint32_t mask;
  float scale, bias;
};

struct TransferFunction {
  enum class Shape { Power, Pq, Hlg } shape;
  // These describe a power function. Below the signal `threshold`, light = signal / `slope`. Above
  // it, light = ((signal + `offset`) / (1 + `offset`)) ^ `gamma`.
  float threshold, slope, offset, gamma;
  bool operator==(const TransferFunction&) const = default;
};

// Converts the input's R'G'B' to the output's by way of linear light.
struct LinearLight {
  TransferFunction from, to;
  // There is no tone mapping if `peak` is zero. To HDR, the curve is the EETF of ITU-R BT.2390.
  // These three are PQ signal values.
  float knee, peak, target;
  // To SDR, this is the exponent of the curve in map_to_sdr(). Otherwise it is zero.
  float compression;
  // The matrix from the input's linear RGB to the output's.
  float primaries[3][3];
};

// An output component: where it goes in the tile, and how a value in [0, 1] is stored.
struct Target {
  int shared_offset, x_step, y_step;
  float scale, bias;
  // Multiplying by this shifts a code to its bits.
  uint32_t multiplier;
  // The amplitude of the dither, which is one code, or zero for alpha and floats.
  float dither;
  float border;
};

struct Pass {
  // The log2 of a tile's columns, and its rows, in samples of this pass.
  int log_columns, rows;
  // The samples along each axis that show the picture. The rest is border.
  Range picture[2];
  // The pass's entries in the job's `sources`.
  Range sources;
  // Each sum of weighted sources starts from its offset.
  float offsets[3];
  // If this is set, the sources sum to R'G'B', which goes through linear light. `matrix` then makes
  // the targets from the result.
  bool linearises;
  float matrix[3][4];
  int target_count;
  Target targets[3];
  // This is added to each output word. It cancels the bits that rounding leaves above the codes,
  // and sets opaque alpha.
  uint32_t fill;
};

// How a block's threads share the copy of a rectangle. Each has one column of chunks, and steps
// down it by `rows_at_once`.
struct CopyGrid {
  Divisor chunks;
  int rows_at_once;
  int rows;
};

// An output plane's part of the tile.
struct OutputArea {
  int shared_offset, pitch;
  int bytes;
  CopyGrid grid;
};

// The output's side of both tiled kernels.
struct TiledOutput {
  SampleType type;
  bool dithers;
  bool has_border;
  bool transposes;
  bool mirrors[2];
  int tiles[2];
  int pass_count, plane_count;
  Pass passes[4];
  Plane planes[4];
  OutputArea areas[4];
  LinearLight linear_light;
};

// Without scaling, the input's bytes are copied to rows of shared memory that are this far apart.
inline constexpr int kStagePitch = 288;
// One thread makes a column of this many rows. A tall column spreads the cost of the branches that
// choose what to do.
inline constexpr int kTallColumn = 16;
inline constexpr int kShortColumn = 8;

// How a source's rows become a pass's: as they are, or filtered to as many, twice as many or half
// as many.
enum class VerticalFilter { Keep, Shift, Upsample, Downsample };

// An input plane's part of the tile. Rows outside `rows` repeat the nearest.
struct InputArea {
  int plane;
  int shared_offset;
  int first_byte, bytes_per_tile;
  int first_row, rows_per_tile;
  CopyGrid grid;
  Range rows;
};

// A component of the input, as one pass needs it. Even and odd output samples have their own taps.
struct SameSizeSource {
  // `shared_offset` is that of column 0 in the first row of tile 0. `step` is in bytes.
  int shared_offset, bytes_per_tile, step;
  Unpacker unpacker;
  Range columns;
  // Output sample x has `taps` taps, from column first + x % 2 * odd_step + x / 2 * pair_step on.
  int first, odd_step, pair_step, taps;
  // For each tap, the weight in an even sample, and the difference from that in an odd one.
  float horizontal[3][2];
  VerticalFilter vertical_filter;
  // The vertical taps. Only upsampling uses the second set, for odd rows.
  float vertical[2][3];
  // The source's weight in each component that the pass sums.
  float weights[3];
};

// The argument of the tiled kernel that does not scale.
struct SameSizeJob {
  SampleType type;
  int area_count;
  Plane planes[4];
  InputArea areas[4];
  SameSizeSource sources[7];
  TiledOutput output;
};

// The rows of a column that one thread filters horizontally.
inline constexpr int kScaleRows = 4;
// The samples of a row that one thread filters vertically.
inline constexpr int kRun = 8;

// The filters of all samples of the picture along one axis. `firsts` and `weights` are indices into
// the job's tables. The weights are stored tap by tap, so that a warp reads them together.
struct Table {
  int firsts, weights;
  int length, taps;
};

// The rows of an input plane that a pass needs, after vertical filtering, as floats.
struct Strip {
  int plane;
  // One of the passes that use the strip.
  int pass;
  Table horizontal, vertical;
  // The distance from one pixel to the next, in samples.
  int step;
  Unpacker unpacker;
  int shared_offset, pitch;
  // The number of runs in a row of the strip.
  Divisor runs;
};

// A component of the input, which starts `offset` samples into the rows of a strip.
struct ScaleSource {
  int strip;
  int offset;
  float weights[3];
};

// The argument of the tiled kernel that scales.
struct ScaleJob {
  SampleType type;
  int strip_count;
  const uint32_t* tables;
  Plane planes[4];
  // If a pixel is a word, these unpack its four bit fields.
  Unpacker unpackers[4];
  Strip strips[7];
  ScaleSource sources[7];
  TiledOutput output;
};

}  // namespace gstgpu::convert
