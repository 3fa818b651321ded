// What the converter's tiled kernels are told. docs/architecture.md describes the method.
//
// A block makes one tile of the output. Its axes are the input's: turning and mirroring are in the
// steps with which it writes. A pass makes up to three components that lie on one grid.
#pragma once

#include <cstdint>

namespace gstgpu::convert {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 128;
// What a block gets on every GPU without asking.
inline constexpr int kMostSharedBytes = 48 << 10;
// The bytes that a thread moves at once between a frame and shared memory.
inline constexpr int kChunk = 16;

// How samples are stored. A word holds a whole pixel.
enum class Kind { Byte, Short, Word, Half, Float };

// What an integer sample of 1 reads as.
inline constexpr double kCodeUnit = 0x1p-23;

struct Range {
  int begin, end;
};

struct Plane {
  uint8_t* data;
  int stride;
  int row_bytes;
  int rows;
  // Of every row: 16, 4 or 1.
  int alignment;
};

// Division by multiplication, for a quotient below 2^7 and a dividend below 2^24 / `value`.
struct Divisor {
  int value;
  int reciprocal;
};
inline constexpr int kReciprocalBits = 24;

// From stored bits to a sample: an integer is shifted and masked, and a float is scaled.
struct Field {
  int shift;
  uint32_t mask;
  float scale, bias;
};

struct Curve {
  enum class Shape { Power, Pq, Hlg } shape;
  // Of a power curve: below `toe`, light = signal / `slope`, and else
  // ((signal + `lift`) / (1 + `lift`)) ^ `gamma`.
  float toe, slope, lift, gamma;
  bool operator==(const Curve&) const = default;
};

// From the input's R'G'B' to the output's, through linear light.
struct Light {
  Curve from, to;
  // The EETF of ITU-R BT.2390, in PQ signal values. There is none if `peak` is zero.
  float knee, peak, target;
  float primaries[3][3];
};

// Where a component goes in the tile, and how a value in [0, 1] is stored.
struct Target {
  int at, x_step, y_step;
  float scale, bias;
  // Moves a code to its bits.
  uint32_t multiplier;
  float dither;
  float border;
};

struct Pass {
  int log_columns, rows;  // of a tile
  // The rest is border.
  Range picture[2];
  Range sources;
  float offsets[3];
  // Then the sources make R'G'B', and `matrix` makes the targets from what the light gives.
  bool lit;
  float matrix[3][4];
  int target_count;
  Target targets[3];
  // Added to each word.
  uint32_t fill;
};

// How a block moves a rectangle: each thread has one column of chunks.
struct Sweep {
  Divisor chunks;
  int rows_at_once;
  int rows;
};

// An output plane's part of the tile.
struct OutputArea {
  int at, pitch;
  int bytes;
  Sweep sweep;
};

struct Output {
  Kind kind;
  bool dithers;
  bool has_border;
  bool transposes;
  bool mirrors[2];
  int tiles[2];
  int pass_count, plane_count;
  Pass passes[4];
  Plane planes[4];
  OutputArea areas[4];
  Light light;
};

// Without scaling, the input's bytes are copied to rows of shared memory that are this far apart.
inline constexpr int kStagePitch = 288;
// The rows of a column that one thread makes. Many spread the cost of choosing what to do.
inline constexpr int kTallColumn = 16;
inline constexpr int kShortColumn = 8;

// How a source's rows become a pass's: as they are, or filtered to as many, twice or half as many.
enum class Rows { Keep, Shift, Double, Halve };

// An input plane's part of the tile. Rows outside `rows` repeat the nearest.
struct InputArea {
  int plane;
  int at;
  int first_byte, bytes_per_tile;
  int first_row, rows_per_tile;
  Sweep sweep;
  Range rows;
};

// A component of the input, as one pass needs it. Even and odd samples have their own taps.
struct ConvertSource {
  // In shared memory, of column 0 and the first row of tile 0.
  int at, bytes_per_tile, step;
  Field field;
  Range columns;
  int first, odd_step, pair_step, taps;
  // For each tap, an even sample's weight and what an odd one has more.
  float across[3][2];
  Rows rows;
  float down[2][3];
  // In each component of the result.
  float weights[3];
};

struct ConvertJob {
  Kind kind;
  int area_count;
  Plane planes[4];
  InputArea areas[4];
  ConvertSource sources[7];
  Output output;
};

inline constexpr int kScaleRows = 4;
// The samples of a row that one thread filters vertically.
inline constexpr int kRun = 8;

// A filter for each sample of the picture along one axis. `firsts` and `weights` are places in the
// job's tables, and the weights are stored tap by tap.
struct Table {
  int firsts, weights;
  int length, taps;
};

// The rows of an input plane that a pass needs, after vertical filtering, as floats.
struct Strip {
  int plane;
  // One of those that use it.
  int pass;
  Table across, down;
  // In samples, from pixel to pixel.
  int step;
  Field field;
  int at, pitch;
  Divisor runs;
};

struct ScaleSource {
  int strip;
  int offset;
  float weights[3];
};

struct ScaleJob {
  Kind kind;
  int strip_count;
  const uint32_t* tables;
  Plane planes[4];
  // Of a word, by component.
  Field fields[4];
  Strip strips[7];
  ScaleSource sources[7];
  Output output;
};

}  // namespace gstgpu::convert
