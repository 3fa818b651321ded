// Frames of every type and layout, from host and from CUDA memory.
#include <limits>

#include "writing.h"

namespace gstgpu::test {
namespace {

constexpr Size kFrameSize{64, 48};
constexpr std::array kDataTypes = {GST_GPU_DATA_TYPE_UINT8, GST_GPU_DATA_TYPE_FLOAT16,
                                   GST_GPU_DATA_TYPE_FLOAT32};
// 4:2:0 at a quality of 10 changes the gradient by up to this. Frames differ from each other by 20.
constexpr int kGradientTolerance = 10;

// The parameter says whether the frames are in CUDA memory.
class WrittenFrames : public WriterTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !has_cuda()) GTEST_SKIP() << "needs an NVIDIA GPU";
    WriterTest::SetUp();
  }

  static std::string write(const TestWriter& writer, const Array& array) {
    return GetParam() ? writer.write_from_device(array) : writer.write_from_host(array);
  }

  // Writes a whole file, and returns the warnings.
  std::string write_file(const Array& array, const char* quality = "10") const {
    const TestWriter writer(file());
    if (quality) {
      EXPECT_EQ(writer.set("quality", quality), "");
    }
    EXPECT_EQ(write(writer, array), "");
    EXPECT_EQ(writer.finish(), "");
    return writer.warnings();
  }

  std::string file() const { return path("out.mp4"); }
};

INSTANTIATE_TEST_SUITE_P(From, WrittenFrames, testing::Bool(),
                         [](const auto& info) { return info.param ? "Cuda" : "Host"; });

TEST_P(WrittenFrames, TheDefaultIsTaggedH264WithTheColoursOfTheInput) {
  constexpr uint8_t kColours[][3] = {{255, 0, 0}, {0, 255, 0},     {0, 0, 255},  {255, 255, 255},
                                     {0, 0, 0},   {128, 128, 128}, {200, 90, 40}};
  for (const GstGpuDataType type : kDataTypes) {
    const auto flat = [&](int frame, int channel, int, int) {
      return static_cast<float>(kColours[frame][channel]) / 255;
    };
    EXPECT_EQ(write_file(Array(7, kFrameSize, flat, type, "nchw"), nullptr), "");
    EXPECT_EQ(probe(file(),
                    "stream=codec_name,pix_fmt,color_range,color_space,color_transfer,"
                    "color_primaries,chroma_location"),
              "h264,yuv420p,tv,bt709,iec61966-2-1,bt709,left");
    // BT.601's matrix would be off by 20 and more.
    EXPECT_LE(largest_error(file(), 7, kFrameSize, flat), 5);
  }
}

TEST_P(WrittenFrames, EachCallMayHaveAnotherTypeAndLayout) {
  const TestWriter writer(file());
  ASSERT_EQ(writer.set("quality", "10"), "");
  int written = 0;
  const auto next = [&](int frame, int channel, int y, int x) {
    return gradient(written + frame, channel, y, x);
  };
  for (const GstGpuDataType type : kDataTypes) {
    for (const char* order : {"nchw", "nhwc", "cnhw", "nhcw", "hwcn", "ncwh", "NChw", "nHWC"}) {
      for (const int margin : {0, 3}) {
        ASSERT_EQ(write(writer, Array(2, kFrameSize, next, type, order, margin)), "") << order;
        written += 2;
      }
    }
  }
  ASSERT_EQ(writer.finish(), "");
  EXPECT_LE(largest_error(file(), written, kFrameSize, gradient), kGradientTolerance);
}

TEST_P(WrittenFrames, MoreFramesThanTheQueuesHoldAreAllReadBeforeTheCallReturns) {
  write_file(Array(40, kFrameSize, gradient, GST_GPU_DATA_TYPE_FLOAT16, "nchw", 1));
  EXPECT_LE(largest_error(file(), 40, kFrameSize, gradient), kGradientTolerance);
}

TEST_P(WrittenFrames, AStrideOfZeroRepeats) {
  Array array(1, kFrameSize, gradient, GST_GPU_DATA_TYPE_FLOAT32, "nchw");
  array.shape.n_frames = 3;
  array.shape.frame_stride = array.shape.channel_stride = 0;
  write_file(array);
  const auto grey = [](int, int, int y, int x) { return gradient(0, 0, y, x); };
  EXPECT_LE(largest_error(file(), 3, kFrameSize, grey), kGradientTolerance);
}

TEST_P(WrittenFrames, HostAndCudaMemoryMayAlternate) {
  if (!has_cuda()) GTEST_SKIP() << "needs an NVIDIA GPU";
  const TestWriter writer(file());
  ASSERT_EQ(writer.set("quality", "10"), "");
  const Array array(10, kFrameSize, gradient);
  for (const bool on_device : {GetParam(), !GetParam(), GetParam()})
    ASSERT_EQ(on_device ? writer.write_from_device(array) : writer.write_from_host(array), "");
  ASSERT_EQ(writer.finish(), "");
  EXPECT_LE(largest_error(file(), 30, kFrameSize, gradient), kGradientTolerance);
}

TEST_P(WrittenFrames, FloatsAreClampedAndNanIsBlack) {
  using Limits = std::numeric_limits<float>;
  const std::array given = {Limits::quiet_NaN(), 2.0F, -1.0F, Limits::infinity(),
                            -Limits::infinity()};
  for (const GstGpuDataType type : {GST_GPU_DATA_TYPE_FLOAT16, GST_GPU_DATA_TYPE_FLOAT32}) {
    write_file(Array(
        5, kFrameSize,
        [&](int frame, int channel, int, int) { return channel == 1 ? given.at(frame) : 0.5F; },
        type));
    const auto wanted = [](int frame, int channel, int, int) {
      return channel == 1 ? static_cast<float>(frame % 2) : 0.5F;
    };
    EXPECT_LE(largest_error(file(), 5, kFrameSize, wanted), 3);
  }
}

TEST_P(WrittenFrames, AnOddSizeGrowsByItsEdge) {
  EXPECT_TRUE(says(write_file(Array(1, {33, 17}, gradient)), "34x18"));
  EXPECT_LE(largest_error(file(), 1, {34, 18}, gradient), kGradientTolerance);
}

TEST_P(WrittenFrames, TinyFramesAreEnlarged) {
  for (const auto& [size, factor] : {std::pair{Size{1, 1}, 16}, {{5, 3}, 6}}) {
    const auto grey = [](int, int, int y, int x) { return static_cast<float>(1 + x + y) / 8; };
    const Size coded{size.width * factor, size.height * factor};
    EXPECT_TRUE(says(write_file(Array(2, size, grey, GST_GPU_DATA_TYPE_FLOAT32)),
                     to_string(size) + " becomes " + to_string(coded)));
    const auto enlarged = [&, by = factor](int frame, int channel, int y, int x) {
      return grey(frame, channel, y / by, x / by);
    };
    EXPECT_LE(largest_error(file(), 2, coded, enlarged), kGradientTolerance);
  }
}

TEST_P(WrittenFrames, ARefusedCallSaysWhyAndChangesNothing) {
  const TestWriter writer(file());
  const Array good(2, kFrameSize, gradient, GST_GPU_DATA_TYPE_FLOAT32);
  const auto with = [&](auto change) {
    Array array = good;
    change(array);
    return write(writer, array);
  };
  EXPECT_EQ(with([](Array& a) { a.shape = {}; }), "");
  EXPECT_TRUE(says(writer.finish(), "needs at least one frame"));
  ASSERT_EQ(write(writer, good), "");
  EXPECT_TRUE(says(write(writer, Array(1, {48, 64}, gradient)), "Expected frames of 64x48"));
  EXPECT_TRUE(says(with([](Array& a) { a.shape.width = 0; }), "0x48"));
  EXPECT_TRUE(says(with([](Array& a) { a.shape.height = -48; }), "64x-48"));
  EXPECT_TRUE(says(with([](Array& a) { a.shape.type = static_cast<GstGpuDataType>(3); }),
                   "uint8, float16"));
  EXPECT_TRUE(says(with([](Array& a) { a.shape.row_stride += 2; }), "not a multiple of 4"));
  EXPECT_TRUE(says(with([](Array& a) { a.first = 1; }), "address is not a multiple of 4"));
  EXPECT_TRUE(says(with([](Array& a) { a.shape.frame_stride = G_MININT64; }), "beyond all memory"));
  if (GetParam()) {
    EXPECT_TRUE(says(with([](Array& a) { a.shape.frame_stride = 1LL << 40; }), "does not end"));
  }
  EXPECT_TRUE(says(writer.set("quality", "20"), "before the first frames"));
  ASSERT_EQ(writer.finish(), "");
  EXPECT_EQ(writer.finish(), "");
  EXPECT_TRUE(says(write(writer, good), "already finished"));
  EXPECT_EQ(probe(file(), "stream=nb_read_frames"), "2");
}

}  // namespace
}  // namespace gstgpu::test
