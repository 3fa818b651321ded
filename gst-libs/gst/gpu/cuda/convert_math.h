// The converter's arithmetic. The kernels and the tests without a GPU run these same functions.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define GST_GPU_HOST_DEVICE __host__ __device__ __forceinline__
#define GST_GPU_UNROLL _Pragma("unroll")
#else
#define GST_GPU_HOST_DEVICE inline
#define GST_GPU_UNROLL
#endif

namespace gstgpu::cuda {

struct Plane {
  uint8_t* data;
  int stride;

  GST_GPU_HOST_DEVICE uint8_t* row(int y) const { return data + ptrdiff_t{y} * stride; }
};

// One row of an affine transform.
struct Weights {
  float first, second, third, offset;

  GST_GPU_HOST_DEVICE float operator()(float a, float b, float c) const {
    return fmaf(first, a, fmaf(second, b, fmaf(third, c, offset)));
  }
};

// Between a 4:2:0 picture (or field) and one with four bytes a pixel.
struct ColourJob {
  Plane luma, cb, cr;  // `cb` holds both when they are interleaved
  Plane rgb;
  int width, height, chroma_height;
  // Every plane's rows start where a whole tile row can be moved in one access.
  bool aligned;
  // From the input's code values to each output component in [0, 1]. RGB is in byte order.
  Weights matrix[3];
  // Where a chroma sample lies, in luma samples from the first one that it covers.
  float site_x, site_y;
};

// One component of a frame, for conversions that only move and rescale samples.
struct Component {
  Plane plane;
  int step;   // bytes from sample to sample
  int bytes;  // of a sample: 1 or 2
  int shift;
  int max_code;
};

struct RepackJob {
  struct Move {
    Component from, to;
    int width, height;
    float scale, offset;
  } moves[4];
};

enum class Yuv { Nv12, P010, I420 };

template <Yuv kLayout>
struct YuvTraits {
  using Sample = uint8_t;
  static constexpr int kShift = 0;
  static constexpr float kMaxCode = 255;
};
template <>
struct YuvTraits<Yuv::P010> {
  using Sample = uint16_t;
  static constexpr int kShift = 6;
  static constexpr float kMaxCode = 1023;
};

// What one thread converts.
inline constexpr int kTileWidth = 4;
inline constexpr int kToRgbTileHeight = 4;
inline constexpr int kToYuvTileHeight = 2;

template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Run {
  T at[kCount];
};

namespace math {

GST_GPU_HOST_DEVICE int clamp_index(int index, int count) {
  const int low = index < 0 ? 0 : index;
  return low < count ? low : count - 1;
}

// Rounds a value in [0, 1] to a code in the low bits of the result, whose high bits are not zero.
// Adding 2^23 rounds, at several times the rate of the GPU's conversion instruction.
GST_GPU_HOST_DEVICE uint32_t to_code(float value, float max_code) {
  constexpr float kRounder = 8388608.0F;
#ifdef __CUDA_ARCH__
  return __float_as_uint(fmaf(__saturatef(value), max_code, kRounder));
#else
  return std::bit_cast<uint32_t>(fmaf(fminf(fmaxf(value, 0), 1), max_code, kRounder));
#endif
}

// Of the low bytes of three codes.
GST_GPU_HOST_DEVICE uint32_t opaque_pixel(uint32_t first, uint32_t second, uint32_t third) {
#ifdef __CUDA_ARCH__
  return __byte_perm(__byte_perm(first, second, 0x0040), third | 0xFF00, 0x5410);
#else
  return (first & 0xFF) | (second & 0xFF) << 8 | (third & 0xFF) << 16 | 0xFF000000;
#endif
}

GST_GPU_HOST_DEVICE float mix(float from, float to, float weight) {
  return fmaf(to - from, weight, from);
}

// `kCount` values of a row of `count`, from `index` on. Unless `kWhole`, the row may end before
// them and may start at any address.
template <bool kWhole, typename T, int kCount>
GST_GPU_HOST_DEVICE Run<T, kCount> load(const uint8_t* row, int index, int count) {
  if constexpr (kWhole) {
    return *reinterpret_cast<const Run<T, kCount>*>(row + index * sizeof(T));
  } else {
    Run<T, kCount> run{};
    GST_GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const uint8_t* bytes = row + clamp_index(index + i, count) * sizeof(T);
      GST_GPU_UNROLL
      for (unsigned b = 0; b < sizeof(T); ++b) run.at[i] |= static_cast<T>(T{bytes[b]} << 8 * b);
    }
    return run;
  }
}

template <bool kWhole, typename T, int kCount>
GST_GPU_HOST_DEVICE void store(uint8_t* row, int index, int count, const Run<T, kCount>& run) {
  if constexpr (kWhole) {
    *reinterpret_cast<Run<T, kCount>*>(row + index * sizeof(T)) = run;
  } else {
    GST_GPU_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (index + i >= count) break;
      uint8_t* bytes = row + (index + i) * sizeof(T);
      GST_GPU_UNROLL
      for (unsigned b = 0; b < sizeof(T); ++b) bytes[b] = static_cast<uint8_t>(run.at[i] >> 8 * b);
    }
  }
}

struct Chroma {
  float cb, cr;
};

GST_GPU_HOST_DEVICE Chroma mix(Chroma from, Chroma to, float weight) {
  return {mix(from.cb, to.cb, weight), mix(from.cr, to.cr, weight)};
}

template <Yuv kLayout, bool kWhole>
GST_GPU_HOST_DEVICE Chroma load_chroma(const ColourJob& job, int x, int y) {
  using Traits = YuvTraits<kLayout>;
  if constexpr (kLayout == Yuv::I420) {
    return {static_cast<float>(job.cb.row(y)[x]), static_cast<float>(job.cr.row(y)[x])};
  } else {
    const auto pair = load<kWhole, typename Traits::Sample, 2>(job.cb.row(y), 2 * x, 2 * x + 2);
    return {static_cast<float>(pair.at[0] >> Traits::kShift),
            static_cast<float>(pair.at[1] >> Traits::kShift)};
  }
}

// Chroma row `y`, interpolated to the four luma columns from `x` on.
template <Yuv kLayout, bool kWhole>
GST_GPU_HOST_DEVICE void chroma_at_columns(const ColourJob& job, int x, int y, Chroma* out) {
  const int columns = (job.width + 1) / 2;
  const int row = clamp_index(y, job.chroma_height);
  Chroma samples[4];
  GST_GPU_UNROLL
  for (int i = 0; i < 4; ++i) {
    const bool inside = kWhole && (i == 1 || i == 2);
    const int column = x / 2 - 1 + i;
    samples[i] =
        load_chroma<kLayout, kWhole>(job, inside ? column : clamp_index(column, columns), row);
  }
  GST_GPU_UNROLL
  for (size_t i = 0; i < 2; ++i) {
    out[2 * i] = mix(samples[i + 1], samples[i], job.site_x / 2);
    out[2 * i + 1] = mix(samples[i + 1], samples[i + 2], (1 - job.site_x) / 2);
  }
}

// Chroma is interpolated linearly between its sites, and repeated past the edges.
template <Yuv kLayout, bool kWhole>
GST_GPU_HOST_DEVICE void yuv_to_rgb(const ColourJob& job, int x, int y) {
  using Traits = YuvTraits<kLayout>;
  // All loads come first, so that they are in flight together.
  Run<typename Traits::Sample, kTileWidth> luma[kToRgbTileHeight];
  GST_GPU_UNROLL
  for (int r = 0; r < kToRgbTileHeight; ++r) {
    const uint8_t* row = job.luma.row(kWhole ? y + r : clamp_index(y + r, job.height));
    luma[r] = load<kWhole, typename Traits::Sample, kTileWidth>(row, x, job.width);
  }
  Chroma chroma[kToRgbTileHeight / 2 + 2][kTileWidth];
  GST_GPU_UNROLL
  for (int r = 0; r < kToRgbTileHeight / 2 + 2; ++r) {
    chroma_at_columns<kLayout, kWhole>(job, x, y / 2 - 1 + r, chroma[r]);
  }

  GST_GPU_UNROLL
  for (int r = 0; r < kToRgbTileHeight; ++r) {
    if (!kWhole && y + r >= job.height) break;
    const int own = r / 2 + 1;
    const int neighbour = r % 2 == 0 ? own - 1 : own + 1;
    const float weight = (r % 2 == 0 ? job.site_y : 1 - job.site_y) / 2;
    Run<uint32_t, kTileWidth> pixels;
    GST_GPU_UNROLL
    for (int i = 0; i < kTileWidth; ++i) {
      const Chroma c = mix(chroma[own][i], chroma[neighbour][i], weight);
      const auto l = static_cast<float>(luma[r].at[i] >> Traits::kShift);
      pixels.at[i] = opaque_pixel(to_code(job.matrix[0](l, c.cb, c.cr), 255),
                                  to_code(job.matrix[1](l, c.cb, c.cr), 255),
                                  to_code(job.matrix[2](l, c.cb, c.cr), 255));
    }
    store<kWhole>(job.rgb.row(y + r), x, job.width, pixels);
  }
}

struct Rgb {
  float first, second, third;
};

GST_GPU_HOST_DEVICE Rgb unpack(uint32_t pixel) {
  return {static_cast<float>(pixel & 0xFF), static_cast<float>(pixel >> 8 & 0xFF),
          static_cast<float>(pixel >> 16 & 0xFF)};
}

GST_GPU_HOST_DEVICE Rgb add_weighted(Rgb sum, Rgb pixel, float weight) {
  return {fmaf(pixel.first, weight, sum.first), fmaf(pixel.second, weight, sum.second),
          fmaf(pixel.third, weight, sum.third)};
}

// The weights of the luma positions -1, 0 and 1 in a chroma sample at `site`: [1 2 1] when it is
// cosited, else linear between 0 and 1.
struct Taps {
  float before, own, next;
};

GST_GPU_HOST_DEVICE Taps taps_at(float site) {
  return site == 0 ? Taps{0.25F, 0.5F, 0.25F} : Taps{0, 1 - site, site};
}

// A tile's row of pixels, and the one to its left.
struct PixelRow {
  uint32_t left;
  Run<uint32_t, kTileWidth> own;
};

template <bool kWhole>
GST_GPU_HOST_DEVICE PixelRow load_pixels(const ColourJob& job, int x, int y) {
  const uint8_t* row = job.rgb.row(clamp_index(y, job.height));
  return {load<kWhole, uint32_t, 1>(row, x > 0 ? x - 1 : 0, job.width).at[0],
          load<kWhole, uint32_t, kTileWidth>(row, x, job.width)};
}

// Adds a row's part to the tile's two chroma samples.
GST_GPU_HOST_DEVICE void filter_row(const PixelRow& row, Taps taps, float weight, Rgb* sums) {
  GST_GPU_UNROLL
  for (size_t i = 0; i < 2; ++i) {
    sums[i] =
        add_weighted(sums[i], unpack(i == 0 ? row.left : row.own.at[1]), taps.before * weight);
    sums[i] = add_weighted(sums[i], unpack(row.own.at[2 * i]), taps.own * weight);
    sums[i] = add_weighted(sums[i], unpack(row.own.at[2 * i + 1]), taps.next * weight);
  }
}

template <Yuv kLayout>
GST_GPU_HOST_DEVICE auto to_sample(const Weights& weights, Rgb pixel) {
  using Traits = YuvTraits<kLayout>;
  const uint32_t code = to_code(weights(pixel.first, pixel.second, pixel.third), Traits::kMaxCode);
  return static_cast<typename Traits::Sample>(code << Traits::kShift);
}

template <Yuv kLayout, bool kWhole>
GST_GPU_HOST_DEVICE void rgb_to_yuv(const ColourJob& job, int x, int y) {
  using Sample = typename YuvTraits<kLayout>::Sample;
  const PixelRow rows[2] = {load_pixels<kWhole>(job, x, y), load_pixels<kWhole>(job, x, y + 1)};
  const Taps across = taps_at(job.site_x);
  const Taps down = taps_at(job.site_y);
  Rgb sums[2] = {};
  if (down.before != 0) filter_row(load_pixels<kWhole>(job, x, y - 1), across, down.before, sums);
  filter_row(rows[0], across, down.own, sums);
  filter_row(rows[1], across, down.next, sums);

  GST_GPU_UNROLL
  for (int r = 0; r < 2; ++r) {
    if (!kWhole && y + r >= job.height) break;
    Run<Sample, kTileWidth> luma;
    GST_GPU_UNROLL
    for (int i = 0; i < kTileWidth; ++i) {
      luma.at[i] = to_sample<kLayout>(job.matrix[0], unpack(rows[r].own.at[i]));
    }
    store<kWhole>(job.luma.row(y + r), x, job.width, luma);
  }

  // The bottom field can have a chroma row too few.
  if (y / 2 >= job.chroma_height) return;
  const int columns = (job.width + 1) / 2;
  const Run<Sample, 2> cb = {
      {to_sample<kLayout>(job.matrix[1], sums[0]), to_sample<kLayout>(job.matrix[1], sums[1])}};
  const Run<Sample, 2> cr = {
      {to_sample<kLayout>(job.matrix[2], sums[0]), to_sample<kLayout>(job.matrix[2], sums[1])}};
  if constexpr (kLayout == Yuv::I420) {
    store<kWhole>(job.cb.row(y / 2), x / 2, columns, cb);
    store<kWhole>(job.cr.row(y / 2), x / 2, columns, cr);
  } else {
    store<kWhole>(job.cb.row(y / 2), x, 2 * columns,
                  Run<Sample, 4>{{cb.at[0], cr.at[0], cb.at[1], cr.at[1]}});
  }
}

}  // namespace math

// The work of the thread at `column` and `row` of a launch, which may lie outside the picture.

template <Yuv kLayout>
GST_GPU_HOST_DEVICE void yuv_to_rgb_thread(const ColourJob& job, int column, int row) {
  const int x = column * kTileWidth;
  const int y = row * kToRgbTileHeight;
  if (job.aligned && x + kTileWidth <= job.width && y + kToRgbTileHeight <= job.height) {
    math::yuv_to_rgb<kLayout, true>(job, x, y);
  } else if (x < job.width && y < job.height) {
    math::yuv_to_rgb<kLayout, false>(job, x, y);
  }
}

template <Yuv kLayout>
GST_GPU_HOST_DEVICE void rgb_to_yuv_thread(const ColourJob& job, int column, int row) {
  const int x = column * kTileWidth;
  const int y = row * kToYuvTileHeight;
  if (job.aligned && x + kTileWidth <= job.width && y + kToYuvTileHeight <= job.height) {
    math::rgb_to_yuv<kLayout, true>(job, x, y);
  } else if (x < job.width && y < job.height) {
    math::rgb_to_yuv<kLayout, false>(job, x, y);
  }
}

GST_GPU_HOST_DEVICE void repack_thread(const RepackJob& job, int column, int row) {
  GST_GPU_UNROLL
  for (const RepackJob::Move& move : job.moves) {
    if (column >= move.width || row >= move.height) continue;
    const uint8_t* from = move.from.plane.row(row) + ptrdiff_t{column} * move.from.step;
    const int sample = (from[0] | (move.from.bytes == 2 ? from[1] << 8 : 0)) >> move.from.shift;
    const uint32_t code = math::to_code(fmaf(static_cast<float>(sample), move.scale, move.offset),
                                        static_cast<float>(move.to.max_code))
                          << move.to.shift;
    uint8_t* to = move.to.plane.row(row) + ptrdiff_t{column} * move.to.step;
    to[0] = static_cast<uint8_t>(code);
    if (move.to.bytes == 2) to[1] = static_cast<uint8_t>(code >> 8);
  }
}

// Every kernel: its name, its argument and the work of one thread.
#define GST_GPU_CONVERT_KERNELS(X)                        \
  X(nv12_to_rgb, ColourJob, yuv_to_rgb_thread<Yuv::Nv12>) \
  X(p010_to_rgb, ColourJob, yuv_to_rgb_thread<Yuv::P010>) \
  X(i420_to_rgb, ColourJob, yuv_to_rgb_thread<Yuv::I420>) \
  X(rgb_to_nv12, ColourJob, rgb_to_yuv_thread<Yuv::Nv12>) \
  X(rgb_to_p010, ColourJob, rgb_to_yuv_thread<Yuv::P010>) \
  X(rgb_to_i420, ColourJob, rgb_to_yuv_thread<Yuv::I420>) \
  X(repack, RepackJob, repack_thread)

inline constexpr int kBlockColumns = 32;
inline constexpr int kBlockRows = 4;

}  // namespace gstgpu::cuda
