// Our elements beside upstream's and the application's, on one context.
#include <deque>

#include "gst/gpu/core/library.h"
#include "gst/gpu/cuda/blocks.h"
#include "support/gpu.h"

namespace gstgpu::test {
namespace {

using Sharing = GpuTest;

// Upstream's elements read CUDA memory in place only when it is on their context.
void expect_cuda_memory_into(Pipeline& pipeline, const char* name) {
  pipeline.on_buffer(name, "sink", [name](GstPad* pad, GstBuffer* buffer) {
    const QueryRef query(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
    ASSERT_TRUE(gst_pad_query(pad, query.get())) << name;
    GstContext* answer = nullptr;
    gst_query_parse_context(query.get(), &answer);
    cuda::ContextRef context;
    gst_structure_get(gst_context_get_structure(answer), GST_CUDA_CONTEXT_TYPE,
                      GST_TYPE_CUDA_CONTEXT, context.out(), nullptr);
    GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
    ASSERT_TRUE(gst_is_cuda_memory(memory)) << name;
    EXPECT_EQ(GST_CUDA_MEMORY_CAST(memory)->context, context.get()) << name;
  });
}

// With no context from the application, so that the elements have to find each other's.
std::vector<RawFrame> run_sharing(const std::string& description,
                                  std::initializer_list<const char*> readers) {
  std::vector<RawFrame> frames;
  Pipeline pipeline(description + " ! fakesink name=sink");
  for (const char* name : readers) expect_cuda_memory_into(pipeline, name);
  pipeline.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
    frames.push_back(raw_frame(pad, buffer));
  });
  EXPECT_EQ(pipeline.run(), "");
  return frames;
}

TEST_F(Sharing, WithCudauploadAndCudadownload) {
  if (!has_element("cudaupload")) GTEST_SKIP() << "upstream's nvcodec plugin is not available";
  const auto frames = run_sharing(
      parsed_clip("h264.mp4") + " ! gpunvdec engines=4 ! cudadownload name=first ! video/x-raw " +
          "! cudaupload ! gpucudaconvert name=ours ! " + kCuda +
          ",format=I420 ! queue ! cudadownload name=last ! video/x-raw",
      {"first", "ours", "last"});
  EXPECT_TRUE(same_frames(md5s_of(frames), reference_md5s("h264.mp4")));
}

TEST_F(Sharing, WithCudaconvert) {
  if (simulated() || !has_element("cudaconvert")) {
    GTEST_SKIP() << "upstream's cudaconvert needs a real GPU and NVRTC";
  }
  const auto frames =
      run_sharing(parsed_clip("h264.mp4") + " ! gpunvdec engines=4 ! cudaconvert name=theirs ! " +
                      kCuda + ",format=I420 ! gpucudaconvert name=ours ! video/x-raw,format=NV12",
                  {"theirs", "ours"});
  // It resamples the chroma, so the reference is its result for frames that it was handed by
  // upload.
  const auto uploaded = record(parsed_clip("h264.mp4") + " ! gpunvdec ! video/x-raw ! cudaupload " +
                               "! cudaconvert ! " + kCuda + ",format=I420");
  EXPECT_EQ(frames.size(), 300U);
  EXPECT_TRUE(same_frames(md5s_of(frames), md5s_of(uploaded)));
}

// Frames are reused while the converters' reads of them are still queued, one on another stream.
TEST_F(Sharing, AFrameWithTwoReaders) {
  std::vector<RawFrame> other;
  const std::string branch =
      " ! queue ! gpucudaconvert ! " + std::string(kCuda) + ",format=I420 ! queue";
  Recording recording(parsed_clip("h264.mp4") + " ! gpunvdec engines=4 ! tee name=split" + branch +
                      " ! fakesink name=other split." + branch);
  recording.on_buffer("other", "sink", [&](GstPad* pad, GstBuffer* buffer) {
    other.push_back(raw_frame(pad, buffer));
  });
  ASSERT_EQ(recording.run(), "");
  EXPECT_TRUE(same_frames(md5s_of(recording.frames), reference_md5s("h264.mp4")));
  EXPECT_TRUE(same_frames(md5s_of(other), reference_md5s("h264.mp4")));
}

// As behind a slow model: frames come back to the decoder long before the GPU has read them.
TEST_F(Sharing, AStreamThatLagsFarBehind) {
  const auto launch =
      DriverLibrary("libcuda.so.1", "").function<decltype(cuLaunchHostFunc)>("cuLaunchHostFunc");
  for (const std::string clip : {"h264.ts", "h265.mp4", "vp9.webm", "mpeg4.mp4", "jpeg.avi"}) {
    const std::string decode = parsed_clip(clip) + " ! gpunvdec name=decoder engines=2";
    Recording lagging(decode + " ! gpucudaconvert ! " + kCuda +
                      ",format=I420 ! queue min-threshold-buffers=20");
    lagging.on_buffer("decoder", "src", [&](GstPad*, GstBuffer* buffer) {
      const cuda::ContextScope scope(shared_context());
      auto* memory = GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0));
      launch(
          gst_cuda_stream_get_handle(gst_cuda_memory_get_stream(memory)),
          [](void*) { g_usleep(3000); }, nullptr);
    });
    ASSERT_EQ(lagging.run(), "");
    EXPECT_TRUE(same_frames(md5s_of(lagging.frames), md5s_of(record(decode)))) << clip;
  }
}

TEST_F(Sharing, WithAnyEncoderThatGpuencPicks) {
  if (!has_element("x264enc")) GTEST_SKIP() << "needs x264enc";
  EXPECT_EQ(collect(parsed_clip("h264.ts") + " ! gpunvdec ! " + kCuda + " ! gpuenc").buffers.size(),
            90U);
}

TEST_F(Sharing, RestartsLeaveTheApplicationsContextAsItWas) {
  const auto run_once = [](int round) {
    Pipeline pipeline(parsed_clip("h264_in_order.mp4") +
                      " ! gpunvdec engines=2 ! gpucudaconvert ! " +
                      (round % 2 ? kCuda : "video/x-raw") + ",format=RGBA ! fakesink name=sink");
    give_context(pipeline.get());
    int frames = 0;
    pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer*) {
      ++frames;
      // Our elements hold the context only if they took it.
      EXPECT_GT(GST_OBJECT_REFCOUNT_VALUE(shared_context().get()), 4);
    });
    EXPECT_EQ(pipeline.run(), "");
    EXPECT_EQ(frames, 60);
  };
  const int references = GST_OBJECT_REFCOUNT_VALUE(shared_context().get());
  // The driver keeps some memory from the first use of a decoder and of a kernel.
  for (int round = 0; round < 2; ++round) run_once(round);
  const size_t free = free_memory();
  const char* wanted = g_getenv("GST_GPU_TEST_RESTARTS");
  for (int round = 0; round < (wanted ? std::stoi(wanted) : 10); ++round) run_once(round);
  EXPECT_EQ(GST_OBJECT_REFCOUNT_VALUE(shared_context().get()), references);
  EXPECT_EQ(free_memory(), free);
}

TEST_F(Sharing, KnowsHowMuchMemoryTheDriverTakesForAFrame) {
  if (simulated()) GTEST_SKIP() << "needs a real driver's allocator";
  constexpr int kBlocks = 200;
  // NV12 at 144p, 480p, 540p, 720p, 1080p and 2160p: the pitch times the rows.
  for (const size_t size :
       {512 * 216, 1024 * 720, 1024 * 810, 1536 * 1080, 2048 * 1620, 4096 * 3240}) {
    const size_t before = free_memory();
    std::deque<cuda::DeviceBlock> blocks;
    while (blocks.size() < kBlocks) blocks.emplace_back(shared_context(), size, "allocate");
    EXPECT_NEAR(before - free_memory(), kBlocks * cuda::footprint_of(size), 4 << 20) << size;
  }
}

// Takes all of the GPU's memory.
class MemoryHog {
 public:
  MemoryHog() {
    const auto allocate = library_.function<decltype(cuMemAlloc)>(G_STRINGIFY(cuMemAlloc));
    for (size_t size = size_t{1} << 34; size >= 4096;) {
      if (CUdeviceptr block = 0; allocate(&block, size) == CUDA_SUCCESS) {
        blocks_.push_back(block);
      } else {
        size /= 2;
      }
    }
  }
  MemoryHog(const MemoryHog&) = delete;
  MemoryHog& operator=(const MemoryHog&) = delete;
  ~MemoryHog() {
    const auto free = library_.function<decltype(cuMemFree)>(G_STRINGIFY(cuMemFree));
    for (const CUdeviceptr block : blocks_) free(block);
  }

 private:
  DriverLibrary library_{"libcuda.so.1", ""};
  cuda::ContextScope scope_{shared_context()};
  std::vector<CUdeviceptr> blocks_;
};

TEST_F(Sharing, AFullGpuIsAnErrorThatTheNextPipelineOutlives) {
  const std::string decode = parsed_clip("h264.ts") + " ! gpunvdec";
  const std::string convert =
      "videotestsrc num-buffers=1 ! video/x-raw,format=NV12 ! gpucudaconvert ! "
      "video/x-raw,format=RGBA";
  {
    const MemoryHog hog;
    for (const std::string& description : {decode, convert}) {
      const std::string error = Recording(description).run();
      EXPECT_TRUE(error.starts_with("Out of GPU memory")) << error;
    }
  }
  EXPECT_TRUE(same_frames(md5s_of(record(decode)), reference_md5s("h264.ts")));
}

}  // namespace
}  // namespace gstgpu::test
