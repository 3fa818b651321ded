// Containers, times, options, and the file on disk.
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>

#include "gst/gpu/container/mp4_box.h"
#include "gst/gpu/mux/mp4_index.h"
#include "writing.h"

namespace gstgpu::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class WrittenFile : public WriterTest {
 protected:
  static std::string complete(const TestWriter& writer, int frames = 3) {
    const std::string error = writer.write_from_host(Array(frames, {32, 32}, gradient));
    return error.empty() ? writer.finish() : error;
  }

  static std::string text_in(const std::string& file) {
    const Bytes bytes = read_file(file);
    return {bytes.begin(), bytes.end()};
  }
};

TEST_F(WrittenFile, BytesAreAnMp4WithItsIndexFirst) {
  const TestWriter writer("");
  EXPECT_EQ(gst_gpu_writer_get_encoder(writer.get()), nullptr);
  EXPECT_EQ(gst_gpu_writer_get_bytes(writer.get()), nullptr);
  ASSERT_EQ(complete(writer), "");
  EXPECT_TRUE(take_string(gst_gpu_writer_get_encoder(writer.get())).ends_with("enc"));
  const container::BytesRef bytes(gst_gpu_writer_get_bytes(writer.get()));
  gsize size = 0;
  const auto* data = static_cast<const char*>(g_bytes_get_data(bytes.get(), &size));
  std::ofstream(path("out")) << std::string(data, size);
  EXPECT_EQ(run_shell("ffprobe -v trace " + in_quotes(path("out")) +
                      " 2>&1 | grep \"parent:'root'\" | grep -oE 'ftyp|moov|mdat' | xargs")
                .second,
            "ftyp moov mdat\n");
  EXPECT_LE(largest_error(path("out"), 3, {32, 32}, gradient), 20);
}

TEST_F(WrittenFile, CountAndDurationAreExactAtAnyRate) {
  for (const auto& [rate, frames, wanted] : {std::tuple{Ratio{24, 1}, 1, "24/1,0.041667,1"},
                                             {{30000, 1001}, 31, "30000/1001,1.034367,31"},
                                             {{2997, 100}, 7, "2997/100,0.233567,7"},
                                             {{50, 4}, 5, "25/2,0.400000,5"},
                                             {{1, 7}, 3, "1/7,21.000000,3"},
                                             {{1000, 1}, 9, "1000/1,0.009000,9"}}) {
    ASSERT_EQ(complete(TestWriter(path("out.mp4"), rate), frames), "");
    EXPECT_EQ(probe(path("out.mp4"), "stream=avg_frame_rate,duration,nb_read_frames"), wanted);
  }
  for (const Ratio rate : {Ratio{0, 1}, {24, 0}, {-24, -1}, {1001, 1}, {1, G_MAXINT}})
    EXPECT_TRUE(says(TestWriter("", rate).creation_error, "from 1/1000 to 1000"));
}

TEST_F(WrittenFile, TheExtensionOrAnOptionChoosesTheContainer) {
  for (const auto& [name, container, wanted] :
       {std::tuple<const char*, const char*, const char*>{"a.MOV", nullptr, "qt"},
        {"a.mkv", nullptr, "matroska"},
        {"a.ts", nullptr, "mpegts"},
        {"a \"b\" ! 'видео'.tmp", nullptr, "mp42"},
        {"b.webm", "mkv", "matroska"}}) {
    const TestWriter writer(path(name));
    if (container) {
      ASSERT_EQ(writer.set("container", container), "");
    }
    ASSERT_EQ(complete(writer, 30), "");
    EXPECT_EQ(writer.warnings().empty(), !std::string_view(name).ends_with(".tmp"));
    const std::string found = probe(
        path(name), "stream=codec_name,nb_read_frames:format=format_name:format_tags=major_brand");
    EXPECT_TRUE(says(found, "h264,30"));
    EXPECT_TRUE(says(found, wanted));
  }
  EXPECT_EQ(files().size(), 5U);
}

using Codecs = WriterTest;

TEST_F(Codecs, OthersAreWrittenOrSayWhatToInstall) {
  for (const auto& [codec, wanted] : {std::pair{"h265", "hevc,hvc1,3"}, {"av1", "av1,av01,3"}}) {
    const TestWriter writer(path("out.mp4"));
    ASSERT_EQ(writer.set("codec", codec), "");
    const std::string error =
        writer.write_from_host(Array(3, {192, 128}, [](int, int, int, int) { return 0.5F; }));
    if (error.empty()) {
      ASSERT_EQ(writer.finish(), "");
      EXPECT_EQ(probe(path("out.mp4"), "stream=codec_name,codec_tag_string,nb_read_frames"),
                wanted);
    } else {
      // gpucudaenc has a rank if it works here, and then it writes H.265.
      const ObjectRef<GstPluginFeature> cuda(
          gst_registry_lookup_feature(gst_registry_get(), "gpucudaenc"));
      EXPECT_FALSE(codec == std::string_view("h265") && cuda &&
                   gst_plugin_feature_get_rank(cuda.get()) > GST_RANK_NONE);
      EXPECT_TRUE(says(error, "Install"));
      EXPECT_EQ(writer.finish(), error);
    }
  }
}

TEST_F(WrittenFile, OptionsAreCheckedAndReachTheEncoder) {
  const TestWriter writer(path("out.webm"));
  for (const auto& [name, value, wanted] :
       {std::tuple{"crf", "20", "no option 'crf'. The options are codec, container, "},
        {"name", "x", "quality"},
        {"stats", "x", "no option"},
        {"quality", "52", "from 0 to 51"},
        {"quality", "-1", "cannot be '-1'"},
        {"bitrate", "5 ! fakesink", "kbit/s"},
        {"quality", "", "cannot be ''"},
        {"preset", "veryfast", "p1, p2"},
        {"aud", "perhaps", "true, false"},
        {"codec", "vp9", "h264, h265, av1"},
        {"container", "avi", "mp4, mov, mkv, webm, ts"}}) {
    EXPECT_TRUE(says(writer.set(name, value), wanted));
  }
  ASSERT_EQ(writer.set("codec", "h264"), "");
  EXPECT_TRUE(says(complete(writer), "WebM cannot hold H.264. Its codecs are av1."));
  ASSERT_EQ(writer.set("container", "mp4") + writer.set("gop_size", "3"), "");
  ASSERT_EQ(complete(writer, 7), "");
  EXPECT_EQ(probe(path("out.webm"), "frame=key_frame"), "1 0 1 0 1");
}

TEST_F(WrittenFile, AnEarlierFileStaysUntilTheNewOneIsComplete) {
  std::ofstream(path("out.mp4")) << "earlier";
  fs::permissions(path("out.mp4"), fs::perms{0640});
  fs::create_symlink("out.mp4", path("link.mp4"));
  for (const char* name : {"out.mp4", "new.mp4"}) {
    const TestWriter dropped(path(name));
    ASSERT_EQ(dropped.write_from_host(Array(3, {32, 32}, gradient)), "");
    dropped.write(std::vector<float>(48000));
    EXPECT_EQ(files(), (Names{"link.mp4", "out.mp4"}));
  }
  EXPECT_EQ(files(), (Names{"link.mp4", "out.mp4"}));
  EXPECT_EQ(text_in(path("out.mp4")), "earlier");
  ASSERT_EQ(complete(TestWriter(path("link.mp4"))), "");
  EXPECT_EQ(files(), (Names{"link.mp4", "out.mp4"}));
  EXPECT_EQ(probe(path("out.mp4"), "stream=nb_read_frames"), "3");
  EXPECT_EQ(fs::status(path("out.mp4")).permissions(), fs::perms{0640});
}

TEST_F(WrittenFile, ARelativePathIsThatOfTheStart) {
  const fs::path before = fs::current_path();
  fs::current_path(path(""));
  const TestWriter writer("out.mp4");
  fs::current_path(before);
  ASSERT_EQ(complete(writer), "");
  EXPECT_EQ(files(), Names{"out.mp4"});
}

TEST_F(WrittenFile, ABadPathIsFoundAtOnce) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  fs::create_symlink("loop", path("loop"));
  for (const auto& [name, wanted] : {std::pair<std::string, const char*>{"none/a.mp4", "No such"},
                                     {"", "not a regular file"},
                                     {"pipe", "not a regular file"},
                                     {"loop", "symbolic links"},
                                     {std::string(300, 'a'), "too long"}}) {
    const std::string error = TestWriter(path(name)).creation_error;
    EXPECT_TRUE(error.starts_with(path(name) + ": Cannot write the file")) << error;
    EXPECT_TRUE(says(error, wanted));
  }
  EXPECT_EQ(files(), (Names{"loop", "pipe"}));
}

// Makes writes beyond a size fail, as they do on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

TEST_F(WrittenFile, AFullDiskIsAnErrorAtEachStage) {
  ASSERT_EQ(complete(TestWriter(path("out.mp4")), 30), "");
  const size_t size = fs::file_size(path("out.mp4"));
  std::ofstream(path("out.mp4")) << "earlier";
  // The first limit stops the encoder, and the second the muxer.
  for (const size_t limit : {size_t{100}, size - 100}) {
    const TestWriter writer(path("out.mp4"));
    const std::string error = (FileSizeLimit(limit), complete(writer, 30));
    EXPECT_TRUE(says(error, "out.mp4: Cannot write the file: File too large."));
    EXPECT_EQ(writer.finish(), error);
    EXPECT_EQ(files(), Names{"out.mp4"});
    EXPECT_EQ(text_in(path("out.mp4")), "earlier");
  }
}

// The file has a few megabytes, and only claims that its chunk lies just below 4 GiB.
TEST(Mp4Index, DataMovesWholeAndOffsetsPast32BitsGet64) {
  const auto box = [](const char* type, const std::string& payload) {
    std::string size(4, 0);
    GST_WRITE_UINT32_BE(size.data(), 8 + payload.size());
    return size + type + payload;
  };
  std::string samples;
  for (int number = 0; number < 500000; ++number) samples += std::to_string(number);
  std::string index = box("stco", std::string(7, 0) + "\x01\xff\xff\xff\xf0");
  for (const char* parent : {"stbl", "minf", "mdia", "trak", "moov"}) index = box(parent, index);
  const std::string before = box("ftyp", "mp42") + box("mdat", samples) + index;
  mux::MemoryStorage storage;
  storage.write(0, Bytes(before.begin(), before.end()));
  mux::finish_mp4_index(storage, {});

  const Bytes after = storage.take();
  container::File file({"", container::BytesRef(g_bytes_new(after.data(), after.size()))});
  const container::Box root{&file, "", 0, 0, after.size()};
  container::Fields offsets = root.get("moov/trak/mdia/minf/stbl/co64").fields();
  EXPECT_EQ(offsets.read(8), 1U);
  EXPECT_EQ(offsets.read(8), 0xfffffff0 + index.size() + 4);
  EXPECT_EQ(root.get("mdat").start, 12 + index.size() + 4);
  EXPECT_TRUE(std::string(after.begin(), after.end()).ends_with("mdat" + samples));
}

}  // namespace
}  // namespace gstgpu::test
