// The writer's C API, and FFmpeg's view of what it writes.
#pragma once

#include <cmath>
#include <filesystem>
#include <functional>

#include "gst/gpu/gstgpuwriter.h"
#include "support/gpu.h"
#include "support/shell.h"

namespace gstgpu::test {

// An application's array of frames. `first` is the offset of the first element in `bytes`.
struct Array {
  // `order` names the axes from the outermost, such as "nchw". The array is cut from one that has
  // `margin` more pixels on each side, and is filled from the function, which gives 0 to 1.
  using Pattern = std::function<float(int frame, int channel, int y, int x)>;
  Array(int frames, Size size, const Pattern& pattern,
        GstGpuDataType type = GST_GPU_DATA_TYPE_UINT8, const std::string& order = "nhwc",
        int margin = 0);

  GstGpuFrames shape{};
  Bytes bytes;
  int64_t first = 0;
};

// It is smooth enough to survive coding, and differs along each axis.
float gradient(int frame, int channel, int y, int x);

// Each function returns the text of its error, which is empty after a success.
class TestWriter {
 public:
  // An empty path means bytes.
  explicit TestWriter(const std::string& path, Ratio rate = {24, 1});

  GstGpuWriter* get() const { return writer_.get(); }
  std::string set(const char* option, const char* value) const;
  std::string write_from_host(const Array& array) const;
  // It fills the memory, and afterwards spoils it, with work that is only queued.
  std::string write_from_device(const Array& array) const;
  // The samples are planar.
  std::string write(std::span<const float> samples, int channels = 1, int rate = 48000) const;
  std::string finish() const;
  std::string warnings() const;

  std::string creation_error;

 private:
  Owned<GstGpuWriter, g_object_unref> writer_;
};

std::string error_of(const std::function<gboolean(GError**)>& call);

// Gives each test an empty folder. It skips without FFmpeg.
class WriterTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  std::string path(const std::string& name) const { return (folder_ / name).string(); }
  std::vector<std::string> files() const;

  // Returns ffprobe's values, such as "h264,64", with a space after each stream but the last.
  static std::string probe(const std::string& file, const std::string& entries,
                           const std::string& streams = "v");
  // Returns what FFmpeg writes with these output options. Any complaint fails the test.
  Bytes decode(const std::string& file, const std::string& options) const;
  std::vector<float> decode_audio(const std::string& file) const;
  // The largest difference in 8-bit codes between the file's frames and the pattern.
  int largest_error(const std::string& file, int frames, Size size,
                    const Array::Pattern& pattern) const;

 private:
  std::filesystem::path folder_;
};

bool has_cuda();
bool has_factory(const char* name);

}  // namespace gstgpu::test
