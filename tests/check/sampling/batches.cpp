// What a batch delivers, and what it says of bad files and bad requests.
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "reading.h"
#include "support/shell.h"
#include "support/without_software.h"

namespace gstgpu::test {
namespace {

class Batches : public GpuTest {
 protected:
  static std::vector<std::string> md5s_alone(const std::string& clip, const Numbers& numbers) {
    TestBatch batch;
    batch.add(reader_of(clip_path(clip)), numbers);
    EXPECT_EQ(batch.read(), "");
    return batch.md5s();
  }

  static Bytes first_part(const std::string& clip, double share) {
    Bytes file = read_file(clip_path(clip));
    file.resize(static_cast<size_t>(share * static_cast<double>(file.size())));
    return file;
  }

  // The bytes that the process has asked the system for.
  static uint64_t bytes_read() {
    std::ifstream counters("/proc/self/io");
    std::string name;
    uint64_t bytes = 0;
    counters >> name >> bytes;
    return bytes;
  }
};

TEST(Reader, DescribesAVideoWithoutAGpu) {
  const GstGpuVideoInfo plain = info_of(reader_of(clip_path("h264_audio.mp4")));
  EXPECT_EQ(std::tuple(plain.n_frames, plain.duration, plain.fps_n, plain.fps_d),
            std::tuple(900, 30 * GST_SECOND, 30, 1));
  EXPECT_EQ(std::tuple(plain.width, plain.height, plain.rotation), std::tuple(256, 144, 0));
  // FFmpeg's -display_rotation counts counterclockwise.
  const GstGpuVideoInfo turned = info_of(reader_of(clip_path("h264_rotated.mp4")));
  EXPECT_EQ(std::tuple(turned.width, turned.height, turned.rotation, turned.mirrored),
            std::tuple(144, 256, 270, FALSE));
  EXPECT_EQ(info_of(reader_of(clip_path("h264_rotated.mkv"))).rotation, 270);
  EXPECT_EQ(info_of(reader_of(clip_path("h264_untimed_rotated.mkv"))).rotation, 270);
  const GstGpuVideoInfo doubled = info_of(reader_of(clip_path("wrapped/reordered.avi")));
  EXPECT_EQ(std::tuple(doubled.fps_n, doubled.fps_d), std::tuple(30, 1));
  const GstGpuVideoInfo wide = info_of(reader_of(clip_path("h264_anamorphic.mkv")));
  EXPECT_EQ(std::tuple(wide.par_n, wide.par_d, wide.fps_n, wide.fps_d), std::tuple(4, 3, 30, 1));
  const GstGpuVideoInfo varying = info_of(reader_of(clip_path("wrapped/varying.mkv")));
  EXPECT_NEAR(1.0 * varying.fps_n / varying.fps_d, 70 / (73 / 30.0), 0.1);
}

TEST(Reader, SaysWhatIsWrongWithAFile) {
  const auto error_of = [](const ReaderPtr& reader) {
    GstGpuVideoInfo info;
    Complaint error;
    EXPECT_FALSE(gst_gpu_reader_get_info(reader.get(), &info, error.out()));
    return error.text();
  };
  const auto text = [](std::string_view words) { return Bytes(words.begin(), words.end()); };
  EXPECT_TRUE(says(error_of(reader_of("no ! such.mp4")),
                   "no ! such.mp4: Cannot read the file: No such file"));
  EXPECT_TRUE(says(error_of(reader_of(clip_path("wrapped"))), "Is a directory"));
  EXPECT_EQ(error_of(reader_of({}, "nothing")), "nothing: The file is empty.");
  EXPECT_TRUE(says(error_of(reader_of(Bytes(5000, 7), nullptr)), "(bytes): "));
  Bytes wave = text(std::string_view(
      "RIFF\x24\x10\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x40\x1f\0\0\1\0\x08\0data\0\x10\0\0",
      44));
  wave.resize(44 + 4096);
  EXPECT_TRUE(says(error_of(reader_of(wave, "sound")), "sound: The file has no video"));
  EXPECT_TRUE(
      says(error_of(reader_of(text("P6\n2 2\n255\n" + std::string(9000, 'x')), "ppm")), "ppm: "));
  Bytes unfinished = read_file(clip_path("h264.mp4"));
  unfinished.resize(unfinished.size() / 2);
  EXPECT_TRUE(says(error_of(reader_of(unfinished, "half")), "half: The file has no whole index"));
}

TEST_F(Batches, HaveEveryTypeAndLayoutWithTheConvertersValues) {
  const Size size{50, 31};
  const ReaderPtr reader = reader_of(clip_path("h264_rotated.mp4"));
  using Form = std::tuple<GstGpuDataType, GstGpuLayout, const char*>;
  for (const auto& [type, layout, caps] : std::vector<Form>{
           {GST_GPU_DATA_TYPE_FLOAT32, GST_GPU_LAYOUT_PLANAR, "float32,dimensions=50:31:3:1"},
           {GST_GPU_DATA_TYPE_FLOAT16, GST_GPU_LAYOUT_INTERLEAVED, "float16,dimensions=3:50:31:1"},
           {GST_GPU_DATA_TYPE_FLOAT32, GST_GPU_LAYOUT_INTERLEAVED,
            "float32,dimensions=3:50:31:1"}}) {
    TestBatch batch(size, type, layout);
    batch.set("mean", "<0.4,0.5,0.6>");
    batch.set("method", "bicubic");
    batch.add(reader, {0, 41});
    ASSERT_EQ(batch.read(), "");
    const CodedStream whole = collect(parsed_clip("h264_rotated.mp4") +
                                      " ! gpunvdec ! gpucudaconvert video-direction=90l " +
                                      "mean=<0.4,0.5,0.6> method=bicubic antialias=false "
                                      "add-borders=false ! other/tensors,types=" +
                                      caps);
    EXPECT_EQ(batch.md5s().at(1), md5_of(MappedBuffer(whole.buffers.at(41).get()).bytes())) << caps;
  }

  TestBatch exact(size, GST_GPU_DATA_TYPE_FLOAT32);
  TestBatch planar(size, GST_GPU_DATA_TYPE_UINT8);
  TestBatch interleaved(size, GST_GPU_DATA_TYPE_UINT8, GST_GPU_LAYOUT_INTERLEAVED);
  for (TestBatch* batch : {&exact, &planar, &interleaved}) {
    batch->add(reader_of(clip_path("h264_top_first.mp4")), {3, 7});
    ASSERT_EQ(batch->read(), "");
  }
  const size_t pixels = size_t{1} * size.width * size.height;
  for (size_t at = 0; at < 3 * pixels; ++at) {
    const float value = reinterpret_cast<const float*>(exact.frames[1].data())[at];
    ASSERT_NEAR(planar.frames[1].at(at), 255 * value, 0.6);
    ASSERT_NEAR(interleaved.frames[1].at(at % pixels * 3 + at / pixels), 255 * value, 0.6);
  }
}

TEST_F(Batches, TakeFramesByTimeAndByEvenSpacing) {
  const ReaderPtr reader = reader_of(clip_path("h264_open_gop.mkv"));
  // Matroska rounds the time of frame 50 up, from 1.6667 s to 1.667 s.
  const Numbers times = {50 * GST_SECOND / 30, 0, 49 * GST_SECOND / 30, 1020 * GST_MSECOND,
                         2999 * GST_MSECOND};
  TestBatch batch;
  gst_gpu_batch_add_times(batch.get(), reader.get(), times.data(), times.size());
  EXPECT_EQ(gst_gpu_batch_add_evenly_spaced(batch.get(), reader.get(), 4), 1);
  ASSERT_EQ(batch.read(), "");
  const Numbers numbers = {50, 0, 49, 30, 89, 0, 29, 59, 89};
  EXPECT_EQ(batch.numbers(), numbers);
  EXPECT_EQ(batch.times().at(0), 1667 * GST_MSECOND);
  EXPECT_EQ(batch.md5s(), md5s_alone("h264_open_gop.mkv", numbers));

  if (lacks_software_for(clip_path("h265_tiny.h265")))
    GTEST_SKIP() << "needs a software decoder for H.265";
  gst_gpu_batch_clear(batch.get());
  gst_gpu_batch_add_evenly_spaced(batch.get(), reader_of(clip_path("h265_tiny.h265")).get(), 3);
  batch.add(reader, {});
  ASSERT_EQ(batch.read(), "");
  EXPECT_EQ(batch.numbers(), Numbers(3, 0));
}

TEST_F(Batches, GiveEachBadFileItsErrorAndDeliverTheOthers) {
  Bytes damaged = read_file(clip_path("wrapped/negative_offsets.mp4"));
  std::fill(damaged.begin() + std::ssize(damaged) / 2, damaged.end(), 0);
  const ReaderPtr good = reader_of(clip_path("h264.mp4"));
  const GstClockTime late = 10 * GST_SECOND;

  TestBatch batch;
  batch.add(good, {200, 3});
  batch.add(reader_of("missing.mp4"), {0, 1});
  batch.add(reader_of(first_part("wrapped/negative_offsets.mp4", 0.5), "cut.mp4"), {0, 59});
  gst_gpu_batch_add_evenly_spaced(
      batch.get(), reader_of(first_part("h264_open_gop.mkv", 0.5), "cut.mkv").get(), 2);
  batch.add(reader_of(damaged, "damaged.mp4"), {0, 50});
  batch.add(good, {0, 300});
  gst_gpu_batch_add_times(batch.get(), good.get(), Numbers{0, late}.data(), 2);
  batch.add(reader_of(read_file(clip_path("vp9.webm")), "vp9"), {100, 100});
  EXPECT_TRUE(says(batch.read(), "missing.mp4: "));

  const std::vector<std::string> errors = {
      "missing.mp4: Cannot read the file",
      "cut.mp4: Frame 59 is missing. The file is cut short.",
      "cut.mkv: The file is cut short.",
      "damaged.mp4: Frame 50 cannot be decoded. The file is damaged.",
      "h264.mp4: Frame 300 is past the end. There are 300 frames, which last 10.000 s.",
      "h264.mp4: The time 10.000 s is past the end."};
  for (size_t clip = 1; const std::string& error : errors) {
    EXPECT_TRUE(says(batch.clip_error(clip), error));
    EXPECT_EQ(batch.frames.at(2 * clip), Bytes(batch.frames[0].size(), 0));
    EXPECT_EQ(batch.times().at(2 * clip++), GST_CLOCK_TIME_NONE);
  }
  EXPECT_EQ(batch.clip_error(0) + batch.clip_error(7), "");
  const auto md5s = batch.md5s();
  EXPECT_EQ(std::vector(md5s.begin(), md5s.begin() + 2), md5s_alone("h264.mp4", {200, 3}));
  EXPECT_EQ(std::vector(md5s.end() - 2, md5s.end()), md5s_alone("vp9.webm", {100, 100}));
}

TEST_F(Batches, DeliverWhatACutFileStillHas) {
  for (const char* clip : {"wrapped/negative_offsets.mp4", "wrapped/fragmented.mp4",
                           "h264_open_gop.mkv", "wrapped/open_gop.ts"}) {
    TestBatch batch;
    batch.add(reader_of(first_part(clip, 0.6), clip), {12, 0});
    ASSERT_EQ(batch.read(), "");
    EXPECT_EQ(batch.md5s(), md5s_alone(clip, {12, 0}));
  }
}

TEST_F(Batches, KnowThatAFileIsIncomplete) {
  for (const char* clip :
       {"wrapped/negative_offsets.mp4", "h264_open_gop.mkv", "wrapped/reordered.avi"}) {
    EXPECT_FALSE(info_of(reader_of(clip_path(clip))).incomplete) << clip;
    EXPECT_TRUE(info_of(reader_of(first_part(clip, 0.6), clip)).incomplete) << clip;
  }
}

TEST_F(Batches, KnowThatAFileWithoutAUsableIndexIsIncomplete) {
  const auto is_incomplete = [](const Bytes& file) {
    return info_of(reader_of(file, "file")).incomplete;
  };
  // An AVI file of over 1 GB goes on in further chunks.
  Bytes avi = read_file(clip_path("wrapped/reordered.avi"));
  append(avi, Bytes{'R', 'I', 'F', 'F', 4, 0, 0, 0, 'A', 'V', 'I', 'X'});
  EXPECT_FALSE(is_incomplete(avi));
  avi[avi.size() - 6] = 1;
  EXPECT_TRUE(is_incomplete(avi));

  // With ContentEncodings, only the demuxer can read the blocks. An empty one takes the place of
  // MaxBlockAdditionID.
  Bytes matroska = read_file(clip_path("h264_open_gop.mkv"));
  const auto element = std::ranges::search(matroska, Bytes{0x55, 0xEE, 0x81, 0});
  ASSERT_FALSE(element.empty());
  std::ranges::copy(Bytes{0x6D, 0x80, 0x40, 0}, element.begin());
  EXPECT_FALSE(is_incomplete(matroska));
  matroska.resize(matroska.size() / 2);
  EXPECT_TRUE(is_incomplete(matroska));
}

TEST_F(Batches, TakeTheFirstOfTwoVideoTracks) {
  const auto expected = md5s_alone("h264_open_gop.mkv", {0, 89});
  // Stream ids have a random part.
  for (int round = 0; round < 8; ++round)
    EXPECT_EQ(md5s_alone("two_tracks.mkv", {0, 89}), expected);
}

TEST_F(Batches, GiveNoWrongPictureAfterLostFrames) {
  for (const char* clip : {"h264.mp4", "h265.mp4"}) {
    const CodedStream stream = collect(
        parsed_clip(clip) + " ! " + std::string(clip, 4) + "parse config-interval=-1 ! video/x-" +
        std::string(clip, 4) + ",stream-format=byte-stream,alignment=au");
    // The second GOP loses its IDR.
    Bytes file;
    for (size_t index = 0; index < 90; ++index) {
      if (index != 30) append(file, MappedBuffer(stream.buffers[index].get()).bytes());
    }
    TestBatch batch;
    for (const guint64 number : {10, 29, 45, 59, 88}) batch.add(reader_of(file, clip), {number});
    EXPECT_TRUE(says(batch.read(), "Frame 45 cannot be decoded. The file has lost a frame"));
    std::vector<std::string> expected = md5s_alone(clip, {10, 29, 0, 60, 89});
    expected[2] = md5_of(Bytes(batch.frames[2].size()));
    EXPECT_EQ(batch.md5s(), expected) << clip;
  }
}

TEST_F(Batches, SurviveRandomDamage) {
  std::mt19937 random(19);
  TestBatch batch;
  for (const char* clip : {"wrapped/trimmed.mp4", "wrapped/fragmented.mp4", "vp9_hidden.webm",
                           "wrapped/open_gop.ts", "mpeg4_reordered.avi"}) {
    for (int round = 0; round < 12; ++round) {
      Bytes file = read_file(clip_path(clip));
      // The indexes are at the ends of the files.
      for (int byte = 0; byte < 6; ++byte) {
        const size_t place = random() % (round % 3 == 0 ? file.size() : 1200);
        file[round % 3 == 1 ? file.size() - 1 - place : place] = random();
      }
      gst_gpu_batch_add_evenly_spaced(batch.get(), reader_of(file, clip).get(), 3);
    }
  }
  batch.add(reader_of(clip_path("h264.mp4")), {77});
  EXPECT_NE(batch.read(), "");
  EXPECT_EQ(batch.md5s().back(), md5s_alone("h264.mp4", {77}).at(0));
}

TEST_F(Batches, RefuseBadArguments) {
  TestBatch batch({64, 48}, GST_GPU_DATA_TYPE_UINT8);
  Complaint error;
  for (const auto& [name, value, text] :
       {std::tuple{"metod", "area", "There is no option 'metod'"},
        {"name", "x", "There is no option"},
        {"method", "area ! fakesink", "The option method cannot be 'area ! fakesink'"},
        {"mean", "<0.5>", "mean needs a floating-point batch"}}) {
    EXPECT_FALSE(gst_gpu_batch_set_option(batch.get(), name, value, error.out()));
    EXPECT_TRUE(says(error.text(), text));
  }
  batch.add(reader_of(clip_path("h264.mp4")), {0, 1});
  EXPECT_FALSE(gst_gpu_batch_read(batch.get(), 4096, 100, 0, error.out()));
  EXPECT_EQ(error.text(), "The batch needs 18432 bytes, and was given 100.");
  Bytes host(18432);
  EXPECT_FALSE(gst_gpu_batch_read(batch.get(), reinterpret_cast<guintptr>(host.data()), host.size(),
                                  0, error.out()));
  EXPECT_TRUE(says(batch.clip_error(0), "does not start in memory that this CUDA context"));
  EXPECT_THROW(TestBatch({0, 48}), std::runtime_error);
  const MiniRef<GstContext> not_cuda(gst_context_new("other", FALSE));
  EXPECT_FALSE(gst_gpu_batch_new(not_cuda.get(), 8, 8, GST_GPU_DATA_TYPE_UINT8,
                                 GST_GPU_LAYOUT_PLANAR, error.out()));
  const TestBatch on_host = TestBatch::on_host();
  on_host.add(reader_of(clip_path("h264.mp4")), {0});
  EXPECT_FALSE(gst_gpu_batch_read(on_host.get(), 0, 1 << 20, 0, error.out()));
}

TEST_F(Batches, NameTheDecoderThatIsMissing) {
  const WithoutSoftware hardware_only;
  TestBatch batch;
  batch.add(reader_of(clip_path("wrapped/ffv1.mkv")), {0});
  EXPECT_TRUE(says(batch.read(), "ffv1.mkv: No decoder is installed for FFMpeg v1"));
}

TEST_F(Batches, DoNotGiveGpunvdecACodecThatTheGpuLacks) {
  const std::string av1 = clip_path("av1.mkv");
  if (gpunvdec_takes(av1)) GTEST_SKIP() << "needs a GPU without AV1";
  const WithoutSoftware hardware_only;
  TestBatch batch;
  batch.add(reader_of(av1), {0});
  EXPECT_TRUE(says(batch.read(), "av1.mkv: No decoder is installed for AV1"));
}

TEST_F(Batches, ReadOnlyWhatTheyNeedOfAnIndexedFile) {
  if (bytes_read() == 0) GTEST_SKIP() << "the system does not count the bytes that are read";
  const auto expected = md5s_alone("h264_in_order.mp4", {10, 40});
  for (const std::string suffix : {".mp4", ".mkv"}) {
    // Both files repeat that clip.
    std::vector<double> costs;
    for (const auto& [clip, last_repeat] : {std::pair{"long", 9}, {"longer", 59}}) {
      const uint64_t before = bytes_read();
      EXPECT_EQ(md5s_alone(clip + suffix, {3 * 60 + 10, last_repeat * 60U + 40}), expected);
      costs.push_back(static_cast<double>(bytes_read() - before));
    }
    // The frames are so small that their headers are a tenth of a Matroska file.
    EXPECT_LT(costs[1] - costs[0], std::filesystem::file_size(clip_path("longer" + suffix)) / 5);
  }
}

TEST_F(Batches, RunOnManyThreadsWithSharedReaders) {
  const std::vector<std::string> clips = {"h264.mp4", "h265_changing.h265", "vp9.webm", "h264.ts"};
  const Numbers numbers = {80, 5, 44};
  std::vector<ReaderPtr> readers;
  std::vector<std::string> expected;
  for (const std::string& clip : clips) {
    readers.push_back(reader_of(clip_path(clip)));
    std::ranges::copy(md5s_alone(clip, numbers), std::back_inserter(expected));
  }
  std::vector<std::jthread> threads(5);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      TestBatch batch;
      for (const ReaderPtr& reader : readers) batch.add(reader, numbers);
      EXPECT_EQ(batch.read(), "");
      EXPECT_EQ(batch.md5s(), expected);
    });
  }
}

}  // namespace
}  // namespace gstgpu::test
