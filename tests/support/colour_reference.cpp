#include "support/colour_reference.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gst/gpu/core/mapped_frame.h"

namespace gstgpu::test {
namespace {

using Triple = std::array<double, 3>;

class Image {
 public:
  Image(const GstVideoInfo& info, GstBuffer* buffer)
      : info(info), mapped_(info, buffer, GST_MAP_READ) {}

  bool rgb() const { return GST_VIDEO_INFO_IS_RGB(&info); }
  int width(int c) const { return GST_VIDEO_FRAME_COMP_WIDTH(mapped_.get(), c); }
  int height(int c) const { return GST_VIDEO_FRAME_COMP_HEIGHT(mapped_.get(), c); }
  double max_code() const { return (1 << info.finfo->depth[0]) - 1; }

  double code(int c, int x, int y) const {
    const uint8_t* sample = mapped_.sample(c, std::clamp(x, 0, width(c) - 1), y);
    if (max_code() == 255) return *sample;
    if (!rgb()) return GST_READ_UINT16_LE(sample) >> info.finfo->shift[c];
    // Only GStreamer's unpacker knows where the bits of packed RGB lie.
    std::array<uint16_t, 4> argb{};
    const std::array<gpointer, GST_VIDEO_MAX_PLANES> pixel = {const_cast<uint8_t*>(sample)};
    info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, argb.data(), pixel.data(),
                            info.stride, 0, 0, 1);
    return argb.at((c + 1) % 4) >> (16 - info.finfo->depth[0]);
  }

  double quantise(int c, double value) const {
    const bool chroma = !rgb() && c > 0;
    const double step = (max_code() + 1) / 256;
    if (info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255) {
      return max_code() * value + (chroma ? 128 * step : 0);
    }
    return step * (chroma ? 224 * value + 128 : 219 * value + 16);
  }

  double value(int c, int x, int y) const {
    return (code(c, x, y) - quantise(c, 0)) / (quantise(c, 1) - quantise(c, 0));
  }

  // Where chroma sample `index` lies among the luma samples.
  double site(GstVideoChromaSite axis, int index) const {
    return 2 * index + (info.chroma_site & axis ? 0 : 0.5);
  }

  std::pair<double, double> kr_kb() const {
    if (info.colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT601) return {0.299, 0.114};
    if (info.colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT709) return {0.2126, 0.0722};
    return {0.2627, 0.0593};
  }

  // The distance between rows of one field.
  int row_step() const { return GST_VIDEO_INFO_IS_INTERLACED(&info) ? 2 : 1; }

  GstVideoInfo info;

 private:
  MappedFrame mapped_;
};

// The row nearest to `row` that exists, within the same field.
int nearest_row(int row, int rows, int step) {
  while (row < 0) row += step;
  while (row >= rows) row -= step;
  return row;
}

double tent(double distance, double radius) {
  return std::max(0.0, 1 - std::abs(distance) / radius);
}

double chroma_at_pixel(const Image& yuv, int c, int x, int y) {
  const int step = yuv.row_step();
  double sum = 0;
  for (int row = y / 2 - 4; row <= y / 2 + 4; ++row) {
    if ((row - y) % step != 0) continue;
    for (int column = x / 2 - 1; column <= x / 2 + 1; ++column) {
      sum += tent(yuv.site(GST_VIDEO_CHROMA_SITE_H_COSITED, column) - x, 2) *
             tent(yuv.site(GST_VIDEO_CHROMA_SITE_V_COSITED, row) - y, 2 * step) *
             yuv.value(c, column, nearest_row(row, yuv.height(c), step));
    }
  }
  return sum;
}

Triple rgb_at(const Image& yuv, int x, int y) {
  const auto [kr, kb] = yuv.kr_kb();
  const double luma = yuv.value(0, x, y);
  const double red = luma + 2 * (1 - kr) * chroma_at_pixel(yuv, 2, x, y);
  const double blue = luma + 2 * (1 - kb) * chroma_at_pixel(yuv, 1, x, y);
  return {red, (luma - kr * red - kb * blue) / (1 - kr - kb), blue};
}

Triple yuv_at(const Image& rgb, const Image& yuv, int x, int y) {
  const auto [kr, kb] = yuv.kr_kb();
  const double red = rgb.value(0, x, y);
  const double blue = rgb.value(2, x, y);
  const double luma = kr * red + (1 - kr - kb) * rgb.value(1, x, y) + kb * blue;
  return {luma, 0.5 * (blue - luma) / (1 - kb), 0.5 * (red - luma) / (1 - kr)};
}

// [1 2 1] around a site that is on a sample, else linear between the two beside it.
double downsampling_weight(double distance) {
  return distance == std::round(distance) ? tent(distance, 2) / 2 : tent(distance, 1);
}

double chroma_sample(const Image& rgb, const Image& yuv, int c, int column, int row) {
  const int step = yuv.row_step();
  double sum = 0;
  for (int y = 2 * row - 4; y <= 2 * row + 4; ++y) {
    if ((row - y) % step != 0) continue;
    for (int x = 2 * column - 1; x <= 2 * column + 1; ++x) {
      sum += downsampling_weight(yuv.site(GST_VIDEO_CHROMA_SITE_H_COSITED, column) - x) *
             downsampling_weight((yuv.site(GST_VIDEO_CHROMA_SITE_V_COSITED, row) - y) / step) *
             yuv_at(rgb, yuv, x, nearest_row(y, rgb.height(0), step)).at(c);
    }
  }
  return sum;
}

double true_code(const Image& in, const Image& out, int c, int x, int y) {
  if (c == GST_VIDEO_COMP_A) return GST_VIDEO_INFO_HAS_ALPHA(&in.info) ? in.code(c, x, y) : 255;
  double value = 0;
  if (in.rgb() == out.rgb()) {
    value = in.value(c, x, y);
  } else if (out.rgb()) {
    value = rgb_at(in, x, y).at(c);
  } else {
    value = c == 0 ? yuv_at(in, out, x, y)[0] : chroma_sample(in, out, c, x, y);
  }
  return std::clamp(out.quantise(c, value), 0.0, out.max_code());
}

template <typename T>
T pick(std::mt19937& random, std::initializer_list<T> choices) {
  return *(choices.begin() + random() % choices.size());
}

}  // namespace

BufferRef random_frame(GstVideoInfo info, int padding, std::mt19937& random) {
  size_t size = 0;
  for (unsigned plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
    info.offset[plane] = size + padding;
    info.stride[plane] += padding;
    size = info.offset[plane] +
           size_t{1} * info.stride[plane] * GST_VIDEO_INFO_COMP_HEIGHT(&info, plane);
  }
  Bytes bytes(size);
  std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random()); });
  // The unused high bits of a sample are zero.
  if (const unsigned depth = info.finfo->depth[0]; info.finfo->n_planes == 3 && depth > 8) {
    for (size_t high = 1; high < size; high += 2) bytes[high] &= (1 << (depth - 8)) - 1;
  }
  BufferRef buffer(gst_buffer_new_memdup(bytes.data(), bytes.size()));
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                 GST_VIDEO_INFO_N_PLANES(&info), info.offset, info.stride);
  return buffer;
}

double conversion_error(const GstVideoInfo& from, GstBuffer* input, const GstVideoInfo& to,
                        GstBuffer* output) {
  const Image in(from, input);
  const Image out(to, output);
  double worst = 0;
  for (int c = 0; std::cmp_less(c, to.finfo->n_components); ++c) {
    for (int y = 0; y < out.height(c); ++y) {
      for (int x = 0; x < out.width(c); ++x) {
        worst = std::max(worst, std::abs(out.code(c, x, y) - true_code(in, out, c, x, y)));
      }
    }
  }
  return worst;
}

ConversionCase random_conversion(std::mt19937& random) {
  const bool interlaced = random() % 4 == 0;
  const int height = pick(random, {3, 4, 6, 16, 37, 50});
  const std::string common =
      ", framerate=30/1, width=" + std::to_string(pick(random, {1, 2, 7, 16, 64, 131, 134})) +
      ", height=" + std::to_string(interlaced || random() % 8 ? height : 1 + random() % 2) +
      (interlaced ? ", interlace-mode=interleaved" : "");
  // GstVideoColorMatrix: 3, 4 and 6 are BT.709, BT.601 and BT.2020.
  const std::string yuv = std::string(pick(random, {":3", ":4", ":6"})) + ":5:1, chroma-site=" +
                          pick(random, {"jpeg", "mpeg2", "cosited", "v-cosited"});
  const auto side = [&] {
    const bool rgb = random() % 2 == 0;
    const std::string format = rgb ? pick(random, {"RGBA", "BGRA", "RGBx", "BGRx"})
                                   : pick(random, {"NV12", "P010_10LE", "I420"});
    const std::string text = "video/x-raw, format=" + format + common + ", colorimetry=(string)" +
                             pick(random, {"1", "2"}) + (rgb ? ":1:5:1" : yuv);
    return CapsRef(gst_caps_from_string(text.c_str()));
  };
  return {side(), side(), pick(random, {0, 0, 16, 2, 1})};
}

GstVideoInfo info_of(const CapsRef& caps) {
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps.get())) throw std::runtime_error(to_string(caps.get()));
  return info;
}

}  // namespace gstgpu::test
