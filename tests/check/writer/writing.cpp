#include "writing.h"

#include <bit>
#include <cstring>
#include <map>

#include "gst/gpu/core/bus.h"
#include "gst/gpu/cuda/surface.h"
#include "support/ffmpeg_filter.h"

namespace gstgpu::test {
namespace {

// It cuts off the mantissa, and takes tiny numbers for zero.
uint16_t half_of(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = bits >> 16 & 0x8000;
  const int exponent = static_cast<int>(bits >> 23 & 0xff) - 127 + 15;
  if (exponent <= 0) return sign;
  return sign | std::min(exponent, 31) << 10 | (bits >> 13 & 0x3ff);
}

}  // namespace

Array::Array(int frames, Size size, const Pattern& pattern, GstGpuDataType type,
             const std::string& order, int margin)
    : shape{static_cast<guint>(frames), size.width, size.height, type, 0, 0, 0, 0} {
  const std::map<char, std::pair<gint64*, int>> axes = {
      {'n', {&shape.frame_stride, frames}},
      {'c', {&shape.channel_stride, 3}},
      {'h', {&shape.row_stride, size.height + 2 * margin}},
      {'w', {&shape.column_stride, size.width + 2 * margin}}};
  int64_t stride = type == GST_GPU_DATA_TYPE_UINT8 ? 1 : type == GST_GPU_DATA_TYPE_FLOAT16 ? 2 : 4;
  // A capital letter is an axis that runs backwards.
  for (auto name = order.rbegin(); name != order.rend(); ++name) {
    const auto [place, length] = axes.at(g_ascii_tolower(*name));
    *place = g_ascii_isupper(*name) ? -stride : stride;
    if (*place < 0) first += stride * (length - 1);
    stride *= length;
  }
  bytes.resize(stride, 0x3c);
  first += margin * (shape.row_stride + shape.column_stride);
  for (int index = 0; index < frames * 3 * size.height * size.width; ++index) {
    const int x = index % size.width;
    const int y = index / size.width % size.height;
    const int channel = index / size.width / size.height % 3;
    const int frame = index / size.width / size.height / 3;
    uint8_t* element = &bytes[first + frame * shape.frame_stride + channel * shape.channel_stride +
                              y * shape.row_stride + x * shape.column_stride];
    const float value = pattern(frame, channel, y, x);
    const uint16_t half = half_of(value);
    if (type == GST_GPU_DATA_TYPE_UINT8) *element = std::lround(255 * value);
    if (type == GST_GPU_DATA_TYPE_FLOAT16) std::memcpy(element, &half, sizeof half);
    if (type == GST_GPU_DATA_TYPE_FLOAT32) std::memcpy(element, &value, sizeof value);
  }
}

float gradient(int frame, int channel, int y, int x) {
  const std::array codes = {20 + 2 * x, 220 - 2 * y, 30 + 20 * (frame % 10)};
  return static_cast<float>(codes.at(channel)) / 255;
}

std::string error_of(const std::function<gboolean(GError**)>& call) {
  GError* raw = nullptr;
  const bool succeeded = call(&raw) != FALSE;
  const Owned<GError, g_error_free> error(raw);
  EXPECT_EQ(succeeded, !error);
  return error ? error->message : "";
}

TestWriter::TestWriter(const std::string& path, Ratio rate) {
  creation_error = error_of([&](GError** error) {
    writer_.reset(path.empty()
                      ? gst_gpu_writer_new_for_bytes(rate.numerator, rate.denominator, error)
                      : gst_gpu_writer_new(path.c_str(), rate.numerator, rate.denominator, error));
    return writer_ != nullptr;
  });
}

std::string TestWriter::set(const char* option, const char* value) const {
  return error_of(
      [&](GError** error) { return gst_gpu_writer_set_option(get(), option, value, error); });
}

std::string TestWriter::write_from_host(const Array& array) const {
  Bytes copy = array.bytes;
  std::string text = error_of([&](GError** error) {
    return gst_gpu_writer_write_host_frames(get(), &array.shape, copy.data() + array.first, error);
  });
  std::ranges::fill(copy, 0);
  return text;
}

std::string TestWriter::write_from_device(const Array& array) const {
  GstVideoInfo row{};
  row.finfo = gst_video_format_get_info(GST_VIDEO_FORMAT_GRAY8);
  row.width = static_cast<int>(array.bytes.size());
  row.height = 1;
  const cuda::Surface source(shared_context(), row);
  const cuda::Surface device(shared_context(), row);
  const std::span memory(device.view().planes[0], array.bytes.size());
  const auto stream = cuda::Stream::create_private(shared_context());
  cuda::copy_frame(
      {row.finfo, row.width, 1, {const_cast<uint8_t*>(array.bytes.data())}, {row.width}},
      source.view(), *stream);
  cuda::fill_with_zeros(memory, *stream);
  stream->finish();
  cuda::copy_frame(source.view(), device.view(), *stream);
  const MiniRef<GstContext> context(gst_context_new_cuda_context(shared_context().get()));
  std::string text = error_of([&](GError** error) {
    return gst_gpu_writer_write_cuda_frames(get(), &array.shape, context.get(),
                                            reinterpret_cast<guintptr>(memory.data()) + array.first,
                                            reinterpret_cast<guintptr>(stream->handle()), error);
  });
  // This stream is not ordered with the first.
  const auto other = cuda::Stream::create_private(shared_context());
  cuda::fill_with_zeros(memory, *other);
  other->finish();
  stream->finish();
  return text;
}

std::string TestWriter::write(std::span<const float> samples, int channels, int rate) const {
  const guint64 count = samples.size() / channels;
  const GstGpuAudio shape{count, channels, rate, static_cast<gint64>(count * sizeof(float)),
                          sizeof(float)};
  return error_of([&](GError** error) {
    return gst_gpu_writer_write_audio(get(), &shape, samples.data(), error);
  });
}

std::string TestWriter::finish() const {
  return error_of([&](GError** error) { return gst_gpu_writer_finish(get(), error); });
}

std::string TestWriter::warnings() const {
  const Owned<gchar*, g_strfreev> texts(gst_gpu_writer_take_warnings(get()));
  return take_string(g_strjoinv("\n", texts.get()));
}

void WriterTest::SetUp() {
  if (!has_ffmpeg()) GTEST_SKIP() << "needs the command ffmpeg";
  std::string name = testing::TempDir() + "gst-gpu-writer-XXXXXX";
  folder_ = g_mkdtemp(name.data());
}

void WriterTest::TearDown() {
  if (!folder_.empty()) std::filesystem::remove_all(folder_);
}

std::vector<std::string> WriterTest::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string WriterTest::probe(const std::string& file, const std::string& entries,
                              const std::string& streams) {
  // A transport stream has its streams in a program too, which repeats the lines.
  std::string text = run_shell("ffprobe -v error -count_frames -select_streams " + streams +
                               " -show_entries " + entries + " -of csv=p=0 " + in_quotes(file) +
                               " | sed 's/,$//; /^$/d' | uniq | xargs")
                         .second;
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

Bytes WriterTest::decode(const std::string& file, const std::string& options) const {
  const std::string output = path("decoded");
  EXPECT_EQ(run_shell("ffmpeg -v error -nostdin -y -i " + in_quotes(file) + " " + options + " " +
                      in_quotes(output))
                .second,
            "");
  Bytes bytes = read_file(output);
  std::filesystem::remove(output);
  return bytes;
}

std::vector<float> WriterTest::decode_audio(const std::string& file) const {
  const Bytes bytes = decode(file, "-vn -f f32le");
  std::vector<float> samples(bytes.size() / sizeof(float));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(samples.data()));
  return samples;
}

int WriterTest::largest_error(const std::string& file, int frames, Size size,
                              const Array::Pattern& pattern) const {
  const Bytes wanted = Array(frames, size, pattern).bytes;
  const Bytes got = decode(file,
                           "-an -fps_mode passthrough -sws_flags accurate_rnd+full_chroma_int "
                           "-pix_fmt rgb24 -f rawvideo");
  if (got.size() != wanted.size()) return G_MAXINT;
  int largest = 0;
  for (size_t index = 0; index < got.size(); ++index)
    largest = std::max(largest, std::abs(got[index] - wanted[index]));
  return largest;
}

bool has_cuda() {
  return or_error(nullptr, false, [] { return cuda::device_count() > 0; });
}

bool has_factory(const char* name) {
  return static_cast<bool>(ObjectRef<GstElementFactory>(gst_element_factory_find(name)));
}

}  // namespace gstgpu::test
