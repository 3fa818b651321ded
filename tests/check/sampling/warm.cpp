// Decoders and encoders outlive their elements, and keep nothing of the stream before.
#include <filesystem>
#include <thread>

#include "check/elements/decoder_harness.h"
#include "check/elements/memory_hog.h"
#include "gst/gpu/cuda/spares.h"
#include "reading.h"
#include "support/without_software.h"

namespace gstgpu::test {
namespace {

// Counts the lines of our log that have a phrase.
class LogCount {
 public:
  explicit LogCount(std::string phrase) : phrase_(std::move(phrase)) {
    gst_debug_remove_log_function(gst_debug_log_default);
    gst_debug_add_log_function(count, this, nullptr);
    gst_debug_set_threshold_for_name("gpu*", GST_LEVEL_INFO);
  }
  LogCount(const LogCount&) = delete;
  LogCount& operator=(const LogCount&) = delete;
  ~LogCount() {
    gst_debug_unset_threshold_for_name("gpu*");
    gst_debug_remove_log_function_by_data(this);
    gst_debug_add_log_function(gst_debug_log_default, nullptr, nullptr);
  }

  std::atomic<int> lines = 0;

 private:
  static void count(GstDebugCategory* /*category*/, GstDebugLevel /*level*/, const gchar* /*file*/,
                    const gchar* /*function*/, gint /*line*/, GObject* /*object*/,
                    GstDebugMessage* message, gpointer data) {
    auto& self = *static_cast<LogCount*>(data);
    if (std::string_view(gst_debug_message_get(message)).find(self.phrase_) != std::string::npos)
      ++self.lines;
  }

  std::string phrase_;
};

class Warm : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped()) cuda::drop_spares(0);
  }

  static std::vector<RawFrame> decode(const std::string& clip) {
    return record(parsed_clip(clip) + " ! gpunvdec engines=1");
  }
  static bool comes_true(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 6 * cuda::kSpareLifetime;
    while (!condition() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return condition();
  }
  static ptrdiff_t entries_in(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  }
};

TEST_F(Warm, ADecoderServesStreamsOfAnySizeCropAndColour) {
  const WithoutSoftware hardware_only;
  const std::vector<std::string> clips = {"h264_tagged.h264",   "h264.ts",
                                          "h264_cropped.h264",  "h264_top_first.mp4",
                                          "h264_changing.h264", "h264_in_order.mp4"};
  std::map<std::string, CapsRef> caps_when_cold;
  for (const std::string& clip : clips) {
    cuda::drop_spares(0);
    caps_when_cold[clip] = decode(clip).at(0).caps;
  }
  for (int round = 0; round < 2; ++round) {
    const LogCount opened("opening a decoder");
    for (const std::string& clip : clips) {
      const std::vector<RawFrame> frames = decode(clip);
      EXPECT_TRUE(same_frames(md5s_of(frames), reference_md5s(clip))) << clip;
      EXPECT_EQ(to_string(frames.at(0).caps.get()), to_string(caps_when_cold[clip].get()));
    }
    EXPECT_EQ(opened.lines > 0, round == 0);
  }
}

TEST_F(Warm, PipelinesWithoutASharedContextShareDecoders) {
  const LogCount opened("opening a decoder");
  for (int round = 0; round < 3; ++round)
    EXPECT_EQ(Pipeline(parsed_clip("h265.mp4") + " ! gpunvdec engines=1 ! fakesink").run(), "");
  EXPECT_EQ(opened.lines, 1);
}

// A decoder conceals damage with what its surfaces hold. The streams before differ in every sample
// but have the same motion, because NVDEC keeps motion vectors, and damaged H.265 may use them.
TEST_F(Warm, ADamagedStreamShowsNoPixelOfTheStreamBefore) {
  const WithoutSoftware hardware_only;
  for (const std::string codec : {"h264", "h265"}) {
    CodedStream damaged = collect(parsed_clip(codec + "_in_order.mp4"));
    damaged.buffers.resize(5);
    gst_buffer_set_size(damaged.buffers[0].get(),
                        static_cast<gssize>(gst_buffer_get_size(damaged.buffers[0].get()) * 2 / 3));
    std::vector<Md5s> results;
    for (const char* before : {"_dark.mp4", "_light.mp4"}) {
      decode(codec + before);
      Harness harness(false, "gpunvdec engines=1");
      harness.push_all(damaged);
      results.push_back(harness.finish());
    }
    EXPECT_FALSE(results[0].empty());
    EXPECT_EQ(results[0], results[1]) << codec;
  }
}

TEST_F(Warm, IdleDecodersGoAfterSomeSeconds) {
  decode("h264.ts");
  const size_t cold = free_memory();
  decode("h264.ts");
  EXPECT_LT(cuda::free_memory(shared_context()), cold);
  EXPECT_TRUE(comes_true([&] { return cuda::free_memory(shared_context()) >= cold; }));
}

TEST_F(Warm, IdleDecodersGoWithTheirContext) {
  decode("h264.ts");
  const size_t cold = free_memory();
  {
    const cuda::ContextRef own(gst_cuda_context_new(0));
    Pipeline pipeline(parsed_clip("h264.ts") + " ! gpunvdec ! fakesink");
    gst_element_set_context(pipeline.get(),
                            MiniRef<GstContext>(gst_context_new_cuda_context(own.get())).get());
    EXPECT_EQ(pipeline.run(), "");
  }
  EXPECT_FALSE(cuda::drop_spares(0));
  EXPECT_GE(cuda::free_memory(shared_context()), cold);
}

TEST_F(Warm, IdleDecodersMakeRoomWhenTheGpuIsFull) {
  const WithoutSoftware hardware_only;
  decode("vp9_720p.webm");
  // It is one allocation, because a second could take the memory that the idle decoder gives up.
  const DeviceBlock rest(cuda::free_memory(shared_context()) - (simulated() ? 0 : 4 << 20));
  EXPECT_TRUE(same_frames(md5s_of(decode("h264.ts")), reference_md5s("h264.ts")));
}

TEST_F(Warm, WhatIsTooLargeToKeepCrowdsOutNoDecoder) {
  struct Huge final : cuda::Spare {
    explicit Huge(std::atomic<bool>& is_gone) : is_gone(is_gone) {}
    ~Huge() override { is_gone = true; }
    size_t bytes() const override { return size_t{1} << 40; }
    std::atomic<bool>& is_gone;
  };
  decode("h264.ts");
  std::atomic<bool> is_gone = false;
  cuda::keep_spare(shared_context(), std::make_unique<Huge>(is_gone));
  ASSERT_TRUE(comes_true([&] { return is_gone.load(); }));
  const LogCount opened("opening a decoder");
  decode("h264.ts");
  EXPECT_EQ(opened.lines, 0);
}

TEST_F(Warm, TheCudaEncoderWritesTheSameBytesWithUsedMemory) {
  const auto encoded = [](const char* pattern) {
    Bytes all;
    for (const BufferRef& buffer :
         collect(std::string("videotestsrc num-buffers=4 pattern=") + pattern +
                 " ! video/x-raw,format=NV12,width=96,height=64 ! gpucudaenc")
             .buffers) {
      append(all, MappedBuffer(buffer.get()).bytes());
    }
    return all;
  };
  const Bytes cold = encoded("ball");
  encoded("snow");
  EXPECT_EQ(encoded("ball"), cold);
}

TEST_F(Warm, GpuencTriesAnAbsentEncoderOnce) {
  const auto encode = [] {
    collect("videotestsrc num-buffers=1 ! video/x-raw,format=NV12,width=96,height=64 ! gpuenc");
  };
  // The first run loads plugins, which changes the registry.
  encode();
  encode();
  const LogCount errors("error: ");
  encode();
  EXPECT_EQ(errors.lines, 0);
}

TEST_F(Warm, ManyClipsLeaveMemoryThreadsAndDescriptorsFlat) {
  const auto read_clips = [] {
    TestBatch batch;
    for (int round = 0; round < 10; ++round) {
      for (const char* clip : {"h264_in_order.mp4", "vp9.webm", "mpeg2.ts", "missing"})
        batch.add(reader_of(clip_path(clip)), {2});
    }
    batch.read();
    EXPECT_EQ(batch.clip_error(2), "");
  };
  read_clips();
  const size_t memory = free_memory();
  const ptrdiff_t descriptors = entries_in("/proc/self/fd");
  const ptrdiff_t threads = entries_in("/proc/self/task");
  for (int round = 0; round < 4; ++round) read_clips();
  // A real driver keeps more for itself when more of its calls happen to overlap.
  EXPECT_GE(free_memory() + (simulated() ? 0 : 64 << 20), memory);
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  // GLib's threads wait a while for another task, and a few of them stay.
  EXPECT_TRUE(comes_true([&] { return entries_in("/proc/self/task") <= threads + 8; }));
}

}  // namespace
}  // namespace gstgpu::test
